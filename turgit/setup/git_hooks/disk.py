"""File access that keeps every byte and line ending as it is."""

from __future__ import annotations

import os


def read_to_edit(path: str) -> str:
    """Return a file's text, or "" if it is missing. Other errors are raised, so that it won't be overwritten."""
    try:
        with open(path, "rb") as file:
            return file.read().decode("utf-8", "surrogateescape")
    except FileNotFoundError:
        return ""


def read(path: str) -> str:
    """Return a file's text, or "" if it can't be read."""
    try:
        return read_to_edit(path)
    except OSError:
        return ""


def uncommented_lines(path: str) -> list[str]:
    """Return the lines of a script or a YAML file that are not commented out."""
    return [line for line in read(path).splitlines() if not line.lstrip().startswith("#")]


def write(path: str, text: str, mode: int = 0o666) -> None:
    """Replace a file atomically, since a shell may be running it. An existing file keeps its permissions."""
    path = os.path.realpath(path)
    temporary = os.path.join(os.path.dirname(path), f".tur-{os.getpid()}.tmp")
    try:
        with open(temporary, "wb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
            file.write(text.encode("utf-8", "surrogateescape"))
        if os.path.exists(path):
            os.chmod(temporary, os.stat(path).st_mode)
        os.replace(temporary, path)
    finally:
        remove(temporary)


def remove(path: str) -> None:
    """Remove a file or a symlink, if it exists."""
    if os.path.lexists(path):
        os.remove(path)


def names_in(folder: str) -> list[str]:
    """Return the sorted names in a folder, or none if it is missing."""
    return sorted(os.listdir(folder)) if os.path.isdir(folder) else []


def remove_if_empty(folder: str) -> None:
    """Remove a folder if it exists and is empty."""
    if os.path.isdir(folder) and not os.listdir(folder):
        os.rmdir(folder)


def is_executable(path: str) -> bool:
    """Return whether the path is a file that may be executed."""
    return os.path.isfile(path) and os.access(path, os.X_OK)


def is_inside(path: str, folder: str | None) -> bool:
    """Return whether the path is the folder, or lies below it."""
    if folder is None:
        return False
    return os.path.normcase(path + os.sep).startswith(os.path.normcase(folder + os.sep))
