"""The briefing's first section: exactly where the work stands."""

from __future__ import annotations

from collections.abc import Iterator

from turgit import text, times
from turgit.kinds import Doc, at
from turgit.lifecycle.briefing.fit import Entry, Section, inline, quoted
from turgit.store.view import View
from turgit.swarm import agents, notes
from turgit.sync import record
from turgit.tasks import branches, dependencies, describe, leases, lookup, transitions

_NOTES = 5


def section(view: View, task: Doc) -> Section:
    latest, earlier = notes.of_task(view, task["task_id"], _NOTES)
    # Where room is short, the newest note survives longest.
    noted = [
        quoted(f"Note by {note['sender']}:", note["content"], "notes", rank=4 + age / 10)
        for age, note in zip(range(len(latest), 0, -1), latest, strict=True)
    ]
    return Section("## ACTIVE TASK", [*_entries(view, task), *noted], 600, ("notes", earlier))


def _standing(view: View, task: Doc) -> str:
    task_id, kept = task["task_id"], leases.hold(task, view.now)
    if task["manifestation"] and kept:
        return f"{task['status']}, yours for {times.span(kept.until - view.now)}"
    if packet := leases.open_packet(task):
        whom = "you" if kept else "anyone"
        flags = " --apply" if packet.get("changes") else ""
        step = f"Take it: tur task accept {task_id}{flags}"
        if agents.is_exhausted(view):
            step = "Your context is full, so leave it"
        elif lookup.lacking(view, task):
            step = (
                "You have not registered what it needs. If you are able: tur agent register --capability NAME"
            )
        return f"handed over by {packet['from']} to {whom}. {step}"
    return "your lease ran out. Your next write to it claims it again"


def _entries(view: View, task: Doc) -> Iterator[Entry]:
    yield inline(f"{task['task_id']}: ", task["title"], width=80)
    yield Entry(f"Status: {_standing(view, task)}")
    if task["task_id"] in record.unconfirmed(view):
        yield Entry("WARNING: the claim is unconfirmed, and another clone may win it. Run: tur sync")
    if waits := transitions.unfinished(view, task):
        yield Entry(f"Waits for: {text.some(waits, 3)}")
    if branch := task.get("branch"):
        yield inline("Branch: ", branch, width=80)
        here = view.repo.branch
        if here != branch and (branches.is_topic(branch) or not branches.is_topic(here)):
            yield inline(
                "WARNING: you are on ", here or "a detached HEAD", width=40, suffix=", not the task's branch."
            )
    for warning in dependencies.warnings(view, task):
        yield inline("WARNING: ", warning, "warnings", 240)
    if task["objective"]:
        yield quoted("Objective:", task["objective"], width=120)
    yield from _handover(task)
    if task["target_files"]:
        yield inline("Files: ", ", ".join(task["target_files"]), "files", rank=1)
    if command := at(task, "verification_baseline.command"):
        expected = at(task, "verification_baseline.expected_result")
        facts = describe.baseline_result(task) + (
            f"; expects {text.one_line(expected, 40)}" if expected else ""
        )
        yield inline("Baseline: `", command, "baseline", 100, 1, f"`, {text.printable(facts)}")
    if task["work_items"]:
        yield Entry(f"Items ({describe.progress(task)} done):")
    still_open = 0
    for item in task["work_items"]:
        # The next few steps matter more than breadcrumbs, and those more than the rest of a long list.
        still_open += not item["done"]
        rank = 7 if item["done"] else 1 if item["status"] == "in_progress" else 2 if still_open <= 8 else 5
        yield inline("- ", describe.item(item), "done_items" if item["done"] else "items", 120, rank)
    crumbs = task["context_breadcrumbs"]
    for age, crumb in zip(range(len(crumbs), 0, -1), crumbs, strict=True):
        yield quoted("Breadcrumb:", crumb, "breadcrumbs", rank=3 if age <= 3 else 6)


def _handover(task: Doc) -> Iterator[Entry]:
    packet = task["handover"]
    if not packet:
        return
    if packet.get("note"):
        yield quoted(f"Handover note from {packet['from']}:", packet["note"], "handover_notes", 300)
    if packet["state"] == "rejected":
        yield quoted(f"Rejected by {packet.get('closed_by')}:", packet.get("reason", ""), "handover_notes")
    if packet.get("needs") and packet["state"] == "open":
        yield inline("Needs: ", ", ".join(packet["needs"]), "handover_facts")
    if changes := packet.get("changes"):
        yield inline("Carried changes: ", ", ".join(changes["taken"]), "handover_facts", rank=1)
    for result in packet.get("results", []):
        yield quoted("Result:", result, "results", rank=3)
