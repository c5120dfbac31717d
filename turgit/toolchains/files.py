"""The files of a commit or a checkout, as the toolchains read them."""

from __future__ import annotations

import json
import os
import posixpath
import re
from collections.abc import Callable, Iterable
from functools import cached_property
from typing import Any

from turgit import text
from turgit.errors import TurError, ValidationError
from turgit.git import Repo
from turgit.store import yaml_files

_MAX_PROJECT_DEPTH = 2
_NOT_PROJECTS = re.compile(
    r"(?i)(^|/)(\.[^/]*|docs?|examples?|samples?|demos?|tests?|testdata|fixtures|bench(es|marks?)?|templates?"
    r"|vendor|third[_-]party|external|node_modules|scripts|tools|website)(/|$)"
)


class Files:
    """A list of paths, with a way to read each one. A file that can't be parsed reads as empty."""

    def __init__(self, paths: Iterable[str], read: Callable[[str], bytes]) -> None:
        self.paths = sorted(
            dict.fromkeys(paths)
        )  # unlike a set, this keeps git's order, so the sort is quick
        self._path_set = set(self.paths)
        self._read = read
        self._contents: dict[str, bytes] = {}

    @classmethod
    def of_commit(cls, repo: Repo, commit: str) -> Files:
        """Return the files of a commit."""
        paths = repo.must("ls-tree", "-r", "-z", "--full-tree", "--name-only", commit).fields()
        return cls(paths, lambda path: repo.run("cat-file", "blob", f"{commit}:{path}").data)

    @classmethod
    def of_checkout(cls, repo: Repo, tracked_only: bool = False) -> Files:
        """Return the files of a checkout that are tracked, or new and not ignored."""

        def read(path: str) -> bytes:
            try:
                with open(os.path.join(repo.root, path), "rb") as file:
                    return file.read()
            except OSError:
                return b""

        return cls(repo.must("ls-files", "-z").fields() if tracked_only else repo.files(), read)

    @cached_property
    def _joined(self) -> str:
        """All paths in one string, for a quick search. A slash comes before each, and a NUL after it."""
        return "/" + "\0/".join(self.paths) + "\0"

    def has_ending(self, *endings: str) -> bool:
        """Return whether any path ends in one of these."""
        return any(f"{ending}\0" in self._joined for ending in endings)

    def __contains__(self, path: str) -> bool:
        return path in self._path_set

    def under(self, folder: str) -> Files:
        """Return the files in a folder, with paths that are relative to it."""
        if not folder:
            return self
        prefix = f"{folder}/"
        paths = [path.removeprefix(prefix) for path in self.paths if path.startswith(prefix)]
        return Files(paths, lambda path: self.data(prefix + path))

    def matching(self, pattern: str) -> list[str]:
        """Return the paths that a regular expression matches in full."""
        return list(filter(re.compile(pattern).fullmatch, self.paths))

    def named(self, *names: str) -> list[str]:
        """Return the paths, in any folder, whose last part is one of these names."""
        if not any(f"/{name}\0" in self._joined for name in names):
            return []
        endings = tuple(f"/{name}" for name in names)
        return [path for path in self.paths if path in names or path.endswith(endings)]

    def project_folders(self, *manifests: str) -> list[str]:
        """Return the folders near the root that hold a manifest, other than examples and the like."""
        folders = sorted({posixpath.dirname(path) for path in self.named(*manifests)})
        return [
            each
            for each in folders
            if each.count("/") < _MAX_PROJECT_DEPTH and not _NOT_PROJECTS.search(each)
        ]

    def data(self, path: str) -> bytes:
        if path not in self._contents:
            self._contents[path] = self._read(path) if path in self else b""
        return self._contents[path]

    def text(self, path: str) -> str:
        try:
            return text.decode(self.data(path), path)
        except ValidationError:
            return ""

    def json(self, path: str) -> dict[str, Any]:
        try:
            return table(json.loads(self.text(path)))
        except ValueError:
            return {}

    def yaml(self, path: str) -> dict[str, Any]:
        try:
            return table(yaml_files.parse(self.text(path), path))
        except TurError:
            return {}

    def toml(self, path: str) -> dict[str, Any]:
        if path not in self:
            return {}
        import tomllib  # slow to import

        try:
            return tomllib.loads(self.text(path))
        except tomllib.TOMLDecodeError:
            return {}


def table(value: object, *keys: str) -> dict[str, Any]:
    """Return the nested table under these keys of a parsed manifest, or an empty one."""
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value if isinstance(value, dict) else {}


def strings(value: object) -> list[str]:
    """Return the strings in a list from a parsed manifest."""
    if not isinstance(value, list):
        return []
    return [each for each in value if isinstance(each, str)]


def outermost(folders: list[str]) -> list[str]:
    """Return the folders that are not inside another one of them."""
    if "" in folders:
        return [""]
    return [each for each in folders if not any(each.startswith(f"{other}/") for other in folders)]
