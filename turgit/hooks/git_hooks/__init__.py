"""The hooks that git runs.

`run` opens the workspace and calls the hook's function with git's arguments. `commit_gate` and `push_gate` refuse
changes to another agent's files by raising an error. `commit_message` and `checkout` only add information, and never
fail. `lfs` runs the hooks of Git LFS whose place turgit's have taken.
"""
