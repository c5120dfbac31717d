"""What an agent is told when it wakes."""

from __future__ import annotations

import re
from collections.abc import Iterator
from itertools import islice
from typing import TYPE_CHECKING

from turgit import text, times
from turgit.errors import ValidationError
from turgit.landing import advice
from turgit.memory import budget, memories, persona, stores
from turgit.model.kind import Doc
from turgit.model.memory import MEMORY, Memory
from turgit.model.task import (
    CLOSED,
    PENDING,
    TASK,
    Run,
    Task,
    author_of,
    baseline_of,
    completion_of,
    landing_of,
    open_packet,
)
from turgit.model.team import MONITOR, Message, Session
from turgit.privacy import outgoing
from turgit.session.fit import Entry, Fitted, Section, fit, inline, quoted
from turgit.store import limits
from turgit.store.operation import query
from turgit.store.view import View
from turgit.sync import record
from turgit.tasks import describe, lookup, queries, readiness, transitions
from turgit.tasks.claims import leases
from turgit.tasks.commits import branch_names, landing_state, own_commits, progress
from turgit.tasks.dependencies import epics
from turgit.team import agents, coordinator, messages, monitors, notes, sessions
from turgit.worktrees import records

if TYPE_CHECKING:
    from turgit.model.results import Recalled, ShownMemory, ShownPersona

# A token counts as four characters at most, so this keeps a briefing under the 10,000 that a harness passes on.
_CEILING = 2490
_SUBAGENT_TOKENS = 500


def _heading(view: View, session: Session) -> str:
    facts = [f"{session['mode']} mode"]
    if (level := agents.level(agents.current(view))) != agents.GREEN:
        facts.append(f"context {level}")
    if leader := coordinator.current(view):
        facts.append("you coordinate" if view.is_me(leader) else f"{leader} coordinates")
    return f"# You are {view.me} ({', '.join(facts)})"


def build(view: View, session: Session, task: Task | None, limit: int | None) -> tuple[Fitted, Doc]:
    """The briefing, and the preflight's report on it."""
    tokens: int = view.setting("budget.tokens") if limit is None else limit
    chosen = persona.get(view)
    sections = [  # in the order in which they survive a cut
        *([active_task(view, task)] if task else []),
        other_work(view, task),
        unlanded_work(view),
        finished(view),
        constitution(view, chosen),
        last_epilogue(view),
        unread_messages(view),
        others_claims(view),
        plan(session),
        monitors_of(view),
        project_context(view),
        lessons(view, task, chosen),
        ready_work(view, task),
    ]
    heading, ceiling = _heading(view, session), _CEILING if tokens < _CEILING else 10**9
    return budget.plan(
        view, "the briefing", tokens, lambda room: fit(heading, sections, room), ceiling=ceiling
    )


@query
def look_ahead(view: View) -> None:
    """Read the files that the briefing tells of, so that no other writer has to wait for that."""
    if (task := queries.show(view)) and (place := progress.place_of(view, task)):
        progress.uncommitted(view, task, place)
    readiness.look_ahead(view, _READY + 1)


def for_subagent(view: View) -> str:
    """A subagent has a prompt that says what to do. It needs only the task at hand, and the files to leave alone."""
    task = lookup.active(view)
    if view.caller.own_id:
        role = f"a subagent of {view.me}. Its files are yours to edit, until you claim a task of your own"
    elif view.caller.parent:
        role = f"{view.me}, a subagent in a worktree of its own. Claim a task before you edit"
    else:
        role = f"a subagent, and work as {view.me}. Leave `tur sleep` to the agent that started you"
    sections = [*([active_task(view, task)] if task else []), others_claims(view)]
    return fit(f"# You are {role}", [each._replace(share=200) for each in sections], _SUBAGENT_TOKENS).text


# The briefing's first section: exactly where the work stands.


_NOTES = 5


def active_task(view: View, task: Task) -> Section:
    latest, earlier = notes.of_task(view, task["task_id"], _NOTES)
    # Where room is short, the newest note survives longest.
    noted = [
        quoted(f"Note by {note['sender']}:", note["content"], "notes", rank=4 + age / 10)
        for age, note in zip(range(len(latest), 0, -1), latest, strict=True)
    ]
    return Section("## ACTIVE TASK", [*_entries(view, task), *noted], 800, ("notes", earlier))


def _standing(view: View, task: Task) -> str:
    task_id, kept = task["task_id"], leases.hold(task, view.now)
    if task["manifestation"] and kept:
        return f"{task['status']}, yours for {times.span(kept.until - view.now)}"
    if packet := open_packet(task):
        whom = "you" if kept else "anyone"
        flags = " --apply" if packet.get("changes") else ""
        step = f"Take it: tur task accept {task_id}{flags}"
        if branch_names.names(task.get("branch"), task_id) and task.get("branch") != view.repo.branch:
            step = f"Take it, with its worktree: tur task start {task_id}"
        if agents.is_exhausted(view):
            step = "Your context is full, so leave it"
        elif lookup.lacking(view, task):
            step = (
                "You have not registered what it needs. If you are able: tur agent register --capability NAME"
            )
        return f"handed over by {packet['from']} to {whom}. {step}"
    return "your lease ran out. Your next write to it claims it again"


