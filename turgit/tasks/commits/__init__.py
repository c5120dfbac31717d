"""What git knows about a task: its branch, its commits, and whether they have landed.

A commit belongs to a task by its `Tur-Task` trailer, or by being on the task's branch. `progress` describes an open
task. For a completed task, `own_commits` finds the commits, and `landing_state` checks whether the trunk has them.
`trunk_watch` notices a later revert or reset, and `task_worktree` follows an agent that leaves its branch.
`fetching` gets the commits that another clone has made.
"""
