"""Takes a text out of all of the state's history, in every clone.

Rewriting is deterministic. So a clone that meets a purge rewrites its own history in the same way, gets the same
commits for all that was shared, and then merges as usual. The purge's record doesn't hold the text. It only says
where the text first stood, and a clone that has those commits reads it from there.
"""
