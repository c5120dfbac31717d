"""The briefing's first section: exactly where the work on the active task stands."""

from __future__ import annotations

import re
from collections.abc import Iterator

from turgit import text, times
from turgit.landing import agent_warnings
from turgit.model.task import (
    CLOSED,
    RUNNER_AGENT_PREFIX,
    TASK,
    Run,
    Task,
    baseline_of,
    open_handover,
)
from turgit.plans import origin
from turgit.session.briefing.layout import LONG_LIST, Entry, Section, as_instruction, inline, quoted
from turgit.store import worktree_records
from turgit.store.view import View
from turgit.sync import record
from turgit.tasks import describe, lookup, reviews, transitions
from turgit.tasks.claims import leases
from turgit.tasks.commits import branch_names, landing_state, own_commits, progress, task_worktree
from turgit.tasks.dependencies import epics
from turgit.tasks.handover import takeover
from turgit.team import agents, notes

_MAX_NOTES = 5


def section(view: View, task: Task, is_prompt: bool = False) -> Section:
    """Return the section for the task, ending with its latest notes."""
    latest, earlier = notes.of_task(view, task["task_id"], _MAX_NOTES)
    # Where room is short, the newest note survives longest.
    noted = [
        quoted(f"Note by {note['sender']}:", note["content"], "notes", rank=4 + age / 10)
        for age, note in zip(range(len(latest), 0, -1), latest, strict=True)
    ]
    entries = [
        *_header_entries(view, task),
        *_code_entries(view, task),
        *_goal_entries(view, task),
        *_review_entries(view, task),
        *_handover_entries(task),
        *_file_and_baseline_entries(task),
        *_progress_entries(view, task, is_prompt),
    ]
    return Section("## ACTIVE TASK", [*entries, *noted], 800, ("notes", earlier), is_essential=True)


def _status_line(view: View, task: Task) -> str:
    """Return whether the caller holds the task, and if not, how to take it."""
    task_id = task["task_id"]
    hold = leases.hold(task, view.now)
    if task["manifestation"] and hold:
        if view.me.startswith(RUNNER_AGENT_PREFIX):  # the runner renews the lease
            return f"{task['status']}, and yours"
        return f"{task['status']}, yours for {times.span(hold.until - view.now)}"
    packet = open_handover(task)
    if not packet:
        return "your lease ran out. Your next write to it claims it again"
    if agents.is_exhausted(view):
        step = "Your context is full, so leave it"
    elif lookup.missing_capabilities(view, task):
        step = "You have not registered what it needs. If you are able: tur agent register --capability NAME"
    elif (
        branch_names.contains_task_id(task.get("branch"), task_id) and task.get("branch") != view.repo.branch
    ):
        step = f"Take it, with its worktree: tur task start {task_id}"
    elif packet.get("changes"):
        step = f"Take it: tur task accept {task_id} --apply"
    else:
        step = f"Take it: tur task accept {task_id}"
    recipient = "you" if hold else "anyone"
    return f"handed over by {packet['from']} to {recipient}. {step}"


def _header_entries(view: View, task: Task) -> Iterator[Entry]:
    yield inline(f"{task['task_id']}: ", task["title"], width=80)
    yield Entry(f"Status: {_status_line(view, task)}")
    if task["task_id"] in record.unconfirmed(view):
        yield Entry("WARNING: the claim is unconfirmed, and another clone may win it. Run: tur sync")
    waits_for = transitions.open_dependencies(view, task)
    if waits_for:
        yield Entry(f"Waits for: {text.list_first(waits_for, 3)}")
    branch = task.get("branch")
    if branch:
        yield inline("Branch: ", branch, width=80)
        here = view.repo.branch
        if here != branch and (branch_names.is_topic(branch) or not branch_names.is_topic(here)):
            yield inline(
                "WARNING: you are on ", here or "a detached HEAD", width=40, suffix=", not the task's branch."
            )


