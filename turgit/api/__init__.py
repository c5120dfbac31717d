"""The Python API, and the list of tools that the MCP server offers.

Each `Tool` line of `Turgit` makes one operation both a Python method and an MCP tool. `tool` derives the name,
description and JSON schema from the operation's signature, and `arguments` checks and converts what a caller sends.
Every call gets a new workspace, so nothing stays open between calls.
"""

from __future__ import annotations

import copy
import os
from collections.abc import Mapping
from typing import Any, Self

from turgit import failure
from turgit.api import arguments
from turgit.api.tool import Effect, Tool
from turgit.errors import TurError
from turgit.git import Repo
from turgit.landing import forecast, land, revert, review
from turgit.landing.pull_requests import feedback, publish
from turgit.memory import changes, concepts, learning
from turgit.memory import recall as recalling
from turgit.runtime import roles
from turgit.runtime.workspace import Workspace
from turgit.session import context_report
from turgit.session import sleep as sleeping
from turgit.session import status as overview
from turgit.session import wake as waking
from turgit.store import diff as diffing
from turgit.store import settings
from turgit.store.operation import R
from turgit.supervise import operation_log, runs
from turgit.supervise import report as reporting
from turgit.supervise import undo as undoing
from turgit.supervise import verify as verifying
from turgit.supervise import why as explaining
from turgit.sync import sync_and_join
from turgit.tasks import board, edit, finish, items, queries, questions
from turgit.tasks.claims import claims
from turgit.tasks.claims import guard as guarding
from turgit.tasks.dependencies import dependency_graph
from turgit.tasks.handover import handover, receive
from turgit.tasks.snapshots import commands
from turgit.team import agents, complexity, coordinator, messages, monitor_checks, monitors, notes, sessions
from turgit.worktrees import baseline as verify_baseline
from turgit.worktrees import start

READS, ADDS, OVERWRITES, IDEMPOTENT, REACHES_OUT, RUNS = Effect
_REPLACES = OVERWRITES | REACHES_OUT
_ITEM_COMMANDS = "item add, item remove, item replace, item done, item start, item set, item update"


