"""Finds the git commands in a shell command line, and the folder that each runs in."""

from __future__ import annotations

import os
import re
import shlex
from collections.abc import Iterator

from turgit.hooks.harness import shell_text

_WRAPPERS = "! { builtin command do else env exec if nice nohup sudo then time timeout until while xargs"
_SHELLS = ("sh", "bash", "zsh", "dash")
_GIT_FLAGS_WITH_VALUE = ("-c", "-C", "--git-dir", "--work-tree", "--namespace", "--config-env")
_HERE_DOCUMENT = r"""(?ms)<<-?\s*(['"]?)(\w+)\1([^\n]*)\n.*?^\s*\2$"""


def takes_stash_at_once(command: str) -> bool:
    """Return whether only reading commands come before the last `git stash pop`, or the like, in the text."""
    parts = re.split(r"[;&|\n]", command.replace("2>&1", ""))
    taking = [
        n for n, part in enumerate(parts) if re.search(r"\bstash\s+(pop|apply|drop|branch|clear)\b", part)
    ]
    earlier = parts[: max(taking, default=0)]
    return all(
        shell_text.only_reads(part) or re.match(r"\s*git stash (list|show)\b", part) for part in earlier
    )


def git_commands(command: str, folder: str, depth: int = 0) -> Iterator[tuple[str, list[str]]]:
    """Yield each git command in a command line: the folder that it runs in, and its words from the subcommand on."""
    outer_folders: list[str] = []
    for words in _simple_commands(command):
        while words and (words[0] in _WRAPPERS.split() or re.match(r"\w+=|-|\d+[smh]?$", words[0])):
            words = words[1:]
        if not words:
            continue
        program = os.path.basename(words[0]).removesuffix(".exe")
        args = words[1:]
        if program == "(":
            outer_folders.append(folder)
        elif program == ")" and outer_folders:
            folder = outer_folders.pop()
        elif program in ("cd", "pushd") and args:
            folder = os.path.join(folder, os.path.expanduser(args[-1]))
        elif program in (*_SHELLS, "eval") and args and depth < 3:
            script = " ".join(args) if program == "eval" else args[-1]
            yield from git_commands(script, folder, depth + 1)
        elif program == "git" and args:
            git_folder = folder
            while len(args) > 1 and args[0].startswith("-"):
                if args[0] == "-C":
                    git_folder = os.path.join(git_folder, os.path.expanduser(args[1]))
                args = args[2:] if args[0] in _GIT_FLAGS_WITH_VALUE else args[1:]
            if args:
                yield git_folder, args


def _simple_commands(command: str) -> Iterator[list[str]]:
    """Yield the words of each simple command, without redirections and comments. A bracket is a command too."""
    command = re.sub(_HERE_DOCUMENT, r"\3", command).replace("\\\n", " ")
    command = re.sub(r"(?m)^\s*#.*", "", command)
    lexer = shlex.shlex(re.sub(r"(?<=\s)\d(?=>)", "", command), posix=True, punctuation_chars=";&|()<>\n`")
    lexer.whitespace = " \t\r"
    lexer.whitespace_split = True
    lexer.commenters = ""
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
