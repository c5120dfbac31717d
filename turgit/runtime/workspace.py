"""One caller in one repository. Every front end runs its operations through this."""

from __future__ import annotations

import importlib
import os
import time
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, ParamSpec, TypeVar

from turgit import git_folder, harnesses, log
from turgit.errors import NotAllowedError, TurError
from turgit.git import STATE_REF, Repo, without_repository
from turgit.model.team import AGENT
from turgit.runtime import roles, sharing, writes
from turgit.runtime.identity import Identity
from turgit.store import revisions, user_store
from turgit.store.clock import Reading
from turgit.store.operation import Operation
from turgit.store.store import Store
from turgit.store.view import Caller, Context, View
from turgit.sync import remote_config

if TYPE_CHECKING:
    from turgit.harnesses.instance import Instance
P = ParamSpec("P")
R = TypeVar("R")
_MAY_STOP_A_MERGE = ("task.review", "task.reopen", "task.cancel")


class Workspace:
    """Runs operations for one caller in one repository, and collects their warnings."""

    def __init__(
        self,
        where: Repo | str | os.PathLike[str],
        agent_id: str | None = None,
        *,
        env: Mapping[str, str] | None = None,
        harness: Instance | None = None,
        in_git_hook: bool = False,
        exactly_here: bool = False,
        clock: Callable[[], float] = time.time,
        random_bytes: Callable[[int], bytes] = os.urandom,
    ) -> None:
        """In a submodule without state it opens the project around it, unless `exactly_here` is set."""
        self.repo = where if isinstance(where, Repo) else Repo(where, env)
        if not exactly_here and not in_git_hook:
            self.repo = _project_of(self.repo)
        self.env = self.repo.env
        self.clock: Callable[[], float] = lambda: Reading(clock(), self.store.local)
        self.warnings: list[str] = []
        self.sampler: Callable[[str], str] | None = None
        self.progress: Callable[[str], None] = lambda line: None
        self.show_status: Callable[[str], None] = lambda line: None
        self.by_tool = False
        self.identity = Identity(
            self.repo, self.env, agent_id, harness or harnesses.detect(self.env), in_git_hook
        )
        self.store = Store(
            self.repo,
            Context(
                self.clock,
                random_bytes,
                self.identity.resolve,
                self.warn,
                _session_of,
                self.user_store,
                lambda: remote_config.configured(self.repo) is not None,
            ),
        )
        self._user_store: Store | None = None

    def warn(self, message: str) -> None:
        """Add a warning for the front end to show, unless it is there already."""
        if message not in self.warnings:
            self.warnings.append(message)

    def user_store(self, create: bool = False) -> Store | None:
        """Return the store for what spans projects. None if it doesn't exist and `create` is not set."""
        if self._user_store is None:
            repo = user_store.open_repo(self.env, create)
            if repo:
                context = Context(
                    self.clock, self.store.context.random_bytes, self._caller, self.warn, _session_of
                )
                self._user_store = Store(repo, context)
        return self._user_store

    def _caller(self, view: View) -> Caller:
        """Return the caller as the project identifies it, for use in the user's store."""
        return self.identity.caller or self.store.read(lambda project: project.caller)

    def run(self, operation: Operation[P, R], /, *args: P.args, **kwargs: P.kwargs) -> R:
        """Run a query, a write or a procedure, and return its result."""
        name = f"{operation.form} {operation.function.__module__}.{operation.function.__name__}"
        log.debug("starting %s", name)
        try:
            result = self._run(operation, *args, **kwargs)
        except Exception as error:
            log.debug("%s failed: %s: %s", name, type(error).__name__, error)
            if (
                isinstance(error, TurError)
                and not isinstance(error, NotAllowedError)
                and self.identity.assignment
            ):
                error.hint = roles.adapted_hint(self.identity.assignment, error.hint)
            raise
        log.debug("%s succeeded", name)
        return result

    def _run(self, operation: Operation[P, R], /, *args: P.args, **kwargs: P.kwargs) -> R:
        if operation.form == "procedure":
            return operation.function(self, *args, **kwargs)
        self.repo.refresh()

        def call(view: View) -> R:
            return operation(view, *args, **kwargs)

        if operation.form == "query":
            revision = kwargs.get("at")
            commit = None
            if revision is not None:
                commit = revisions.resolve(self.repo, str(revision))
            return self.store.read(call, commit, operation.history)
        result = writes.run(self.store, self.identity, operation, call)
        if operation.work:
            self.note_work()
        if operation.name in _MAY_STOP_A_MERGE and isinstance(result, dict) and "pull_request" in result:
            # It is loaded by name, to keep the forges out of every other command's start-up.
            importlib.import_module("turgit.landing.pull_requests.auto_merge").after_change(self, result)
        return result

    def note_work(self) -> None:
        """Record that the caller has just worked, and sync its lease renewals if that is due."""
        self.identity.remember(self.clock())
        if self.identity.caller:
            sharing.sync_renewals_if_due(self.store, self.identity.caller.id, self.clock())

    def sync_briefly(self) -> None:
        """Pull and push the state with a short timeout, if it is shared."""
        with sharing.briefly_synced(self.store, is_gate=False):
            pass

    def elsewhere(self, folder: str) -> Workspace:
        """Return a workspace for the same caller in another worktree."""
        me = self.store.read(lambda view: view.me)
        there = Workspace(
            self.repo.other_worktree(folder), me, harness=self.identity.harness, clock=self.clock
        )
        there.warnings = self.warnings
        there.by_tool = self.by_tool
        there.progress = self.progress
        there.show_status = self.show_status
        return there

    def move_to(self, folder: str) -> Workspace:
        """Return a workspace in another worktree, and bind the caller to the same agent id there."""
        there = self.elsewhere(folder)
        there.identity.settle(there.store.read(lambda view: view.me), self.clock())
        return there


def _project_of(repo: Repo) -> Repo:
    """Return the superproject if this is a submodule without state and the superproject has some, else the repo."""
    # Most repositories have no `.gitmodules` above them, which saves asking git.
    above = git_folder.upwards(os.path.dirname(repo.root))
    may_be_submodule = any(os.path.exists(os.path.join(folder, ".gitmodules")) for folder in above)
    if not may_be_submodule or repo.commit_of(STATE_REF):
        return repo
    outer = repo.run("rev-parse", "--show-superproject-working-tree").text
    if not outer:
        return repo
    project = _project_of(Repo(outer, without_repository(repo.env)))
    project.cwd = repo.cwd
    return project if project.commit_of(STATE_REF) else repo


def _session_of(view: View) -> str | None:
    """Return the id of the caller's open session, or None."""
    agent = view.get(AGENT, view.me)
    return agent["session_id"] if agent else None
