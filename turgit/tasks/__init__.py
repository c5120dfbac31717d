"""Tasks, and the rules for changing them.

A task is one document in the store. Most operations follow the same steps: `lookup` finds the task that the caller
means, `claims.permissions` checks that the caller may change it, and `transitions.save` stores it with the status
that follows from its lease, handover and dependencies. Functions that take a task and return one make a changed
copy, and store nothing unless they say so. Queries add what only git knows, such as whether a task has landed.
"""
