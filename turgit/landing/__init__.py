"""Takes completed work to the trunk, and shows conflicts before they happen.

`land` is the command. It puts tasks in this clone's `queue`, and whoever holds the landing lock then runs a
`lander` round for everything that waits. A round has `batch` merge the tasks one after another, away from any
checkout, with `commits` writing the merge, squash or rebased commits. `checker` runs the checks on the result,
and if one fails, `bisection` finds the task to blame. `moving` then moves the trunk to the last good commit, and
`stages` records each step on the tasks. There is no daemon.

`concerns` holds back a task that may have weakened its checks, and `review` shows a task's change and takes a verdict.
`forecast` and `agent_warnings` tell agents about coming conflicts. `revert` takes landed work off the trunk, and
`pull_requests` delivers work through a forge instead of the queue.
"""
