"""Reads the state of Tur 0.15: a project's `.tur` folder, and the one in the user's home."""

from __future__ import annotations

import os

from turgit.exchange import sources
from turgit.exchange.batch import Batch
from turgit.exchange.tur import graph, memories, personas, sessions


def read(root: str, batch: Batch) -> None:
    home = _home()
    roots = {root: False}  # for each, whether it is the one in the home
    if os.path.isdir(home):
        roots[root if os.path.samefile(root, home) else home] = True
    sources.require_total(root, (path for each in roots for path in _files(each)))
    places = personas.read(roots, batch)
    graph.read(places, memories.read(places, batch), batch)
    for place in places:
        if place.root == root:  # the other's sessions were held outside this project
            sessions.read_notes(place, batch)
    sessions.read(root, batch)


def _home() -> str:
    """Tur reads TUR_HOME too. But it may have been set for turgit alone."""
    named = os.path.expanduser(os.environ.get("TUR_HOME", ""))
    is_turs = named and os.path.isdir(os.path.join(named, "personas"))
    return named if is_turs else os.path.expanduser(os.path.join("~", ".tur"))


def _files(root: str) -> list[str]:
    tops = filter(None, (sources.find(root, name) for name in ("personas", "sessions")))
    folders = (folder for top in tops for folder, _, _ in os.walk(top))
    return [
        path for each in (root, *folders) for path in sources.files(each, ".md", ".yaml", ".db", ".db-wal")
    ]
