"""Watches the open pull requests for a runner, and does whatever each one needs next."""

from __future__ import annotations

import time
from collections.abc import Callable

from turgit import text
from turgit.errors import ForgeError, LandingError
from turgit.forges.base import Forge, PullRequest
from turgit.git.branches import Branches
from turgit.landing import lander
from turgit.landing.pull_requests import auto_merge, feedback, publish, remote, stack, withdrawn
from turgit.landing.pull_requests.feedback import Observation
from turgit.landing.queue import Outcome
from turgit.model.landing import UNLANDED
from turgit.model.pull_request import needs_work
from turgit.model.task import (
    CANCELLED,
    COMPLETED,
    TASK,
    Task,
    is_published,
    landing_of,
    open_questions,
    reviews_of,
)
from turgit.store.operation import Reach, WorkspaceProtocol, query, write
from turgit.store.transaction import Transaction
from turgit.store.view import View
from turgit.tasks import finish, lookup, questions, reviews
from turgit.tasks.commits import landing_state, own_commits
from turgit.worktrees import task_branch

_PATIENT_POLLS = 4
"""For this many polls after a push, CI may yet start. A merge that was asked for gets as long."""


def concerns_every_task(error: Exception) -> bool:
    """Return whether an error is about the forge or the login, and not about one pull request."""
    if not isinstance(error, ForgeError):
        return False
    return "retry_seconds" in error.details or error.details.get("http_status") == 401


class _Outdated(Exception):
    """A task has gained or lost commits while it was judged, so the next poll judges it again."""


