"""Plans: lists of tasks that a person writes, imports, edits and imports again.

`markdown` and `yaml_list` read a file into an outline. Inside the import's transaction, `naming` gives its steps
their ids, `resolving` makes tasks of them, and `updating` merges each with the one that is here.
"""
