"""What each role of a runner's agent may do. A command or a write that is not granted here is refused.

Every front end asks `require_command`, by the command's name in `tur`. Every write is also checked by its name in
the history, which covers the hooks and the steps inside a command. `task_scope` then checks what the write changed.
"""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import NamedTuple

from turgit.errors import NotAllowedError
from turgit.store.view import Assignment, Role


class Grant(NamedTuple):
    """Some commands, the writes that they or the hooks make, and the roles that may use them."""

    roles: tuple[Role, ...]
    commands: str
    writes: str = ""


_ALL: tuple[Role, ...] = ("worker", "reviewer", "planner")

READING = Grant(
    _ALL,
    "status, report, diff, log, why, verify, export, guard, recall, completion, demo, config list, config read, "
    "task list, task show, task graph, task diff, task forecast, task next, note read, plan show, plan classify, "
    "snapshot list, snapshot show, attempt list, attempt show, attempt log, agent list, agent whoami, board list, "
    "board read, message read, monitor list, memory recall, memory diff, memory verify, hook list, "
    "tur-adm memory list, tur-adm memory view, tur-adm message inspect, tur-adm session list, "
    "tur-adm persona list, tur-adm persona view, tur-adm persona export",
)
GRANTS = (
    READING,
    # Any agent has a session, which its harness's hooks open, keep alive and close.
    Grant(
        _ALL,
        "wake, hook run, agent heartbeat, agent context, message ack",
        "session.wake session.sleep agent.heartbeat agent.context note.checkpoint message.ack janitor.clean",
    ),
    Grant(("worker", "reviewer"), "exec"),
    Grant(("reviewer",), "task review", "task.review"),
    # A worker does its own task, splits it and proposes other work.
    Grant(
        ("worker",),
        "task start, task claim, task accept, task create, task update, task check, task verify, task complete, "
        "task handover, task release, task reopen, task cancel, item add, item remove, item replace, item done, "
        "item start, item set, item update, plan write, plan mode, snapshot take, snapshot restore, undo, sleep",
        "task.start task.claim task.wait task.accept task.create task.update task.check task.verify task.complete "
        "task.mend task.handover task.release task.reopen task.cancel item.edit plan.write undo",
    ),
    # It also talks, and waits for things.
    Grant(
        ("worker",),
        "task ask, note write, note retract, message send, board write, learn, memory learn, agent register, "
        "monitor add, monitor check, monitor wait, monitor remove",
        "task.ask note.write note.retract message.send board.write memory.learn agent.register "
        "monitor.add monitor.check monitor.remove",
    ),
    # These are for people, and for the runner itself.
    Grant(
        (),
        "task land, task revert, task publish, task feedback, task answer, task approve, task defer, task reject, "
        "task edit, config write, import, run, draft, ui, init, setup, doctor, sync, hook install, hook uninstall, "
        "snapshot drop, board clear, agent coordinate, introspect, memory introspect, tur-adm purge, tur-adm clean, "
        "tur-adm memory approve, tur-adm memory forget, tur-adm session end, tur-adm persona init, "
        "tur-adm persona import, tur-adm persona set",
        "run.state attempt.end attempt.count "
        "task.land task.revert task.answer task.approve task.defer task.reject task.override "
        "task.publish task.feedback config.write import draft init doctor.fix "
        "board.clear agent.coordinate agent.steer memory.introspect memory.approve memory.forget session.end "
        "persona.init persona.import persona.set",
    ),
)
_REFUSED_FLAGS = ("force", "trust")

ROLES_BY_COMMAND = {name: grant.roles for grant in GRANTS for name in grant.commands.split(", ")}
ROLES_BY_WRITE = {name: grant.roles for grant in GRANTS for name in grant.writes.split()}

_ADVICE: dict[Role, str] = {
    "worker": 'go on with your own task; if a person must decide, ask and then stop: tur task ask "QUESTION"',
    "reviewer": 'read the work, and give your verdict: tur task review {task_id} --approve, or --reject -n "WHY"',
    "planner": "read the repository, and write only the plan",
}
AFTER_COMPLETION = "commit on your task's branch, run `tur task complete`, and stop: the runner does the rest"
_WORKER_ADVICE = {
    "task land": AFTER_COMPLETION,
    "task publish": AFTER_COMPLETION,
    "task review": AFTER_COMPLETION,
    "task answer": "only a person answers; stop now, and the task goes on once there is an answer",
    "task defer": 'if you can\'t finish now: tur task handover -n "what is done, and what is next"',
    "task edit": "change it with: tur task update --help",
    "import": "propose each task instead: tur task create -t TITLE",
    "sync": "the runner syncs for you",
}


def advice(assignment: Assignment) -> str:
    """Return what an agent in this role should do when it is refused."""
    return _ADVICE[assignment.role].format(task_id=assignment.task_id)


def refusal(assignment: Assignment, action: str, hint: str | None = None) -> NotAllowedError:
    """Return the error for an action, such as "land", that the agent's role doesn't allow."""
    message = f"{assignment.agent_id} is a runner's {assignment.role}, and may not {action}"
    return NotAllowedError(message, hint or advice(assignment), task_id=assignment.task_id)


def may_run(assignment: Assignment | None, command: str) -> bool:
    """Return whether a caller may run a command, such as "task land" or "tur-adm purge"."""
    return assignment is None or assignment.role in ROLES_BY_COMMAND.get(command, ())


def require_command(assignment: Assignment | None, command: str, arguments: Mapping[str, object]) -> None:
    """Raise NotAllowedError unless the caller may run this command with these arguments."""
    if assignment is None:
        return
    if not may_run(assignment, command):
        spelled = command if command.startswith("tur-adm") else f"tur {command}"
        hint = _WORKER_ADVICE.get(command) if assignment.role == "worker" else None
        raise refusal(assignment, f"run `{spelled}`", hint)
    for flag in _REFUSED_FLAGS:
        if arguments.get(flag):
            raise refusal(assignment, f"use --{flag}")


def require_write(assignment: Assignment | None, name: str) -> None:
    """Raise NotAllowedError unless the caller may make the write that has this name in the history."""
    if assignment and assignment.role not in ROLES_BY_WRITE.get(name, ()):
        raise refusal(assignment, f"make the change `{name}`")


def adapted_hint(assignment: Assignment, hint: str) -> str:
    """Return an error's hint without the alternatives that the agent's role doesn't allow."""
    clauses = re.split(r"; (?:or,? )?|, or ", hint)
    allowed = [clause for clause in clauses if not _suggests_refused(assignment, clause)]
    if allowed == clauses:
        return hint
    if not any("tur " in clause for clause in allowed):
        return advice(assignment)
    return "; ".join(allowed)


def _suggests_refused(assignment: Assignment, clause: str) -> bool:
    if any(words in clause for words in ("--force", "--trust", "--claim", "TUR_AGENT_ID")):
        return True
    named = (name for name in ROLES_BY_COMMAND if re.search(rf"\b(tur |(?=tur-adm)){name}\b", clause))
    return not all(may_run(assignment, name) for name in named)
