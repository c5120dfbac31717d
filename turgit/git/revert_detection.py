"""Tells whether a change that reached the trunk has been undone there, by its content rather than by a message."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Collection, Sequence
from typing import NamedTuple

from turgit.git import Repo, merge_detection, merging
from turgit.git.merge_detection import Lines

Effect = set[tuple[bytes, bytes]]
"""Each file that a patch changes, paired with nothing and with each line that it gains (+) or loses (-)."""


class Change(NamedTuple):
    """A task's change as it reached the trunk: the difference between two commits."""

    before: str
    after: str
    commits: list[str]
    """The commits that `git revert` would be given to undo it."""


def named_commits(message: bytes) -> set[str]:
    """Return the commits that a message written by `git revert` says it reverts, perhaps abbreviated."""
    return {each.decode() for each in re.findall(rb"This reverts commit ([0-9a-f]{7,64})", message)}


def _effect(lines: Lines) -> Effect:
    """Return a patch's effect. A line that only moves within its file is left out."""
    found = set()
    for name, changed in lines.items():
        balance = Counter(line[1:] for line in changed if line.startswith(b"+"))
        balance.subtract(line[1:] for line in changed if line.startswith(b"-"))
        found.add((name, b""))
        found |= {(name, (b"+" if count > 0 else b"-") + line) for line, count in balance.items() if count}
    return found


def _opposite(effect: Effect) -> Effect:
    signs = {b"+": b"-", b"-": b"+", b"": b""}
    return {(name, signs[line[:1]] + line[1:]) for name, line in effect}


def _shares_a_line(effect: Effect, wanted: Effect) -> bool:
    """Return whether a patch contributes to the wanted effect. For a file without lines, any change may."""
    with_lines = {name for name, line in wanted if line}
    return any(line or name not in with_lines for name, line in effect & wanted)


def find_revert_on_any_branch(
    repo: Repo, tip: str, since: str, landed: str, change: Change, task_id: str
) -> str | None:
    """Return the commit that keeps a change off `tip`, even if it was made on a branch that was merged later.

    `since` is the first commit with the whole change, and `landed` is the commit that counts as its landing.
    """
    arrival = merge_detection.find_merge_commit(repo, since, tip) if change.after != landed else None
    if arrival and arrival != since and _arrived_without(repo, arrival, change):
        revert = find_revert(repo, arrival, since, change, task_id) or arrival
        return find_revert(repo, tip, arrival, change, task_id, undone_by=revert)
    found = find_revert(repo, tip, since, change, task_id)
    if found and not repo.is_ancestor(landed, found):
        # The merge of the reverting branch may have kept the change, as when the trunk had its own copy.
        merge = merge_detection.find_merge_commit(repo, found, tip) or found
        applied = merging.apply(repo, merge, change.before, change.after)
        if not applied.conflicts and applied.tree == repo.tree_of(merge):
            return find_revert(repo, tip, merge, change, task_id)
    return found


def _arrived_without(repo: Repo, merge: str, change: Change) -> bool:
    """Return whether the merge that brought a change's commits has none of its lines, not even in other files."""
    undoing = _opposite(_effect(merge_detection.changed_lines(repo, change.before, change.after)))
    brought = _effect(merge_detection.changed_lines(repo, f"{merge}^", merge))
    if _shares_a_line(_opposite(brought), undoing):
        return False
    return lacks_all_of(repo, merge, change) and not _moves(repo, merge, undoing)


def lacks_all_of(repo: Repo, commit: str, change: Change) -> bool:
    """Return whether a commit has no part of a change. If they conflict, that is not known, and the answer is no."""
    applied = merging.apply(repo, commit, change.before, change.after)
    if applied.conflicts:
        return False
    missing = merge_detection.changed_lines(repo, commit, applied.tree)
    return bool(missing) and missing == merge_detection.changed_lines(repo, change.before, change.after)


def find_revert(
    repo: Repo, tip: str, since: str, change: Change, task_id: str, undone_by: str | None = None
) -> str | None:
    """Return the commit between `since` and `tip` that finished undoing a change, unless a later one redid it.

    Another task's commit counts only if it says that it is a revert: removing code may be that task's job.
    `undone_by` is the commit that has undone the change at `since` already, if any has.
    """
    files = repo.must("diff-tree", "-r", "-z", "--name-only", "--no-renames", *change[:2], "--").fields()
    if not files:
        return None
    wanted = _opposite(_effect(merge_detection.changed_lines(repo, change.before, change.after)))
    old, new, to_revert = change.after, change.before, change.commits
    revert = undone_by
    if revert:
        old, new, to_revert, wanted = new, old, [revert], _opposite(wanted)
    seen: Effect = set()
    named: set[str] = set()
    for commit, message, lines in merge_detection.patches(repo, [tip, f"^{since}"], files, "--ancestry-path"):
        effect = _effect(lines)
        names = named_commits(message)
        seen |= effect
        named |= names
        is_named = bool(names) and all(each.startswith(tuple(named)) for each in to_revert)
        if not (is_named or (wanted <= seen and _shares_a_line(effect, wanted))):
            continue
        is_unannounced = revert is None and not names
        if is_unannounced and (
            _tasks_behind(repo, commit, tip) - {task_id.lower()} or _moves(repo, commit, wanted)
        ):
            continue
        merged = merging.apply(repo, commit, old, new)
        if merged.conflicts:  # whoever made the commit may have settled the same conflict
            is_done = is_named or (effect == wanted and any(line for _, line in wanted))
        else:
            is_done = merged.tree == repo.tree_of(commit)
        if is_done:
            revert = None if revert else commit
            old, new, to_revert = new, old, [commit]
            wanted, seen, named = _opposite(wanted), set(), set()
    return revert


def _moves(repo: Repo, commit: str, undoing: Effect) -> bool:
    """Return whether a commit adds to other files at least half of the lines that `undoing` removes."""
    removed = {line[1:].strip() for _, line in undoing if line.startswith(b"-") and len(line[1:].strip()) > 3}
    whole = _effect(merge_detection.changed_lines(repo, f"{commit}^", commit))
    added = {line[1:].strip() for _, line in whole - undoing if line.startswith(b"+")}
    return bool(removed) and 2 * len(removed & added) >= len(removed)


def _tasks_behind(repo: Repo, commit: str, tip: str) -> set[str]:
    """Return the tasks, in lower case, that the trailers of a commit and of the merge that landed it name."""
    merge = merge_detection.find_merge_commit(repo, commit, tip) or commit
    shape = "--format=%(trailers:key=Tur-Task,valueonly)"
    return set(
        repo.run("log", "--no-walk", "--no-show-signature", shape, commit, merge, "--").text.lower().split()
    )


def possibly_undone(
    repo: Repo, commits: Collection[str], by: Sequence[str], files: Sequence[str]
) -> set[str]:
    """Return those of the commits whose every line is reversed by what some commit of `by` does to `files`.

    It takes two git calls however many there are, and spares most commits the exact test of `find_revert`.
    """
    seen: Effect = set()
    for _, _, lines in merge_detection.patches(repo, by, files, "--no-walk"):
        seen |= _effect(lines)
    listed = merge_detection.patches(repo, list(commits), [], "--no-walk", with_merges=True)
    return {commit for commit, _, lines in listed if _opposite(_effect(lines)) <= seen}
