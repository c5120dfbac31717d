"""Plans: lists of tasks that a person or an agent writes, imports, edits and imports again.

Every plan is read into the steps of `outline`: a task has a title, items, files, an order and the plan's context.
`markdown_reader`, `yaml_reader` and `todo_lists` parse a file, and hand the importer a `task_builder.Plan`. Inside the
import's transaction, `task_ids` gives each step its id, `links` resolves parents and prerequisites, `task_builder`
makes the tasks, and `reimport` merges each into the task that an earlier import stored. A mistake that the import of a
tracker would repair is refused in a plan, with its line.
"""
