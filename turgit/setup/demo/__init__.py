"""`tur demo`: takes a plan to the trunk in a temporary repository, with real commands and scripted agents.

`project` holds the small project and its plan. `story` creates the repository and runs the commands that a person
would type. One of those is `tur run`, which starts `agent` in place of a model. Only the agents' choices are scripted:
the hooks, the tests, the landings and the report are the real ones.
"""
