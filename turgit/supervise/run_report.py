"""The report's part on runs: what each cost, whether one needs a person, and the account of each landed task."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import islice
from typing import TYPE_CHECKING, NamedTuple

from turgit import text, times
from turgit.model.run import ATTEMPT, RUN, RunRecord, RunState
from turgit.model.task import (
    BLOCKED,
    CLOSED,
    RUNNER_AGENT_PREFIX,
    TASK,
    Task,
    completion_of,
    holder_id,
    landing_of,
    open_handover,
)
from turgit.plans import sequence
from turgit.store.view import View
from turgit.supervise import runs
from turgit.tasks import readiness, reviews, transitions
from turgit.tasks.claims import leases
from turgit.tasks.commits import landing_state, own_commits
from turgit.tasks.dependencies import epics

if TYPE_CHECKING:
    from turgit.model.results import Account, Attention, Headline, RunSummary, Size, WaitingTask

_MAX_RUNS = 50
_MAX_LISTED_TASKS = 100


def summaries(view: View, start: float) -> list[RunSummary]:
    """Return the runs that went on after `start`, newest first."""
    return [
        summary(view, run)
        for run in view.scan(RUN, reverse=True, limit=_MAX_RUNS)
        if times.seconds(run["ended_at"] or run["alive_until"]) >= start
        or runs.state_of(view, run) in ("running", "waiting")
    ]


def summary(view: View, run: RunRecord) -> RunSummary:
    """Return a run's true state, the reason for that, and its cost."""
    state = runs.state_of(view, run)
    return {
        "id": run["id"],
        "state": state,
        "started_at": run["started_at"],
        "ended_at": run["ended_at"],
        "reason": "it was killed, or its machine stopped" if state == "died" else run["reason"],
        "cost_usd": runs.cost_of(view, run),
        "attempts": view.count(ATTEMPT, run=run["id"]),
        "attempts_without_cost": sum(each["cost_usd"] is None for each in view.scan(ATTEMPT, run=run["id"])),
        "command": runs.command_of(view, run),
    }


def dead_run_of(view: View, agent_id: str | None) -> str | None:
    """Return the id of the run that started an agent, if that run is gone."""
    is_runners = agent_id and agent_id.startswith(RUNNER_AGENT_PREFIX)
    attempt = view.last(ATTEMPT, agent=agent_id) if is_runners else None
    run = view.get(RUN, attempt["run_id"] or "") if attempt else None
    return run["id"] if run and runs.state_of(view, run) in ("died", "ended") else None


def is_left_to_a_run(view: View, task: Task) -> bool:
    """Return whether a runner's agent had the task last, so that a run, and not a person, takes it up again."""
    packet = open_handover(task)
    agent_id = packet["from"] if packet else holder_id(task) or task["last_holder"]
    return bool(agent_id and agent_id.startswith(RUNNER_AGENT_PREFIX) and view.last(ATTEMPT, agent=agent_id))


def is_in_review(view: View, task: Task) -> bool:
    """Return whether a run that is alive is yet to have a completed task reviewed, so that no person is needed."""
    attempt = view.last(ATTEMPT, task=task["task_id"]) if task.get("review_required") else None
    run = view.get(RUN, attempt["run_id"] or "") if attempt else None
    if not (attempt and run and reviews.lacks_verdict(task)) or why_no_verdict(view, task):
        return False
    return run.get("has_reviewer", False) and runs.state_of(view, run) in ("running", "waiting")


def why_no_verdict(view: View, task: Task) -> str | None:
    """Return how the task's last attempt ended, if that was a reviewer's which failed."""
    attempt = view.last(ATTEMPT, task=task["task_id"])
    has_failed = attempt and attempt["role"] == "reviewer" and attempt["outcome"] in ("failed", "timed_out")
    return attempt["summary"] if attempt and has_failed else None


class Leftovers(NamedTuple):
    """The work that a run has left, and that only another run will do."""

    run: RunRecord
    state: RunState
    in_hand: list[str]
    """The tasks that its agents still hold."""
    ready: list[str]


