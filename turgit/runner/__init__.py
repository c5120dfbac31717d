"""`tur run`: gives ready tasks to agents, works out why an attempt failed, and delivers what is completed.

One thread makes every decision. `run` is its loop, and says when the run waits or ends. `scheduler` starts attempts
on the tasks that `choice` picks, with the agent that `roster` offers and within the `budget`. Each `attempt` runs in a
thread of its own. When it ends, `triage` reads the task's state, and not the exit code, to tell whose failure it was,
and `steps` writes the result. A completed task goes to a `delivery`, such as `landings`, so its slot is free at once.
With `--review-with`, the scheduler in `reviewing` has it checked and reviewed first.

Whatever happens is published as one of the `events`. The terminal, the `notifier` and the `journal` consume those;
the journal keeps the records that the report and the panel read. `run_records` lets a new run take over the agents
of a run that was killed.
"""
