"""Import and export.

An import has two steps. First a reader (`jsonl`, a module of `trackers`, or one of `turgit.plans`) parses the
source into a `Batch`, without touching the state. Then `importer.store` writes the whole batch in one commit, and
`task_rules` restores the rules that span several tasks. Importing the same source again changes nothing. `export`
returns the state in the form that `jsonl` reads. The other modules are helpers that the readers share.
"""
