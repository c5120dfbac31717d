"""Shows a snapshot as a patch."""

from __future__ import annotations

import copy
import os
import tempfile
from collections.abc import Mapping

from turgit.git import NO_LAZY_FETCH, Repo, fast_import
from turgit.tasks.snapshots.database import EVICTED, GIT_MODES, Database, Version


def of_files(repo: Repo, db: Database, files: Mapping[str, Version], head: str | None) -> str:
    """Return the patch from each file's committed version. If git no longer has that, the file is shown as new."""
    listing = repo.run("ls-tree", "-r", "-z", "--full-tree", head or "HEAD", env=NO_LAZY_FETCH)
    before: dict[str, fast_import.Entry] = {}
    for path, (mode, kind, blob) in listing.entries():
        if kind == "blob" and path in files and files[path].base == blob and files[path].mode != EVICTED:
            before[path] = (mode, blob)
    after = {
        path: (GIT_MODES.get(each.mode, each.mode), db.blob(each.blob))
        for path, each in files.items()
        if each.mode and each.blob
    }
    # git writes the two commits to a private folder, so that no content enters the project's objects.
    with tempfile.TemporaryDirectory(prefix="tur-snapshot-") as objects:
        os.mkdir(os.path.join(objects, "info"))
        with open(os.path.join(objects, "info", "alternates"), "wb") as file:
            file.write(os.fsencode(os.path.join(repo.common_dir, "objects")) + b"\n")
        scratch = copy.copy(repo)
        scratch.env = {**repo.env, "GIT_OBJECT_DIRECTORY": objects}
        sides = [fast_import.commit(scratch, None, entries) for entries in (before, after)]
        return scratch.must("diff-tree", "-p", "--binary", *sides, "--").data.decode(errors="replace")
