"""A worktree's environment: its projects, their folders, and the variables for a command that runs there."""

from __future__ import annotations

import contextlib
import hashlib
import os
import shutil
from collections.abc import Mapping
from functools import cached_property
from typing import Unpack

from turgit import git
from turgit.git import Repo, working_tree
from turgit.store import worktree_records
from turgit.store.local import Local
from turgit.store.operation import WorkspaceProtocol
from turgit.toolchains import registry
from turgit.toolchains.files import Files
from turgit.toolchains.project import Machine, Project, checkout_containing, moved_to, prepend_to_path
from turgit.worktrees import checkout, ports, settings, unsaved

_SEARCH_PATHS = ("PATH", "PYTHONPATH", "NODE_PATH", "GOWORK", "LD_LIBRARY_PATH", "DYLD_LIBRARY_PATH")
_OWN_PROGRAMS = ("tur", "tur-adm", "tur-mcp", "git-tur")
SERVICE_MARKER = "TUR_SETUP_OF"


def machine_of(repo: Repo, local: Local) -> Machine:
    """Describe the user's own set-up for the toolchains."""
    checkouts = working_tree.checkouts(repo)
    # Where the home folder is a repository, most of the user's PATH lies inside it.
    home = os.path.expanduser("~")
    paths = [each.path for each in checkouts if not checkout_containing(home, [each.path])]
    env = git.without_repository(repo.env)
    return Machine(env, checkout.main_checkout(checkouts, local), paths, local.path("toolchains"))


