"""The worktrees that turgit makes: one for each started task, and one in which landings are checked.

`start` claims a task and has `checkout` create its worktree. `environment` then gives the worktree its own
dependencies, variables and `ports`, using the projects that `turgit.toolchains` detects. `landing_checkout`
resets one shared worktree before every check, so that the result is that of a fresh clone. Before anything is
deleted, `unsaved` finds the files that exist nowhere else, and `kept` moves them to a folder where they stay
for a while. `records` remembers which worktrees are turgit's, and how far each is set up.
"""
