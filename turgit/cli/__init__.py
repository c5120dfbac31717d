"""The command line.

`entry` starts the process. It sends `tur hook run` straight to the hooks, and everything else to `root`, which
imports the one module in `commands/` (or `adm/`, for `tur-adm`) that is named like the command. That module
declares the flags, runs an operation through a `Call`, and returns an `Output`, which `command` prints as JSON or
as plain text. `root` turns an error into a message and an exit code.

A command whose code is slow to load is a folder: its `__init__` has only the flags and help.
"""
