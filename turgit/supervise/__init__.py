"""What a person uses to follow and correct the agents' work.

`report` sums up what happened, and takes what needs a person from the modules that end in `_rows`.
`operation_log` lists the operations one by one. Every operation is one commit, so `undo` reverses any of them
with a new commit. `verify` checks the stored state for damage, and `janitor` removes what has expired.
"""
