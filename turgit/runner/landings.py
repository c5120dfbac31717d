"""The delivery of `--land`. It runs the landing queue in a thread, so that no agent's slot waits for a check."""

from __future__ import annotations

import random
import threading
import time

from turgit import text, times
from turgit.errors import RunError, TurError
from turgit.landing import land, lander, moving, queue
from turgit.landing.queue import Outcome
from turgit.model.landing import open_concerns, waits_for_trunk
from turgit.model.task import PENDING, RUNNER_AGENT_PREFIX, TASK, Task, author_of, files_named_by, landing_of
from turgit.runner import adoption, early_starts, events
from turgit.runner.context import Context
from turgit.runner.delivery import Delivery, Report
from turgit.store.operation import WorkspaceProtocol, query
from turgit.store.view import View
from turgit.supervise.runs import Span
from turgit.tasks import readiness, reviews, transitions
from turgit.tasks.commits import landing_state, own_commits

_POLL_SECONDS = 5.0
_BUSY_TRUNK_SECONDS = 60
"""How long a run that has nothing else to do waits for a person to finish a rebase of the trunk."""


class Landings(Delivery):
    takes_work = True

    def __init__(self, context: Context, report: Report) -> None:
        self.will_push = context.orders.push
        self._context = context
        self._on_outcome = report
        self._lock = threading.Lock()
        self._waiting: set[str] = set()
        self._held: dict[str, Outcome] = {}
        self._held_since = 0.0
        self._held_on: list[str] = []
        self._offered: dict[str, object] = {}
        """For each task that was queued, what its outcome depended on. It is queued again once that changes."""
        self._follows: dict[str, str] = {}
        """For a task that was refused because another must land first, that other. It is queued again with it."""
        self._adoption = adoption.Adoption()
        self._is_reporting = False
        self._is_closed = False
        self._has_news = threading.Event()
        self._thread = threading.Thread(target=self._serve, daemon=True)

    def start(self) -> None:
        self._thread.start()

    def close(self, wait: bool) -> None:
        self._is_closed = True
        self._has_news.set()
        if wait:
            self._thread.join()

    def add(self, task_id: str) -> None:
        ws = self._context.workspace()
        self._offered[task_id] = ws.run(query(lambda view: _circumstances(view, view.get(TASK, task_id))))
        self._request(ws, task_id)

    def _request(self, ws: WorkspaceProtocol, task_id: str) -> None:
        land.request(ws, [task_id], push=self.will_push, trust=self._context.orders.trust)
        with self._lock:
            self._waiting.add(task_id)
            self._follows.pop(task_id, None)
        self._has_news.set()

    def may_start(self, view: View, task: Task) -> bool:
        """Return whether a task needs no unlanded work. Held work doesn't count, since this task may fix the trunk."""
        return all(
            map(waits_for_trunk, filter(None, map(landing_of, landing_state.earlier_work(view, task))))
        )

    def may_start_early(self, view: View, task: Task) -> bool:
        """Return whether all the unlanded work that a task needs is among its prerequisites, and is in the queue.

        Work that only changed the same files doesn't qualify, since the queue would land this task without it.
        A task that names no files waits too: it may end without commits, and its dependants would then lack the work.
        """
        with self._lock:
            queued = set(self._waiting)
        if not queued or self._held or not files_named_by(task):
            return False
        # The stored task lacks the predecessor that an unordered plan implies, which it may well do without.
        beneath = early_starts.unlanded_beneath(view, view.get(TASK, task["task_id"]) or task)
        return all(
            each["task_id"] in queued and not transitions.open_dependencies(view, each)
            for each in beneath.values()
        ) and all(each["task_id"] in beneath for each in landing_state.earlier_work(view, task))

    def leftovers(self, view: View) -> list[str]:
        """Return the work that pending tasks need, and runners' work whose landing was asked for and may now pass."""
        label = self._context.orders.label
        with self._lock:
            busy = {*self._waiting, *self._held, *self._context.records.tasks()}
            followers = {task_id for task_id, other in self._follows.items() if other in self._waiting}
        if self._is_reporting or all(
            task["task_id"] in busy for task in landing_state.possibly_unlanded(view)
        ):
            return []
        candidates = [
            task
            for task in landing_state.deliverable(view)
            if task["task_id"] not in busy
            and (
                task["task_id"] in followers
                or self._offered.get(task["task_id"]) != _circumstances(view, task)
            )
        ]
        pending = view.scan(TASK, label=label, status=PENDING, limit=500 if candidates else 0)
        needed = {other["task_id"] for task in pending for other in landing_state.earlier_work(view, task)}
        found = []
        for task in candidates:
            work = landing_of(task)
            if not work or open_concerns(work) or reviews.needs_approval(view, task):
                continue
            is_runners = (author_of(task) or "").startswith(RUNNER_AGENT_PREFIX)
            was_asked_for = is_runners and work.get("stage") and readiness.has_label(task, label)
            if (was_asked_for or task["task_id"] in needed) and self._adoption.has_commits(view, task):
                found.append(task["task_id"])
        return found

    def obstacle(self) -> TurError | None:
        held = self._first_held()
        return RunError(f"nothing more can land, since {held['message']}", held["hint"]) if held else None

    def _first_held(self) -> Outcome | None:
        return next(iter(list(self._held.values())), None)

    def is_busy(self) -> bool:
        held = self._first_held()
        waits_for_person = bool(held and "busy" in held["details"])
        is_patient = time.monotonic() - self._held_since < _BUSY_TRUNK_SECONDS
        is_expected = bool(self._waiting) or self._is_reporting or (waits_for_person and is_patient)
        return is_expected and self._thread.is_alive()

    def _serve(self) -> None:
        try:
            while not self._is_closed:
                if not self._waiting:
                    self._has_news.wait(1 if self.is_busy() else _POLL_SECONDS)
                self._has_news.clear()
                if (self._waiting or self._held) and not self._is_closed:
                    self._step(self._context.workspace())
        except Exception as error:
            self._context.fail(error)

    def _step(self, ws: WorkspaceProtocol) -> None:
        """Run one round if anything waits for one, and pass on the new outcomes."""
        if self._held and not self._retry_held(ws) and not self._waiting:
            return
        started_at = times.stamp(ws.clock())
        has_outcome = lander.run_round(ws, self.will_push) if self._waiting else None
        if has_outcome is False:
            time.sleep(random.uniform(0, 0.5))  # another lander moved the trunk first
        for warning in ws.warnings:
            ws.progress(warning)

        with self._lock:
            tracked = [*self._waiting, *self._held]
            self._is_reporting = True
        requests = queue.read(ws.store.local)
        settled = []
        for task_id in sorted(tracked, key=lambda each: requests[each]["at"] if each in requests else 0):
            if task_id not in requests:  # an interrupted `tur task land` has withdrawn it
                self._request(ws, task_id)
            elif self._report(ws, task_id, requests[task_id]["outcome"]):
                settled.append(task_id)
        if settled:
            landed = [each for each in settled if requests[each]["outcome"] == queue.LANDED]
            summary = f"{len(landed)} of {text.plural(len(settled), 'task')} landed"
            ended_at = times.stamp(ws.clock())
            span = Span(
                kind="landing", started_at=started_at, ended_at=ended_at, task_ids=settled, summary=summary
            )
            self._context.emit(events.Spanned(span))
        self._is_reporting = False
        if has_outcome is not None or settled:
            self._context.wake()

    def _retry_held(self, ws: WorkspaceProtocol) -> bool:
        """Queue the held tasks again if the trunk has moved, or if a person may have finished with it.

        Return whether any of them is no longer held, which another command may also have seen to.
        """
        held = self._first_held()
        assert held is not None
        refs = ws.run(query(own_commits.branches))
        if "busy" in held["details"]:
            is_due = moving.operation_on(ws.repo, refs.require_trunk()) is None
        else:
            is_due = refs.trunk_tips != self._held_on
        if is_due:
            queue.release_held(ws.store.local)
        requests = queue.read(ws.store.local)
        return not all(each in requests and queue.is_held(requests[each]) for each in self._held)

    def _report(self, ws: WorkspaceProtocol, task_id: str, outcome: Outcome | None) -> bool:
        """Note where a request stands. Return whether it has a new outcome, which is then passed on."""
        is_held = outcome is not None and outcome["kind"] == "held"
        with self._lock:
            was_held = self._held.pop(task_id, None)
            if outcome is None:
                self._waiting.add(task_id)
                return False
            self._waiting.discard(task_id)
            if is_held:
                self._held[task_id] = outcome
            elif outcome["kind"] == "waiting" and (other := outcome["details"].get("other")):
                self._follows[task_id] = other
        if is_held and was_held:
            return False
        if is_held:
            self._held_since = time.monotonic()
            self._held_on = ws.run(query(own_commits.branches)).trunk_tips
        self._on_outcome(task_id, outcome)
        return True


def _circumstances(view: View, task: Task | None) -> object:
    """Return what a refused landing may wait for: new commits, a review, or the landing of its prerequisites."""
    work = landing_of(task) if task else None
    if not (task and work):
        return None
    prerequisites = [landing_of(each) for each in own_commits.prerequisites(view, task)]
    awaited = [each["task_id"] for each in landing_state.must_land_first(view, task)]
    return work["head"], work["review"], [each and each["state"] for each in prerequisites], awaited