class Turgit:
    """One agent in one repository. Each call sees what any other process has written."""

    def __init__(self, path: str | os.PathLike[str] = ".", agent_id: str | None = None) -> None:
        self._repo = Repo(path)
        self._agent_id = agent_id
        self.warnings: list[str] = []
        """The warnings of the latest call, which a command would print on stderr."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        """Do nothing: no file stays open between calls, and leases continue."""

    def _call(self, tool: Tool[..., R], given: Mapping[str, object]) -> R:
        """Check the arguments, and run a tool's operation in a new workspace. Raise only TurError."""
        try:
            checked = tool.checked(arguments.as_json(given))
            folder = checked.pop("cwd", None)
            place = os.path.join(self._repo.cwd, folder) if folder else copy.copy(self._repo)
            ws = Workspace(place, self._agent_id)
            ws.by_tool = True
            self.warnings = ws.warnings
            roles.require_command(ws.identity.assignment, tool.commands[0], checked)
            return ws.run(tool.operation, **checked)
        except TurError:
            raise
        except Exception as error:
            raise failure.as_tur_error(error) from error

    # Sessions, notes and plans.
    wake = Tool(waking.run, "wake", ADDS | IDEMPOTENT | REACHES_OUT, default=True)
    sleep = Tool(
        sleeping.run, "sleep", ADDS | IDEMPOTENT | REACHES_OUT, default=True, unlisted="token_budget"
    )
    status = Tool(overview.status, "status", READS, default=True)
    note = Tool(edit.write_note, "note write", ADDS, default=True)
    read_notes = Tool(notes.read, "note read", READS)
    show_plan = Tool(sessions.show, "plan show", READS)
    write_plan = Tool(sessions.write_plan, "plan write", OVERWRITES | IDEMPOTENT)
    set_mode = Tool(sessions.set_mode, "plan mode", ADDS | IDEMPOTENT)
    classify = Tool(complexity.judge, "plan classify", READS)

    # Tasks. Any write to one may claim it again, which the remote confirms.
    list_tasks = Tool(queries.list_tasks, "task list", READS, default=True, unlisted="at parent", page=20)
    show_task = Tool(queries.show, "task show", READS, default=True)
    task_graph = Tool(dependency_graph.graph, "task graph", READS)
    create_task = Tool(edit.create, "task create", ADDS, default=True, unlisted="expect")
    claim_task = Tool(
        claims.claim_or_wait,
        "task claim",
        _REPLACES | IDEMPOTENT,
        default=True,
        unlisted="if_version expect labels parent wait apply",
    )
    next_task = Tool(queries.next_or_claim, "task next", ADDS | REACHES_OUT)
    edit_task = Tool(edit.update, "task update", _REPLACES | IDEMPOTENT)
    check_task_item = Tool(
        items.check, "task check", ADDS | IDEMPOTENT | REACHES_OUT, default=True, unlisted="if_version"
    )
    update_tasks = Tool(items.edit, _ITEM_COMMANDS, _REPLACES, default=True)
    verify_task = Tool(
        verify_baseline.verify, "task verify", _REPLACES | RUNS, default=True, unlisted="if_version"
    )
    handover_task = Tool(
        handover.hand_over, "task handover", _REPLACES | IDEMPOTENT, default=True, unlisted="if_version"
    )
    accept_task = Tool(
        receive.accept, "task accept", _REPLACES | IDEMPOTENT, default=True, unlisted="if_version"
    )
    reject_task = Tool(receive.reject, "task reject", ADDS | REACHES_OUT)
    complete_task = Tool(finish.complete, "task complete", _REPLACES, default=True, unlisted="if_version")
    release_task = Tool(finish.release, "task release", _REPLACES)
    cancel_task = Tool(finish.cancel, "task cancel", _REPLACES)
    reopen_task = Tool(finish.reopen, "task reopen", _REPLACES)

    # From a claim to the trunk.
    start_task = Tool(
        start.start,
        "task start",
        _REPLACES | IDEMPOTENT | RUNS,
        default=True,
        unlisted="trust objective depends_on expect breadcrumbs priority labels parent",
    )
    land_task = Tool(land.land, "task land", _REPLACES | IDEMPOTENT | RUNS, default=True, unlisted="mark")
    publish_task = Tool(publish.publish, "task publish", _REPLACES | IDEMPOTENT)
    task_feedback = Tool(feedback.feedback, "task feedback", _REPLACES | IDEMPOTENT)
    forecast_tasks = Tool(forecast.forecast, "task forecast", READS)
    task_diff = Tool(review.diff, "task diff", READS)
    why = Tool(explaining.why, "why", READS | REACHES_OUT, page=20)
    revert_task = Tool(revert.revert, "task revert", _REPLACES | RUNS)
    review_task = Tool(review.review, "task review", _REPLACES)

    # Decisions and mistakes.
    ask = Tool(questions.ask, "task ask", ADDS | IDEMPOTENT | REACHES_OUT, default=True)
    answer = Tool(questions.answer, "task answer", ADDS | REACHES_OUT)
    approve_task = Tool(questions.approve, "task approve", ADDS | REACHES_OUT)
    defer_task = Tool(questions.defer, "task defer", _REPLACES)
    report = Tool(reporting.report, "report", READS)
    list_attempts = Tool(runs.list_attempts, "attempt list", READS, page=20)
    undo = Tool(undoing.undo, "undo", _REPLACES)
    retract_note = Tool(notes.retract, "note retract", _REPLACES)

    # Uncommitted work.
    list_snapshots = Tool(commands.list_snapshots, "snapshot list", READS, page=20)
    take_snapshot = Tool(commands.take, "snapshot take", ADDS | IDEMPOTENT)
    restore_snapshot = Tool(commands.restore, "snapshot restore", OVERWRITES)
    show_snapshot = Tool(commands.show, "snapshot show", READS)
    drop_snapshot = Tool(commands.drop, "snapshot drop", OVERWRITES)

    # Memory.
    learn = Tool(learning.learn, "learn, memory learn", ADDS | IDEMPOTENT, default=True)
    recall = Tool(
        recalling.recall,
        "recall, memory recall",
        READS,
        default=True,
        unlisted="all",
        for_model=recalling.with_past_work,
    )
    introspect = Tool(concepts.introspect, "introspect, memory introspect", OVERWRITES | IDEMPOTENT)
    memory_diff = Tool(changes.memory_diff, "memory diff", READS, page=50)

    # Other agents. A wait for a message syncs, and a write to the board may claim a task.
    send_message = Tool(messages.send, "message send", ADDS | REACHES_OUT, default=True)
    read_messages = Tool(messages.receive, "message read", READS | REACHES_OUT, default=True, page=50)
    ack_messages = Tool(messages.ack, "message ack", ADDS | IDEMPOTENT, default=True)
    write_board = Tool(board.put, "board write", _REPLACES | IDEMPOTENT, default=True, unlisted="force")
    read_board = Tool(board.read, "board read", READS, default=True)
    list_board = Tool(board.list_entries, "board list", READS)
    clear_board = Tool(board.clear, "board clear", OVERWRITES)
    register_agent = Tool(agents.register, "agent register", ADDS | IDEMPOTENT)
    whoami = Tool(agents.whoami, "agent whoami", READS)
    list_agents = Tool(agents.list_agents, "agent list", READS)
    heartbeat = Tool(claims.heartbeat, "agent heartbeat", ADDS)
    coordinate = Tool(coordinator.coordinate, "agent coordinate", _REPLACES)
    report_context = Tool(context_report.report, "agent context", _REPLACES)
    add_monitor = Tool(monitors.add, "monitor add", OVERWRITES | RUNS)
    list_monitors = Tool(monitors.list_monitors, "monitor list", READS)
    check_monitors = Tool(monitor_checks.check, "monitor check", _REPLACES | RUNS)
    wait_monitor = Tool(monitor_checks.wait_for, "monitor wait", _REPLACES | RUNS)
    remove_monitor = Tool(monitors.remove, "monitor remove", OVERWRITES)

    # The state as a whole.
    diff = Tool(diffing.diff, "diff", READS, default=True, page=50)
    log = Tool(operation_log.operations, "log", READS, page=50)
    verify = Tool(verifying.verify, "verify, memory verify", READS)
    guard = Tool(guarding.check, "guard", READS)
    read_config = Tool(settings.read, "config list, config read", READS)
    sync = Tool(sync_and_join.run, "sync", _REPLACES | IDEMPOTENT)


TOOLS: dict[str, Tool[..., Any]] = {
    name: each for name, each in vars(Turgit).items() if isinstance(each, Tool)
}
