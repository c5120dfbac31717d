"""`tur run`: gives ready tasks to agents, replaces those that fail, and lands what passes.

`run` has a thread for each agent's slot. A slot chooses and claims a task through `steps`, and `attempt` runs the
agent's command in the task's worktree. The task's state then decides what follows, and not the exit code. A
completed task goes to `landings`, whose thread runs the landing queue, so the slot is free at once.
`run_records` lets a new run take over the agents of one that was killed.
"""
