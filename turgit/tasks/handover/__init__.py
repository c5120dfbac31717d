"""Passing a task from one agent to the next.

In a handover, the holder replaces its lease with a *packet*: a note, the evidence, and optionally its uncommitted
changes (`carried_changes`). The packet is reserved for one recipient or open to all, and `receive` accepts or
rejects it. If the holder just disappears, `takeover` recovers its work from its branch, worktree and snapshots.
"""
