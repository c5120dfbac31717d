"""Finds the paths that a commit changes. For a merge or a squash, only edits beyond git's automatic result count."""

from __future__ import annotations

import contextlib
import os
import re
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from turgit import git
from turgit.errors import KeyNotFoundError
from turgit.git import Repo

PLAIN_PATCH = (
    "-p",
    "-U0",
    "--no-renames",
    "--no-ext-diff",
    "--no-textconv",
    "--no-color",
    "--no-relative",
    "--full-index",
)
"""The flags for a patch of the changed lines alone, whatever the user's settings say."""
_DIFF = (
    "--raw",
    "--no-abbrev",
    "--no-renames",
    "--no-ext-diff",
    "--no-relative",
    "--ignore-submodules=none",
    "-z",
)
_SUBMODULE = "160000"


class Commit(NamedTuple):
    """A commit of the project's code, with its turgit trailers."""

    id: str
    parents: list[str]
    authored: int
    committed: int
    """Later than `authored` once it has been amended or replayed."""
    agent_id: str
    """From its Tur-Agent trailer, or empty."""
    task_id: str
    overrides: bool = False
    """It has a Tur-Override trailer: its author chose to change claimed files."""


def _paths(repo: Repo, fields: Sequence[str]) -> dict[str, str]:
    """Return git's status letter for each path of a raw diff. A submodule's changed files are included."""
    found = {}
    for facts, path in zip(fields[::2], fields[1::2], strict=True):
        old_mode, new_mode, old, new, letter = facts.strip(":\n").split()
        found[path] = letter
        if old_mode == new_mode == _SUBMODULE and os.path.lexists(os.path.join(repo.root, path, ".git")):
            command = ("diff-tree", "-r", "-z", "--name-only", "--no-renames", old, new, "--")
            inner = git.run(command, os.path.join(repo.root, path), git.without_repository(repo.env))
            found |= {f"{path}/{name}": "M" for name in inner.fields()}
    return found


def staged(
    repo: Repo, merging: Sequence[str] = (), meanwhile: Callable[[], object] = lambda: None
) -> dict[str, str]:
    """Return the status letter of each path of the commit in progress.

    `merging` stands in for a missing MERGE_HEAD. For a commit that is no merge, `meanwhile` is called while git works.
    """
    others = merging or _merge_heads(repo)
    if others:
        return dict.fromkeys(_edited_in_merge(repo, ["HEAD", *others], None), "M")
    listing = git.run(("diff", "--cached", *_DIFF), repo.root, repo.env, meanwhile=meanwhile)
    return _paths(repo, listing.required().fields())


def paths_by_commit(repo: Repo, commits: Sequence[Commit]) -> Iterator[tuple[Commit, list[str]]]:
    """Yield each commit with the paths that it changes. All commits but merges share one git process."""
    plain = "".join(f"{each.id}\n" for each in commits if len(each.parents) < 2)
    listing = []
    if plain:
        listing = repo.must("diff-tree", "--stdin", "-r", "--root", *_DIFF, stdin=plain.encode()).fields()
    fields = iter(listing)
    raw: dict[str, list[str]] = {}
    for field in fields:
        if field.startswith(":"):
            raw[next(reversed(raw))] += [field, next(fields)]
        else:
            raw[field] = []
    for each in commits:
        if len(each.parents) > 1:
            yield each, _edited_in_merge(repo, each.parents, each.id)
        else:
            yield each, list(_paths(repo, raw.get(each.id, [])))


def shallow_boundary(repo: Repo) -> set[str]:
    """Return the boundary commits of a shallow clone. They lack parents, and so seem to add every file."""
    with contextlib.suppress(OSError), open(os.path.join(repo.common_dir, "shallow")) as file:
        return set(file.read().split())
    return set()


