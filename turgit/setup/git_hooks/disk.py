"""File access that keeps every byte and line ending as it is."""

from __future__ import annotations

import os


def read_to_edit(path: str) -> str:
    """A file that can't be read is an error here: taken for empty, it would be overwritten."""
    try:
        with open(path, "rb") as file:
            return file.read().decode("utf-8", "surrogateescape")
    except FileNotFoundError:
        return ""


def read(path: str) -> str:
    """A file's text, or nothing where there is no file to read."""
    try:
        return read_to_edit(path)
    except OSError:
        return ""


def write(path: str, text: str, mode: int = 0o666) -> None:
    """Replace a file in one step, since a shell may be running it. One that exists keeps its permissions."""
    path = os.path.realpath(path)
    draft = os.path.join(os.path.dirname(path), f".tur-{os.getpid()}.tmp")
    try:
        with open(draft, "wb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
            file.write(text.encode("utf-8", "surrogateescape"))
        if os.path.exists(path):
            os.chmod(draft, os.stat(path).st_mode)
        os.replace(draft, path)
    finally:
        remove(draft)


def remove(path: str) -> None:
    if os.path.lexists(path):
        os.remove(path)


def names_in(folder: str) -> list[str]:
    return sorted(os.listdir(folder)) if os.path.isdir(folder) else []


def remove_if_empty(folder: str) -> None:
    if os.path.isdir(folder) and not os.listdir(folder):
        os.rmdir(folder)


def is_executable(path: str) -> bool:
    return os.path.isfile(path) and os.access(path, os.X_OK)


def is_inside(path: str, folder: str | None) -> bool:
    return folder is not None and os.path.normcase(path + os.sep).startswith(
        os.path.normcase(folder + os.sep)
    )
