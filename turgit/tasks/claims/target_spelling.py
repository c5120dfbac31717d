"""Targets that are spelled in a way that other tools read, and that would guard nothing here."""

from __future__ import annotations

import os
import re
import shlex
from fnmatch import fnmatchcase

from turgit.git import Repo, path_patterns

_BRACES = re.compile(r"\{([^{}]*,[^{}]*)}")
_MOST = 8


def doubt(repo: Repo, typed: str) -> str | None:
    """A warning with the spelling that works. A path that exists is always what it says."""
    if os.path.lexists(os.path.join(repo.cwd, typed)):
        return _of_submodule(repo, path_patterns.target(repo, typed))
    if meant := _meant(repo, typed):
        flags = " ".join(f"--target {shlex.quote(each)}" for each in meant[:_MOST])
        return (
            f"the target {typed} is taken as a plain path, and there is no such file. If you meant: {flags}"
        )
    if typed.startswith("!"):
        return (
            f"the target {typed} is taken as a plain path, "
            f"since no target leaves files out. Name those that you want"
        )
    return _of_submodule(repo, path_patterns.target(repo, typed))


def _meant(repo: Repo, typed: str) -> list[str]:
    def exists(path: str) -> bool:
        return path_patterns.is_glob(path) or os.path.lexists(os.path.join(repo.cwd, path))

    if _BRACES.search(typed):
        found = [typed]
        while (braces := _BRACES.search(found[0])) and len(found) < 100:
            first = found.pop(0)
            found += [
                first[: braces.start()] + each.strip() + first[braces.end() :]
                for each in braces[1].split(",")
            ]
        return found
    if len(listed := [each.strip() for each in re.split(r"[,;\n]", typed) if each.strip()]) > 1:
        return listed
    if len(typed.split()) > 1 and all(map(exists, typed.split())):
        return typed.split()
    if "\\" in typed and os.sep == "/":
        return [typed.replace("\\", "/")]
    bare = re.sub(r"(:\d+([-:]\d+)?|#L\d.*|::.+)$", "", typed.strip().strip("'\"`"))
    if bare != typed and bare and exists(bare):
        return [bare]
    if re.search(r"\[.+]", typed):
        pattern = path_patterns.target(repo, typed).rstrip("/")
        names = repo.files(path_patterns.folder_of(pattern.replace("[", "*")))
        matching = [each for each in names if fnmatchcase(each, pattern)]
        is_plain = any(path_patterns.covers(pattern, each) for each in names)
        return (
            []
            if is_plain
            else [os.path.relpath(os.path.join(repo.root, each), repo.cwd) for each in matching]
        )
    return []


def _of_submodule(repo: Repo, target: str) -> str | None:
    parts = target.rstrip("/").split("/")
    for folder in ("/".join(parts[:depth]) for depth in range(1, len(parts) + 1)):
        if os.path.lexists(os.path.join(repo.root, folder, ".git")):
            return (
                f"{folder} is a submodule. Edits to {target} are guarded, and so is the project's commit that takes "
                "them in, but a commit or a push inside it is not"
            )
    return None
