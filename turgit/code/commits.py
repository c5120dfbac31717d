"""Which paths a commit changes itself. What a merge only carries is not its doing."""

from __future__ import annotations

import contextlib
import os
import re
from collections.abc import Sequence
from typing import NamedTuple

from turgit.errors import KeyNotFoundError
from turgit.git import Repo

_DIFF = ("--name-only", "--no-renames", "--no-ext-diff", "--no-relative", "--ignore-submodules=none", "-z")


class Commit(NamedTuple):
    id: str
    parents: list[str]
    authored: int
    agent_id: str
    """From its Tur-Agent trailer, or empty."""
    task_id: str


def staged(repo: Repo, merging: Sequence[str] = ()) -> list[str]:
    """The paths of the commit in the making. `merging` names its other parents where MERGE_HEAD doesn't yet."""
    others = merging or _merge_heads(repo)
    return (
        _of_merge(repo, ["HEAD", *others], None) if others else repo.must("diff", "--cached", *_DIFF).fields()
    )


def made_by(repo: Repo, commit: str, parents: list[str]) -> list[str]:
    if len(parents) > 1:
        return _of_merge(repo, parents, commit)
    return repo.must("diff-tree", "-r", "--root", "--no-commit-id", *_DIFF, commit).fields()


def _merge_heads(repo: Repo) -> list[str]:
    """A squash carries other work as a merge does. git notes its head only in the message that it drafts."""
    for name, pattern in (
        ("MERGE_HEAD", rb"(?m)^([0-9a-f]{40,64})$"),
        ("SQUASH_MSG", rb"\A.*\n\ncommit ([0-9a-f]{40,64})"),
    ):
        with contextlib.suppress(OSError), open(os.path.join(repo.git_dir, name), "rb") as file:
            return [each.decode() for each in re.findall(pattern, file.read())]
    return []


def only_carries(repo: Repo, commit: Commit, path: str, heads: Sequence[str]) -> bool:
    """Whether a commit leaves a file just as a merge of one of these heads would, as their squash does."""

    def blob(tree: str) -> str:
        return repo.run("rev-parse", "--verify", "--quiet", f"{tree}:{path}").text

    others = (head for head in heads if commit.parents and not repo.is_ancestor(commit.id, head))
    merges = (
        repo.run("merge-tree", "--write-tree", commit.parents[0], head).text.partition("\n")[0]
        for head in others
    )
    return any(tree and blob(tree) == blob(commit.id) for tree in merges)


def _of_merge(repo: Repo, parents: Sequence[str], commit: str | None) -> list[str]:
    def differing(tree: str) -> set[str]:
        return set(
            repo.must("diff", *_DIFF, *((tree, commit) if commit else ("--cached", tree)), "--").fields()
        )

    unlike_any_parent = set.intersection(*map(differing, parents))
    flags = ("--write-tree", "--name-only", "-z", "--no-messages", "--allow-unrelated-histories")
    natural = repo.run("merge-tree", *flags, *parents) if len(parents) == 2 else None
    if natural is None or natural.code > 1 or not natural.data:  # an octopus, or a merge that git can't redo
        return sorted(unlike_any_parent)
    # What differs from git's own merge is the committer's doing, unless it settles a conflict for one side.
    tree, *conflicted = natural.fields()
    return sorted(differing(tree) - (set(conflicted) - unlike_any_parent))


def in_range(repo: Repo, revisions: Sequence[str]) -> list[Commit]:
    trailers = (f"%(trailers:key={key},valueonly,separator=%x20)" for key in ("Tur-Agent", "Tur-Task"))
    shape = f"--format=%H|%P|%at|{'|'.join(trailers)}"
    found = repo.run("log", "--no-show-signature", shape, *revisions, "--")
    if not found.ok:
        raise KeyNotFoundError(
            f"can't list those commits: {found.error}", "give a range such as origin/main..HEAD"
        )
    rows = (line.split("|", 4) for line in found.text.split("\n") if line.count("|") >= 4)
    return [
        Commit(oid, up.split(), int(when or 0), *((each.split() or [""])[-1] for each in names))
        for oid, up, when, *names in rows
    ]