class Watcher:
    def __init__(
        self,
        forge: Forge,
        label: str | None,
        attempts: int,
        auto_merge: bool,
        tell: Callable[[Task, str], None],
        trust: bool = False,
    ) -> None:
        """`tell` gets a task, and what has happened to its pull request."""
        self._forge = forge
        self._label = label
        self._attempts = attempts
        self._auto_merge = auto_merge
        self._tell = tell
        self._trust = trust
        self.checked: set[str] = set()
        """The commits that have passed a landing's checks in this run."""
        self._refusals: dict[object, Outcome] = {}
        """Why a commit did not pass, by what that depended on."""
        self._seen: dict[int, Observation] = {}
        self._settled: dict[int, object] = {}
        """For each pull request, the facts under which it last needed nothing."""
        self._patience: dict[str, float] = {}
        """For a commit, until when its CI or its merge may yet start."""
        self._merges_asked: set[str] = set()
        self._not_withdrawn: set[str] = set()
        """The tasks whose merge the forge has refused to cancel."""
        self._count = 0

    def poll_seconds(self, ws: WorkspaceProtocol) -> float:
        """Return how long to wait before the next poll."""
        configured = ws.run(query(lambda view: view.setting("forge.poll_seconds")))
        return configured or self._forge.poll_seconds(self._count)

    def expect_news(self, ws: WorkspaceProtocol, task: Task) -> None:
        """Wait a little for the forge to act on the task's latest commit."""
        seconds = _PATIENT_POLLS * self.poll_seconds(ws)
        self._patience[task["pull_request"]["heads"][-1]] = time.monotonic() + seconds

    def poll(self, ws: WorkspaceProtocol) -> bool:
        """Read every open pull request once, and act. Return whether news will come without anybody's help."""
        tasks = ws.run(_watched, self._label)
        self._count = len(tasks)
        if not tasks:
            return False
        pulls = self._forge.pull_requests([task["pull_request"]["number"] for task in tasks])
        by_branch = {task["pull_request"]["branch"]: pull for task, pull in zip(tasks, pulls, strict=True)}
        refs = ws.run(query(own_commits.branches))
        refs = remote.fetch(refs, refs.require_trunk())
        # All are recorded first, since a task is moved according to what became of those beneath it.
        tasks = [self._observe(ws, task, pull) for task, pull in zip(tasks, pulls, strict=True)]
        for task in tasks:
            self._withdraw_merge(ws, task)
        all_heads = [(each.state, each.head) for each in pulls]
        withdrawn_heads = ws.run(_withdrawn_heads, tasks)
        expects_news = False
        for task, pull in zip(tasks, pulls, strict=True):
            if pull.state != "open" or not is_published(task):
                continue
            if self._auto_merge and pull.head not in self._patience and not pull.ci:
                self.expect_news(ws, task)  # somebody else, or an earlier run, has pushed it
            is_patient = time.monotonic() < self._patience.get(pull.head, 0)
            beneath = by_branch.get(pull.base)
            facts = (
                pull,
                refs.on_remote(refs.trunk),
                task["version"],
                is_patient,
                beneath and (beneath, all_heads),
                withdrawn_heads[task["task_id"]],
            )
            if self._seen[pull.number].is_stale:
                expects_news = True
            elif self._settled.get(pull.number) != facts:
                try:
                    expects_news |= self._act(ws, refs, task["task_id"], beneath, is_patient)
                    self._settled[pull.number] = facts
                except _Outdated:
                    expects_news = True
            expects_news |= pull.ci == "pending" or (
                is_patient and (not pull.ci or pull.head in self._merges_asked)
            )
        return expects_news

    def _observe(self, ws: WorkspaceProtocol, task: Task, pull: PullRequest) -> Task:
        """Record what the forge shows, and return the task. Comments and logs are only read again after a change."""
        published = task["pull_request"]
        if pull.state == published["state"] and not (pull.state == "open" and is_published(task)):
            return task  # it stays closed, or it is being redone and publishing reads the pull request first
        seen = self._seen.get(pull.number)
        if seen is None or seen.pull != pull or seen.is_stale or pull.head != published["heads"][-1]:
            comments = seen.comments if seen and seen.pull.activity == pull.activity else None
            seen = self._seen[pull.number] = feedback.look(ws, self._forge, task, pull, comments)
        elif ws.run(feedback.is_recorded, task, seen):
            return task
        task = feedback.store(ws, task["task_id"], seen)
        if pull.state == "merged":
            is_left = task["status"] == COMPLETED and not is_published(task)
            then = ", but the trunk lacks some of its work, so it needs another pull request"
            self._tell(task, f"is merged into {pull.base}{then if is_left else ''}")
        elif pull.state == "closed" and not seen.has_lost_base and task["status"] != CANCELLED:
            self._tell(task, "was closed without a merge, which rejects the task")
        elif pull.state == "open" and published["state"] == "closed":
            self._tell(task, "was reopened")
        return task

    def _withdraw_merge(self, ws: WorkspaceProtocol, task: Task) -> None:
        try:
            if auto_merge.withdraw_if_unwanted(ws, self._forge, task):
                self._tell(task, "is no longer to be merged")
        except ForgeError as error:
            if concerns_every_task(error):
                raise
            if task["task_id"] not in self._not_withdrawn:
                self._not_withdrawn.add(task["task_id"])
                self._tell(task, f"may still be merged, so cancel that on the forge: {error.message}")

    def _act(
        self,
        ws: WorkspaceProtocol,
        refs: Branches,
        task_id: str,
        beneath: PullRequest | None,
        is_patient: bool,
    ) -> bool:
        """Take the next step for an open pull request. Return whether there was one."""
        task = ws.run(feedback.task_for, task_id)
        try:
            has_acted = self._step(ws, refs, task, beneath, is_patient)
        except (LandingError, ForgeError) as error:
            if concerns_every_task(error):
                raise
            if ws.run(feedback.task_for, task_id)["pull_request"]["state"] != "open":
                return True  # it was merged or closed since the poll read it
            if "files" in error.details:
                return self._send_back(ws, task, f"{error.message}. Next: {error.hint}")
            if ws.run(_set_problem, task_id, f"{error.message} ({error.hint})"):
                self._tell(task, f"can't go on: {error.message}")
            return False
        if task["pull_request"]["problem"]:
            ws.run(_set_problem, task_id, None)
        return has_acted

    def _step(
        self, ws: WorkspaceProtocol, refs: Branches, task: Task, beneath: PullRequest | None, is_patient: bool
    ) -> bool:
        published = task["pull_request"]
        pull = self._seen[published["number"]].pull
        work = landing_of(task)
        if not (work and work["state"] == UNLANDED) or pull.head != published["heads"][-1]:
            return False
        askers = sorted({each["author"] for each in published["comments"] if needs_work(each)})
        if askers:
            return self._send_back(ws, task, f"{text.list_first(askers)} asked for changes in {pull.url}")
        if pull.base != refs.trunk and not ws.run(
            query(lambda view: view.last(TASK, published_on=pull.base))
        ):
            raise LandingError(
                f"somebody has changed its base to {pull.base}", "merge it there, or change that back"
            )

        base = ws.run(stack.base_branch, task, pull.head)
        if base != refs.trunk or not ws.repo.commit_of(pull.head):
            remote.fetch(refs, base, published["branch"])
        placement = ws.run(stack.place, task, pull.head, base)
        if placement.needs_move or base != pull.base:
            return self._move(ws, task, base, onto_latest=False)
        may_rewrite = ws.run(task_branch.is_own_name, task, published["branch"])
        cleaned = ws.run(withdrawn.take_out, task, placement, pull.head, may_rewrite)
        if cleaned.head:
            return self._move(ws, task, base, onto_latest=False)
        withdrawn.require_approval(ws, task, cleaned.concerns)
        conflicts = stack.conflicts(ws.repo, placement, pull.head)
        if conflicts:
            raise stack.conflict_error(ws.repo, task, base, conflicts)
        if pull.ci == "failed":
            return not (beneath and beneath.ci == "pending") and self._on_failure(ws, task, pull, placement)
        is_wanted = self._auto_merge and not (pull.is_draft or publish.rejection_of(task))
        is_wanted &= pull.review != "changes_requested"
        if ws.run(query(lambda view: view.setting("landing.review"))):
            is_wanted &= pull.review == "approved" or reviews.is_approved(task)
        # A branch of the stack has no rules, so the forge would merge into it at once.
        is_asked = pull.head in self._merges_asked and published.get("merge_asked") == pull.head
        if not is_wanted or base != refs.trunk or is_asked:
            return False
        if pull.ci is None and not is_patient and ws.run(_has_had_ci):
            raise LandingError("CI has not reported on its latest commit", "run CI, or merge it yourself")
        is_green = pull.ci == "passed" or (pull.ci is None and not is_patient)
        return is_green and self._merge(ws, task, pull, placement)

    def _merge(
        self, ws: WorkspaceProtocol, task: Task, pull: PullRequest, placement: stack.Placement
    ) -> bool:
        """Ask for the merge, once exactly this commit has passed a landing's checks."""
        task_id = task["task_id"]
        if pull.head not in self.checked:
            if reviews.head_of(task) != pull.head:
                message = "the task's branch in this clone is at another commit, so it can't be checked"
                raise LandingError(message, f"tur task publish {task_id}")
            facts = (pull.head, placement.trunk_tip, len(reviews_of(task)))
            refusal = self._refusals.get(facts) or lander.check_only(ws, task_id, self._trust, push=True)
            _require_unchanged(ws, task)
            if refusal:
                self._refusals[facts] = refusal
                if refusal["kind"] == "faulty":
                    return self._send_back(ws, task, f"{pull.url} fails its checks: {refusal['message']}")
                raise LandingError(text.one_line(refusal["message"], 300), refusal["hint"])
            self.checked.add(pull.head)
        if not auto_merge.ask(ws, self._forge, task_id, pull):
            return False
        self._merges_asked.add(pull.head)
        self.expect_news(ws, task)
        self._tell(task, "will be merged once the forge's rules are met")
        return True

    def _move(self, ws: WorkspaceProtocol, task: Task, base: str, onto_latest: bool) -> bool:
        task = publish.publish_to(
            ws, self._forge, task["task_id"], task["pull_request"]["draft"], onto_latest
        )
        self.expect_news(ws, task)
        self._tell(task, f"is moved onto {base}")
        return True

    def _on_failure(
        self, ws: WorkspaceProtocol, task: Task, pull: PullRequest, placement: stack.Placement
    ) -> bool:
        """Send a task back for its failed CI, unless its base fails the same jobs."""
        published = task["pull_request"]
        names = sorted({each["name"] for each in self._seen[pull.number].failures})
        rerun = f"run it again: {pull.url}"
        if not names:
            raise LandingError("its CI was cancelled, or needs somebody's action", rerun)
        inherited = f"inherited-{pull.head}"
        on_base = {each["name"] for each in self._forge.failures(placement.base_tip, with_logs=False)}
        if on_base.issuperset(names):
            ws.run(_mark_handled, task["task_id"], inherited)
            raise LandingError(
                f"{text.list_first(names)} fails on {placement.base} too",
                f"it goes on once {placement.base} is fixed",
            )
        if inherited in published["handled"] and not ws.repo.is_ancestor(placement.base_tip, pull.head):
            return self._move(ws, task, placement.base, onto_latest=True)
        return self._send_back(ws, task, f"CI failed in {pull.url}: {text.list_first(names)}", self._attempts)

    def _send_back(self, ws: WorkspaceProtocol, task: Task, why: str, attempts: int | None = None) -> bool:
        """Reopen a task, unless the commits that were judged are no longer its latest."""
        _require_unchanged(ws, task)
        reopened = ws.run(_reopen, task, why, attempts)
        if reopened:
            is_given_up = open_questions(reopened)
            then = "it has a question for you" if is_given_up else "another agent goes on"
            gist = why.partition(". Next: ")[0].partition("\n")[0]
            self._tell(reopened, f"needs more work: {gist}. Now {then}")
        return True


