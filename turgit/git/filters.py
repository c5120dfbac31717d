"""Runs git's clean and smudge filters on files that leave or enter a worktree outside a commit.

A filter such as git-crypt's is all that keeps a file's plaintext off the remote. git stores the plaintext
when an optional filter fails, so every filter that runs here is treated as required.
"""

from __future__ import annotations

import os
import tempfile
from collections.abc import Mapping, Sequence

from turgit.git import NO_HOOKS, Repo

POINTER_FILTERS = ("lfs", "annex")
"""These store only a pointer in git. The content reaches other clones with a push of the branch."""
_NO_FILTER = ("unspecified", "unset", "set")


def names(repo: Repo, paths: Sequence[str]) -> dict[str, str]:
    """Return the name of the filter for each path that has one."""
    return _names(repo, paths, (), {})


def names_at_head(repo: Repo, paths: Sequence[str]) -> dict[str, str]:
    """Return the name of the filter for each path that has one by the committed attributes."""
    if repo.head is None:
        return {}
    with tempfile.TemporaryDirectory() as folder:
        env = {"GIT_INDEX_FILE": os.path.join(folder, "index")}
        repo.must(*NO_HOOKS, "-c", "core.splitIndex=false", "read-tree", repo.head, env=env)
        return _names(repo, paths, ("--cached",), env)


def _names(repo: Repo, paths: Sequence[str], flags: Sequence[str], env: Mapping[str, str]) -> dict[str, str]:
    if not paths:
        return {}
    stdin = os.fsencode("\0".join(paths) + "\0")
    fields = repo.must("check-attr", *flags, "-z", "--stdin", "filter", stdin=stdin, env=env).text.split("\0")
    values = zip(fields[0::3], fields[2::3], strict=False)
    return {path: name for path, name in values if name not in _NO_FILTER}


def can_smudge(repo: Repo, name: str) -> bool:
    """Return whether this clone has a command for a filter's checkout side."""
    return bool(repo.config(f"filter.{name}.smudge") or repo.config(f"filter.{name}.process"))


def clean(repo: Repo, name: str, path: str) -> str | None:
    """Store a worktree file as `git add` would, and return its blob. None if the filter is missing or fails."""
    stored = repo.run("-c", f"filter.{name}.required=true", "hash-object", "-w", "--", path)
    return stored.text if stored.ok else None


def smudge(repo: Repo, name: str, path: str, stored: bytes) -> bytes | None:
    """Return what a checkout would write for this content, or None if the filter fails.

    The filter also applies to a path that has no filter yet, since its `.gitattributes` may be on its way.
    """
    blob = repo.must("hash-object", "-w", "--no-filters", "--stdin", stdin=stored).text
    with tempfile.TemporaryDirectory() as folder:
        settings = ["-c", f"filter.{name}.required=true"]
        if not names(repo, [path]):
            attributes = os.path.join(folder, "attributes")
            with open(attributes, "wb") as file:
                file.write(os.fsencode(f"* filter={name}\n"))
            settings += ["-c", f"core.attributesFile={attributes}"]
        smudged = repo.run(*settings, "cat-file", "--filters", f"--path={path}", blob)
    return smudged.data if smudged.ok else None
