"""Merges that touch no checkout and move no branch."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from turgit import git
from turgit.errors import LandingError
from turgit.git import Repo

_FLAGS = ("--write-tree", "--name-only", "-z", "--no-messages")
# With these, a commit that is only made to ask git a question has the same id each time.
_SCRATCH_IDENTITY = {
    f"GIT_{role}_{part}": value
    for role in ("AUTHOR", "COMMITTER")
    for part, value in (("NAME", "tur"), ("EMAIL", "tur@invalid"), ("DATE", "@4000000000 +0000"))
}


class Merged(NamedTuple):
    """The tree that a merge produced, and the files that conflict."""

    tree: str
    conflicts: list[str]


def merge(repo: Repo, ours: str, theirs: str) -> Merged:
    """Merge two commits under the .gitattributes of `ours`, as `git merge` would in a checkout of it."""
    same_attributes = ("diff", "--quiet", "--no-ext-diff", ours, "--", ":(top,glob)**/.gitattributes")
    if repo.worktree and repo.run(*same_attributes).ok:
        done = repo.run("merge-tree", *_FLAGS, ours, theirs)
    else:
        done = _merge_with_attributes(repo, ours, theirs)
    if done.code > 1 or not done.data:
        hint = "if this clone is shallow: git fetch --unshallow; otherwise rebase the branch onto the trunk"
        raise LandingError(f"git can't merge {theirs[:10]} into {ours[:10]}: {done.error}", hint)
    tree, *conflicts = done.fields()
    # A clash of folders may name no file, and must not pass for a clean merge.
    if not done.ok and not conflicts:
        conflicts = ["."]
    return Merged(tree, conflicts)


def _merge_with_attributes(repo: Repo, ours: str, theirs: str) -> git.Result:
    """Run the merge in a folder that holds only the attributes of `ours`, since git reads them from disk."""
    import tempfile

    listed = repo.run("ls-tree", "-r", "-z", "--full-tree", "--name-only", ours).fields()
    with tempfile.TemporaryDirectory() as folder:
        for path in listed:
            if path.rpartition("/")[2] == ".gitattributes" and ".." not in path.split("/"):
                os.makedirs(os.path.join(folder, os.path.dirname(path)), exist_ok=True)
                with open(os.path.join(folder, path), "wb") as file:
                    file.write(repo.must("cat-file", "blob", f"{ours}:{path}").data)
        env = repo.env | {"GIT_DIR": repo.git_dir, "GIT_WORK_TREE": folder}
        return git.run(["merge-tree", *_FLAGS, ours, theirs], folder, env)


def apply(repo: Repo, onto: str, old: str, new: str) -> Merged:
    """Apply the difference between the commits `old` and `new` to a third, whatever their histories are."""
    base = scratch_commit(repo, f"{old}^{{tree}}")
    return merge(repo, *(scratch_commit(repo, f"{each}^{{tree}}", base) for each in (onto, new)))


def has_change(repo: Repo, commit: str, old: str, new: str) -> bool | None:
    """Return whether a commit already has the whole difference from `old` to `new`. None if applying it conflicts."""
    applied = apply(repo, commit, old, new)
    return None if applied.conflicts else applied.tree == repo.tree_of(commit)


def conflicts_of(repo: Repo, pairs: Sequence[tuple[str, str]]) -> list[list[str]]:
    """Return the conflicting files for each pair of commits. One git process serves all pairs, where it can."""
    if len(pairs) > 1:  # before 2.39 git has no `--stdin`, and fails
        done = repo.run(
            "merge-tree", "--stdin", *_FLAGS, stdin="".join(f"{a} {b}\n" for a, b in pairs).encode()
        )
        results = [each.split("\0") for each in done.text.split("\0\0") if each]
        if done.ok and len(results) == len(pairs):
            # This checkout's attributes may differ from the commits', so each conflict is confirmed.
            is_clean = [result[0] != "0" for result in results]
            return [
                [] if clean else merge(repo, *pair).conflicts
                for clean, pair in zip(is_clean, pairs, strict=True)
            ]
    return [merge(repo, *pair).conflicts if repo.run("merge-base", *pair).ok else [] for pair in pairs]


def scratch_commit(repo: Repo, tree: str, *parents: str) -> str:
    """Make an unreferenced commit with a fixed author and date, only to ask git questions about it."""
    flags = [flag for parent in parents for flag in ("-p", parent)]
    return repo.must(
        "commit-tree", "--no-gpg-sign", *flags, "-m", "scratch", tree, env=_SCRATCH_IDENTITY
    ).text


def commit(
    repo: Repo,
    tree: str,
    parents: Sequence[str],
    message: str,
    agent_id: str,
    author: Mapping[str, str] | None = None,
) -> str:
    """Make a commit as the user would: in their name, and signed if theirs are.

    `author` holds git's GIT_AUTHOR_ variables, for a commit that keeps another author.
    """
    env: dict[str, str] = {}
    if not repo.run("var", "GIT_COMMITTER_IDENT").ok:  # the user has no name in git
        for role in ("AUTHOR", "COMMITTER"):
            env |= {f"GIT_{role}_NAME": agent_id, f"GIT_{role}_EMAIL": _SCRATCH_IDENTITY[f"GIT_{role}_EMAIL"]}
    flags = [flag for parent in parents for flag in ("-p", parent)]
    if repo.run("config", "--bool", "commit.gpgSign").text == "true":
        flags.append("-S")
    return repo.must(
        "commit-tree", *flags, tree, stdin=os.fsencode(message), env={**env, **(author or {})}
    ).text


def with_extra_parents(repo: Repo, commit: str, heads: Sequence[str]) -> str:
    """Return a scratch commit with this commit's tree, and these squashed heads as extra parents.

    Without them, a branch that was built on such a head would conflict with the very work that it was built on.
    """
    return scratch_commit(repo, f"{commit}^{{tree}}", commit, *heads) if heads else commit
