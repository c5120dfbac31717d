"""Finds the git commands in a shell command line, and the folder that each runs in."""

from __future__ import annotations

import os
import re
import shlex
from collections.abc import Iterator

from turgit import git_folder
from turgit.hooks.harness import shell_text

_WRAPPERS = "! { builtin command do else env exec if nice nohup sudo then time timeout until while xargs"
_SHELLS = ("sh", "bash", "zsh", "dash")
_GIT_FLAGS_WITH_VALUE = ("-c", "-C", "--git-dir", "--work-tree", "--namespace", "--config-env")
_HERE_DOCUMENT = r"""(?ms)<<-?\s*(['"]?)(\w+)\1([^\n]*)\n.*?^\s*\2$"""

_HERE = r"\$\(pwd(?: -[LP])?\)|`pwd`|\$\{PWD\}|\$PWD\b"
_TOP = r"\$\(git rev-parse --show-toplevel\)|`git rev-parse --show-toplevel`"
_COMPUTED_FOLDER = r"(\b(?:cd|pushd)|\s-C) +(?:\$\([^()]*\)|`[^`]*`)"
_RUNNERS = (["tur", "exec"], ["git-tur", "exec"], ["git", "tur", "exec"], ["uv", "run"], ["poetry", "run"])


def is_unknown(folder: str) -> bool:
    """Return whether a folder from `git_commands` depends on a variable, a pattern or a command's output."""
    return bool(re.search(r"[$`*?]", folder)) and not os.path.isdir(folder)


def _with_folders_named(command: str) -> str:
    """Replace the usual ways to compute a folder with `$PWD` and `$TOPLEVEL`, and the others with `$UNKNOWN`."""
    command = re.sub(_TOP, "$TOPLEVEL", re.sub(_HERE, "$PWD", command))
    return re.sub(_COMPUTED_FOLDER, r"\1 $UNKNOWN", command)


def _enter(folder: str, word: str) -> str:
    """Return the folder that `cd WORD` leads to."""
    first, _, rest = word.partition("/")
    if first == "$PWD":
        return os.path.join(folder, rest)
    if first == "$TOPLEVEL" and not is_unknown(folder):
        top = next(git_folder.worktrees_around(os.path.realpath(folder)), os.sep)
        return os.path.join(top, rest)
    return os.path.join(folder, os.path.expanduser("$OLDPWD" if word == "-" else word))


def _without_wrappers(words: list[str]) -> list[str]:
    """Return the words from the program that is really run."""
    while words:
        program = [os.path.basename(words[0]), *words[1:3]]
        runner = next((each for each in _RUNNERS if program[: len(each)] == each), None)
        if runner:
            rest = words[len(runner) :]
            has_options = "--" in rest and rest[0].startswith("-")
            words = rest[rest.index("--") :] if has_options else rest
        elif words[0] in _WRAPPERS.split() or re.match(r"\w+=|-|\d+[smh]?$", words[0]):
            words = words[1:]
        else:
            break
    return words


def takes_stash_at_once(command: str) -> bool:
    """Return whether only reading commands come before the last `git stash pop`, or the like, in the text."""
    if re.search(r"\btrap\s[^\n]{0,500}\bstash\b", command):
        return False  # a trap runs last
    parts = re.split(r"[;&|\n]", _with_folders_named(command).replace("2>&1", ""))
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
    for words in map(_without_wrappers, _simple_commands(_with_folders_named(command))):
        if not words:
            continue
        program = os.path.basename(words[0]).removesuffix(".exe")
        args = words[1:]
        if program == "(":
            outer_folders.append(folder)
        elif program == ")" and outer_folders:
            folder = outer_folders.pop()
        elif program in ("cd", "pushd") and args:
            folder = _enter(folder, args[-1])
        elif program == "popd":
            folder = _enter(folder, "-")
        elif program == "trap" and len(args) > 1 and depth < 3:
            yield from git_commands(args[1] if args[0] == "--" else args[0], folder, depth + 1)
        elif program in (*_SHELLS, "eval") and args and depth < 3:
            script = " ".join(args) if program == "eval" else args[-1]
            yield from git_commands(script, folder, depth + 1)
        elif program == "git" and args:
            runs_in = folder
            while len(args) > 1 and args[0].startswith("-"):
                if args[0] == "-C":
                    runs_in = _enter(runs_in, args[1])
                args = args[2:] if args[0] in _GIT_FLAGS_WITH_VALUE else args[1:]
            if args:
                yield runs_in, args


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
