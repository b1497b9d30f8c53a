"""For each tool, a call whose size can be chosen."""
