"""What git knows about the project's own files. Nothing here knows who holds a task."""
