"""Finds and reads the files of an import's source, in any letter case."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable

from turgit.store import limits

MAX_FILE_BYTES = 16 * limits.MIB
"""The size limit for one Markdown or YAML file."""


def require_total(folder: str, paths: Iterable[str]) -> None:
    """Refuse a folder whose files together exceed the size limit of an import."""
    with limits.reading(folder):
        limits.require_size(folder, sum(map(os.path.getsize, paths)), limits.IMPORT)


def _list_folder(folder: str | None) -> list[os.DirEntry[str]]:
    if folder is None or not os.path.isdir(folder):
        return []
    with limits.reading(folder), os.scandir(folder) as found:
        return sorted(found, key=lambda entry: entry.name)


def _is_true(test: Callable[[], bool]) -> bool:
    """Return the result of a file test, or False if the test raises OSError."""
    try:
        return test()
    except OSError:  # a link that leads to itself
        return False


def read_text(path: str) -> str:
    """Return the text of a Markdown or YAML file that is within the size limit."""
    return limits.read_text(path, MAX_FILE_BYTES)


def find(folder: str | None, relative: str) -> str | None:
    """Return the path of `relative` below a folder, matched in any letter case, or None if it does not exist."""
    for name in relative.split("/"):
        if folder is None:
            return None
        exact = os.path.join(folder, name)
        if os.path.exists(exact):
            folder = exact
        else:
            folder = next(
                (each.path for each in _list_folder(folder) if each.name.lower() == name.lower()), None
            )
    return folder


def first_file(folder: str, *relative: str) -> str | None:
    """Return the first of the relative paths that is a file below the folder."""
    paths = (find(folder, each) for each in relative)
    return next((path for path in paths if path and os.path.isfile(path)), None)


def is_named(folder: str, *names: str) -> bool:
    """Return whether the folder has one of the names, and is not a repository that happens to be named so."""
    return os.path.basename(os.path.abspath(folder)).lower() in names and not find(folder, ".git")


def files(folder: str | None, *endings: str) -> list[str]:
    """Return the paths of a folder's files with one of the endings. Hidden files, such as editors leave, are
    skipped.
    """
    return [
        each.path
        for each in _list_folder(folder)
        if each.name.lower().endswith(endings) and not each.name.startswith(".") and _is_true(each.is_file)
    ]


def folders(folder: str | None) -> list[str]:
    """Return the paths of a folder's subfolders, except hidden ones."""
    return [
        each.path for each in _list_folder(folder) if _is_true(each.is_dir) and not each.name.startswith(".")
    ]
