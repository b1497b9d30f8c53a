"""What is measured. Each module has a `measure` that gives tables."""
