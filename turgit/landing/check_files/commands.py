"""Follows a check's command through package.json scripts, make targets and shell scripts, to find what it runs."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterable
from dataclasses import dataclass, field

from turgit.landing.check_files import manifests
from turgit.toolchains.files import Files, table

_RUNS_FILES = r"(.*/)?((ba|da|z)?sh|source|\.|python[\d.]*|node|tsx|ts-node|deno|bun|ruby|perl|php|pwsh|run)"
_PREFIXES = r"\w+=.*|env|exec|time|command|then|do|else|if|!|npx|cross-env|timeout|\d+[smh]?"
_LOADS_FILE = ("-r", "-c", "--require", "--import", "--config")
_CHECK_WORD = r"(?i)(^|[/_.-])(\w*tests?|checks?|verify|lint|smoke|spec|ci)([/_.-]|$)"
_SOURCE_FOLDER = r"(^|/)(src|lib|app|pkg|cmd)/"
_SHELL_SCRIPT = r".*\.(ba|z)?sh|(.*/)?[^./]+"


@dataclass
class Reach:
    """What some commands run."""

    scripts: set[str] = field(default_factory=set)
    """The paths of the scripts, without the programs that are under test."""
    manifests: set[str] = field(default_factory=set)
    """The package.json files and Makefiles of which a script or a target is run."""
    words: set[str] = field(default_factory=set)
    """Every word of the commands, and of what they run. That includes the names of scripts, targets and tools."""


def follow(files: Files, project_checks: Iterable[str], baselines: Iterable[str] = ()) -> Reach:
    """Return what these commands run."""
    walk = _Walk(files)
    for command in project_checks:
        walk.add(command, "", is_project_check=True)
    for command in baselines:
        walk.add(command, "", is_project_check=False)
    return walk.reach


class _Walk:
    def __init__(self, files: Files) -> None:
        self.reach = Reach()
        self._files = files
        self._seen: set[tuple[str, str]] = set()

    def add(self, commands: str, folder: str, is_project_check: bool, script_folder: str = "") -> None:
        """Add what some lines of shell run, if they start in this folder."""
        if (commands, folder) in self._seen:
            return
        self._seen.add((commands, folder))
        commands = re.sub(r"(?m)(^|\s)#.*|\\\n|[\"']", "", commands)
        commands = re.sub(r"\$\(dirname [^)]*\)|\$\{?\w+[^\s/]*(?=/)", ".", commands)
        commands = re.sub(r"\$[({]MAKE[)}]", "make", commands)
        for step in re.split(r"&&|\|\||[;\n]", commands):
            words = re.findall(r"[^\s()`|]+", re.sub(r"\d?>&?\s*\S+", "", step).lstrip("\t @+-{"))
            self.reach.words.update(words)
            while words and re.fullmatch(_PREFIXES, words[0]):
                del words[0]
            if len(words) == 2 and words[0] == "cd":
                folder = _join(folder, words[1])
            elif words:
                self._add_manifests(words, is_project_check)
                self._add_scripts(
                    words, (folder, script_folder), is_project_check, "|" in step or "$(" in step
                )

    def _add_manifests(self, words: list[str], is_project_check: bool) -> None:
        """Add the scripts and targets that a command names, in any project, since a flag may select a workspace."""
        bodies = []
        if {"npm", "pnpm", "yarn", "bun", "run-s", "run-p", "npm-run-all", "turbo", "--run"} & set(words):
            for path in self._files.named("package.json"):
                scripts = table(self._files.json(path), "scripts")
                bodies += [(path, str(scripts[name])) for name in manifests.scripts_run(scripts, words)]
        if "make" in words:
            for path in self._files.named(*manifests.MAKEFILES):
                bodies += [(path, recipe) for recipe in manifests.recipes(self._files.text(path), words)]
        for path, body in bodies:
            self.reach.manifests.add(path)
            self.add(body, posixpath.dirname(path), is_project_check)

    def _add_scripts(
        self, words: list[str], folders: tuple[str, str], is_project_check: bool, is_output_read: bool
    ) -> None:
        """Add the files that one command runs, unless they look like the program that it tests."""
        is_run = True
        for index, word in enumerate(words):
            paths = [_join(folder, word) for folder in folders]
            path = next((each for each in paths if each in self._files), None)
            is_loaded = index > 0 and words[index - 1] in _LOADS_FILE and words[0] != "grep"
            if path and (is_run or is_loaded):
                is_shell = bool(re.fullmatch(_SHELL_SCRIPT, path))
                decides = not is_output_read and index == len(words) - 1 and (is_shell or is_project_check)
                is_source = re.search(_SOURCE_FOLDER, path) and "test" not in path
                if not is_source and (decides or re.search(_CHECK_WORD, path)):
                    self.reach.scripts.add(path)
                    if is_shell:
                        self.add(
                            self._files.text(path), folders[0], is_project_check, posixpath.dirname(path)
                        )
            if not word.startswith("-"):
                is_run = bool(re.fullmatch(_RUNS_FILES, word)) or (is_run and is_loaded)


def _join(folder: str, path: str) -> str:
    return posixpath.normpath(posixpath.join(folder, path))
