"""Runs an operation for a caller: who that is, and how a write reaches the remote."""
