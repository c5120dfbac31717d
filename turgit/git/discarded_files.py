"""Which uncommitted files a git command would discard."""

from __future__ import annotations

import shlex
from collections.abc import Sequence

from turgit import git
from turgit.git import Repo, working_tree

_TAKE_A_VALUE = ("-b", "-B", "-c", "-C", "-e", "-m", "-s", "--exclude", "--message", "--orphan", "--source")


class Command:
    """A git command line from the subcommand on, with aliases expanded, split into flags, operands and paths."""

    def __init__(self, repo: Repo, words: Sequence[str]) -> None:
        alias = repo.config(f"alias.{words[0]}") if words[0].replace("-", "").isalnum() else None
        try:
            self.name, *rest = (*shlex.split((alias or words[0]).removeprefix("!git ")), *words[1:])
        except ValueError:
            self.name, *rest = words
        end = rest.index("--") if "--" in rest else len(rest)
        self.flags: set[str] = set()
        self.operands: list[str] = []
        self.paths = rest[end + 1 :]
        remaining = iter(rest[:end])
        for word in remaining:
            if not word.startswith("-"):
                self.operands.append(word)
                continue
            flags = [f"-{letter}" for letter in word[1:]]
            if word.startswith("--"):
                flags = [word.partition("=")[0]]
            self.flags.update(flags)
            takes_value = bool(flags) and flags[-1] in _TAKE_A_VALUE and "=" not in word
            if takes_value and (self.name, word) != ("checkout", "-m"):
                next(remaining, None)

    def has(self, *flags: str) -> bool:
        """Return whether the command has any of these flags."""
        return not self.flags.isdisjoint(flags)


def removed_worktree(command: Command) -> str | None:
    """Return the worktree that `git worktree remove --force` names, or None for any other command."""
    is_forced = command.name == "worktree" and command.has("-f", "--force")
    if is_forced and len(command.operands) > 1 and command.operands[0] == "remove":
        return command.operands[1]
    return None


def discarded(repo: Repo, command: Command) -> set[str]:
    """Return the uncommitted files that a git command would discard. `repo` is opened where the command runs."""
    name, operands, has = command.name, command.operands, command.has
    given = [*operands, *command.paths]
    if has("-h", "--help"):
        return set()
    if (
        (name == "reset" and has("--hard", "--merge"))
        or (name == "switch" and has("-f", "--force", "--discard-changes"))
        or (name == "rebase" and has("--abort", "--skip"))
    ):
        return _changed(repo, [], tracked=True)
    if name == "checkout":
        if operands and not command.paths and _is_revision(repo, operands[0]):
            operands = operands[1:]
        pathspecs = command.paths or operands
        return _changed(repo, pathspecs, tracked=True) if pathspecs or has("-f", "--force") else set()
    if name == "restore" and given and (has("-W", "--worktree") or not has("-S", "--staged")):
        return _changed(repo, given, tracked=True)
    if name == "rm" and given and has("-f", "--force") and not has("--cached", "-n", "--dry-run"):
        return _changed(repo, given, tracked=True)
    if name == "clean" and not has("-n", "--dry-run", "-X"):
        return _changed(repo, given or ["."], new=True)
    if name == "stash" and (not operands or operands[0] in ("push", "save")):
        pathspecs = given[1:] if operands else given
        if operands[:1] == ["save"]:  # its operands are a message
            pathspecs = []
        return _changed(repo, pathspecs, tracked=True, new=has("-u", "--include-untracked", "-a", "--all"))
    return set()


def _is_revision(repo: Repo, word: str) -> bool:
    return bool(repo.commit_of(word) or repo.commit_of(f"origin/{word}"))


def _changed(repo: Repo, pathspecs: Sequence[str], tracked: bool = False, new: bool = False) -> set[str]:
    """Return the uncommitted files that match the pathspecs: the `tracked` ones, the `new` ones, or both."""
    found = {each.path for each in working_tree.uncommitted(repo) if (tracked if each.is_tracked else new)}
    # A shell variable, or the placeholder of `find` and `xargs`, may stand for any path.
    if not pathspecs or any("$" in each or each == "{}" for each in pathspecs):
        return found
    flags = ("--porcelain", "-z", "--no-renames", "--untracked-files=all")
    return found & {
        line[3:] for line in git.run(("status", *flags, "--", *pathspecs), repo.cwd, repo.env).fields()
    }
