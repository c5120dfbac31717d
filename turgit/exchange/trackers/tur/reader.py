"""Runs the readers for all of Tur's data."""

from __future__ import annotations

import os

from turgit.exchange import source_files
from turgit.exchange.batch import Batch
from turgit.exchange.trackers.tur import graph, memories, personas, sessions


def read(root: str, batch: Batch) -> None:
    """Add the data of the `.tur` folder `root`, and the personas and memories in the user's home, to the batch."""
    home = _home_folder()
    roots = {root: False}  # for each, whether it is the one in the home
    if os.path.isdir(home):
        roots[root if os.path.samefile(root, home) else home] = True
    source_files.require_total(root, (path for each in roots for path in _files(each)))
    places = personas.read(roots, batch)
    graph.read(places, memories.read(places, batch), batch)
    for place in places:
        if place.root == root:  # the home folder's sessions were held outside this project
            sessions.read_notes(place, batch)
    sessions.read(root, batch)


def _home_folder() -> str:
    """Return Tur's folder in the user's home. TUR_HOME counts only if it has personas, since turgit reads it too."""
    named = os.path.expanduser(os.environ.get("TUR_HOME", ""))
    if named and os.path.isdir(os.path.join(named, "personas")):
        return named
    return os.path.expanduser(os.path.join("~", ".tur"))


def _files(root: str) -> list[str]:
    """Return the paths of the files in a `.tur` folder that an import may read."""
    tops = filter(None, (source_files.find(root, name) for name in ("personas", "sessions")))
    folders = (folder for top in tops for folder, _, _ in os.walk(top))
    return [
        path
        for each in (root, *folders)
        for path in source_files.files(each, ".md", ".yaml", ".db", ".db-wal")
    ]
