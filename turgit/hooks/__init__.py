"""What runs when a hook of git or of a harness fires.

Every hook is the command `tur hook run ...`, which enters at `run.main` without loading the command line's code.
`git_hooks` holds git's six hooks, and `harness` holds those of the coding agents. Both call `activity`, which renews
the caller's leases. git or the agent waits for every hook, so each hook has its own module, and only that one is
loaded. Hooks are installed by `turgit.setup`.
"""
