"""Tells whether a branch's work has reached the trunk: by a merge, a rebase or a squash, whoever made it.

It errs towards no. Work that is missed can be marked as landed, while work that is wrongly called landed is forgotten.
"""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator, Sequence

from turgit import git, text
from turgit.git import Repo, commit_changes, merging

Lines = dict[bytes, list[bytes]]
"""For each file, the lines that a change adds and removes, without those around them."""
Patch = tuple[str, bytes, Lines]
"""A commit's id, message and changed lines."""

_QUOTE_PATHS = ("-c", "core.quotePath=true")
_PATCH_FORM = (
    *commit_changes.PLAIN_PATCH,
    "--src-prefix=a/",
    "--dst-prefix=b/",
    "--diff-algorithm=myers",
    "--inter-hunk-context=0",
    "--submodule=short",
)
_MAX_COMMITS = 500
_MAX_TRIAL_MERGES = 8
_MAX_PATHS = 100  # more might not fit on a command line


def _lines(patch: bytes) -> Lines:
    """Parse a patch into the changed lines of each file."""
    found: Lines = {}
    for part in (b"\n" + patch).split(b"\ndiff --git ")[1:]:
        head, _, hunks = part.partition(b"\n@@ ")
        name, *facts = head.split(b"\n")
        modes = [line for line in facts if line.startswith((b"new ", b"deleted "))]
        blobs = [line.partition(b"..")[2] for line in facts if line.startswith(b"index ") and not hunks]
        found[name] = [*modes, *blobs, *(line for line in hunks.split(b"\n")[1:] if line[:1] in (b"+", b"-"))]
    return found


def _digest(lines: Lines) -> str:
    return text.hex_digest(repr(sorted(lines.items())).encode())[:32]


def changed_lines(repo: Repo, base: str, head: str, files: Sequence[str] = ()) -> Lines:
    """Return the lines that differ between two commits. With `files`, the lines of other files may be left out."""
    paths = files if len(files) <= _MAX_PATHS else ()
    command = ("--literal-pathspecs", *_QUOTE_PATHS, "diff-tree", "-r", *_PATCH_FORM)
    return _lines(repo.must(*command, base, head, "--", *paths).data)


def patch_id(repo: Repo, base: str, head: str) -> str:
    """Return a hash of the changed lines, by which any clone can recognise a squash. White space counts."""
    return _digest(changed_lines(repo, base, head))


def files_and_patch_id(
    repo: Repo, base: str, head: str, meanwhile: Callable[[], object] = lambda: None
) -> tuple[list[str], str]:
    """Return the files that differ between two commits, and the `patch_id`. `meanwhile` is called while git works."""
    command = (*_QUOTE_PATHS, "diff-tree", "-r", "-z", "--raw", *_PATCH_FORM, base, head, "--")
    output = git.run(command, repo.root, repo.env, meanwhile=meanwhile).required().data
    listing, _, patch = output.partition(b"\0\0")
    return os.fsdecode(listing).split("\0")[1::2], _digest(_lines(patch))


def patches(
    repo: Repo,
    revisions: Sequence[str],
    files: Sequence[str],
    *flags: str,
    with_merges: bool = False,
    limit: int = _MAX_COMMITS,
) -> Iterator[Patch]:
    """Yield the id, message and changed lines of each commit that changes any of these files, oldest first."""
    settings = ("--literal-pathspecs", *_QUOTE_PATHS, "-c", "log.follow=false")
    merges = "--diff-merges=first-parent" if with_merges else "--no-merges"
    order = () if "--no-walk" in flags else ("--topo-order", "--reverse", f"-{limit}")
    walk = ("--full-history", merges, "--ignore-missing", *order, *flags)
    output = ("--no-show-signature", "--format=%x00%x01%H%n%B%x00%x02", *_PATCH_FORM)
    stdin = os.fsencode("\n".join([*revisions, "--", *(name for name in files if "\n" not in name), ""]))
    log = repo.run(*settings, "log", *walk, *output, "--stdin", stdin=stdin)
    for entry in log.data.split(b"\0\1")[1:]:
        about, _, patch = entry.partition(b"\0\2")
        commit, _, message = about.partition(b"\n")
        yield commit.decode(), message, _lines(patch)


def find_merge_commit(repo: Repo, head: str, tip: str) -> str | None:
    """Return the trunk's commit that merged a head, the head itself after a fast-forward, or None if not merged."""
    if not repo.is_ancestor(head, tip):
        return None
    after = repo.run("rev-list", "--ancestry-path", f"{head}..{tip}", "--").text.split()
    line = repo.run("rev-list", "--first-parent", "--parents", f"{head}..{tip}", "--").text.splitlines()
    descendants = set(after)
    first = next((row.split() for row in reversed(line) if row.split()[0] in descendants), None)
    return first[0] if first and first[1] != head else head


def contains_work(repo: Repo, commit: str | None, head: str) -> bool:
    """Return whether a commit has a branch's work: in its history, as a copy, or because it is the branch's squash."""
    if not (commit and head):
        return False
    if repo.is_ancestor(head, commit):
        return True
    for onto in (commit, f"{commit}^"):
        if repo.run("merge-base", "--end-of-options", onto, head).ok:
            merged = merging.merge(repo, onto, head)
            if not merged.conflicts and merged.tree == repo.tree_of(commit):
                return True
    return False


def find_rebased_or_squashed(
    repo: Repo, candidates: Sequence[Patch], base: str, head: str, task_id: str
) -> str | None:
    """Return the first candidate that contains all changes of `base..head` after a rebase or squash, or None."""
    wanted = None
    tries = 0
    seen: dict[bytes, set[bytes]] = {}
    for commit, message, lines in candidates:
        wanted = wanted or changed_lines(repo, base, head)
        for name, changed in lines.items():
            seen.setdefault(name, set()).update(changed)
        # A cheap sign comes first, since most commits that touch these files are other work.
        added = (
            (name, line) for name, changed in wanted.items() for line in changed if line.startswith(b"+")
        )
        if not (lines and wanted.keys() <= seen.keys() and all(line in seen[name] for name, line in added)):
            continue
        has_change = merging.has_change(repo, commit, base, head)
        if has_change:
            return commit
        # Whoever merged it may have settled a conflict, as at the end of a changelog, and kept every line.
        if has_change is None and lines == wanted and _is_distinctive(lines, message, task_id):
            return commit
        tries += 1
        if tries == _MAX_TRIAL_MERGES:
            break
    return None


def find_by_patch_id(
    repo: Repo, tip: str, base: str, patch: str, files: Sequence[str], task_id: str
) -> str | None:
    """Find the squash commit by its patch id, when the branch is not in this clone."""
    for commit, message, lines in patches(repo, [tip, f"^{base}"], files):
        if _digest(lines) == patch and _is_distinctive(lines, message, task_id):
            return commit
    return None


def _is_distinctive(lines: Lines, message: bytes, task_id: str) -> bool:
    """Return whether a matching patch is no coincidence: its commit names the task, or it has three real lines."""
    is_named = f"Tur-Task: {task_id}".encode() in map(bytes.strip, message.splitlines())
    real_lines = {line for changed in lines.values() for line in changed if len(line.strip()) > 3}
    return is_named or len(real_lines) >= 3
