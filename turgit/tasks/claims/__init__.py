"""Who holds a task and its files."""
