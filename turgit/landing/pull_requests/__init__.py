"""Takes completed tasks to the trunk through pull requests.

`publish` pushes a task's branch and opens its pull request, on the base that `stack` works out. `feedback` reads the
pull request back into the task's `pull_request` record. For a runner, `watcher` does both for every task, and reopens
a task whose pull request needs more work. `auto_merge` asks for a merge and withdraws it.
`merged` asks git whether a merge has put the task's work on the trunk.
`withdrawn` keeps other tasks' withdrawn work out of a branch. `backup` keeps unfinished commits on the remote.

Every step is safe to repeat. The forge is asked for an open pull request before one is opened, and a comment counts as
handled only in the write that records the commits which answer it.
"""
