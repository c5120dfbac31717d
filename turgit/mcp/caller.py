"""Works out which agent a tool call comes from, and opens the workspace in which it runs."""

from __future__ import annotations

import contextlib
import copy
import os
from threading import Event
from typing import ParamSpec, TypeVar

from turgit import git_folder, harnesses, log
from turgit.errors import NotARepositoryError, TurError
from turgit.git import Repo
from turgit.harnesses import instance
from turgit.harnesses.instance import Instance
from turgit.runtime.workspace import Workspace
from turgit.store.operation import Operation

P = ParamSpec("P")
R = TypeVar("R")


class _CallWorkspace(Workspace):
    """A workspace whose next read fails once its call is cancelled, which ends any wait.

    Writes still succeed, so that a baseline that outlasts the client's timeout is recorded.
    """

    cancelled: Event

    def run(self, operation: Operation[P, R], /, *args: P.args, **kwargs: P.kwargs) -> R:
        if operation.form == "query" and self.cancelled.is_set():
            raise TurError("the call was cancelled")
        return super().run(operation, *args, **kwargs)


class Caller:
    """The client of one server: its harness, and a cache of the repositories that it has used."""

    def __init__(self, folder: str, agent_id: str | None, harness_name: str | None) -> None:
        self._folder = folder
        self._agent_id = agent_id
        self._harness_name = harness_name
        self._instance: Instance | None = None
        self._repos: dict[str, tuple[object, Repo]] = {}

    def identify(self, client_name: str, meta: dict[str, object]) -> Instance:
        """Return the harness process and session of a call, so that its server, shell and hooks count as one agent."""
        if self._instance is None:
            self._instance = self._find_harness(client_name)
            log.debug("the client %r is %s", client_name, self._instance)
        if self._instance.name in harnesses.NAMES:
            session = harnesses.load(self._instance.name).session_of_call(meta)
            if session:
                return self._instance._replace(session=session)
        return self._instance

    def _find_harness(self, client_name: str) -> Instance:
        """Return the harness that started the server, from --harness, the client's name or the environment."""
        name = self._harness_name or next(
            (name for name in harnesses.NAMES if name in client_name.lower()), None
        )
        found = instance.find(harnesses.load(name), os.environ) if name else harnesses.detect(os.environ)
        if found is None:
            # An unknown client is identified by the server process that it started.
            return instance.of_process("mcp", os.getpid())
        if found.pid:
            return found._replace(session=None)  # the server outlives the session that it was started in
        return found if found.session else instance.of_process(found.name, os.getppid())

    def workspace(self, harness: Instance, cwd: str | None, cancelled: Event) -> Workspace:
        """Open the workspace for one call. Without `cwd`, it is the worktree that the agent last moved to, if any."""
        ws = self._workspace(harness, os.path.join(self._folder, cwd or ""))
        moved = ws.identity.moved_to() if cwd is None else None
        if moved:
            log.debug("the agent has moved to %s", moved)
            ws = self._workspace(harness, moved)
        ws.cancelled = cancelled
        return ws

    def _workspace(self, harness: Instance, folder: str) -> _CallWorkspace:
        # Calls run in threads, and each keeps its own view of the checkout.
        return _CallWorkspace(
            copy.copy(self._repo(os.path.realpath(folder))), self._agent_id, harness=harness
        )

    def _repo(self, folder: str) -> Repo:
        """Return the repository around a folder. It is cached, since asking git would be most of a read's time."""
        cached_fingerprint, repo = self._repos.get(folder, (None, None))
        fingerprint = _fingerprint(folder)
        if repo is None or fingerprint != cached_fingerprint or not os.path.isdir(repo.git_dir):
            try:
                repo = Repo(folder)
            except NotARepositoryError as error:
                hint = "pass the repository's path as cwd, or start the server in it: tur-mcp -C DIR"
                raise NotARepositoryError(error.message, hint) from None
            self._repos[folder] = fingerprint, repo
        return repo


def _fingerprint(folder: str) -> object:
    """Return a value that changes when the nearest `.git` at or above a folder is replaced or configured anew."""
    for root in git_folder.worktrees_around(folder) if os.path.isdir(folder) else ():
        dot_git = os.path.join(root, ".git")
        with contextlib.suppress(OSError):
            # The folder itself changes with every commit. What `Repo` holds depends only on its config.
            found = os.stat(os.path.join(dot_git, "config") if os.path.isdir(dot_git) else dot_git)
            return root, found.st_ino, found.st_ctime_ns  # a new file often gets a deleted one's inode
    return object()