def _entries(view: View, task: Task) -> Iterator[Entry]:
    yield inline(f"{task['task_id']}: ", task["title"], width=80)
    yield Entry(f"Status: {_standing(view, task)}")
    if task["task_id"] in record.unconfirmed(view):
        yield Entry("WARNING: the claim is unconfirmed, and another clone may win it. Run: tur sync")
    if waits := transitions.unfinished(view, task):
        yield Entry(f"Waits for: {text.some(waits, 3)}")
    if branch := task.get("branch"):
        yield inline("Branch: ", branch, width=80)
        here = view.repo.branch
        if here != branch and (branch_names.is_topic(branch) or not branch_names.is_topic(here)):
            yield inline(
                "WARNING: you are on ", here or "a detached HEAD", width=40, suffix=", not the task's branch."
            )
    yield from _code(view, task)
    for warning in advice.on_code(view, task):
        yield inline("WARNING: ", warning, "warnings", 320)
    if parent := next(epics.ancestors(view, task), None):
        about = ": ".join(filter(None, (parent["title"], parent["objective"])))
        yield inline(f"Part of {parent['task_id']}, ", about, "parent", 200, 3)
    if task["objective"]:
        yield quoted("Objective:", task["objective"], width=120)
    for age, question in enumerate(task.get("questions", [])[::-1]):
        answer = question["answer"]
        words = f"{question['text']}\n" + (
            f"{answer['by']} answered: {answer['text']}" if answer else "No answer yet."
        )
        yield quoted(f"{question['by']} asked:", words, "questions", 500, 0.2 if age < 3 else 5)
    yield from _handover(task)
    if task["target_files"]:
        yield inline("Files: ", ", ".join(task["target_files"]), "files", rank=1)
    if task["shared_files"]:
        yield inline("Shared files: ", ", ".join(task["shared_files"]), "files", rank=1)
    if command := baseline_of(task).get("command"):
        expected = baseline_of(task).get("expected_result")
        facts = describe.baseline_result(task) + (
            f"; expects {text.one_line(expected, 40)}" if expected else ""
        )
        yield inline("Baseline: `", command, "baseline", 100, 1, f"`, {text.printable(facts)}")
    if (last := baseline_of(task).get("last_run")) and last["exit_code"]:
        for name in last.get("failing") or []:
            yield inline("Failing: ", name, "failing_tests", 140, 1.5)
        if why := _why_it_failed(last):
            yield quoted("Its output:", why, "output", 300, 2.5)
    children = view.find(TASK, parent=task["task_id"], limit=_LISTED)
    for child in sorted(children, key=lambda each: each["status"] not in CLOSED):
        yield inline("Part: ", describe.line(child, view.now, 60), "parts", rank=2.5)
    if task["work_items"]:
        yield Entry(f"Items ({describe.progress(task)} done):")
    still_open = 0
    for item in task["work_items"]:
        # The next few steps matter more than breadcrumbs, and those more than the rest of a long list.
        still_open += not item["done"]
        rank = 7 if item["done"] else 1 if item["status"] == "in_progress" else 2 if still_open <= 8 else 5
        yield inline("- ", describe.item(item), "done_items" if item["done"] else "items", 120, rank)
    if task["manifestation"]:
        steps = ["tur task check N"] * bool(still_open) + ["commit"] + ["tur task verify"] * bool(command)
        yield Entry(f"To finish: {', '.join(steps)}, tur task complete", "next_steps", rank=3.5)
    crumbs = task["context_breadcrumbs"]
    for age, crumb in zip(range(len(crumbs), 0, -1), crumbs, strict=True):
        yield quoted("Breadcrumb:", crumb, "breadcrumbs", rank=3 if age <= 3 else 6)


def _why_it_failed(run: Run) -> str:
    """The lines that state an error, or else the last ones."""
    lines = [line for line in run.get("tail", "").split("\n") if line.strip()]
    telling = [line for line in lines if re.search(r"^E |Error\b|\berror\b|panicked|[Ee]xpected", line)]
    return "\n".join(list(dict.fromkeys(telling))[:4] or lines[-3:])


