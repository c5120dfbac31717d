"""Tells whether a branch's work has reached the trunk: by a merge, a rebase or a squash, whoever made it.

It errs towards no. Work that is missed can be marked as landed, while work that is wrongly called landed is forgotten.
"""

from __future__ import annotations

import hashlib
import os
from collections.abc import Iterator, Sequence

from turgit.git import Repo, commit_changes, merging

Lines = dict[bytes, list[bytes]]
"""For each file, the lines that a change adds and removes, without those around them."""

_PATCH_FORM = (
    "--src-prefix=a/",
    "--dst-prefix=b/",
    "--diff-algorithm=myers",
    "--inter-hunk-context=0",
    "--submodule=short",
)
_MOST_COMMITS = 500
_MOST_TRIES = 8


def _lines(patch: bytes) -> Lines:
    found: Lines = {}
    for part in (b"\n" + patch).split(b"\ndiff --git ")[1:]:
        head, _, hunks = part.partition(b"\n@@ ")
        name, *facts = head.split(b"\n")
        modes = [line for line in facts if line.startswith((b"new ", b"deleted "))]
        blobs = [line.partition(b"..")[2] for line in facts if line.startswith(b"index ") and not hunks]
        found[name] = [*modes, *blobs, *(line for line in hunks.split(b"\n")[1:] if line[:1] in (b"+", b"-"))]
    return found


def _digest(lines: Lines) -> str:
    return hashlib.sha256(repr(sorted(lines.items())).encode()).hexdigest()[:32]


def _change(repo: Repo, base: str, head: str) -> Lines:
    return _lines(
        repo.must(
            "-c",
            "core.quotePath=true",
            "diff-tree",
            "-r",
            *commit_changes.PLAIN_PATCH,
            *_PATCH_FORM,
            base,
            head,
            "--",
        ).data
    )


def patch_id(repo: Repo, base: str, head: str) -> str:
    """By this, a clone that never had the branch knows its squash. Unlike git's own, it heeds white space."""
    return _digest(_change(repo, base, head))


def _commits(
    repo: Repo, revisions: Sequence[str], files: Sequence[str]
) -> Iterator[tuple[str, bytes, Lines]]:
    """Those that change any of these files, oldest first, each with its message."""
    flags = (
        "--full-history",
        "--no-merges",
        "--topo-order",
        "--reverse",
        "--no-show-signature",
        "--ignore-missing",
    )
    log = repo.run(
        *(
            "--literal-pathspecs",
            "-c",
            "core.quotePath=true",
            "-c",
            "log.follow=false",
            "log",
            *flags,
            f"-{_MOST_COMMITS}",
        ),
        *("--format=%x00%x01%H%n%B%x00%x02", *commit_changes.PLAIN_PATCH, *_PATCH_FORM, "--stdin"),
        stdin=os.fsencode("\n".join([*revisions, "--", *(name for name in files if "\n" not in name), ""])),
    )
    for entry in log.data.split(b"\0\1")[1:]:
        about, _, patch = entry.partition(b"\0\2")
        commit, _, message = about.partition(b"\n")
        yield commit.decode(), message, _lines(patch)


def merged_by(repo: Repo, head: str, tip: str) -> str | None:
    """The trunk's commit that brought a head in, if it is among the trunk's own commits."""
    if not repo.is_ancestor(head, tip):
        return None
    after = repo.run("rev-list", "--ancestry-path", f"{head}..{tip}", "--").text.split()
    line = repo.run("rev-list", "--first-parent", "--parents", f"{head}..{tip}", "--").text.splitlines()
    descendants = set(after)
    first = next((row.split() for row in reversed(line) if row.split()[0] in descendants), None)
    return first[0] if first and first[1] != head else head


def copied_by(repo: Repo, tip: str, base: str, head: str, files: Sequence[str], task_id: str) -> str | None:
    """The trunk's commit by which all that `base..head` changes was there, though the commits themselves are not."""
    wanted, tries = None, 0
    seen: dict[bytes, set[bytes]] = {}
    for commit, message, lines in _commits(repo, [tip, f"^{head}"], files):
        wanted = wanted or _change(repo, base, head)
        for name, changed in lines.items():
            seen.setdefault(name, set()).update(changed)
        # A cheap sign comes first, since most commits that touch these files are other work.
        added = (
            (name, line) for name, changed in wanted.items() for line in changed if line.startswith(b"+")
        )
        if not (lines and wanted.keys() <= seen.keys() and all(line in seen[name] for name, line in added)):
            continue
        theirs = merging.scratch_commit(repo, f"{commit}^{{tree}}", base)
        merged = merging.merge(repo, theirs, merging.scratch_commit(repo, f"{head}^{{tree}}", base))
        if not merged.conflicts and merged.tree == repo.must("rev-parse", f"{commit}^{{tree}}").text:
            return commit
        # Whoever merged it may have settled a conflict, as at the end of a changelog, and kept every line.
        if merged.conflicts and lines == wanted and _is_telling(lines, message, task_id):
            return commit
        if (tries := tries + 1) == _MOST_TRIES:
            break
    return None


def squashed_by(
    repo: Repo, tip: str, base: str, patch: str, files: Sequence[str], task_id: str
) -> str | None:
    """For a clone that lacks the branch."""
    found = _commits(repo, [tip, f"^{base}"], files)
    return next(
        (
            commit
            for commit, message, lines in found
            if _digest(lines) == patch and _is_telling(lines, message, task_id)
        ),
        None,
    )


def _is_telling(lines: Lines, message: bytes, task_id: str) -> bool:
    """Other work may happen to add the same line or two to the same file."""
    is_named = f"Tur-Task: {task_id}".encode() in map(bytes.strip, message.splitlines())
    return (
        is_named
        or len({line for changed in lines.values() for line in changed if len(line.strip()) > 3}) >= 3
    )
