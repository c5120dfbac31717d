"""One caller in one repository. Every front end runs its operations through this."""

from __future__ import annotations

import os
import time
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, ParamSpec, TypeVar

from turgit import harnesses, text
from turgit.git import STATE_REF, Repo, without_repository
from turgit.model.task import TASK
from turgit.model.team import AGENT
from turgit.runtime.identity import Identity
from turgit.store.clock import Reading
from turgit.store.operation import Operation
from turgit.store.store import Store
from turgit.store.view import Caller, Context, View

if TYPE_CHECKING:
    from turgit.harnesses.instance import Instance
    from turgit.store.transaction import Transaction

P = ParamSpec("P")
R = TypeVar("R")


class Workspace:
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
                self._is_shared,
            ),
        )
        self._user_store: Store | None = None

    def warn(self, message: str) -> None:
        if message not in self.warnings:
            self.warnings.append(message)

    def user_store(self, create: bool = False) -> Store | None:
        if self._user_store is None:
            from turgit.store import user_store

            if repo := user_store.open_repo(self.env, create):
                context = Context(
                    self.clock, self.store.context.random_bytes, self._caller, self.warn, _session_of
                )
                self._user_store = Store(repo, context)
        return self._user_store

    def _is_shared(self) -> bool:
        from turgit.sync import remote

        return remote.configured(self.repo) is not None

    def _caller(self, view: View) -> Caller:
        """The project says who is calling, also in the user's store."""
        return self.identity.caller or self.store.read(lambda project: project.caller)

    def run(self, operation: Operation[P, R], /, *args: P.args, **kwargs: P.kwargs) -> R:
        if operation.form == "procedure":
            return operation.function(self, *args, **kwargs)
        self.repo.refresh()
        if operation.form == "query":
            return self._read(
                lambda view: operation(view, *args, **kwargs), kwargs.get("at"), operation.history
            )
        from turgit.runtime import sharing

        def change(tx: Transaction) -> R:
            result = operation(tx, *args, **kwargs)
            if operation.begins_work:
                _warn_if_unguarded(tx, is_shared=shared.remote is not None)
            if operation.work and tx.changes:
                from turgit.runtime import inbox

                _heartbeat(tx)
                inbox.announce(tx, self.identity.gets_deliveries)
                if isinstance(result, dict) and result.get("$schema") == TASK.schema_url:
                    result.update(tx.get(TASK, result["task_id"]) or {})  # with its lease renewed
            return result

        shared = sharing.SharedWrite(self.store, operation, change)
        if operation.reads_worktree:
            from turgit.git import working_tree

            with working_tree.looking_ahead(self.repo):
                result = shared.run()
        else:
            result = shared.run()
        if operation.work:
            self.note_work()
        return result

    def note_work(self) -> None:
        """The caller was just at work."""
        from turgit.runtime import sharing

        self.identity.remember(self.clock())
        if caller := self.identity.caller:
            sharing.pass_renewals_on(self.store, caller.id, self.clock())

    def sync_briefly(self) -> None:
        from turgit.runtime import sharing

        with sharing.briefly_synced(self.store, is_gate=False):
            pass

    def elsewhere(self, folder: str) -> Workspace:
        me = self.store.read(lambda view: view.me)
        there = Workspace(
            folder, me, env=without_repository(self.env), harness=self.identity.harness, clock=self.clock
        )
        there.warnings, there.by_tool = self.warnings, self.by_tool
        there.progress = self.progress
        there.show_status = self.show_status
        return there

    def move_to(self, folder: str) -> Workspace:
        there = self.elsewhere(folder)
        there.identity.settle(there.store.read(lambda view: view.me), self.clock())
        return there

    def _read(self, query: Callable[[View], R], revision: object, with_history: bool) -> R:
        commit = None
        if revision is not None:
            from turgit.store import revisions

            commit = revisions.resolve(self.repo, str(revision))
        return self.store.read(query, commit, with_history)


def _project_of(repo: Repo) -> Repo:
    """The repository whose state applies, seen from the same folder."""
    folder = repo.root
    while not os.path.exists(os.path.join(above := os.path.dirname(folder), ".gitmodules")):
        if above == folder:
            return repo  # the usual case, which costs no process
        folder = above
    if repo.commit_of(STATE_REF) or not (
        outer := repo.run("rev-parse", "--show-superproject-working-tree").text
    ):
        return repo
    project = _project_of(Repo(outer, without_repository(repo.env)))
    project.cwd = repo.cwd
    return project if project.commit_of(STATE_REF) else repo


def _session_of(view: View) -> str | None:
    agent = view.get(AGENT, view.me)
    return agent and agent["session_id"]


def _warn_if_unguarded(view: View, is_shared: bool) -> None:
    if not view.local.read("init"):
        local = "" if is_shared else "its state is local, and "
        view.warn(f"this clone never ran `tur init`: {local}no hooks guard its claims")
    if damaged := view.damage():
        view.warn(
            f"{text.some(list(damaged), 3)} can't be read, and may hold a claim; to mend that: tur doctor --fix"
        )


def _heartbeat(tx: Transaction) -> None:
    """Activity is the heartbeat: it rides in the same commit."""
    from turgit.tasks.claims import leases
    from turgit.team import agents

    agents.heard_from(tx)
    leases.renew(tx)