def _code(view: View, task: Task) -> Iterator[Entry]:
    """What git knows of the work, which a fresh agent would otherwise have to find out."""
    place, branch = progress.place_of(view, task), task.get("branch")
    if place and place.root != view.repo.root:
        yield inline("Work in: ", place.root, width=200)
    worktree = records.get(view.local, place.root) if place else {}
    if worktree.get("install_error"):
        yield quoted(
            "The worktree's dependencies are missing:", worktree["install_error"] or "", "install", 500, 0.5
        )
    if place and worktree.get("needs_exec") and view.repo.env.get("TUR_WORKTREE") != place.root:
        yield Entry("Run the project's commands with this worktree's own dependencies: tur exec -- COMMAND")
    for work in task.get("earlier_work", [])[-3:]:
        if not view.is_me(work["agent_id"]):
            yield inline("Before you, ", describe.earlier_work(work), "earlier_work", 300, 0.5)
    if task.get("earlier_work"):
        from turgit.tasks.handover import takeover

        if not (place and place.root != view.repo.root) and (step := takeover.next_step(view, task)):
            yield Entry(step)
    lease, tip = task["manifestation"], place.head if place else own_commits.branches(view).newest(branch)
    is_untouched = (
        lease
        and lease.get("head") == tip
        and not (task["handover"] or task.get("earlier_work") or branch_names.is_topic(branch))
    )
    for age, line in enumerate([] if is_untouched else progress.commits(view, task, tip)):
        yield inline("Commit: ", line, "commits", 100, 1.5 if age < 3 else 6)
    if place and (changed := progress.uncommitted(view, task, place)):
        yield inline(
            f"Uncommitted ({len(changed)}): ", ", ".join(changed[:200]), "uncommitted_files", 240, 0.5
        )


def finished(view: View) -> Section:
    """After a compaction an agent may not remember what it has done, and do it again."""
    days = (times.stamp(view.now - age * times.DAY)[:10] for age in range(2))
    found = [
        task for day in days for task in view.scan(TASK, completed_on=day, finished_by=view.me, limit=200)
    ]
    found.sort(key=lambda task: completion_of(task).get("at", ""), reverse=True)
    entries = [
        inline(f"- {task['task_id']} ", task["title"], "finished_tasks", 60) for task in found[:_READY]
    ]
    return Section("## YOU HAVE FINISHED", entries, 100, ("finished_tasks", len(found) - len(entries)))


def _handover(task: Task) -> Iterator[Entry]:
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


# The briefing's sections from memory: the constitution, and the few lessons that matter.


_LESSONS = 6
_CORE = 20


def _newest(view: View, persona_name: str, limit: int, kind: str | None = None) -> list[Memory]:
    def newest(each: View) -> list[Memory]:
        if kind:
            return each.find(MEMORY, limit=3 * limit, reverse=True, type=kind, status="active")
        return each.find(MEMORY, limit=3 * limit, reverse=True, status="active", not_type="core")

    found = (memory for each in stores.in_both(view, newest) for memory in each)
    own = (each for each in found if persona.may_see(persona_name, each) and not each["refuted_by"])
    return sorted(own, key=MEMORY.order, reverse=True)[:limit]


def _count_core(view: View) -> int:
    return view.count(MEMORY, type="core", status="active")


def constitution(view: View, chosen: ShownPersona) -> Section:
    entries = [inline("", chosen["aleph"], "aleph", 300)] if chosen["aleph"].strip() else []
    entries += [
        Entry("- " + text.printable(text.one_line(persona.rule_text(each), 10**5)))
        for each in chosen["principles"]
    ]
    core = _newest(view, chosen["name"], _CORE, "core")
    entries += [inline("- ", each["content"], "core_memories", 240, 1) for each in core]
    more = sum(stores.in_both(view, _count_core)) - _CORE if len(core) == _CORE else 0
    entries += [inline("- ", persona.rule_text(each), "protocols", 200, 2) for each in chosen["protocols"]]
    title = f"## CONSTITUTION ({text.printable(text.one_line(chosen['name'], 40))})"
    return Section(title, entries, 300, ("core_memories", more))


def _about(task: Task) -> str:
    steps = [item["title"] for item in task["work_items"] if not item["done"]][:3]
    parts = [task["title"], *task["labels"], *task["target_files"][:5], task["objective"], *steps]
    return " ".join(part[:300] for part in parts)


def lessons(view: View, task: Task | None, chosen: ShownPersona) -> Section:
    """Those that bear on the task, then standing preferences, and the newest where that leaves too few."""
    total = sum(stores.in_both(view, lambda each: each.count(MEMORY, status="active") - _count_core(each)))
    found: list[Recalled | ShownMemory] = []
    if total and task:
        from turgit.memory import recall

        matching = [
            each
            for each in recall.matches(view, _about(task), _LESSONS)
            if each.memory and each.memory["type"] != "core" and not each.memory["refuted_by"]
        ]
        best = recall.best(view, matching, _LESSONS)
        found = [each for each in best if each["score"] >= best[0]["score"] / 4]
    if total:
        latest = [each for kind in ("axiom", "preference") for each in _newest(view, chosen["name"], 2, kind)]
        latest += _newest(view, chosen["name"], _LESSONS) if not found else []
        found += [memories.shown(view, each) for each in latest]
    shown = list({each["id"]: each for each in found}.values())
    entries = [
        quoted(f"{each['type']} {each['id']}{' (stale)' * each['stale']}:", each["content"], "memories")
        for each in shown
    ]
    return Section(
        '## MEMORIES (for more: tur recall "question")', entries, 400, ("memories", total - len(shown))
    )