class Environment:
    """The environment of one worktree, for its files as they are when this object is made.

    A checkout that turgit doesn't manage, such as the user's own, has no projects: it is used as it is.
    """

    def __init__(self, ws: WorkspaceProtocol, repo: Repo, task_id: str | None = None) -> None:
        self.ws = ws
        self.repo = repo
        self.root = repo.root
        self.local = ws.store.local
        self.task_id = task_id or self.record.get("task_id")
        self.label: str | None = None
        """What the progress line calls the work, if not by its task."""
        self.last_log: str | None = None

    @property
    def record(self) -> worktree_records.Worktree:
        return worktree_records.get(self.local, self.root)

    def update_record(self, **fields: Unpack[worktree_records.Worktree]) -> None:
        worktree_records.update(self.local, self.root, **fields)

    @cached_property
    def settings(self) -> settings.Settings:
        return self.ws.run(settings.read)

    @cached_property
    def machine(self) -> Machine:
        return machine_of(self.repo, self.local)

    @cached_property
    def files(self) -> Files:
        return Files.of_checkout(self.repo)

    @cached_property
    def projects(self) -> list[Project]:
        if not self.record:
            return []
        return registry.detect(self.files, self.machine)

    # Which files belong to the tools.

    def dependency_folders(self) -> list[str]:
        return [folder for each in self.projects for folder in each.in_repository(each.dependency_folders())]

    def lasting_patterns(self) -> list[str]:
        """Return patterns, as in .gitignore, for the folders that stay between checks."""
        caches = [folder for each in self.projects for folder in each.in_repository(each.build_caches())]
        return [f"/{_escaped(folder)}/" for folder in (*self.dependency_folders(), *caches)]

    def reproducible_patterns(self) -> list[str]:
        """Return patterns for everything that the toolchains can make again."""
        caches = [pattern for each in self.projects for pattern in each.caches]
        return [*self.lasting_patterns(), *caches, "__pycache__/"]

    def recording_outputs(self) -> contextlib.AbstractContextManager[None]:
        """Note the files that the block writes, so that they are not rescued when the worktree is removed."""
        if not self.record:
            return contextlib.nullcontext()
        return unsaved.recording_outputs(self.repo, self.reproducible_patterns())

    # Variables.

    def variables(self, folder: str = "") -> dict[str, str]:
        """Return the variables for a check. Of several projects, those that hold `folder` come first on the PATH."""
        env = git.without_repository(self.ws.env)
        if env.get("PORT") == env.get("TUR_PORT"):  # an agent's, which the project's tests would not expect
            env.pop("PORT", None)
        env.pop(SERVICE_MARKER, None)
        env.pop("TUR_TASK_ID", None)
        if self.task_id:
            env["TUR_TASK_ID"] = self.task_id
        env["TUR_PORT"] = str(self._port())
        if not self.record:
            return env

        env["TUR_WORKTREE"] = self.root
        for name in _SEARCH_PATHS:
            if name in env:
                env[name] = os.pathsep.join(map(self._moved_here, env[name].split(os.pathsep)))
        prepend_to_path(env, self._programs_folder())
        nearest_first = sorted(self.projects, key=lambda each: -_depth_if_holding(each, folder))
        for project in reversed(nearest_first):
            project.activate(self.root, env)
        self._keep_programs_on_path(env)
        return env

    def agent_variables(self, folder: str = "") -> dict[str, str]:
        """Return the variables for an agent, or for a command that a person runs with `tur exec`."""
        env = self.variables(folder)
        env.setdefault("PORT", env["TUR_PORT"])
        for project in self.projects:
            project.redirect_global_installs(os.path.dirname(self._programs_folder()), env)
        return env

    def _port(self) -> int:
        record = self.record
        if "port" in record:
            return record["port"]
        port = ports.reserve(self.root, self.ws.env)
        if record:  # an agent in a sandbox may be unable to read the machine's record
            self.update_record(port=port)
        return port

    def _moved_here(self, entry: str) -> str:
        """Return an entry of a search path, changed to this worktree if it points into another checkout."""
        if checkout_containing(entry, [self.repo.common_dir]):
            return entry
        return moved_to(self.root, entry, self.machine.checkouts)

    def _programs_folder(self) -> str:
        return os.path.join(self.repo.git_dir, "tur-programs", "bin")

    def _keep_programs_on_path(self, env: Mapping[str, str]) -> None:
        """Link to turgit and the installers, if the folder in which the user has them was taken off the PATH."""
        for name in {*_OWN_PROGRAMS, *(name for each in self.projects for name in each.programs)}:
            users = shutil.which(name, path=self.ws.env.get("PATH"))
            found = shutil.which(name, path=env["PATH"])
            if (
                users is None
                or found == users
                or (found and checkout_containing(os.path.dirname(found), [self.root]))
            ):
                continue
            link = os.path.join(self._programs_folder(), os.path.basename(users))
            with contextlib.suppress(OSError):  # it exists already, or `.git` is read-only
                os.makedirs(os.path.dirname(link), exist_ok=True)
                make_link = shutil.copy2 if os.name == "nt" else os.symlink
                make_link(os.path.realpath(users), link)

    # What the worktree is made from.

    def fingerprint(self) -> str:
        """Return a digest of everything that decides the installed dependencies."""
        digest = hashlib.sha256(
            repr([self.root, self.settings.setup, self.settings.detects_install]).encode()
        )
        for project in self.projects:
            digest.update(repr([project.name, project.folder, project.outside_state(self.root)]).encode())
            paths = project.in_repository(project.dependency_files())
            for source in project.copied_sources(self.root):
                paths += [
                    path for path in self.files.paths if f"{path}/".startswith(f"{source}/") or source == "."
                ]
            for path in paths:
                digest.update(os.fsencode(path) + hashlib.sha256(self.files.data(path)).digest())
        return digest.hexdigest()[:32]

    def copy_files(self) -> None:
        """Copy what `worktree.copy` names from the user's checkout."""
        # Without its local file, lefthook would rewrite the shared hooks without turgit's gate.
        patterns = [*self.settings.copy, "lefthook-local.*", ".lefthook-local.*"]
        checkout.copy_files(self.machine.main_checkout, self.root, patterns)


def _depth_if_holding(project: Project, folder: str) -> int:
    is_holding = not project.folder or f"{folder}/".startswith(f"{project.folder}/")
    return len(project.folder) if is_holding else -1


def _escaped(path: str) -> str:
    """Escape a path for use as a .gitignore pattern."""
    return path.translate({ord(each): f"\\{each}" for each in "\\*?["})
