"""Quick guesses about a shell command from its text. They can be wrong, so snapshots don't rely on them."""

from __future__ import annotations

import re

_READERS = "cat cd cut diff du echo file grep head ls nl printf pwd rg stat tail tree true wc which"
_GIT_READERS = "blame branch describe diff grep log ls-files ls-tree rev-parse shortlog show status"
_GIT_SAFE_WRITERS = (
    "add apply cherry-pick clone commit config fetch init merge-base mv pull push remote revert tag"
)


def only_reads(command: str) -> bool:
    """Return whether the command changes no file. If in doubt, return False."""
    command = command.replace("2>&1", "").replace("2>/dev/null", "")
    if ">" in command or "--output" in command:
        return False
    # Quoted text may be taken for further commands, which can only turn the answer into False.
    parts = [part.split() for part in re.split(r"[;&|\n()`]", command)]
    return all(_is_reader(words) for words in parts if words)


def _is_reader(words: list[str]) -> bool:
    if words[0] == "git":
        return len(words) > 1 and words[1] in _GIT_READERS.split()
    return words[0] in _READERS.split()


def may_discard(command: str) -> bool:
    """Return whether the command may discard uncommitted work. An unknown git command may, as it can be an alias."""
    harmless = f"{_GIT_READERS} {_GIT_SAFE_WRITERS}".split()
    subcommands = re.findall(r"\bgit(?:\.exe)?\s+(\S+)", command)
    removes_files = bool(re.search(r"\b(rm|Remove-Item)\s", command))
    return removes_files or any(word not in harmless for word in subcommands)


def may_skip_push_gate(command: str) -> bool:
    """Return whether the command may push without running the pre-push hook."""
    return "push" in command and "--no-verify" in command
