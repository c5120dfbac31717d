"""Tells whether a change that reached the trunk has been undone there, by its content rather than by a message."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

from turgit.git import Repo, merge_detection, merging
from turgit.git.merge_detection import Lines, Patch

_MAX_EARLIER = 50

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


def _with_sign(effect: Effect, sign: bytes) -> Effect:
    """Return only the lines that are gained (+), or only those that are lost (-)."""
    return {(name, line) for name, line in effect if line.startswith(sign)}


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
        revert = find_revert(repo, arrival, since, change, task_id)
        if revert or not _was_edited(repo, since, arrival, change):
            return find_revert(repo, tip, arrival, change, task_id, undone_by=revert or arrival)
    found = find_revert(repo, tip, since, change, task_id)
    if found and not repo.is_ancestor(landed, found):
        # The merge of the reverting branch may have kept the change, as when the trunk had its own copy.
        merge = merge_detection.find_merge_commit(repo, found, tip) or found
        if merging.has_change(repo, merge, change.before, change.after):
            return find_revert(repo, tip, merge, change, task_id)
    return found or _dropping_merge(repo, tip, since, change)


def _arrived_without(repo: Repo, merge: str, change: Change) -> bool:
    """Return whether the merge that brought a change's commits has none of its lines, not even in other files."""
    undoing = _undoing(repo, change)
    brought = _effect(merge_detection.changed_lines(repo, f"{merge}^", merge))
    if _shares_a_line(_opposite(brought), undoing):
        return False
    return lacks_all_of(repo, merge, change) and not _moves(repo, merge, undoing)


def _dropping_merge(repo: Repo, tip: str, since: str, change: Change) -> str | None:
    """Return the merge that has dropped a change by settling a conflict for the other side, if `tip` still lacks it."""
    flags = ("--merges", "--ancestry-path", "--topo-order", "--reverse")
    merges = repo.run("rev-list", *flags, tip, f"^{since}", "--").text.split()
    if not merges:
        return None
    undoing = _undoing(repo, change)
    real_lines = {(name, line) for name, line in _opposite(undoing) if len(line[1:].strip()) > 3}
    signs = _with_sign(real_lines, b"+") or real_lines
    files = _files_of(repo, change)

    def lacks_it(commit: str) -> bool:
        lines = merge_detection.changed_lines(repo, change.before, commit, files)
        return not any(line in lines.get(name, ()) for name, line in signs)

    if not (signs and lacks_it(tip)) or _was_edited(repo, since, tip, change):
        return None
    merge = next(filter(lacks_it, merges), None)
    if merge is None or any(_moves(repo, merge, undoing, parent) for parent in (1, 2)):
        return None
    # A line that neither parent has was written by hand, and may be the change in another form.
    combined = repo.must("diff-tree", "--cc", "--no-commit-id", "--no-color", merge, "--").data
    return None if re.search(rb"(?m)^\+\+(?!\+ )", combined) else merge


def _was_edited(repo: Repo, since: str, tip: str, change: Change) -> bool:
    """Return whether a commit between `since` and `tip` removes any of a change's lines, as another task may."""
    undoing = _undoing(repo, change)
    later = merge_detection.patches(repo, [tip, f"^{since}"], _files_of(repo, change), "--ancestry-path")
    return any(_shares_a_line(_effect(lines), undoing) for _, _, lines in later)


def _files_of(repo: Repo, change: Change) -> list[str]:
    flags = ("-r", "-z", "--name-only", "--no-renames")
    return repo.must("diff-tree", *flags, change.before, change.after, "--").fields()


def _undoing(repo: Repo, change: Change) -> Effect:
    """Return the effect of a commit that reverts a change."""
    return _opposite(_effect(merge_detection.changed_lines(repo, change.before, change.after)))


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
    files = _files_of(repo, change)
    if not files:
        return None
    revert = undone_by
    reversal = _Reversal(repo, change, _undoing(repo, change))
    if revert:
        reversal = reversal.reversed_by(revert)
    for commit, message, lines in _later_patches(repo, since, tip, change, files):
        effect = _effect(lines)
        names = named_commits(message)
        if not reversal.may_end_with(effect, names):
            continue
        is_unannounced = revert is None and not names
        if is_unannounced and (
            _tasks_behind(repo, commit, tip) - {task_id.lower()} or reversal.only_moves(commit, effect)
        ):
            continue
        if reversal.ends_with(commit, effect):
            revert = None if revert else commit
            reversal = reversal.reversed_by(commit)
    return revert


def _later_patches(repo: Repo, since: str, tip: str, change: Change, files: list[str]) -> Iterator[Patch]:
    """Yield the later patches to a change's files, and to those of its revert, since its code may have moved."""
    revisions = [tip, f"^{since}"]
    if change.commits:
        naming = (f"--grep=This reverts commit {each[:7]}" for each in change.commits)
        flags = ("--no-show-signature", "--no-renames", "--no-relative", "--name-only", "-z", "--format=")
        files = files + repo.run("log", *flags, *naming, *revisions, "--").fields()
    return merge_detection.patches(repo, revisions, files, "--ancestry-path")


