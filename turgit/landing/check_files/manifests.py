"""Puts the trunk's test settings back into a file that also holds other settings, such as the dependencies."""

from __future__ import annotations

import json
import re
import tomllib
from collections.abc import Collection, Iterable, Sequence
from typing import Any

import tomlkit

from turgit.toolchains.files import table

MAKEFILES = ("GNUmakefile", "makefile", "Makefile")
NAMES = ("package.json", "pyproject.toml", "Cargo.toml", "setup.cfg", *MAKEFILES)
_NODE_RUNNERS = ("jest", "mocha", "ava", "tap", "vitest", "c8", "nyc")
_PYTHON_RUNNERS = ("pytest", "coverage", "tox", "nox")
LINTERS = ("mypy", "ruff", "flake8", "pylint", "pyright", "eslint", "biome", "tsc")
_CARGO_KEYS = ("test", "package.autotests", "lib.test", "lib.doctest", "lib.harness", "profile.test")
_MAKE_SETTINGS = (".IGNORE", "SHELL", ".SHELLFLAGS", "MAKEFLAGS")
_MAKE_VARIABLE = r"\$[({](\w+)"
_BUILD_VARIABLE = r"(?i)obj|src|source|lib|(c|cxx|cpp|ld)flags"


def with_old_test_settings(name: str, old: str, new: str, words: Collection[str]) -> str:
    """Return the new text of a manifest with the old one's test settings. It is `new` itself if they are the same.

    `words` are the words of the checks' commands, and say which scripts, targets and tools they use.
    """
    if name in MAKEFILES:
        return _with_old_parts(_make_parts(old), _make_parts(new), _make_keys(old, words)) or new
    if name == "setup.cfg":
        tools = set(_python_tools(words))
        before, after = _sections(old), _sections(new)
        sections = {key for key, _ in before + after if tools & set(re.split("[:-]", key))}
        return _with_old_parts(before, after, sections) or new
    parse = json.loads if name == "package.json" else tomllib.loads
    try:
        old_values, values = table(parse(old or _empty(name))), table(parse(new or _empty(name)))
    except ValueError:
        return old or new
    keys = _test_keys(name, old_values, values, words)
    changed = [key for key in keys if _value(old_values, key) != _value(values, key)]
    if not changed:
        return new
    for key in changed:
        parent = values
        for part in key[:-1]:
            parent[part] = table(parent, part)
            parent = parent[part]
        parent[key[-1]] = _value(old_values, key)
        if parent[key[-1]] is None:
            del parent[key[-1]]
    return json.dumps(values, indent=2) + "\n" if name == "package.json" else tomlkit.dumps(values)


def _python_tools(words: Collection[str]) -> list[str]:
    return [*_PYTHON_RUNNERS, *(tool for tool in LINTERS if tool in words)]


def _empty(name: str) -> str:
    return "{}" if name == "package.json" else ""


def _value(values: dict[str, Any], key: Sequence[str]) -> object:
    return table(values, *key[:-1]).get(key[-1])


def _test_keys(
    name: str, old: dict[str, Any], new: dict[str, Any], words: Collection[str]
) -> list[Sequence[str]]:
    """Return the path to each setting of a manifest that can change a check's verdict."""
    if name == "Cargo.toml":
        return [key.split(".") for key in _CARGO_KEYS]
    if name == "pyproject.toml":
        tools = [("tool", tool) for tool in _python_tools(words)]
        return [*tools, ("project", "entry-points", "pytest11")]
    run = scripts_run(table(old, "scripts") | table(new, "scripts"), words)
    # A script that is new had no verdict to weaken, unless it runs before or after one that had.
    scripts = [each for each in run if {each, re.sub("^(pre|post)", "", each)} & set(table(old, "scripts"))]
    return [*((runner,) for runner in _NODE_RUNNERS), *(("scripts", each) for each in scripts)]


def scripts_run(scripts: Iterable[str], words: Collection[str]) -> list[str]:
    """Return the scripts of a package.json that a command with these words runs."""
    prefixes = tuple(word.rstrip("*") for word in words if word.endswith((":*", ":**")))
    return [
        name
        for name in scripts
        if name in words or re.sub("^(pre|post)", "", name) in words or name.startswith(prefixes)
    ]


def recipes(makefile: str, words: Collection[str]) -> list[str]:
    """Return the recipes of the test targets that a command with these words runs, with variables filled in."""
    keys = _make_keys(makefile, words)
    values = dict(re.findall(r"(?m)^(\w+) *[:?]?= *(.*)", makefile))
    found = [
        "\n".join(re.findall(r"(?m)^\t(.*)", part)) for key, part in _make_parts(makefile) if key in keys
    ]
    return [
        re.sub(r"\$[({](\w+)[)}]", lambda use: values.get(use[1], use[0]), each) for each in found if each
    ]


def _make_parts(makefile: str) -> list[tuple[str, str]]:
    """Split a Makefile into its rules and other lines, each with the first target or variable that it sets."""
    parts = re.split(r"(?<!\\\n)(?m:^)(?![\t\n])", makefile)
    return [(re.split(r"[\s:=?+]", re.sub("^(export|override) +", "", part))[0], part) for part in parts]


def _make_keys(makefile: str, words: Collection[str]) -> set[str]:
    """Return the targets among these words, the test targets that those need, and the variables that they use."""
    parts = _make_parts(makefile)
    keys = {
        key for key, part in parts if key in words and "." not in key and re.match(r"[^=\n]*:(?!=)", part)
    }
    size = 0
    while len(keys) > size:
        size = len(keys)
        for part in [part for key, part in parts if key in keys]:
            needs = part.partition("\n")[0].split()[1:]
            keys.update(each for each in needs if re.search("test|check|lint", each) and "." not in each)
            keys.update(
                each for each in re.findall(_MAKE_VARIABLE, part) if not re.search(_BUILD_VARIABLE, each)
            )
    return {*keys, *_MAKE_SETTINGS} if keys else keys


def _sections(ini: str) -> list[tuple[str, str]]:
    return [(part.partition("]")[0][1:], part) for part in re.split(r"(?m)^(?=\[)", ini)]


def _with_old_parts(old: list[tuple[str, str]], new: list[tuple[str, str]], keys: set[str]) -> str | None:
    """Return the new text with the old parts that have these keys, or None if those parts have not changed."""
    old_parts = [(key, part.rstrip()) for key, part in old if key in keys]
    if old_parts == [(key, part.rstrip()) for key, part in new if key in keys]:
        return None
    # Each takes the place of its new version, since the order matters to make.
    result = []
    for key, part in new:
        if key in keys:
            result += [f"{text}\n" for old_key, text in old_parts if old_key == key]
            old_parts = [each for each in old_parts if each[0] != key]
        else:
            result.append(part)
    return "".join([*result, "\n", *(f"{text}\n" for _, text in old_parts)])