def leftovers(view: View) -> Iterator[Leftovers]:
    """Yield each run that is over and has left work, newest first."""
    abandoned: dict[str | None, list[str]] = {}
    for task in leases.claimed(view) if view.last(RUN) else ():
        abandoned.setdefault(dead_run_of(view, holder_id(task)), []).append(task["task_id"])
    seen_labels: set[str | None] = set()
    for run in view.scan(RUN, reverse=True, limit=_MAX_RUNS):
        state = runs.state_of(view, run)
        is_latest = not seen_labels & {run["label"], None}
        seen_labels.add(run["label"])
        in_hand = abandoned.get(run["id"], [])
        if state in ("running", "waiting"):
            continue
        ready = _ready_tasks(view, run) if is_latest else []
        if in_hand or ready:
            yield Leftovers(run, state, in_hand, ready)


def rows(view: View, trunk_fails: bool) -> Iterator[Attention]:
    """Yield a row for each run that should be started again.

    With `trunk_fails`, the report says already why a run has stopped, and that starting it again is not enough.
    """
    for run, state, in_hand, ready in leftovers(view):
        if state == "ended" and trunk_fails:
            continue
        if state == "died":
            summary = "the runner was killed, or its machine stopped"
        elif run["hint"]:
            summary = f"the run stopped early: {run['reason']}"
        else:
            summary = "the run has ended, and should be started again"
        summary = text.one_line(summary, 600).rstrip(".")
        if in_hand:
            summary += f". Nobody is at work on {text.list_first(in_hand)}; a new run in its clone goes on from there"
        if ready:
            summary += f". Ready to start: {text.list_first(ready)}"
        yield {
            "kind": "run",
            "task_id": None,
            "agent_id": None,
            "summary": summary,
            "hint": runs.command_of(view, run),
        }


def _ready_tasks(view: View, run: RunRecord) -> list[str]:
    """Return the ready tasks that were there for a run to take. Later ones are no concern of its report."""
    end = times.seconds(run["ended_at"] or run["alive_until"])
    sequences = sequence.Sequences(run["label"])
    found = []
    for task in islice(readiness.ready_tasks(view, run["label"]), _MAX_LISTED_TASKS):
        previous = sequences.predecessor(view, task)
        if previous and previous["status"] not in CLOSED:
            continue
        earlier = completed_before(view, task, previous)
        needed = filter(None, map(landing_of, earlier))
        is_held_up = any(work.get("stage") in ("held", "failed") for work in needed) or any(
            _review_needs_a_person(view, each) for each in earlier
        )
        if times.seconds(task.get("created_at")) <= end and not is_held_up:
            found.append(task["task_id"])
    return found


def completed_before(view: View, task: Task, predecessor: Task | None) -> list[Task]:
    """Return the completed tasks that must be approved and delivered before a run starts this one."""
    earlier = landing_state.earlier_work(view, sequence.with_predecessor(task, predecessor))
    unreviewed = (each for each in view.scan(TASK, unreviewed="yes") if epics.needs(view, task, each))
    return [*earlier, *unreviewed]


def _review_needs_a_person(view: View, task: Task) -> bool:
    """Return whether a run's reviewer has had its turn at a completed task, and has not approved it."""
    has_had_turn = why_no_verdict(view, task) or not reviews.lacks_verdict(task)
    return reviews.awaits_required_review(task) and bool(has_had_turn)


def must_land_first(view: View, task: Task) -> list[str]:
    """Return the prerequisites that a completed task waits for, unless all of them can simply land with it."""

    def is_stopped(each: Task) -> bool:
        work = landing_of(each)
        return not work or work.get("stage") in ("failed", "held") or bool(reviews.rejection(each))

    others = landing_state.must_land_first(view, task)
    return [each["task_id"] for each in others] if any(map(is_stopped, (task, *others))) else []


def waiting_tasks(view: View) -> list[WaitingTask]:
    """Return the tasks that wait for prerequisites, or for the parts that an agent split them into."""
    split = (task for task in view.scan(TASK, offered="yes") if task["status"] != BLOCKED)
    found: list[WaitingTask] = []
    for task in (*view.scan(TASK, status=BLOCKED, limit=_MAX_LISTED_TASKS), *split):
        waits_for = transitions.open_dependencies(view, task) or epics.open_parts(view, task)
        if waits_for:
            found.append({"task_id": task["task_id"], "title": task["title"], "waits_for": waits_for})
    return found


