"""Writes the commits that land a task: a merge, a squash, or its own commits rebased onto the trunk."""

from __future__ import annotations

import os
import tempfile
from collections.abc import Sequence
from typing import NamedTuple

from turgit import text
from turgit.errors import LandingError
from turgit.git import Repo, merging
from turgit.model.task import Task, author_of
from turgit.privacy import outgoing, secrets
from turgit.worktrees.settings import GIT_TIMEOUT_SECONDS

# The second tells turgit's own commit-msg hook that the trailers are right, whatever task the lander holds.
_HOOK_VARIABLES = {"GIT_EDITOR": ":", "TUR_LANDING": "1"}


class Commit(NamedTuple):
    """One of a task's own commits."""

    id: str
    parent: str
    author_name: str
    author_email: str
    author_date: str
    trailers: str
    message: str

    @property
    def author(self) -> str:
        return f"{self.author_name} <{self.author_email}>"

    @property
    def author_variables(self) -> dict[str, str]:
        return {
            "GIT_AUTHOR_NAME": self.author_name,
            "GIT_AUTHOR_EMAIL": self.author_email,
            "GIT_AUTHOR_DATE": self.author_date,
        }


def listed(repo: Repo, head: str, outside: Sequence[str]) -> list[Commit]:
    """Return the commits, other than merges, that `head` has and `outside` lacks, oldest first."""
    shape = "--format=%H%x01%P%x01%an%x01%ae%x01%aI%x01%(trailers:only)%x01%B"
    flags = ("-z", "--reverse", "--topo-order", "--no-merges", "--no-show-signature", "--encoding=UTF-8")
    entries = repo.must("log", *flags, shape, head, "--not", *outside, "--").fields()
    return [Commit(*entry.split("\1", 6)) for entry in entries]


def replayed(repo: Repo, onto: str, commits: Sequence[Commit]) -> merging.Merged:
    """Return the tree that results from applying each commit's change in turn, or the first conflict."""
    merged = merging.Merged(f"{onto}^{{tree}}", [])
    for commit in commits:
        merged = merging.apply(repo, merged.tree, commit.parent, commit.id)
        if merged.conflicts:
            break
    return merged


class Writer:
    """Writes the commits for one task."""

    def __init__(self, repo: Repo, task: Task, lander: str) -> None:
        self._repo = repo
        self._task = task
        self._lander = lander
        self._trailers = [f"Tur-Task: {task['task_id']}", f"Tur-Agent: {author_of(task) or lander}"]

    def merge(self, tree: str, trunk: str, head: str) -> str:
        """Return a merge commit of the task's branch."""
        subject = f"Merge {self._task['task_id']}: {text.one_line(self._task['title'], 200)}"
        message = "\n".join([subject, "", *self._trailers, ""])
        return merging.commit(self._repo, tree, [trunk, head], message, self._lander)

    def squash(self, tree: str, trunk: str, commits: Sequence[Commit]) -> str:
        """Return one commit with the first commit's author and subject, and every message and trailer."""
        if not commits:
            return trunk
        first = commits[0]
        parts = []
        trailers = []
        for commit in commits:
            body = commit.message.strip()
            if commit.trailers.strip():
                body, _, block = body.rpartition("\n\n")
                # The last paragraph may also hold lines that git doesn't count as trailers, such as "Closes #7".
                others = [line for line in block.split("\n") if line not in commit.trailers.split("\n")]
                body = "\n\n".join(filter(None, [body, "\n".join(others)]))
                trailers += commit.trailers.strip().split("\n")
            parts.append(body if commit is first else f"* {body}")
            if commit.author != first.author:
                trailers.append(f"Co-authored-by: {commit.author}")
        unique = dict.fromkeys([*trailers, *self._trailers])
        message = self._through_hook("\n\n".join([*parts, "\n".join(unique)]) + "\n")
        return merging.commit(self._repo, tree, [trunk], message, self._lander, first.author_variables)

    def rebase(self, tree: str, trunk: str, commits: Sequence[Commit]) -> str | None:
        """Replay the commits on the trunk, and return the last. None if they don't add up to the merged `tree`.

        That happens where the branch settled a conflict in a merge commit.
        """
        repo = self._repo
        tip = trunk
        tip_tree = repo.tree_of(trunk)
        for commit in commits:
            replayed = merging.merge(
                repo, merging.with_extra_parents(repo, tip, commit.parent.split()), commit.id
            )
            if replayed.conflicts:
                return None
            # As in `git rebase`, a change that is already there is dropped, but an empty commit stays.
            if replayed.tree != tip_tree or repo.run("diff-tree", "--quiet", commit.parent, commit.id).ok:
                message = self._through_hook(self._with_own_trailers(commit))
                tip = merging.commit(
                    repo, replayed.tree, [tip], message, self._lander, commit.author_variables
                )
                tip_tree = replayed.tree
        return tip if tip_tree == tree else None

    def revert(self, tree: str, trunk: str, reverted: Sequence[str], reason: str) -> str:
        """Return a commit that takes the task off the trunk, with the words by which `git revert` names commits."""
        task_id = self._task["task_id"]
        parts = [
            f'Revert "{task_id}: {text.one_line(self._task["title"], 200)}"',
            secrets.mask(reason.strip())[0],
            "\n".join(f"This reverts commit {commit}." for commit in reverted),
            f"Tur-Revert: {task_id}\nTur-Agent: {self._lander}\n",
        ]
        return merging.commit(self._repo, tree, [trunk], self._through_hook("\n\n".join(parts)), self._lander)

    def _with_own_trailers(self, commit: Commit) -> str:
        task, agent = self._trailers
        # A commit may have the trailer of a task whose work this one has taken over.
        missing = [] if task.lower() in commit.trailers.lower().split("\n") else [task]
        if "Tur-Agent:" not in commit.trailers:
            missing.append(agent)
        separator = "\n" if commit.trailers.strip() else "\n\n"
        return separator.join(filter(None, [commit.message.strip(), "\n".join(missing)])) + "\n"

    def _through_hook(self, message: str) -> str:
        """Run the project's commit-msg hook on a message, and return the message as the hook leaves it."""
        with tempfile.TemporaryDirectory() as folder:
            path = os.path.join(folder, "COMMIT_EDITMSG")
            with open(path, "wb") as file:
                file.write(os.fsencode(message))
            hook = ("hook", "run", "--ignore-missing", "commit-msg", "--", path)
            done = self._repo.run(*hook, env=_HOOK_VARIABLES, timeout=GIT_TIMEOUT_SECONDS)
            if done.ok:
                with open(path, "rb") as edited:
                    return os.fsdecode(edited.read())
        subject = text.one_line(message.partition("\n")[0])
        said = outgoing.tail(done.error, lines=15, characters=1500)
        raise LandingError(
            f"the commit-msg hook refuses the message of {self._task['task_id']} ({subject}): {said}".strip(),
            "reword the task's commits, as with `git commit --amend`, and land again",
            check="commit-msg",
        )