def _require_unchanged(ws: WorkspaceProtocol, seen: Task) -> None:
    """Raise `_Outdated` if a task has other commits by now, in this clone or on the forge."""
    published = seen["pull_request"]
    refs = remote.fetch(ws.run(query(own_commits.branches)), published["branch"])
    was_pushed_to = refs.on_remote(published["branch"]) not in (None, published["heads"][-1])
    task = ws.run(feedback.task_for, seen["task_id"])
    if was_pushed_to or reviews.head_of(task) != reviews.head_of(seen):
        raise _Outdated


@query
def _withdrawn_heads(view: View, tasks: list[Task]) -> dict[str, list[str]]:
    """Return, for each task's id, the last commits of the withdrawn work that the task may hold."""
    return {
        task["task_id"]: [head for _, head in landing_state.withdrawn_beneath(view, task)] for task in tasks
    }


@query
def _watched(view: View, label: str | None) -> list[Task]:
    """Return the tasks whose pull request is open, or closed and may be reopened. The oldest comes first."""
    closed = filter(is_published, view.scan(TASK, pull_request="closed", label=label))
    tasks = [
        *view.scan(TASK, pull_request="open", label=label),
        *(task for task in closed if (work := landing_of(task)) and work["state"] == UNLANDED),
    ]
    return sorted(tasks, key=lambda task: task["pull_request"]["number"])


