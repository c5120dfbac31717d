"""Who is calling. It never prompts and never fails."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Mapping

from turgit import processes, text, times
from turgit.errors import ValidationError
from turgit.git import Repo
from turgit.kinds import AGENT, Doc
from turgit.lifecycle import contexts
from turgit.lifecycle.harness import Harness
from turgit.store.local import Local
from turgit.store.view import Caller, View
from turgit.tasks import branches, leases


class Identity:
    def __init__(
        self, repo: Repo, env: Mapping[str, str], flag: str | None, harness: Harness | None, in_git_hook: bool
    ) -> None:
        self._local = Local(repo.local_dir)
        self._repo = repo
        self._worktree = repo.worktree or repo.git_dir
        self._named = flag if flag is not None else env.get("TUR_AGENT_ID") or None
        self._named_by = "flag" if flag is not None else "environment"
        self.harness = harness
        self._in_git_hook = in_git_hook
        self.caller: Caller | None = None

    def resolve(self, view: View) -> Caller:
        if self._named is not None:
            if not text.is_id(self._named):
                source = "--agent-id" if self._named_by == "flag" else "TUR_AGENT_ID"
                raise ValidationError(
                    f"{source}: {text.one_line(self._named, 60)!r} is not an id",
                    "use 1 to 128 letters, digits and ._-",
                )
            known = view.get(AGENT, self._named)
            caller = Caller(known["id"] if known else self._named, self._named_by)
        elif self.harness is None:
            caller = self._infer(view, contexts.rows_of(self._local.read(contexts.RECORD)))
        else:
            # Under the lock, or two fresh harnesses would both take over one that has died.
            with self._local.edit(contexts.RECORD) as record:
                caller = self._infer(view, contexts.rows_of(record))
                contexts.note(record, caller.id, self._worktree, self.harness, bound=True)
        self.caller = caller._replace(harness=self.harness.name if self.harness else None)
        return self.caller

    def remember(self, worked_at: float | None) -> None:
        """Note that the caller is here, and perhaps that it has just worked."""
        caller = self.caller
        if caller is None or caller.person:
            return
        bound = caller.resolved_by in ("new", "context", "branch")
        if bound or worked_at:
            with self._local.edit(contexts.RECORD) as record:
                contexts.note(record, caller.id, self._worktree, self.harness, bound, worked_at)

    def is_agent(self) -> bool:
        """Whether the caller named itself or runs in a harness, as against a person using plain git."""
        return self._named is not None or self.harness is not None

    def harness_ended(self) -> None:
        with self._local.edit(contexts.RECORD) as record:
            for row in contexts.rows_of(record):
                if self._match(row) == contexts.SAME:
                    row["ended"] = True

    def _infer(self, view: View, rows: list[Doc]) -> Caller:
        here = [row for row in rows if row["worktree"] == self._worktree]
        by_hand = self._in_git_hook and self.harness is None
        bound = max((row for row in here if row["bound"] and self._match(row)), key=self._match, default=None)
        # A binding that never worked, as one made by the hook of `git worktree add`, gives way to a move.
        if not (bound and bound["seen"]) and (moved := self._moved_here(view, rows)):
            return Caller(moved, "context" if bound and bound["agent"] == moved else "branch")
        if bound and (not by_hand or leases.own(view, bound["agent"])):
            return Caller(bound["agent"], "context")

        # A person's own shell has an id too, which must not count as a second agent beside the one they help.
        seen = [row for row in here if row["seen"] and not (bound and row["agent"] == bound["agent"])]
        agents = [row for row in seen if row["harness"] or not row["bound"] or leases.own(view, row["agent"])]
        seen = agents or seen
        last_first = list(dict.fromkeys(row["agent"] for row in sorted(seen, key=lambda row: -row["seen"])))
        recent = {row["agent"] for row in seen if self._is_recent(view, row)}
        at_work = [agent for agent in last_first if agent in recent or leases.own(view, agent)]
        if by_hand and len(at_work) == 1:
            harnessed = any(row["harness"] for row in seen if row["agent"] == at_work[0])
            return Caller(at_work[0], "worktree", person=True, harness_at_work=harnessed)
        if bound:
            return Caller(bound["agent"], "context", guessed_among=tuple(at_work))
        taken = {
            row["agent"]
            for row in rows
            if row["agent"] in last_first and not self._match(row) and self._is_running(view, row)
        }
        fitting = [agent for agent in at_work or last_first[:1] if agent not in taken]
        if len(fitting) == 1 and not (by_hand and at_work):
            return Caller(fitting[0], "worktree", person=by_hand)
        return Caller(self._new_id(), "new", guessed_among=tuple(at_work if by_hand else fitting))

    def _moved_here(self, view: View, rows: list[Doc]) -> str | None:
        """This harness's agent in another worktree, if the branch here is its task's."""
        agents = {
            row["agent"]
            for row in rows
            if row["worktree"] != self._worktree and self._match(row) and (row["bound"] or self.harness)
        }
        found = [
            agent
            for agent in agents
            if any(branches.belongs(task, self._repo.branch) for task in leases.own(view, agent))
        ]
        return found[0] if len(found) == 1 else None

    def _match(self, row: Doc) -> int:
        return contexts.match(self.harness, row)

    def _is_running(self, view: View, row: Doc) -> bool:
        if row["harness"] is None:
            return False
        # In a sandbox that hides our own harness, we can't see anyone else's either.
        blind = self.harness is not None and self.harness.pid is not None and self.harness.born is None
        if row["pid"] and not blind:
            return processes.is_running(row["pid"], row["born"])
        return not row["ended"] and self._is_recent(view, row)

    @staticmethod
    def _is_recent(view: View, row: Doc) -> bool:
        return bool(view.now - row["seen"] < view.setting("claims.ttl_minutes") * times.MINUTE)

    def _new_id(self) -> str:
        """Looks random, but follows from the context, so it holds even where the binding can't be stored."""
        import hashlib

        mine = self.harness
        who = mine and (mine.name, (mine.pid, mine.born) if mine.pid else mine.session)
        digest = hashlib.sha256(ascii((_clone_mark(self._repo), self._worktree, who)).encode()).hexdigest()
        return f"{mine.name if mine else 'agent'}-{digest[:6]}"


def _clone_mark(repo: Repo) -> tuple[str, int]:
    """Tells this clone from one at the same path on another machine: the host, and the moment of cloning."""
    host = os.uname().nodename if hasattr(os, "uname") else os.environ.get("COMPUTERNAME", "")
    for name in ("description", "objects/info"):
        with contextlib.suppress(OSError):
            return host, os.stat(os.path.join(repo.common_dir, name)).st_mtime_ns
    return host, 0
