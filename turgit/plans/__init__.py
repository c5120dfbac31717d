"""Plans: lists of tasks that a person writes, imports, edits and imports again.

`markdown_reader` and `yaml_reader` parse a file into the steps of `outline`, and hand the importer a
`task_builder.Plan`. Inside the import's transaction, `task_ids` gives each step its id, `links` resolves parents
and prerequisites, `task_builder` makes the tasks, and `reimport` merges each into the task that an earlier import
stored. A mistake that the import of a tracker would repair is refused in a plan, with its line.
"""