def only_replays(repo: Repo, commit: Commit, path: str, before: int) -> bool:
    """Return whether a commit's change to a file only repeats commits that this clone had by the time `before`.

    That is so after a rebase or an amend. The earlier commits are found in the reflogs, so a server can't tell. If
    the commit replaces none here, as one from `git am`, the answer is True.
    """
    beside = ("--reflog", "--all", *(f"^{each}" for each in commit.parents))
    dated = repo.run("rev-list", "--no-commit-header", "--format=%at %H", *beside, "--").text.splitlines()
    if not any(line.startswith(f"{commit.authored} ") and not line.endswith(commit.id) for line in dated):
        return True
    flags = (*PLAIN_PATCH, "--no-show-signature")

    def changes(*revisions: str) -> set[bytes]:
        log = repo.run("--literal-pathspecs", "log", *flags, "--format=%x00%H", *revisions, "--", path).data
        patches = [
            each
            for each in log.split(b"\0")
            if revisions[0] == "-1" or not each.startswith(commit.id.encode())
        ]
        found = set()
        for patch in patches:
            header, _, hunks = patch.partition(b"\n@@")
            found |= set(re.findall(rb"(?m)^[-+].*", hunks))
            found |= set(re.findall(rb"(?m)^(?:new mode|deleted file) .*", header))
            found |= set(re.findall(rb"(?m)^index \w+\.\.(\w+)", header) if not hunks else ())
        return found

    return changes("-1", commit.id) <= changes(*beside, "--full-history", f"--until={before}")


def _merge_heads(repo: Repo) -> list[str]:
    """Return the commits that are being merged or squashed. git names a squash's head only in its draft message."""
    for name, pattern in (
        ("MERGE_HEAD", rb"(?m)^([0-9a-f]{40,64})$"),
        ("SQUASH_MSG", rb"\A.*\n\ncommit ([0-9a-f]{40,64})"),
    ):
        with contextlib.suppress(OSError), open(os.path.join(repo.git_dir, name), "rb") as file:
            return [each.decode() for each in re.findall(pattern, file.read())]
    return []


def only_carries(repo: Repo, commit: Commit, path: str, heads: Sequence[str]) -> bool:
    """Return whether a commit leaves a file exactly as a merge of one of these heads would, as their squash does."""

    def blob(tree: str) -> str:
        return repo.run("rev-parse", "--verify", "--quiet", f"{tree}:{path}").text

    others = (head for head in heads if commit.parents and not repo.is_ancestor(commit.id, head))
    merges = (
        repo.run("merge-tree", "--write-tree", commit.parents[0], head).text.partition("\n")[0]
        for head in others
    )
    return any(tree and blob(tree) == blob(commit.id) for tree in merges)


def _edited_in_merge(repo: Repo, parents: Sequence[str], commit: str | None) -> list[str]:
    """Return the paths that a merge commit, or with None the index, changes beyond git's automatic merge."""

    def differing(tree: str) -> set[str]:
        sides = (tree, commit) if commit else ("--cached", tree)
        return set(_paths(repo, repo.must("diff", *_DIFF, *sides, "--").fields()))

    unlike_any_parent = set.intersection(*map(differing, parents))
    flags = ("--write-tree", "--name-only", "-z", "--no-messages", "--allow-unrelated-histories")
    automatic = repo.run("merge-tree", *flags, *parents) if len(parents) == 2 else None
    if (
        automatic is None or automatic.code > 1 or not automatic.data
    ):  # an octopus, or a merge that git can't redo
        return sorted(unlike_any_parent)
    # What differs from git's own merge is the committer's doing, unless it settles a conflict for one side.
    tree, *conflicted = automatic.fields()
    return sorted(differing(tree) - (set(conflicted) - unlike_any_parent))


def in_range(repo: Repo, revisions: Sequence[str]) -> list[Commit]:
    """Return the commits in a revision range, newest first."""
    trailers = (
        f"%(trailers:key={key},valueonly,separator=%x20)" for key in ("Tur-Agent", "Tur-Task", "Tur-Override")
    )
    shape = f"--format=%H|%P|%at|%ct|{'|'.join(trailers)}"
    found = repo.run("log", "--no-show-signature", shape, *revisions, "--")
    if not found.ok:
        raise KeyNotFoundError(
            f"can't list those commits: {found.error}", "give a range such as origin/main..HEAD"
        )
    commits = []
    for line in found.text.split("\n"):
        if line.count("|") < 6:
            continue
        oid, parents, authored, committed, *values, reason = line.split("|", 6)
        agent_id, task_id = ((value.split() or [""])[-1] for value in values)  # the last trailer counts
        commits.append(
            Commit(
                oid, parents.split(), int(authored or 0), int(committed or 0), agent_id, task_id, bool(reason)
            )
        )
    return commits
