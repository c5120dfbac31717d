"""Readers for the data of other trackers: Backlog.md, Beads, GitHub's issues, Task Master and Tur.

Each reader turns the tracker's tasks into `drafts.Draft` objects. `drafts.add_to_batch` then gives them valid
ids, drops links that can't be kept, and adds them to the batch. A reader repairs what it can and warns of it, and
keeps the fields that it does not understand under `source`. `reimport` stores such a task without overwriting
work that was done here.
"""
