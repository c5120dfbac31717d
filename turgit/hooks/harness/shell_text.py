"""What a shell command's text gives away. It can't be fully understood, so snapshots don't rely on this.

It is loaded before every shell command, so it imports next to nothing.
"""

from __future__ import annotations

import os
import re
from collections.abc import Iterator

_READERS = "cat cd cut diff du echo file grep head ls nl printf pwd rg stat tail tree true wc which"
_GIT_READERS = "blame branch describe diff grep log ls-files ls-tree rev-parse shortlog show status"
_GIT_KEEPERS = (
    "add apply cherry-pick clone commit config fetch init merge-base mv pull push remote revert tag"
)
_WRAPPERS = "! { builtin command do else env exec if nice nohup sudo then time timeout until while xargs"
_SHELLS = ("sh", "bash", "zsh", "dash")
_GIT_FLAGS_WITH_VALUE = ("-c", "-C", "--git-dir", "--work-tree", "--namespace", "--config-env")
_HERE_DOCUMENT = r"""(?ms)<<-?\s*(['"]?)(\w+)\1([^\n]*)\n.*?^\s*\2$"""


def _each_start(command: str) -> list[list[str]]:
    """Roughly the words of each simple command. Quoted text may pass for further commands."""
    return [each.split() for each in re.split(r"[;&|\n()`]", command) if each.strip()]


def only_reads(command: str) -> bool:
    """It errs towards no."""
    plain = command.replace("2>&1", "").replace("2>/dev/null", "")
    return (
        ">" not in plain
        and "--output" not in plain
        and all(
            words[0] in _READERS.split()
            or (words[0] == "git" and "".join(words[1:2]) in _GIT_READERS.split())
            for words in _each_start(plain)
        )
    )


def may_discard(command: str) -> bool:
    """It errs towards yes. A git command that it doesn't know may be an alias."""
    harmless = f"{_GIT_READERS} {_GIT_KEEPERS}".split()
    after_git = re.findall(r"\bgit(?:\.exe)?\s+(\S+)", command)
    return any(word not in harmless for word in after_git) or bool(
        re.search(r"\b(rm|Remove-Item)\s", command)
    )


def takes_stash_at_once(command: str) -> bool:
    """Return whether only reading commands come before the last `git stash pop`, or the like, in the text."""
    parts = re.split(r"[;&|\n]", command.replace("2>&1", ""))
    taking = [
        n for n, part in enumerate(parts) if re.search(r"\bstash\s+(pop|apply|drop|branch|clear)\b", part)
    ]
    earlier = parts[: taking[-1]] if taking else []
    return all(only_reads(part) or re.match(r"\s*git stash (list|show)\b", part) for part in earlier)


def git_commands(command: str, folder: str, depth: int = 0) -> Iterator[tuple[str, list[str]]]:
    """Each git command in it: the folder that it runs in, and its words from the subcommand on."""
    outer: list[str] = []
    for words in _simple_commands(command):
        while words and (words[0] in _WRAPPERS.split() or re.match(r"\w+=|-|\d+[smh]?$", words[0])):
            words = words[1:]
        program = os.path.basename(words[0]).removesuffix(".exe") if words else ""
        if program == "(":
            outer.append(folder)
        elif program == ")" and outer:
            folder = outer.pop()
        elif program in ("cd", "pushd") and words[1:]:
            folder = os.path.join(folder, os.path.expanduser(words[-1]))
        elif program in (*_SHELLS, "eval") and words[1:] and depth < 3:
            yield from git_commands(
                " ".join(words[1:]) if program == "eval" else words[-1], folder, depth + 1
            )
        elif program == "git":
            place, words = folder, words[1:]
            while words[1:] and words[0].startswith("-"):
                place = os.path.join(place, os.path.expanduser(words[1])) if words[0] == "-C" else place
                words = words[2:] if words[0] in _GIT_FLAGS_WITH_VALUE else words[1:]
            if words:
                yield place, words


def _simple_commands(command: str) -> Iterator[list[str]]:
    """A bracket counts as a command of its own. Redirections and comments are left out."""
    import shlex

    command = re.sub(_HERE_DOCUMENT, r"\3", command).replace("\\\n", " ")
    command = re.sub(r"(?m)^\s*#.*", "", command)
    lexer = shlex.shlex(re.sub(r"(?<=\s)\d(?=>)", "", command), posix=True, punctuation_chars=";&|()<>\n`")
    lexer.whitespace, lexer.whitespace_split, lexer.commenters = " \t\r", True, ""
    words: list[str] = []
    try:
        for token in lexer:
            if not token or token.strip(lexer.punctuation_chars):
                words.append(token)
            elif "<" in token or ">" in token:
                next(lexer, None)
            else:
                yield _without_comment(words)
                yield from ([each] for each in token if each in "()")
                words = []
    except ValueError:  # a quote that is never closed; what came before it has been read
        pass
    yield _without_comment(words)


def _without_comment(words: list[str]) -> list[str]:
    return words[: words.index("#")] if "#" in words else words
