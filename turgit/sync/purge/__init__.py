"""Removes a text from all of the state's history, in every clone.

The rewrite is deterministic. A clone that fetches a purge rewrites its own history in the same way, gets the
same commits for everything that was shared, and then merges as usual. The purge's record doesn't hold the text.
It only has clues to where the text first appeared, and a clone that has those commits reads it from there. Each
purge starts a new epoch, which the format file counts.
"""