class _Reversal:
    """Adds up the commits after a change, until they have undone it. The change may itself be a revert."""

    def __init__(self, repo: Repo, change: Change, wanted: Effect, is_restoring: bool = False) -> None:
        self._repo = repo
        self._change = change
        self._wanted = wanted
        self._is_restoring = is_restoring
        self._seen: Effect = set()
        self._named: set[str] = set()
        self._is_named = False
        """The latest commit is a `git revert`, and every commit of the change has been named by one."""
        self._rewritten: Effect = set()
        """The lines that later commits have put in place of the change's."""
        self._wanted_with_earlier: Effect | None = None
        """Set if the latest commit also undoes earlier work, whose lines the change had replaced."""

    def reversed_by(self, commit: str) -> _Reversal:
        """Return the search for what undoes `commit`, which has finished this reversal."""
        change = Change(self._change.after, self._change.before, [commit])
        done = self._wanted_with_earlier or self._wanted
        return _Reversal(self._repo, change, _opposite(done), not self._is_restoring)

    def may_end_with(self, effect: Effect, names: set[str]) -> bool:
        """Count the next commit, and return whether it is worth the exact test of `ends_with`."""
        self._seen |= effect
        self._named |= names
        self._is_named = bool(names) and all(
            each.startswith(tuple(self._named)) for each in self._change.commits
        )
        self._wanted_with_earlier = None
        if not (_shares_a_line(effect, self._wanted) or _opposite(effect) & self._rewritten):
            return self._is_named
        if not self._is_restoring:
            self._rewritten |= _with_sign(effect, b"+")
            self._wanted_with_earlier = self._with_earlier_work(effect)
        return self._is_named or self._wanted <= self._seen or bool(self._wanted_with_earlier)

    def _with_earlier_work(self, effect: Effect) -> Effect | None:
        """Return the effect of undoing the change with the tasks whose lines it replaced, if that has been seen.

        Such a revert doesn't bring back the lines that the change removed, since it removes those too.
        """
        wanted = self._wanted
        added = _with_sign(wanted, b"-")
        if wanted <= self._seen or not (added and added <= self._seen):
            return None
        repo = self._repo
        before = self._change.before
        patches = merge_detection.patches(repo, [before], _files_of(repo, self._change), limit=_MAX_EARLIER)
        for commit, _, lines in reversed(list(patches)):
            earlier = _effect(lines)
            cancelled = _with_sign(earlier, b"+") & wanted
            if cancelled - self._seen and (self._is_named or _tasks_behind(repo, commit, before)):
                changed_files = {(name, b"") for name, _ in cancelled}  # which may now end up as they were
                wanted = (wanted | _opposite(earlier)) - cancelled - _opposite(cancelled) - changed_files
        return wanted if _with_sign(effect, b"+") <= wanted <= self._seen else None

    def only_moves(self, commit: str, effect: Effect) -> bool:
        """Return whether a commit moves the change's lines, or what they were rewritten to, to other files."""
        rewritten = effect & _opposite(self._rewritten)
        return any(_moves(self._repo, commit, lines) for lines in (self._wanted, rewritten) if lines)

    def ends_with(self, commit: str, effect: Effect) -> bool:
        """Return whether the change is wholly undone at the commit that was counted last."""
        if self._wanted_with_earlier:
            return True
        is_undone = self._is_undone_at(commit)
        if is_undone is None:  # whoever made the commit may have settled the same conflict
            return self._is_named or (effect == self._wanted and any(line for _, line in self._wanted))
        if is_undone and not (self._is_named or _shares_a_line(effect, self._wanted)):
            return not self._is_undone_at(f"{commit}^")  # an earlier task may have removed the code already
        return is_undone

    def _is_undone_at(self, commit: str) -> bool | None:
        """Return whether undoing the change would leave a commit as it is. None if that conflicts."""
        return merging.has_change(self._repo, commit, self._change.after, self._change.before)


def _moves(repo: Repo, commit: str, undoing: Effect, parent: int = 1) -> bool:
    """Return whether a commit adds to other files at least half of the lines that `undoing` removes."""
    removed = {line[1:].strip() for _, line in undoing if line.startswith(b"-") and len(line[1:].strip()) > 3}
    whole = _effect(merge_detection.changed_lines(repo, f"{commit}^{parent}", commit))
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
    """Return those of the commits whose added lines have all been removed from `files` by the commits in `by`.

    A commit that only deleted lines is returned if they have all been put back.
    It takes two git calls however many there are, and spares most commits the exact test of `find_revert`.
    """
    seen: Effect = set()
    for _, _, lines in merge_detection.patches(repo, by, files, "--no-walk"):
        seen |= _effect(lines)
    listed = merge_detection.patches(repo, list(commits), [], "--no-walk", with_merges=True)
    undoing = {commit: _opposite(_effect(lines)) for commit, _, lines in listed}
    return {commit for commit, wanted in undoing.items() if (_with_sign(wanted, b"-") or wanted) <= seen}
