"""Agents, and what they share with each other.

Each module manages one kind of document in the store: agents, sessions, messages, notes, board values, monitors,
sync conflicts and the coordinator's role. No daemon runs, so a message waits until its recipient reads it, and a
monitor is evaluated when somebody checks it. This package may read tasks, but only `turgit.tasks` changes them.
"""
