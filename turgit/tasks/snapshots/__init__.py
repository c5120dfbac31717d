"""Snapshots: copies of a worktree's uncommitted work, which never leave this clone.

They are stored in a private SQLite database inside the git folder, and not as git objects. So no push can publish
them, and `git gc` can't remove anything that they need. A snapshot holds each file that differs from HEAD. A
*sighting* records which agent saw which snapshot, and for which task. A snapshot is deleted with its last sighting.
"""
