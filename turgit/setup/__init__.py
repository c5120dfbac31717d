"""Sets a repository up, and finds out what is wrong with one.

`init` creates the state and installs git's hooks through `git_hooks`. `harness` adds turgit's server and hooks to
a harness's files. Both are safe to repeat, and their changes can be removed again. `doctor` checks the result, and
`demo` takes a plan to the trunk with scripted agents, in a temporary repository.
"""
