"""Warns of targets that would guard nothing, such as `{a,b}.py` or `a.py:10`, and suggests what to write."""

from __future__ import annotations

import os
import re
import shlex
from fnmatch import fnmatchcase

from turgit.git import Repo, path_patterns

_BRACES = re.compile(r"\{([^{}]*,[^{}]*)}")
_MAX_SUGGESTIONS = 8


def warning_for(repo: Repo, typed: str) -> str | None:
    """Return a warning if a target is probably misspelled or lies in a submodule, and otherwise None."""
    if os.path.lexists(os.path.join(repo.cwd, typed)):
        return _submodule_warning(repo, path_patterns.target(repo, typed))
    if meant := _suggestions(repo, typed):
        flags = " ".join(f"--target {shlex.quote(each)}" for each in meant[:_MAX_SUGGESTIONS])
        return (
            f"the target {typed} is taken as a plain path, and there is no such file. If you meant: {flags}"
        )
    if typed.startswith("!"):
        return (
            f"the target {typed} is taken as a plain path, "
            f"since no target leaves files out. Name those that you want"
        )
    return _submodule_warning(repo, path_patterns.target(repo, typed))


def _suggestions(repo: Repo, typed: str) -> list[str]:
    """Return the targets that were probably meant by braces, a list, backslashes, a line number or brackets."""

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
    listed = [each.strip() for each in re.split(r"[,;\n]", typed) if each.strip()]
    if len(listed) > 1:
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
        if not any(path_patterns.covers(pattern, each) for each in names):
            return [os.path.relpath(os.path.join(repo.root, each), repo.cwd) for each in matching]
    return []


def _submodule_warning(repo: Repo, target: str) -> str | None:
    """Return a warning if the target lies in a submodule."""
    parts = target.rstrip("/").split("/")
    for folder in ("/".join(parts[:depth]) for depth in range(1, len(parts) + 1)):
        if os.path.lexists(os.path.join(repo.root, folder, ".git")):
            return (
                f"{folder} is a submodule. Edits to {target} are guarded, and so is the project's commit that takes "
                "them in, but a commit or a push inside it is not"
            )
    return None
