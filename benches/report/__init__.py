"""Results as tables, JSON, a page and a chart."""
