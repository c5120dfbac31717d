"""The interface that every toolchain implements."""

from __future__ import annotations

import os
import shlex
import shutil
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from turgit.toolchains.files import Files


class Machine(NamedTuple):
    """What a toolchain needs to know about the user's own set-up."""

    env: Mapping[str, str]
    """The user's environment variables, unchanged."""
    main_checkout: str
    checkouts: Sequence[str]
    """Every worktree of the repository."""
    cache_folder: str
    """A folder that all worktrees of this clone share. It may not exist yet."""

    def has(self, program: str) -> bool:
        """Return whether a program is on the user's PATH."""
        return shutil.which(program, path=self.env.get("PATH")) is not None


class Project:
    """One project in a repository. The defaults suit a toolchain that installs nothing.

    Paths are relative to the project's folder. `root` is always the absolute path of a worktree.
    """

    name = ""
    """How the toolchain is shown, such as "uv"."""
    wraps_other_tools = False
    programs: Sequence[str] = ()
    """Programs of the user's that must stay on the PATH, even if their own folder is taken off it."""
    caches: Sequence[str] = ()
    """Patterns, as in .gitignore, for files that the tools write and can write again."""

    def __init__(self, folder: str, files: Files, machine: Machine) -> None:
        self.folder = folder
        self.files = files.under(folder)
        self.machine = machine

    def path(self, root: str, *parts: str) -> str:
        """Return the absolute path of the project's folder in a worktree, or of something in it."""
        return os.path.normpath(os.path.join(root, self.folder, *parts))

    def in_repository(self, paths: Iterable[str]) -> list[str]:
        """Make paths relative to the repository's root."""
        return [f"{self.folder}/{path}" if self.folder else path for path in paths]

    def from_root(self, command: str) -> str:
        """Return a command line that runs the command in the project's folder."""
        return f"cd {shlex.quote(self.folder)} && {command}" if self.folder else command

    def build_command(self) -> str | None:
        """Return the usual command that builds the project, unless the test command does that itself."""
        return None

    def test_command(self) -> str | None:
        """Return the usual command that runs the project's tests, if it has any."""
        return None

    def check_steps(self) -> list[str]:
        """Return the commands that check the project, in order."""
        return list(filter(None, (self.build_command(), self.test_command())))

    def install_command(self) -> str | None:
        """Return the command that installs all of the project's dependencies."""
        return None

    def needed_install(self, root: str) -> str | None:
        """Return the install command for this worktree, after `isolate`. None if nothing is missing."""
        return self.install_command()

    def install_builds(self) -> bool:
        """Return whether installing also builds the project's code, and so must be repeated for each commit."""
        return False

    def dependency_files(self) -> list[str]:
        """Return the files that decide the dependencies."""
        return []

    def copied_sources(self, root: str) -> list[str]:
        """Return the files and folders of the repository that were copied into the installed dependencies."""
        return []

    def outside_state(self, root: str) -> str:
        """Describe what the installed dependencies rely on outside the repository, to notice a change."""
        return ""

    def dependency_folders(self) -> list[str]:
        """Return the folders that the install fills. They stay between checks while nothing changes them."""
        return []

    def build_caches(self) -> list[str]:
        """Return the folders in which the tools cache their work. They always stay between checks."""
        return []

    def build_output(self) -> list[str]:
        """Return patterns for folders that a build makes again. They count only if git ignores them."""
        return []

    def isolate(self, root: str, setup: str | None) -> None:
        """Give a worktree an environment of its own, quickly and offline. `setup` is `worktree.setup`."""

    def finish_install(self, root: str) -> None:
        """Complete the environment after the install, whether or not that succeeded."""

    def clear_caches(self, root: str) -> None:
        """Delete what earlier runs left outside the checkout, or in the folders that stay between checks."""

    def activate(self, root: str, env: dict[str, str]) -> None:
        """Change environment variables so that commands use this worktree's dependencies."""

    def install_variables(self, root: str, env: Mapping[str, str]) -> dict[str, str]:
        """Return the environment variables for the install, given the activated ones."""
        return dict(env)

    def redirect_global_installs(self, folder: str, env: dict[str, str]) -> None:
        """Change an agent's variables so that programs it installs globally go to `folder`/bin."""


def prepend_to_path(env: dict[str, str], folder: str) -> None:
    """Make a folder the first entry of PATH."""
    others = [entry for entry in env.get("PATH", os.defpath).split(os.pathsep) if entry != folder]
    env["PATH"] = os.pathsep.join([folder, *others])


def checkout_containing(path: str, checkouts: Sequence[str]) -> str | None:
    """Return the innermost checkout that holds an absolute path."""
    inside = os.path.join(os.path.realpath(path), "")
    return max(
        (each for each in checkouts if inside.startswith(os.path.join(each, ""))), key=len, default=None
    )


def moved_to(root: str, path: str, checkouts: Sequence[str]) -> str:
    """Return the place in `root` that matches a path in any checkout. Other paths are returned unchanged."""
    checkout = checkout_containing(path, checkouts) if os.path.isabs(path) else None
    if checkout is None or checkout == root:
        return path
    return os.path.normpath(os.path.join(root, os.path.relpath(os.path.realpath(path), checkout)))
