"""A task's branch and commits."""
