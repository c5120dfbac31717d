"""The prompt that asks a model which lessons of an ended session to keep."""

from __future__ import annotations

from itertools import takewhile

from turgit import text
from turgit.memory import drafts, prompts, transcript
from turgit.memory.prompts import Part, Request
from turgit.model.memory import MEMORY
from turgit.model.task import TASK, Task, baseline_of
from turgit.model.team import NOTE, Session
from turgit.store.view import View
from turgit.tasks import describe

_JOB = """\
Your session has ended. Pick out what an agent with no memory of it should still know weeks from now: causes of \
bugs, decisions with their reasons, conventions, the user's preferences. Write at most 10 memories, each \
standing on its own and naming the files and commands concerned. Leave out progress reports, what the code makes \
plain, and what is known already. An empty list is a good answer.
Types: fact, preference, event, axiom (always holds), insight. The scope is incarnation (this repository) unless \
it holds for every project: then universal, or user. Give `file` if it is true only while that file stays as \
it is, and `supersedes` with the id of a known memory that it corrects."""


def build(view: View, session: Session, log: str, budget: int | None, by_tool: bool) -> Request | None:
    """Return the prompt, or None if there is nothing to learn from. `log` is the transcript, if there is one."""
    said = transcript.turns(log)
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
    reply_command = f"tur sleep --session {session['id']} --agent-id {view.me} --commit -"
    if by_tool:
        reply_command = f'sleep(session_id="{session["id"]}", memories=[...])'
    return prompts.prepare(view, _JOB, parts, drafts.ANSWER_SCHEMA, reply_command, budget)


def _task_lines(task: Task) -> list[str]:
    facts = [
        task["objective"],
        *task["context_breadcrumbs"][-5:],
        task["handover"].get("note") if task["handover"] else None,
    ]
    command = baseline_of(task).get("command")
    if command:
        facts.append(f"baseline `{command}`: {describe.baseline_result(task)}")
    return [
        f"{task['task_id']} ({task['status']}): {task['title']}",
        *(f"  {text.one_line(fact, 500)}" for fact in facts if fact),
    ]
