"""Shares the state between clones, through a ref on an ordinary git remote.

A sync fetches the remote's commit, merges it into the local state, and pushes. The remote accepts only a
fast-forward, so a push acts as a compare-and-swap between clones: the loser fetches, merges and retries
(`engine`). Most writes are committed locally and pushed afterwards, within a short timeout or in the
background. A claim is pushed before the local ref moves, so two clones never both win one task. Documents are
merged field by field. Where both sides changed the same thing, the remote's value wins and a conflict is
recorded.
"""
