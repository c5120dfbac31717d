"""Stores turgit's documents as JSON files in the git ref `refs/tur/state`.

An operation (`operation`) runs through `store.Store`. A query gets a `View` of one commit, served from a SQLite
index that is only a cache. A write gets a `Transaction`, which validates and masks each document. `commits` then
writes the git objects, and moves the ref with a compare-and-swap. If another writer moved the ref first, the write
runs again on the new state. `integrity` and `repair` check and restore all this, and `local` holds the facts that
never leave this machine.
"""
