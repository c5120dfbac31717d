"""Replays a project's real history through scripted agents. Run `python -m tests.bench.replay --help`.

`history` turns a range of commits into a plan, and `faults` plants misbehaviour in it. Both confirm what they
assume by running the project's tests in a `workbench`. Each of the `systems` then takes the plan to the trunk of a
fresh clone, a `stage`, with `agent` as its agent. `verdict` judges the result by git and by the agents' own log.
"""
