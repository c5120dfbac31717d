"""Works out which agent is calling, without ever prompting.

"Who is calling" in `docs/reference/claims.md` lists the rules.
"""

from __future__ import annotations

import contextlib
import os
from collections.abc import Mapping
from functools import cache, cached_property
from typing import TYPE_CHECKING

from turgit import harnesses, log, processes, text, times
from turgit.errors import ValidationError
from turgit.git import Repo
from turgit.model import run
from turgit.model.task import RUNNER_AGENT_PREFIX, TASK
from turgit.model.team import AGENT
from turgit.runtime import agent_bindings, assignments
from turgit.runtime.agent_bindings import Row
from turgit.store.local import Local
from turgit.store.view import Assignment, Caller, View
from turgit.tasks.claims import leases
from turgit.tasks.commits import branch_names

if TYPE_CHECKING:
    from turgit.harnesses.instance import Instance


class Identity:
    """Identifies the caller from its flag, its environment, its harness and this clone's record of contexts."""

    def __init__(
        self,
        repo: Repo,
        env: Mapping[str, str],
        flag: str | None,
        harness: Instance | None,
        in_git_hook: bool,
    ) -> None:
        self._local = Local(repo.local_dir)
        self._repo = repo
        self._env = env
        self._named = flag
        self._named_by = "flag"
        if flag is None:
            self._named = env.get("TUR_AGENT_ID") or None
            self._named_by = "environment"
        self.harness = harness
        self._is_person_in_git_hook = in_git_hook and harness is None
        self.caller: Caller | None = None

    @cached_property
    def _place(self) -> agent_bindings.Place:
        return agent_bindings.Place.of(self._repo)

    @cached_property
    def assignment(self) -> Assignment | None:
        """The caller's role and task, if it is a runner's agent."""
        return assignments.of_this_process(self._local, self._env)

    def resolve(self, view: View) -> Caller:
        """Return the caller, and keep it in `self.caller`."""
        if self.assignment:
            caller = Caller(self.assignment.agent_id, "environment", assignment=self.assignment)
            if self._named not in (None, caller.id):
                view.warn(f"a runner started you as {caller.id}, so the id that you gave is ignored")
        elif self._named is not None:
            caller = self._as_named(view, self._named)
        elif self.harness is None:
            caller = self._infer(view, self._rows())
        else:
            # Under the lock, or two fresh harnesses would both take over one that has died.
            with self._local.edit(agent_bindings.RECORD) as record:
                caller = self._infer(view, agent_bindings.rows_of(record))
                agent_bindings.upsert_row(
                    record, caller.id, self._place, self.harness, True, parent=caller.parent
                )
            if (
                caller.parent
                and view.get(AGENT, caller.id) is None
                and leases.held_tasks(view, caller.parent)
            ):
                caller = Caller(caller.parent, "parent", own_id=caller.id)
        is_at_work = cache(lambda agent_id: self._is_at_work(view, agent_id))
        self.caller = caller._replace(
            harness=self.harness.name if self.harness else None, is_at_work=is_at_work
        )
        log.debug(
            "the caller is %s (by: %s, harness: %s)", caller.id, caller.resolved_by, self.caller.harness
        )
        return self.caller

    def remember(self, worked_at: float | None) -> None:
        """Record that the caller is in this worktree, and when it last worked if `worked_at` is given."""
        caller = self.caller
        if caller is None or caller.person:
            return
        bound = caller.resolved_by in ("new", "context", "branch")
        if bound or worked_at:
            with self._local.edit(agent_bindings.RECORD) as record:
                agent_bindings.upsert_row(
                    record, caller.own_id or caller.id, self._place, self.harness, bound, worked_at
                )

    def settle(self, agent_id: str, now: float) -> None:
        """Bind this harness or shell to an agent id in this worktree, replacing its earlier bindings."""
        with self._local.edit(agent_bindings.RECORD) as record:
            record["rows"] = [
                row
                for row in agent_bindings.rows_of(record)
                if not (self._place.holds(row) and self._match(row))
            ]
            agent_bindings.upsert_row(record, agent_id, self._place, self.harness, True, now)

    def is_agent(self) -> bool:
        """Return whether the caller named itself or runs in a harness, unlike a person who uses plain git."""
        return self._named is not None or self.harness is not None or self.assignment is not None

    def gets_deliveries(self, agent_id: str) -> bool:
        """Return whether a hook of the caller's harness delivers that agent's messages."""
        return any(
            row["agent"] == agent_id and row.get("delivers") for row in filter(self._match, self._rows())
        )

    def moved_to(self) -> str | None:
        """Return the other worktree that the conversation has moved to, or None. Its MCP server doesn't move along."""
        mine = list(filter(self._match, self._rows()))
        agent_id = next((row["agent"] for row in mine if self._place.holds(row)), None)
        latest = next((row for row in mine if row["agent"] == agent_id and row.get("main")), None)
        if (
            latest
            and not self._place.holds(latest)
            and os.path.exists(os.path.join(latest["worktree"], ".git"))
        ):
            return latest["worktree"]
        return None

    def harness_ended(self) -> None:
        """Mark the rows of the caller's harness as ended."""
        with self._local.edit(agent_bindings.RECORD) as record:
            for row in agent_bindings.rows_of(record):
                if self._match(row) > agent_bindings.MAYBE:
                    row["ended"] = True

    def _as_named(self, view: View, name: str) -> Caller:
        """Return the caller that gave its own id, spelled as that agent was first registered."""
        if not text.is_id(name):
            source = "--agent-id" if self._named_by == "flag" else "TUR_AGENT_ID"
            raise ValidationError(
                f"{source}: {text.one_line(name, 60)!r} is not an id", "use 1 to 128 letters, digits and ._-"
            )
        known = view.get(AGENT, name)
        return Caller(known["id"] if known else name, self._named_by)

    def _infer(self, view: View, rows: list[Row]) -> Caller:
        """Return the caller that gave no id: by its branch, its conversation, its binding, or else its worktree."""
        rows = [row for row in rows if row["agent"] != run.RUNNER]  # it works in the person's own checkout
        if self._is_person_in_git_hook:
            rows = [row for row in rows if not self._works_elsewhere(view, row)]
        else:  # somebody who looks into the worktree of a runner's agent is not that agent
            rows = [row for row in rows if not row["agent"].startswith(RUNNER_AGENT_PREFIX)]
        mine = [row for row in rows if self._match(row) and not self._was_replaced(view, row, rows)]
        bindings = [row for row in mine if row["bound"] and self._place.holds(row)]
        bound = max(bindings, key=self._match, default=None)
        elsewhere = [row for row in mine if not self._place.holds(row)]
        home = self._agent_at_origin(elsewhere)

        # A binding under which nothing was done, such as one made by the hook of `git worktree add`, gives way.
        if not any(row["seen"] and bound and row["agent"] == bound["agent"] for row in bindings):
            agent_id = self._by_branch(view, elsewhere)
            if agent_id:
                return Caller(agent_id, "context" if bound and bound["agent"] == agent_id else "branch")
            if home and self._is_main_conversation(mine):
                return Caller(home, "context")
            if bound and bound["agent"] == home and not bound.get("main"):
                bound = None  # it was taken for the main conversation, before there were subagents

        if bound and (not self._is_person_in_git_hook or leases.held_tasks(view, bound["agent"])):
            parent = bound.get("parent")
            return Caller(bound["agent"], "context", parent=parent if isinstance(parent, str) else None)
        caller = self._by_worktree(view, rows, bound)
        if caller.resolved_by == "new" and self._delegates(mine):
            return caller._replace(parent=home)
        return caller

    def _works_elsewhere(self, view: View, row: Row) -> bool:
        """Return whether a row's agent only passed through this checkout of the trunk, on its way to a worktree."""
        if not self._place.holds(row) or branch_names.is_topic(self._repo.branch):
            return False
        if row["agent"].startswith(RUNNER_AGENT_PREFIX):
            return True
        held = leases.held_tasks(view, row["agent"])
        return bool(held) and all(branch_names.is_away_from(task, self._repo.branch) for task in held)

    # One conversation in several worktrees.

    def _agent_at_origin(self, elsewhere: list[Row]) -> str | None:
        """Return the agent that this conversation is bound to in the worktree that it came from."""
        if self.harness is None:
            return None
        # One process may also hold several conversations, each in a worktree of its own.
        sessions = (None, self.harness.session) if self.harness.is_main else None
        found = [
            row
            for row in elsewhere
            if row["bound"] and not row.get("parent") and (sessions is None or row["session"] in sessions)
        ]
        return str(max(found, key=lambda row: bool(row.get("main")))["agent"]) if found else None

    def _is_main_conversation(self, mine: list[Row]) -> bool:
        """Return whether the caller is no subagent: a hook's payload says so, or the harness has started none."""
        if self.harness and self.harness.is_main:
            return True
        hooked = next((row["harness"] for row in mine if row.get("delivers")), None)
        return bool(hooked and harnesses.load(hooked).announces_subagents and not self._delegates(mine))

    def _delegates(self, mine: list[Row]) -> bool:
        """Return whether the caller's harness has started a subagent."""
        return bool(self.harness and self.harness.subagent) or any(row.get("delegates") for row in mine)

    def _by_branch(self, view: View, elsewhere: list[Row]) -> str | None:
        """Return the caller's agent from another worktree, if the branch here belongs to that agent's task."""
        found = [
            agent_id
            for agent_id in {row["agent"] for row in elsewhere if row["bound"] or self.harness}
            if any(
                branch_names.belongs(task, self._repo.branch) for task in leases.held_tasks(view, agent_id)
            )
        ]
        return found[0] if len(found) == 1 else None

    # A caller that is new to this worktree.

    def _by_worktree(self, view: View, rows: list[Row], bound: Row | None) -> Caller:
        """Return the one agent here whose place the caller can take, or else a new one. `bound` is a person's own
        id.
        """
        seen = [
            row
            for row in rows
            if row["seen"] and self._place.holds(row) and not (bound and row["agent"] == bound["agent"])
        ]
        if self.harness:
            inheritable = {row["agent"] for row in seen if self._may_inherit(view, row)}
            seen = [row for row in seen if row["agent"] in inheritable]
        # A person's own shell has an id too, which must not count as a second agent beside the one they help.
        seen = [
            row for row in seen if row["harness"] or not row["bound"] or leases.held_tasks(view, row["agent"])
        ] or seen
        last_first = list(dict.fromkeys(row["agent"] for row in sorted(seen, key=lambda row: -row["seen"])))
        recent = {row["agent"] for row in seen if _is_recent(view, row)}
        at_work = [agent for agent in last_first if agent in recent or leases.held_tasks(view, agent)]

        if self._is_person_in_git_hook and len(at_work) == 1:
            harnessed = any(row["harness"] for row in seen if row["agent"] == at_work[0])
            return Caller(at_work[0], "worktree", person=True, harness_at_work=harnessed)
        if bound:
            return Caller(bound["agent"], "context", guessed_among=tuple(at_work))
        free = [agent for agent in at_work or last_first[:1] if not self._runs_elsewhere(view, agent, rows)]
        if len(free) == 1 and not (self._is_person_in_git_hook and at_work):
            return Caller(free[0], "worktree", person=self._is_person_in_git_hook)
        return Caller(
            self._new_id(), "new", guessed_among=tuple(at_work if self._is_person_in_git_hook else free)
        )

    def _may_inherit(self, view: View, row: Row) -> bool:
        """Return whether a harness may take over a row's agent. One that named itself must first lose its lease."""
        agent_id = row["agent"]
        if row["bound"] or self._match(row):
            return True
        left_a_task = view.last(TASK, holder=agent_id) or view.last(TASK, last_holder=agent_id)
        return bool(left_a_task) and not leases.held_tasks(view, agent_id)

    def _new_id(self) -> str:
        """Return a new agent id. It is a hash of the context, so it stays the same where no binding can be stored."""
        mine = self.harness
        who: object = None
        if mine:
            who = (mine.name, (mine.pid, mine.born) if mine.pid else mine.session)
        digest = text.hex_digest(ascii((_clone_fingerprint(self._repo), self._place.path, who)).encode())
        return f"{mine.name if mine else 'agent'}-{digest[:6]}"

    # Other harnesses.

    def _was_replaced(self, view: View, row: Row, rows: list[Row]) -> bool:
        """Return whether this is a resumed session whose agent another running harness has taken over."""
        return self._match(row) == agent_bindings.SAME_SESSION and self._runs_elsewhere(
            view, row["agent"], rows
        )

    def _runs_elsewhere(self, view: View, agent_id: str, rows: list[Row]) -> bool:
        """Return whether another running harness process works as this agent."""
        return any(
            self._is_running(view, row)
            for row in rows
            if row["agent"] == agent_id
            and self._match(row) in (agent_bindings.OTHER, agent_bindings.SAME_SESSION)
        )

    def _is_at_work(self, view: View, agent_id: str) -> bool:
        """Return whether an agent's harness is running in this clone, and has worked recently."""
        rows = (row for row in self._rows() if row["agent"] == agent_id and not row["ended"])
        return any(_is_recent(view, row) and self._is_running(view, row) for row in rows)

    def _is_running(self, view: View, row: Row) -> bool:
        """Return whether a row's harness still runs: by its process if that is visible, or else by recent work."""
        if row["harness"] is None:
            return False
        if row["pid"] and not (self.harness and self.harness.sandboxed):
            return processes.is_running(row["pid"], row["born"])
        return not row["ended"] and _is_recent(view, row)

    def _match(self, row: Row) -> int:
        """Return how surely a row is the caller's own. Zero means that it is not."""
        return agent_bindings.match(self.harness, row)

    def _rows(self) -> list[Row]:
        return agent_bindings.rows_of(self._local.read(agent_bindings.RECORD))


def _is_recent(view: View, row: Row) -> bool:
    """Return whether a row's agent has worked within the length of a lease."""
    return bool(view.now - row["seen"] < view.setting("claims.ttl_minutes") * times.MINUTE)


def _clone_fingerprint(repo: Repo) -> tuple[str, int]:
    """Return the host name and the time of cloning, which tell this clone from one at the same path elsewhere."""
    host = os.uname().nodename if hasattr(os, "uname") else os.environ.get("COMPUTERNAME", "")
    for name in ("description", "objects/info"):
        with contextlib.suppress(OSError):
            return host, os.stat(os.path.join(repo.common_dir, name)).st_mtime_ns
    return host, 0
