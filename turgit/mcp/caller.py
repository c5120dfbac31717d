"""Who a server's calls come from, and where they run."""

from __future__ import annotations

import contextlib
import copy
import os
from threading import Event
from typing import ParamSpec, TypeVar

from turgit import harnesses
from turgit.errors import NotARepositoryError, TurError
from turgit.git import Repo
from turgit.harnesses import instance
from turgit.harnesses.instance import Instance
from turgit.model.kind import Doc
from turgit.runtime.workspace import Workspace
from turgit.store.operation import Operation

P = ParamSpec("P")
R = TypeVar("R")


class _CallWorkspace(Workspace):
    """A thread can't be stopped, so a cancelled call stops itself at its next read. That ends every wait.

    Its writes go on, so that a baseline that outlasts the client's patience is still recorded.
    """

    over: Event

    def run(self, operation: Operation[P, R], /, *args: P.args, **kwargs: P.kwargs) -> R:
        if operation.form == "query" and self.over.is_set():
            raise TurError("the call was cancelled")
        return super().run(operation, *args, **kwargs)


class Caller:
    def __init__(self, folder: str, agent_id: str | None, harness_name: str | None) -> None:
        self._folder = folder
        self._agent_id = agent_id
        self._harness_name = harness_name
        self._instance: Instance | None = None
        self._repos: dict[str, tuple[object, Repo]] = {}

    def meet(self, client_name: str, meta: Doc) -> Instance:
        """The harness that a call comes from, so that its server, shell and hooks are one agent."""
        self._instance = found = self._instance or self._find(client_name)
        session = harnesses.load(found.name).session_of_call(meta) if found.name in harnesses.NAMES else None
        return found._replace(session=session) if session else found

    def _find(self, client_name: str) -> Instance:
        name = self._harness_name or next(
            (name for name in harnesses.NAMES if name in client_name.lower()), None
        )
        found = instance.find(harnesses.load(name), os.environ) if name else harnesses.detect(os.environ)
        if found is None:
            # All that tells this client from another is the server that it started.
            return instance.of_process("mcp", os.getpid())
        if found.pid:
            return found._replace(session=None)  # the server outlives the session that it was started in
        return found if found.session else instance.of_process(found.name, os.getppid())

    def workspace(self, harness: Instance, cwd: str | None, over: Event) -> Workspace:
        """For one call. `over` is set once nobody waits for it."""
        ws = self._workspace(harness, os.path.join(self._folder, cwd or ""))
        if cwd is None and (moved := ws.identity.moved_to()):
            ws = self._workspace(harness, moved)
        ws.over = over
        return ws

    def _workspace(self, harness: Instance, folder: str) -> _CallWorkspace:
        # Calls run in threads, and each keeps its own view of the checkout.
        return _CallWorkspace(
            copy.copy(self._repo(os.path.realpath(folder))), self._agent_id, harness=harness
        )

    def _repo(self, folder: str) -> Repo:
        """Asking git each time would be most of a read's time."""
        known, repo = self._repos.get(folder, (None, None))
        mark = _mark(folder)
        if repo is None or mark != known or not os.path.isdir(repo.git_dir):
            try:
                repo = Repo(folder)
            except NotARepositoryError as error:
                hint = "pass the repository's path as cwd, or start the server in it: tur-mcp -C DIR"
                raise NotARepositoryError(error.message, hint) from None
            self._repos[folder] = mark, repo
        return repo


def _mark(folder: str) -> object:
    """Changes when the folder may have come to be in another repository: its nearest `.git`, as it is now."""
    while os.path.isdir(folder):
        with contextlib.suppress(OSError):
            found = os.stat(os.path.join(folder, ".git"))
            return folder, found.st_ino, found.st_ctime_ns  # a new file often gets a deleted one's inode
        if (parent := os.path.dirname(folder)) == folder:
            break
        folder = parent
    return object()
