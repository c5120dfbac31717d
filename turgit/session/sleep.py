"""`tur sleep`. The epilogue needs no model and is committed first, so an unanswered prompt loses nothing."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import takewhile
from typing import TYPE_CHECKING

from turgit import text, times
from turgit.errors import ValidationError
from turgit.memory import answers, concepts, inference, learning, transcript
from turgit.memory.inference import Part, Request
from turgit.memory.learning import GivenMemory
from turgit.model.kind import Doc
from turgit.model.memory import MEMORY
from turgit.model.task import TASK, Task, baseline_of, holder_id, open_packet
from turgit.model.team import NOTE, SESSION, Note, Session
from turgit.store import history, limits
from turgit.store.operation import Reach, WorkspaceProtocol, procedure, query, write
from turgit.store.transaction import Transaction
from turgit.store.view import View
from turgit.tasks import describe
from turgit.tasks.claims import leases
from turgit.tasks.snapshots import saved_work
from turgit.team import sessions
from turgit.team.notes import in_epilogue

if TYPE_CHECKING:
    from turgit.model.results import LogRow, Slept

_JOB = """\
Your session has ended. Pick out what an agent with no memory of it should still know weeks from now: causes of \
bugs, decisions with their reasons, conventions, the user's preferences. Write at most 10 memories, each \
standing on its own and naming the files and commands concerned. Leave out progress reports, what the code makes \
plain, and what is known already. An empty list is a good answer.
Types: fact, preference, event, axiom (always holds), insight. The scope is incarnation (this repository) unless \
it holds for every project: then universal, or user. Give `file` if it is true only while that file stays as \
it is, and `supersedes` with the id of a known memory that it corrects."""


@procedure
def run(
    ws: WorkspaceProtocol,
    *,
    note: str | None = None,
    memories: Sequence[GivenMemory] | str | None = None,
    transcript: str = "",
    session_id: str | None = None,
    token_budget: int | None = None,
) -> Slept:
    """End your session with a last note and any lasting lessons. If `delegation` comes back, follow its prompt."""
    if memories is not None:
        return ws.run(sleep_with, answers.memories([memories]), note, session_id)
    slept = ws.run(sleep, note, session_id)
    request = ws.run(ask, slept["session_id"], transcript, token_budget, ws.by_tool)
    if request is None:
        return slept
    if ws.sampler is None:
        return {**slept, "delegation": request.delegation, "budget": request.report}
    return ws.run(
        sleep_with, answers.memories([ws.sampler(request.sampling_prompt)]), None, slept["session_id"]
    )


@write("session.sleep", Reach.SOON, reads_worktree=True)
def sleep(tx: Transaction, note: str | None = None, session_id: str | None = None) -> Slept:
    """End the caller's session, and seal its epilogue. Its leases run on."""
    limits.check(note, "the note")
    saved_work.keep_afterwards(tx)
    session = _named(tx, session_id) if session_id else None
    if session is None or (session["status"] == sessions.OPEN and tx.is_me(session["agent_id"])):
        session = _seal(tx, note)
    elif session["status"] == sessions.OPEN:
        raise ValidationError(
            f"session {session['id']} is {session['agent_id']}'s, and is still open",
            f"drop --session to end your own; or end that one: tur-adm session end {session['id']}",
        )
    elif not _opens_with(tx, session, note):
        tx.warn(f"session {session['id']} had ended, so the note is not in its epilogue; keep it: tur note")
    return {
        "session_id": session["id"],
        "epilogue": session["epilogue"] or "",
        "delegation": None,
        "memories": [],
    }


@write("session.sleep")
def sleep_at_once(tx: Transaction) -> None:
    """For a caller that has no time to wait for a remote."""
    sleep(tx)
    tx.reach = Reach.LATER


def _named(view: View, session_id: str) -> Session:
    if session := view.get(SESSION, session_id):
        return session
    raise view.not_found(SESSION, session_id, "tur-adm session list")


def _opens_with(tx: Transaction, session: Session, note: str | None) -> bool:
    words = tx.masked(note or "").strip()
    return not words or f"{session['epilogue'] or ''}\n".startswith(f"{words}\n")


def _seal(tx: Transaction, note: str | None) -> Session:
    session = sessions.current(tx)
    previous = tx.last(SESSION, agent=tx.me, status=sessions.ENDED)
    since = session["started_at"] if session else previous.get("ended_at", "") if previous else ""
    tasks = tasks_worked_on(tx, since)
    # A note from the very instant of the last sleep is in that epilogue.
    notes = [each for each in own_notes(tx, since) if session or each["timestamp"] > since]
    if session is None and previous and not (tasks or notes) and _opens_with(tx, previous, note):
        return previous  # asleep already
    if session is None:  # an agent that never woke has worked all the same
        session = sessions.open_or_resume(tx)
        session["started_at"] = notes[0]["timestamp"] if notes else tx.stamp
    tx.did("sleeps")
    concepts.decay(tx)
    session["task_ids"] = [task["task_id"] for task in tasks[:50]]
    return sessions.end(tx, session, compose(tx, note, tasks, notes) or None)


