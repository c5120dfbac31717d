"""Calls each tool, and holds what it does against its annotations."""

import pytest

from tests.hook_support import add_remote

LESSON = "The clock fixture hides token expiry."
GRAPH = {"nodes": [{"id": "frozen-clock", "type": "Insight", "content": "Tests freeze time."}], "edges": []}
# A tool, its arguments, a path into its result, and what must be there. A lone tuple is a command of Bob's.
TOUR = [
    ("wake", {"token_budget": 500}, "agent_id", "alice"),
    ("register_agent", {"harness": "vim", "capabilities": ["python"]}, "capabilities", ["python"]),
    ("whoami", {}, "resolved_by", "environment"),
    ("list_agents", {"active_only": True}, "result.0.harness", "vim"),
    ("classify", {"text": "Fix a typo"}, "complexity", "trivial"),
    ("write_plan", {"plan": "1. Test"}, "plan", "1. Test"),
    ("set_mode", {"mode": "execute"}, "mode", "execute"),
    ("show_plan", {}, "plan", "1. Test"),
    ("show_task", {}, "result", None),
    ("create_task", {"task_id": "A", "title": "First", "priority": 0, "labels": ["x"]}, "priority", 0),
    (
        "create_task",
        {"task_id": "B", "title": "Next", "depends_on": ["A"], "parent": "A"},
        "status",
        "blocked",
    ),
    ("task_graph", {}, "critical_path", ["A", "B"]),
    ("list_tasks", {"status": "blocked"}, "result.0.task_id", "B"),
    ("next_task", {"label": "x", "claim": True, "ttl_minutes": 90}, "manifestation.lease_ttl_minutes", 90),
    (
        "claim_task",
        {"task_id": "A", "work_items": ["One"], "target_files": ["src/"]},
        "target_files",
        ["src/"],
    ),
    ("edit_task", {"baseline": "git status", "breadcrumbs": ["Clue"]}, "context_breadcrumbs", ["Clue"]),
    ("update_tasks", {"action": "add", "text": "Two"}, "work_items.1.title", "Two"),
    ("update_tasks", {"action": "start", "item": 2}, "work_items.1.status", "in_progress"),
    ("update_tasks", {"action": "replace", "item": 2, "text": "Deux"}, "work_items.1.title", "Deux"),
    ("update_tasks", {"action": "done", "item": "2"}, "work_items.1.done", True),
    (
        "update_tasks",
        {"action": "update", "items": [{"id": 2, "text": "Zwei"}]},
        "work_items.1.title",
        "Zwei",
    ),
    ("update_tasks", {"action": "remove", "item": 1}, "work_items.0.id", 2),
    ("update_tasks", {"action": "set", "items": ["Only"]}, "work_items.0.title", "Only"),
    ("check_task_item", {"item": "only"}, "work_items.0.done", True),
    ("show_task", {"task_id": "a", "at": "HEAD~1"}, "task_id", "A"),
    ("guard", {"paths": ["src/a.py"]}, "conflicts", []),
    ("guard", {"range": "HEAD..HEAD"}, "conflicts", []),
    ("heartbeat", {}, "renewed", ["A"]),
    ("note", {"content": "Found it."}, "task_id", "A"),
    ("read_notes", {"limit": 1}, "result.0.content", "Found it."),
    ("status", {}, "latest_note", "Found it."),
    ("verify_task", {"timeout": 60}, "verification_baseline.last_run_exit_code", 0),
    ("handover_task", {"note": "Yours", "needs": ["python"]}, "handover.note", "Yours"),
    ("accept_task", {"task_id": "A"}, "status", "in_progress"),
    ("complete_task", {}, "status", "completed"),
    ("reopen_task", {"task_id": "A"}, "status", "pending"),
    ("cancel_task", {"task_id": "B"}, "status", "cancelled"),
    (("task", "claim", "A"),),
    (("task", "handover", "--to", "alice"),),
    ("read_messages", {"wait": 5}, "result.0.sender", "bob"),
    ("ack_messages", {}, "result.0.sender", "bob"),
    ("reject_task", {"reason": "Busy", "task_id": "A"}, "manifestation.agent_id", "bob"),
    ("release_task", {"task_id": "A", "force": True}, "status", "pending"),
    ("send_message", {"to": "bob", "content": "Sorry", "type": "warn"}, "recipient", "bob"),
    ("write_board", {"key": "api", "value": {"port": 1}}, "version", 1),
    ("read_board", {"key": "api"}, "value", {"port": 1}),
    ("list_board", {}, "result.0.key", "api"),
    ("clear_board", {"all": True}, "result.0.key", "api"),
    ("coordinate", {}, "agent_id", "alice"),
    ("report_context", {"percent": 80.5}, "level", "yellow"),
    ("add_monitor", {"name": "built", "shell": "echo done", "match": "do"}, "status", "waiting"),
    ("list_monitors", {}, "result.0.status", "waiting"),
    ("check_monitors", {}, "result.0.status", "matched"),
    ("wait_monitor", {"name": "built"}, "detail", "done"),
    ("remove_monitor", {"name": "built"}, "name", "built"),
    ("learn", {"content": LESSON, "type": "fact", "tags": ["tests"], "file": "src/a.py"}, "type", "fact"),
    ("recall", {"query": "expiry", "effort": 2}, "result.0.content", LESSON),
    ("memory_diff", {"since": "1h"}, "result.0.status", "ADDED"),
    ("introspect", {}, "delegation.command", "introspect(graph={...})"),
    ("introspect", {"graph": GRAPH}, "delegation", None),
    ("diff", {"since": "1h", "type": "note"}, "result.0.kind", "note"),
    ("log", {"task_id": "B", "limit": 1}, "result.0.op", "task.cancel"),
    ("read_config", {"key": "claims.enforce"}, "value", "conflicts"),
    ("verify", {"strict": True}, "problems", []),
    ("sleep", {"note": "Bye"}, "memories", []),
    ("sync", {}, "conflicts", []),
    ("sync", {"list_conflicts": True}, "result", []),
]
# The released version has none of these. `git` runs in the worktree of the task L.
LATEST_SNAPSHOT = object()
FIRST_NOTE = object()
PROPOSAL = {"../proposal.jsonl": '{"task_id": "IDEA", "title": "An idea", "proposed": true}\n'}
LANDING = [
    ("start_task", {"task_id": "L", "title": "Land", "shared_files": ["README.md"]}, "branch", "task/L"),
    (("git", "rm", "-q", "src/b.py"),),
    (("git", "commit", "-qm", "Remove it"),),
    (("git", "rm", "-q", "README.md"),),
    ("take_snapshot", {"cwd": "../project.worktrees/L"}, "files", ["README.md"]),
    ("list_snapshots", {"task_id": "L"}, "result.0.agent_id", "alice"),
    ("restore_snapshot", {"cwd": "../project.worktrees/L"}, "files", ["README.md"]),
    ("show_snapshot", {}, "files", ["README.md"]),
    ("drop_snapshot", {"snapshot_id": LATEST_SNAPSHOT}, "files", ["README.md"]),
    (("git", "reset", "-q", "--hard"),),
    ("ask", {"text": "May it go?", "task_id": "L"}, "questions.0.by", "alice"),
    ("report", {}, "attention.0.kind", "question"),
    ("answer", {"task_id": "L", "text": "Yes."}, "questions.0.answer.text", "Yes."),
    ("defer_task", {"task_id": "L", "reason": "Later."}, "deferred.reason", "Later."),
    ("undo", {}, "op", "task.defer"),
    ("retract_note", {"note_id": FIRST_NOTE}, "content", "So that there is state."),
    ("task_diff", {"stat": True}, "files", ["src/b.py"]),
    ("forecast_tasks", {}, "result", []),
    ("handover_task", {"task_id": "L"}, "status", "handover"),
    (("task", "accept", "L"),),
    (("task", "complete", "L"),),
    ("review_task", {"task_id": "L", "approve": True}, "landing.review.by", "alice"),
    ("land_task", {"task_id": "L", "squash": True}, "landing.state", "landed"),
    ("why", {"path": "src/b.py"}, "result.0.task_id", "L"),
    ("revert_task", {"task_id": "L", "note": "Too early."}, "reopenings.0.note", "Too early."),
    ("list_attempts", {"task_id": "L"}, "result", []),
    (("import", "../proposal.jsonl"),),
    ("approve_task", {"task_id": "IDEA"}, "proposed", False),
]


