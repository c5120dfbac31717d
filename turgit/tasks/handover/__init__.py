"""Passing a task to another agent."""
