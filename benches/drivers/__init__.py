"""Ways to start an agent and give it prompts."""