@write("session.sleep", Reach.SOON, reads_worktree=True)
def sleep_with(
    tx: Transaction, entries: Sequence[Doc], note: str | None = None, session_id: str | None = None
) -> Slept:
    """Store a session's memories, in one commit with its end if it is still open."""
    slept = sleep(tx, note, session_id)
    memories = learning.learn_many(tx, entries, slept["session_id"])
    session = _named(tx, slept["session_id"])
    if not memories:
        tx.did(f"finds nothing to remember of session {session['id']}")
    tx.put(SESSION, session | {"learned": True})
    if tx.is_me(session["agent_id"]) and tx.session_id is None:
        tx.ended_session_id = session["id"]  # so that this doesn't count as waking
    return {**slept, "memories": memories}


@query
def ask(
    view: View, session_id: str, log: str = "", budget: int | None = None, by_tool: bool = False
) -> Request | None:
    """The request for an ended session's memories. None if there is nothing to draw them from."""
    session, said = _named(view, session_id), transcript.turns(log)
    if log.strip() and not said:
        view.warn("the transcript holds no words of a user or a model; pass what was said as plain text")
    if not said and (session.get("learned") or not session["epilogue"]):
        return None
    written = view.scan(NOTE, since=session["started_at"], sender=session["agent_id"])
    notes = list(takewhile(lambda note: note["timestamp"] <= session.get("ended_at", "~"), written))
    tasks = filter(None, (view.get(TASK, task_id) for task_id in session.get("task_ids", [])))
    # The epilogue's own list only repeats the tasks and notes, which follow in full.
    last_words = [
        line for line in (session["epilogue"] or "").split("\n") if line and not line.startswith("- Note: ")
    ]
    known = view.find(MEMORY, limit=20, reverse=True, status="active")
    parts = [
        Part("Epilogue", [line[:2000] for line in last_words], 0.25),
        Part(
            "Notes",
            [note["content"][:2000] for note in reversed(notes)],
            0.5 if said else 0.8,
            newest_last=True,
        ),
        Part("Tasks", [line for task in tasks for line in _task_lines(task)], 0.3 if said else 0.7),
        Part(
            "Known already", [f"{each['id']}: {text.one_line(each['content'], 160)}" for each in known], 0.15
        ),
        Part("Transcript", said[::-1], newest_last=True),
    ]
    way_back = f"tur sleep --session {session['id']} --agent-id {view.me} --commit -"
    if by_tool:
        way_back = f'sleep(session_id="{session["id"]}", memories=[...])'
    return inference.prepare(view, _JOB, parts, learning.ANSWER_SCHEMA, way_back, budget)


def _task_lines(task: Task) -> list[str]:
    facts = [
        task["objective"],
        *task["context_breadcrumbs"][-5:],
        task["handover"] and task["handover"].get("note"),
    ]
    if command := baseline_of(task).get("command"):
        facts.append(f"baseline `{command}`: {describe.baseline_result(task)}")
    return [
        f"{task['task_id']} ({task['status']}): {task['title']}",
        *(f"  {text.one_line(fact, 500)}" for fact in facts if fact),
    ]


# The account that a session leaves behind, made without a model.


_MOST_TASKS = 20
_MOST_NOTES = 10


def own_notes(view: View, since: str) -> list[Note]:
    return view.find(NOTE, limit=200, reverse=True, since=since, sender=view.me)[::-1]


def _is_sleep(row: LogRow) -> bool:
    return bool(row["op"] == "session.sleep" and row["summary"].endswith(f"{row['agent_id']} sleeps"))


def tasks_worked_on(tx: Transaction, since: str) -> list[Task]:
    history.catch_up(tx.index, tx.repo, tx.commit)
    start = int(times.seconds(since))
    # History counts in seconds, so the last sleep marks the border. A late answer to it is no sleep.
    rows = takewhile(
        lambda row: not _is_sleep(row) and times.seconds(row["timestamp"]) >= start,
        (row for row, _ in history.entries(tx.index, None, tx.me)),
    )
    ids = dict.fromkeys(
        row["task_id"] for row in rows if row["task_id"] and row["op"].startswith(("task", "item"))
    )
    return [task for task_id in ids if (task := tx.get(TASK, task_id))]


def compose(view: View, note: str | None, tasks: list[Task], notes: list[Note]) -> str:
    tasks = list({task["task_id"]: task for task in (*leases.own(view), *tasks)}.values())
    lines = [note.strip()] if note and note.strip() else []
    for task in tasks[:_MOST_TASKS]:
        done = describe.progress(task)
        line = f"- {task['task_id']} {text.one_line(task['title'], 80)}: {task['status']}{done and f', {done} done'}"
        if (holder := holder_id(task)) and not view.is_me(holder):
            line += f", by {holder}"
        if (packet := open_packet(task)) and (parting := packet.get("note")):
            line += f" ({text.one_line(parting, 200)})"
        lines.append(line)
    if len(tasks) > _MOST_TASKS:
        lines.append(f"- and {text.plural(len(tasks) - _MOST_TASKS, 'more task')}")
    if len(notes) > _MOST_NOTES:
        lines.append(
            f"- {text.plural(len(notes) - _MOST_NOTES, 'earlier note')}: tur note read --include-previous"
        )
    lines += map(in_epilogue, notes[-_MOST_NOTES:])
    return "\n".join(lines)