def dig(value, path):
    for step in path.split("."):
        value = value[int(step) if step.isdigit() else step]
    return value


def changed(project, before):
    """What happened to each file of the state since then, leaving out the renewals that any write carries."""
    flags = ["--name-status", "--no-renames", "-I", "renewed_at", "-I", "last_heartbeat"]
    lines = project.git("diff", *flags, before, "tur/state").stdout.splitlines()
    return [
        line for line in lines if project.git("diff", *flags[2:], before, "tur/state", "--", line[2:]).stdout
    ]


def test_every_tool_works_and_keeps_to_its_annotations(call, project):
    tools = call.tools()
    need_a_forge = {"publish_task", "task_feedback"}  # tests/forges has them
    assert {step[0] for step in TOUR + LANDING if len(step) > 1} == set(tools) - need_a_forge
    add_remote(project)
    project.write(PROPOSAL)
    note_id = call("note", content="So that there is state.")["id"]
    for name, *step in TOUR + LANDING:
        if not step:
            project.run(*name, cwd="../project.worktrees/L") if name[0] == "git" else project.tur(
                *name, agent="bob"
            )
            continue
        arguments, path, expected = step
        arguments = {key: note_id if value is FIRST_NOTE else value for key, value in arguments.items()}
        if arguments.get("snapshot_id") is LATEST_SNAPSHOT:
            arguments["snapshot_id"] = call("show_snapshot")["id"]
        if "cwd" in arguments:
            arguments["cwd"] = str(project.path / arguments["cwd"])
        hints, before = tools[name].annotations, project.tip()
        assert dig(call(name, **arguments), path) == expected, (name, arguments)
        after = project.tip()
        if hints.read_only_hint:
            assert after == before and not hints.destructive_hint, name
        elif hints.idempotent_hint:
            call(name, **arguments)
            assert changed(project, after) == [], name
        if not hints.destructive_hint and after != before:
            assert project.git("diff", "--name-only", "--diff-filter=D", before, after).stdout == "", name


@pytest.mark.parametrize(
    ("name", "arguments"),
    [
        ("read_messages", {"wait": 0.01}),
        ("send_message", {"content": "Hello."}),
        (
            "write_board",
            {"key": "task", "value": {"task_id": "A", "title": "First", "status": "in_progress"}},
        ),
        ("claim_task", {"task_id": "A", "title": "First"}),
    ],
)
def test_a_tool_that_reaches_the_remote_says_so(call, project, name, arguments):
    remote = add_remote(project)
    call("wake")
    call("sync")
    call("note", content="Not pushed yet.")
    before = remote.tip()
    call(name, **arguments)
    assert remote.tip() != before and call.tools()[name].annotations.open_world_hint
