"""The order of tasks.

A task links to others through `depends_on` and `parent`, and neither kind of link may form a cycle. A task is
`blocked` exactly while one of its dependencies is open. That status is stored, so whoever closes or reopens a task
also updates its dependents. What a parent means for its parts is computed on each read, in `epics`.
"""