# The briefing's sections on the rest of the work, and on the other agents.


CONTEXT_FILE = ".agents/context.md"
_LISTED = 20
_READY = 5
_PLAN_LINES = 1000


def other_work(view: View, active: Task | None) -> Section:
    tasks = {
        task["task_id"]: task for task in (*lookup.offered(view), *leases.own(view), *lookup.lapsed(view))
    }
    lost = {task["task_id"] for task in lookup.lapsed(view)}
    tasks.pop(active["task_id"] if active else "", None)
    entries = []
    for task in islice(tasks.values(), _LISTED):
        label = f"- {text.printable(describe.line(task, view.now, 60))}"
        if missing := lookup.lacking(view, task):
            label += f" needs {text.printable(text.one_line(', '.join(missing), 60))}"
        elif leases.hold(task, view.now) and task["task_id"] in lost:
            label += " was yours, and another agent has it now"
        note = (packet := open_packet(task)) and packet.get("note")
        entries.append(quoted(label, note, "handovers") if note else Entry(label, "other_tasks"))
    return Section(
        "## HANDOVERS AND YOUR OTHER TASKS", entries, 300, ("other_tasks", len(tasks) - len(entries))
    )


def unlanded_work(view: View) -> Section:
    """The caller's own comes first, with why it did not land."""
    tasks = sorted(landing_state.unlanded(view), key=lambda task: not view.is_me(author_of(task)))
    entries = []
    for task in tasks[:_READY]:
        work = landing_of(task)
        assert work is not None
        label = text.printable(f"- {task['task_id']} by {author_of(task)}: {describe.landing(work)}")
        is_mine = view.is_me(author_of(task))
        entries.append(
            quoted(label, work["error"], "unlanded")
            if work["error"] and is_mine
            else Entry(label, "unlanded")
        )
    return Section(
        "## WAITING TO LAND (tur task land ID)", entries, 200, ("unlanded", len(tasks) - len(entries))
    )


def last_epilogue(view: View) -> Section:
    entries = []
    if session := sessions.last_with_epilogue(view):
        ago = times.span(view.now - times.seconds(session.get("ended_at")))
        entries.append(
            quoted(f"By {session['agent_id']}, {ago} ago:", session["epilogue"] or "", "epilogue", 500)
        )
    return Section("## LAST EPILOGUE", entries, 300)


def message_entry(message: Message, width: int = 240, rank: int = 0) -> Entry:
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


def plan(session: Session) -> Section:
    """Line by line, so that as much of it is shown as fits."""
    lines = session["plan"].strip().split("\n") if session["plan"].strip() else []
    entries = [
        Entry(f"> {text.printable(line)}".rstrip(), "plan_lines")
        if len(line) < 200
        else quoted("", line, "plan_lines", 400)
        for line in lines[:_PLAN_LINES]
    ]
    return Section("## PLAN (tur plan show)", entries, 200, ("plan_lines", len(lines) - len(entries)))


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
            content = outgoing.mask(text.decode(file.read(limits.DOCUMENT), CONTEXT_FILE))
    except (OSError, ValidationError) as error:
        view.warn(f"can't read {CONTEXT_FILE}: {error}")
        content = ""
    paragraphs = [part for part in content.split("\n\n") if part.strip()]
    entries += [quoted("", part, "context_paragraphs", 400) for part in paragraphs[:100]]
    return Section("## PROJECT CONTEXT", entries, 300, ("context_paragraphs", max(len(paragraphs) - 100, 0)))


def ready_work(view: View, active: Task | None) -> Section:
    pending = (task for task in readiness.ready_tasks(view) if task["status"] == PENDING)
    tasks = list(islice((task for task in pending if task != active), _READY))
    entries = [
        inline(f"- {task['task_id']} (P{task['priority']}) ", task["title"], "pending_tasks", 80)
        for task in tasks
    ]
    if active is None:
        how = (
            "tur task start, or tur task next --claim"
            if tasks
            else "tur task claim ID --title TEXT --target PATH"
        )
        entries.insert(0, Entry(f"You hold no task. To take one: {how}"))
    more = (
        view.count(TASK, status=PENDING) - _READY - bool(active and active["status"] == PENDING)
        if len(tasks) == _READY
        else 0
    )
    return Section("## READY WORK", entries, 150, ("pending_tasks", more))
