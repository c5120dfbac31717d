"""The briefing's sections on the rest of the work, and on the other agents."""

from __future__ import annotations

from itertools import islice

from turgit import text, times
from turgit.errors import ValidationError
from turgit.kinds import MONITOR, TASK, Doc, at
from turgit.kinds.task import PENDING
from turgit.lifecycle.briefing.fit import Entry, Section, inline, quoted
from turgit.store import limits
from turgit.store.view import View
from turgit.swarm import messages, monitors, sessions
from turgit.tasks import describe, leases, lookup, queries

CONTEXT_FILE = ".agents/context.md"
_LISTED = 20
_READY = 5


def other_work(view: View, active: Doc | None) -> Section:
    tasks = {
        task["task_id"]: task for task in (*lookup.offered(view), *leases.own(view), *lookup.lapsed(view))
    }
    lost = {task["task_id"] for task in lookup.lapsed(view)}
    tasks.pop(at(active, "task_id"), None)
    entries = []
    for task in islice(tasks.values(), _LISTED):
        label = f"- {text.printable(describe.line(task, view.now, 60))}"
        if missing := lookup.lacking(view, task):
            label += f" needs {text.printable(text.one_line(', '.join(missing), 60))}"
        elif leases.hold(task, view.now) and task["task_id"] in lost:
            label += " was yours, and another agent has it now"
        note = at(leases.open_packet(task), "note")
        entries.append(quoted(label, note, "handovers") if note else Entry(label, "other_tasks"))
    return Section(
        "## HANDOVERS AND YOUR OTHER TASKS", entries, 300, ("other_tasks", len(tasks) - len(entries))
    )


def last_epilogue(view: View) -> Section:
    entries = []
    if session := sessions.last_with_epilogue(view):
        ago = times.span(view.now - times.seconds(session.get("ended_at")))
        entries.append(quoted(f"By {session['agent_id']}, {ago} ago:", session["epilogue"], "epilogue", 500))
    return Section("## LAST EPILOGUE", entries, 300)


def message_entry(message: Doc, width: int = 240, rank: int = 0) -> Entry:
    label = f"{message['id']} from {message['sender']} ({message['type']}):"
    return quoted(label, message["content"], "messages", width, rank)


def unread_messages(view: View) -> Section:
    latest = list(islice(messages.unread(view, reverse=True), _LISTED))
    entries = [
        # Shown in causal order, but a warning, and then the newest, survive longest.
        message_entry(each, rank=age + _LISTED * (each["type"] != "warn"))
        for age, each in enumerate(latest)
    ]
    more = messages.unread_count(view) - _LISTED if len(latest) == _LISTED else 0
    return Section(
        "## UNREAD MESSAGES (clear them: tur message ack --all)", entries[::-1], 300, ("messages", more)
    )


def others_claims(view: View) -> Section:
    others = [each for each in leases.holds(view) if not view.is_me(each.agent_id)]
    entries = [
        inline(
            f"- {each.describe(view.now)}: ",
            ", ".join(each.task["target_files"]) or "no files",
            "claims",
            100,
        )
        for each in others[:_LISTED]
    ]
    return Section("## CLAIMED BY OTHERS", entries, 200, ("claims", len(others) - len(entries)))


def plan(session: Doc) -> Section:
    entries = [quoted("", session["plan"], "plan", 400)] if session["plan"].strip() else []
    return Section("## PLAN (tur plan show)", entries, 200)


def monitors_of(view: View) -> Section:
    own = [
        monitors.as_of(each, view.now)
        for each in view.find(MONITOR, limit=_LISTED, reverse=True, agent=view.me)
    ]
    entries = [
        inline(f"- {each['name']} ({each['status']}): ", monitors.condition(each), "monitors", 80)
        for each in own
    ]
    return Section("## YOUR MONITORS (tur monitor check)", entries, 100)


def project_context(view: View) -> Section:
    # A link that leads out of the repository would put any file of the machine into a prompt.
    if (path := view.repo.file_at(CONTEXT_FILE)) is None:
        return Section("", [], 0)
    entries = [Entry(f"From {CONTEXT_FILE}; read that for the whole of it.")]
    try:
        with open(path, "rb") as file:
            content = text.decode(file.read(limits.DOCUMENT), CONTEXT_FILE)
    except (OSError, ValidationError) as error:
        view.warn(f"can't read {CONTEXT_FILE}: {error}")
        content = ""
    paragraphs = [part for part in content.split("\n\n") if part.strip()]
    entries += [quoted("", part, "context_paragraphs", 400) for part in paragraphs[:100]]
    return Section("## PROJECT CONTEXT", entries, 300, ("context_paragraphs", max(len(paragraphs) - 100, 0)))


def ready_work(view: View, active: Doc | None) -> Section:
    pending = (task for task in queries.ready(view) if task["status"] == PENDING)
    tasks = list(islice((task for task in pending if task["task_id"] != at(active, "task_id")), _READY))
    entries = [
        inline(f"- {task['task_id']} (P{task['priority']}) ", task["title"], "pending_tasks", 80)
        for task in tasks
    ]
    if active is None:
        how = "tur task next --claim" if tasks else "tur task claim ID --title TEXT --target PATH"
        entries.insert(0, Entry(f"You hold no task. To take one: {how}"))
    more = (
        view.count(TASK, status=PENDING) - _READY - (at(active, "status") == PENDING)
        if len(tasks) == _READY
        else 0
    )
    return Section("## READY WORK", entries, 150, ("pending_tasks", more))
