"""Runs operations for a caller.

Every front end opens a `workspace.Workspace`, and hands it operations. `identity` works out which agent is calling,
from flags, the environment and the record in `contexts`. Queries go straight to the store. `writes` adds the
caller's heartbeat to a write, and syncs as far as the operation's reach asks. `inbox` tracks which messages each
reader has been shown.
"""