def _goal_entries(view: View, task: Task) -> Iterator[Entry]:
    """Yield the task's parent, its objective, and its questions with their answers."""
    parent = next(epics.ancestors(view, task), None)
    if parent:
        about = parent["title"]
        if parent["objective"] and not origin.source_of(parent):  # else it is among the plan's rules
            about += f": {parent['objective']}"
        yield inline(f"Part of {parent['task_id']}, ", about, "parent", 200, rank=3)
    if task["objective"]:
        yield as_instruction(quoted("Objective:", task["objective"], width=120))
    for criterion in origin.texts_of(task, "criteria"):
        yield as_instruction(quoted("Criterion:", criterion, "criteria", 300, rank=1))
    for age, question in enumerate(reversed(task.get("questions", []))):
        answer = question["answer"]
        reply = f"{describe.name(answer['by'])} answered: {answer['text']}" if answer else "No answer yet."
        rank = 0.2 if age < 3 else 5
        yield quoted(
            f"{describe.name(question['by'])} asked:", f"{question['text']}\n{reply}", "questions", 500, rank
        )


def _file_and_baseline_entries(task: Task) -> Iterator[Entry]:
    if task["target_files"]:
        yield inline("Files: ", ", ".join(task["target_files"]), "files", rank=1)
    if task["shared_files"]:
        yield inline("Shared files: ", ", ".join(task["shared_files"]), "files", rank=1)
    baseline = baseline_of(task)
    command = baseline.get("command")
    if command:
        result = describe.baseline_result(task)
        expected = baseline.get("expected_result")
        if expected:
            result += f"; expects {text.one_line(expected, 40)}"
        yield inline("Baseline: `", command, "baseline", 100, rank=1, suffix=f"`, {text.printable(result)}")
    last_run = baseline.get("last_run")
    if last_run and last_run["exit_code"]:
        for name in last_run.get("failing") or []:
            yield inline("Failing: ", name, "failing_tests", 140, rank=1.5)
        errors = _error_lines(last_run)
        if errors:
            yield quoted("Its output:", errors, "output", 300, rank=2.5)


def _progress_entries(view: View, task: Task, is_prompt: bool) -> Iterator[Entry]:
    """Yield the task's subtasks, its items, the steps to finish it, and its breadcrumbs."""
    children = view.find(TASK, parent=task["task_id"], limit=LONG_LIST)
    for child in sorted(children, key=lambda each: each["status"] not in CLOSED):
        yield inline("Part: ", describe.line(child, view.now, 60), "parts", rank=2.5)
    if task["work_items"]:
        yield Entry(f"Items ({describe.progress(task)} done):")
    open_items = 0
    for item in task["work_items"]:
        if item["done"]:
            yield inline("- ", describe.item(item), "done_items", 120, rank=7)
            continue
        open_items += 1
        # The next few steps matter more than breadcrumbs, and those more than the rest of a long list.
        rank = 2 if open_items <= 8 else 5
        if item["status"] == "in_progress":
            rank = 1
        yield as_instruction(inline("- ", describe.item(item), "items", 120, rank))
    if task["manifestation"] and not is_prompt:  # a prompt ends with these steps
        steps = ["tur task check N", "commit"] if open_items else ["commit"]
        if baseline_of(task).get("command"):
            steps.append("tur task verify")
        yield Entry(f"To finish: {', '.join(steps)}, tur task complete", "next_steps", rank=3.5)
    crumbs = task["context_breadcrumbs"]
    for age, crumb in zip(range(len(crumbs), 0, -1), crumbs, strict=True):
        yield quoted("Breadcrumb:", crumb, "breadcrumbs", rank=3 if age <= 3 else 6)


def _error_lines(run: Run) -> str:
    """Return the lines of a run's output that state an error, or else its last lines."""
    lines = [line for line in run.get("tail", "").split("\n") if line.strip()]
    errors = [line for line in lines if re.search(r"^E |Error\b|\berror\b|panicked|[Ee]xpected", line)]
    return "\n".join(list(dict.fromkeys(errors))[:4] or lines[-3:])


