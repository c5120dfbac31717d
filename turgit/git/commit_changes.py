"""Which paths a commit changes itself. What a merge only carries is not its doing."""

from __future__ import annotations

import contextlib
import os
import re
from collections.abc import Iterator, Sequence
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
    id: str
    parents: list[str]
    authored: int
    committed: int
    """Later than `authored` once it has been amended or replayed."""
    agent_id: str
    """From its Tur-Agent trailer, or empty."""
    task_id: str


def _paths(repo: Repo, fields: Sequence[str]) -> dict[str, str]:
    """Each path of a raw diff, with git's letter for the change. A submodule stands for its changed files too."""
    found = {}
    for facts, path in zip(fields[::2], fields[1::2], strict=True):
        old_mode, new_mode, old, new, letter = facts.strip(":\n").split()
        found[path] = letter
        if old_mode == new_mode == _SUBMODULE and os.path.lexists(os.path.join(repo.root, path, ".git")):
            command = ("diff-tree", "-r", "-z", "--name-only", "--no-renames", old, new, "--")
            inner = git.run(command, os.path.join(repo.root, path), git.without_repository(repo.env))
            found |= {f"{path}/{name}": "M" for name in inner.fields()}
    return found


def staged(repo: Repo, merging: Sequence[str] = ()) -> dict[str, str]:
    """The paths of the commit in the making. `merging` names its other parents where MERGE_HEAD doesn't yet."""
    if others := merging or _merge_heads(repo):
        return dict.fromkeys(_of_merge(repo, ["HEAD", *others], None), "M")
    return _paths(repo, repo.must("diff", "--cached", *_DIFF).fields())


def made_by(repo: Repo, commits: Sequence[Commit]) -> Iterator[tuple[Commit, list[str]]]:
    """Each commit with its paths. One git serves all that are no merges."""
    plain = "".join(f"{each.id}\n" for each in commits if len(each.parents) < 2)
    fields = iter(
        repo.must("diff-tree", "--stdin", "-r", "--root", *_DIFF, stdin=plain.encode()).fields()
        if plain
        else ()
    )
    raw: dict[str, list[str]] = {}
    for field in fields:
        if field.startswith(":"):
            raw[next(reversed(raw))] += [field, next(fields)]
        else:
            raw[field] = []
    for each in commits:
        yield (
            each,
            _of_merge(repo, each.parents, each.id)
            if len(each.parents) > 1
            else list(_paths(repo, raw.get(each.id, []))),
        )


def cut_off(repo: Repo) -> set[str]:
    """The commits of a shallow clone whose parents it lacks. Each of them seems to add every file."""
    with contextlib.suppress(OSError), open(os.path.join(repo.common_dir, "shallow")) as file:
        return set(file.read().split())
    return set()


def only_replays(repo: Repo, commit: Commit, path: str, before: int) -> bool:
    """Whether this clone had a commit's change to a file by a certain time, in commits that it replaces.

    They are found in the reflogs, so a server can't tell. A commit that replaces none here, as one from `git am`,
    is taken at its word.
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
        sides = (tree, commit) if commit else ("--cached", tree)
        return set(_paths(repo, repo.must("diff", *_DIFF, *sides, "--").fields()))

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
    shape = f"--format=%H|%P|%at|%ct|{'|'.join(trailers)}"
    found = repo.run("log", "--no-show-signature", shape, *revisions, "--")
    if not found.ok:
        raise KeyNotFoundError(
            f"can't list those commits: {found.error}", "give a range such as origin/main..HEAD"
        )
    rows = (line.split("|", 5) for line in found.text.split("\n") if line.count("|") >= 5)
    return [
        Commit(
            oid,
            up.split(),
            int(authored or 0),
            int(committed or 0),
            *((each.split() or [""])[-1] for each in names),
        )
        for oid, up, authored, committed, *names in rows
    ]