@query
def _has_had_ci(view: View) -> bool:
    """Return whether CI has reported on any task's pull request."""
    return any(
        task["pull_request"].get("has_had_ci")
        for state in ("open", "merged", "closed")
        for task in view.scan(TASK, pull_request=state)
    )


@write("task.reopen", Reach.FIRST, work=False)
def _reopen(tx: Transaction, seen: Task, why: str, attempts: int | None) -> Task | None:
    """Reopen a task for more work on its pull request, unless another runner was quicker.

    With `attempts` the failure is counted, and after that many in a row a person is asked.
    """
    task = lookup.get(tx, seen["task_id"])
    task_id = task["task_id"]
    published = task["pull_request"]
    if not (is_published(task) and published["completed_at"] == seen["pull_request"]["completed_at"]):
        return None
    rounds = published["failed_rounds"] + bool(attempts)
    is_last = attempts is not None and rounds >= attempts
    tx.put(
        TASK, task | {"pull_request": published | {"failed_rounds": 0 if is_last else rounds, "at": tx.stamp}}
    )
    task = finish.reopen(tx, task_id=task_id, note=why)
    if is_last:
        question = f"{text.plural(rounds, 'attempt')} did not pass CI. What should the next agent do? {why}"
        task = questions.ask(tx, task_id=task_id, text=question)
    return task


@write("task.feedback", Reach.SOON, work=False)
def _set_problem(tx: Transaction, task_id: str, problem: str | None) -> bool:
    """Record why a pull request can't go on. Return whether that is news."""
    task = lookup.get(tx, task_id)
    published = task["pull_request"]
    problem = problem and tx.masked(text.printable(problem))
    if published["problem"] == problem:
        return False
    tx.did(f"sees that the pull request of {task_id} {'is stuck' if problem else 'can go on'}", task_id)
    tx.put(TASK, task | {"pull_request": published | {"problem": problem, "at": tx.stamp}})
    return True


@write("task.feedback", work=False)
def _mark_handled(tx: Transaction, task_id: str, key: str) -> None:
    task = lookup.get(tx, task_id)
    published = task["pull_request"]
    if key not in published["handled"]:
        tx.did(f"sees that {task_id} is not to blame for its failed CI", task_id)
        tx.put(
            TASK,
            task | {"pull_request": published | {"handled": [*published["handled"], key], "at": tx.stamp}},
        )
