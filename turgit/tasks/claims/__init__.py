"""Claims: which agent holds a task and its files.

A claim puts a lease on a task (the field `manifestation`). Until the lease expires, it guards the task's target
files against other agents. No process watches the clock: `leases` compares times whenever somebody asks. `claims`
has the commands, `acquire` takes a lease, and `permissions` decides who may change a task. The hooks call `guard`
to refuse edits, commits and pushes. `edit_guards` also protects uncommitted edits to files that nobody has claimed.
"""
