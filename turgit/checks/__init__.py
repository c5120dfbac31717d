"""Runs a project's commands and reads their results.

`process` runs a shell command with a time limit, and returns its masked output. The command is started
through `supervisor`, a small separate process that ends everything the command started. `test_counts` and
`test_ids` read the output of the common test runners, so that two runs can be compared.
"""
