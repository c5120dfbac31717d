"""Finds commits on a task's branch that are not the task's work, and must not be landed or published with it."""

from __future__ import annotations

from collections.abc import Sequence

from turgit.errors import LandingError
from turgit.git import Repo
from turgit.git.branches import Branches
from turgit.model.landing import Landing
from turgit.tasks.commits import branch_names

_REFLOG_ENTRIES = 200
_NOT_OF_TASKS = ("--no-merges", "--invert-grep", "--grep=^Tur-Task: ", "--grep=^Tur-Revert: ")


def list_commits(repo: Repo, *arguments: str) -> list[str]:
    """Return the commits that `git rev-list` gives for these arguments."""
    return repo.run("rev-list", "--ignore-missing", *arguments, "--").text.split()


def describe(repo: Repo, commit: str) -> str:
    """Return a commit's short id and subject."""
    return repo.run("log", "-1", "--no-show-signature", "--format=%h (%s)", commit, "--").text


def from_local_trunk(refs: Branches, work: Landing, landed: Sequence[str]) -> list[str]:
    """Return the commits of the local trunk that the branch has and `landed` lacks, the newest first.

    They are somebody's unpushed commits, or ones that a reset has dropped.
    """
    repo = refs.repo
    outside = [f"^{each}" for each in landed]
    own = _own_line(repo, work)
    others = [each for each in list_commits(repo, "--topo-order", work["head"], *outside) if each not in own]
    if not others:
        return []
    trunk_ref = f"refs/heads/{refs.trunk}"
    earlier_tips = list_commits(repo, "--walk-reflogs", f"-{_REFLOG_ENTRIES}", trunk_ref)
    was_on_trunk = set(list_commits(repo, "--first-parent", trunk_ref, *earlier_tips, *outside))
    return [each for each in others if each in was_on_trunk]


def tips_of(repo: Repo, commits: Sequence[str]) -> list[str]:
    """Return those of the commits that are not ancestors of the others."""
    if len(commits) < 2:
        return list(commits)
    return repo.must("merge-base", "--independent", *commits[:500]).text.split()


def _own_line(repo: Repo, work: Landing) -> list[str]:
    return list_commits(repo, "--first-parent", work["head"], f"^{work.get('base', work['head'])}")


def require_nothing_private(
    refs: Branches, task_id: str, work: Landing, landed: Sequence[str], new: str
) -> None:
    """Refuse to push what `new` adds to the `landed` commits, if it holds a person's unpublished work.

    An agent's rebase or squash gives such work new commit ids, so it is recognised by its author's date or content.
    """
    private = _rewritten_from_trunk(refs, work, landed[0], new) or _before_the_claim(
        refs, task_id, work, landed
    )
    if private:
        raise LandingError(
            f"pushing {task_id} would also publish {describe(refs.repo, private)}, which is not its own work",
            f"push that commit yourself, or take it off {work['branch']} with `git rebase -i`, and land again",
            commit=private,
        )


def _before_the_claim(refs: Branches, task_id: str, work: Landing, landed: Sequence[str]) -> str | None:
    """Return an unpublished commit that a person's own branch had before the task was claimed on it."""
    if branch_names.contains_task_id(work["branch"], task_id) or "base" not in work:
        return None
    left_out = from_local_trunk(refs, work, landed)
    unpublished = list_commits(
        refs.repo, *_NOT_OF_TASKS, work["base"], "--not", *landed, *left_out, "--remotes"
    )
    return unpublished[0] if unpublished else None


def _rewritten_from_trunk(refs: Branches, work: Landing, old: str, new: str) -> str | None:
    """Return an unpushed commit of the local trunk of which the push holds a copy."""
    repo = refs.repo
    local = refs.local(refs.trunk)
    if local is None or local == old:
        return None
    own = _own_line(repo, work)
    unpushed = [
        each
        for each in list_commits(repo, "--first-parent", *_NOT_OF_TASKS, local, f"^{old}")
        if each not in own
    ]
    if not unpushed:
        return None
    pushed_marks = _marks(repo, new, f"^{old}")
    return next((commit for commit in unpushed if _marks(repo, "-1", commit) & pushed_marks), None)


def _marks(repo: Repo, *revisions: str) -> set[str]:
    """Return what a rewrite keeps of some commits: their authors, dates and subjects, and the files that they write."""
    flags = ("--raw", "--no-abbrev", "--no-renames", "--no-show-signature", "--format=%ae %at %s")
    marks = set()
    for line in repo.run("log", *flags, *revisions, "--").text.split("\n"):
        facts, _, path = line.partition("\t")
        if not line.startswith(":"):
            marks.add(line)
        elif not facts.endswith(" D"):
            marks.add(f"{facts.split()[3]} {path}")
    return marks - {""}
