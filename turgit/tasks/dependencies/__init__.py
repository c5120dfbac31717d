"""The order of tasks."""