def waiting_to_land(view: View) -> list[WaitingTask]:
    """Return the completed tasks that wait for prerequisites."""
    found: list[WaitingTask] = []
    for task in landing_state.deliverable(view):
        waits_for = must_land_first(view, task)
        if waits_for:
            found.append({"task_id": task["task_id"], "title": task["title"], "waits_for": waits_for})
    return found


def accounts(view: View, landed: Sequence[tuple[Task, Headline]]) -> list[Account]:
    """Add to each landed task's headline what was done, and what that took."""
    sizes = _sizes(view, [task for task, _ in landed])
    pushed = _pushed(view, [work["commit"] for task, _ in landed if (work := landing_of(task))])
    found: list[Account] = []
    for task, headline in landed:
        attempts = view.find(ATTEMPT, task=task["task_id"])
        own = [each for each in attempts if each["role"] == "worker"]
        ended = [each for each in attempts if each["ended_at"]]
        seconds = sum(times.seconds(each["ended_at"]) - times.seconds(each["started_at"]) for each in ended)
        work = landing_of(task)
        last_words = own[-1]["summary"] if own and own[-1]["outcome"] == "completed" else ""
        found.append(
            {
                **headline,
                "summary": completion_of(task).get("summary") or last_words,
                "size": sizes[task["task_id"]],
                "attempts": len(own),
                "counted_attempts": sum(each["counted"] for each in own),
                "rejections": sum(each["verdict"] == "rejected" for each in task.get("reviews", ())),
                "open_items": sum(not item["done"] for item in task["work_items"]),
                "seconds": round(seconds, 1) if ended else None,
                "cost_usd": runs.total_cost(each["cost_usd"] for each in attempts),
                "attempts_without_cost": sum(each["cost_usd"] is None for each in attempts),
                "pushed": pushed.get(work["commit"] or "") if work else None,
            }
        )
    return found


def _pushed(view: View, commits: Sequence[str | None]) -> dict[str, bool]:
    """Return for each of the commits that this clone has whether the remote's trunk contains it."""
    names = "".join(f"{commit}\n" for commit in commits if commit)
    if not names:
        return {}

    def listed(*words: str) -> list[str]:
        return view.repo.run(
            "rev-list", "--ignore-missing", *words, "--stdin", stdin=names.encode()
        ).text.split()

    branches = own_commits.branches(view)
    remote_tip = branches.on_remote(branches.trunk)
    known = listed("--no-walk")
    local_only = set(listed(f"^{remote_tip}") if remote_tip else known)
    return {commit: commit not in local_only for commit in known}


def _sizes(view: View, tasks: Sequence[Task]) -> dict[str, Size]:
    """Return how much each task changed. Lines are known only if one commit of this clone holds the whole change."""
    landings = {task["task_id"]: work for task in tasks if (work := landing_of(task))}
    commits = "".join(f"{work['commit']}\n" for work in landings.values() if work["commit"])
    flags = (
        "--no-walk",
        "--ignore-missing",
        "--first-parent",
        "-m",
        "--numstat",
        "--no-renames",
        "--no-textconv",
    )
    shape = ("--no-show-signature", "--no-color", "--format=%x01%H %P")
    listing = view.repo.run("log", *flags, *shape, "--stdin", stdin=commits.encode()).text if commits else ""
    by_commit = {part.partition(" ")[0]: part.split("\n") for part in listing.split("\x01")}
    sizes: dict[str, Size] = {}
    for task_id, work in landings.items():
        header, *lines = by_commit.get(work["commit"] or "", [""])
        counts = [line.replace("-", "0").split("\t")[:2] for line in lines if line]
        parents = header.split()[1:]
        is_whole = (
            len(parents) > 1 or parents == [work.get("base")] or view.setting("landing.method") == "squash"
        )
        sizes[task_id] = {"files": len(work["files"]), "added": None, "removed": None}
        if is_whole and counts and len(counts) == len(work["files"]):
            sizes[task_id]["added"] = sum(int(added) for added, _ in counts)
            sizes[task_id]["removed"] = sum(int(removed) for _, removed in counts)
    return sizes