def _code_entries(view: View, task: Task) -> Iterator[Entry]:
    """Yield the state of the task's code: its worktree, earlier agents' work, commits and uncommitted files."""
    place = progress.worktree_of(view, task)
    branch = task.get("branch")
    is_elsewhere = place is not None and place.root != view.repo.root
    if place:
        if is_elsewhere:
            yield inline("Work in: ", place.root, width=200)
        command = task_worktree.unfinished_command(place)
        if command:
            yield Entry(
                f"WARNING: `git {command}` is unfinished. First {task_worktree.how_to_finish(command)}"
            )
        worktree = worktree_records.get(view.local, place.root)
        install_error = worktree.get("install_error")
        if install_error:
            yield quoted("The worktree's dependencies are missing:", install_error, "install", 500, rank=0.5)
        if worktree.get("needs_exec") and view.repo.env.get("TUR_WORKTREE") != place.root:
            yield Entry(
                "Run the project's commands with this worktree's own dependencies: tur exec -- COMMAND"
            )
    earlier_work = task.get("earlier_work", [])
    for work in earlier_work[-3:]:
        # The agent that completed a task has no record, so an older one would seem to be the last.
        is_superseded = task.get("reopenings") and work["branch"] == branch and not work["uncommitted"]
        if not (view.is_me(work["agent_id"]) or is_superseded):
            yield inline("Before you, ", describe.earlier_work(work), "earlier_work", 300, rank=0.5)
    if earlier_work and not is_elsewhere:
        step = takeover.next_step(view, task)
        if step:
            yield Entry(step)
    lease = task["manifestation"]
    tip = place.head if place else own_commits.branches(view).newest(branch)
    has_moved = not lease or lease.get("head") != tip
    if has_moved or task["handover"] or earlier_work or branch_names.is_topic(branch):
        for age, line in enumerate(progress.commits(view, task, tip)):
            yield inline("Commit: ", line, "commits", 100, rank=1.5 if age < 3 else 6)
    changed = progress.uncommitted(view, task, place) if place else []
    if changed:
        paths = ", ".join(changed[:200])
        yield inline(f"Uncommitted ({len(changed)}): ", paths, "uncommitted_files", 240, rank=0.5)
    for warning in agent_warnings.code_warnings(view, task):
        yield inline("WARNING: ", warning, "warnings", 320)


def _review_entries(view: View, task: Task) -> Iterator[Entry]:
    """Yield the task's reviews, and why it was reopened or reverted. The newest survive longest."""
    feedback = reviews.feedback(task)
    for age, entry in zip(range(len(feedback), 0, -1), feedback, strict=True):
        rank = age / 10 if age <= 3 else 4
        yield quoted(f"{entry.label}:", entry.note or "No reason was given.", "reviews", 500, rank)
    for each in task.get("reopenings", [])[-1:]:
        if landing_state.back_on_trunk(view, task):
            yield Entry("Its earlier work was taken off the trunk, but somebody has put it back.")
        elif "reverted_by" in each:
            yield Entry(
                f"Its earlier work is off the trunk. To read it: git show -R {each['reverted_by'][:12]}"
            )
    if reviews.own_rejection(task):
        yield Entry("The rejection stands: this task lands only after another agent or a person approves it.")
    elif inherited := reviews.inherited_rejection(view, task):
        yield quoted("It lands only after an approval:", f"It is {inherited}", "reviews", 500)


def _handover_entries(task: Task) -> Iterator[Entry]:
    packet = task["handover"]
    if not packet:
        return
    closed_at = packet.get("closed_at")
    if closed_at and any(each["at"] > closed_at and "head" in each for each in task.get("reopenings", ())):
        return  # the task has been completed since, so the handover no longer says where it stands
    if packet.get("note"):
        yield quoted(*describe.handover_note(packet), "handover_notes", 300)
    if packet["state"] == "rejected":
        yield quoted(f"Rejected by {packet.get('closed_by')}:", packet.get("reason", ""), "handover_notes")
    if packet.get("needs") and packet["state"] == "open":
        yield inline("Needs: ", ", ".join(packet["needs"]), "handover_facts")
    changes = packet.get("changes")
    if changes:
        yield inline("Carried changes: ", ", ".join(changes["taken"]), "handover_facts", rank=1)
    for result in packet.get("results", []):
        yield quoted("Result:", result, "results", rank=3)
