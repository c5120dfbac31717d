"""What a model may get wrong in a call."""

import pytest


@pytest.mark.parametrize(
    ("error_type", "tool", "arguments", "named"),
    [
        ("UsageError", "claim_task", {"title": "A", "targets": ["src/"]}, "targets"),
        ("UsageError", "sleep", {"sampler": "x"}, "sampler"),
        ("UsageError", "note", {}, "content"),
        ("UsageError", "note", {"content": None}, "content"),
        ("UsageError", "guard", {"paths": ["a"], "range": "A..B"}, "range"),
        ("UsageError", "add_monitor", {"name": "A", "pid": 0}, "pid"),
        ("UsageError", "clear_board", {}, "key"),
        ("ValidationError", "note", {"content": True}, "content"),
        ("ValidationError", "note", {"content": "A", "cwd": ["."]}, "cwd"),
        ("ValidationError", "claim_task", {"title": "A", "force": "perhaps"}, "force"),
        ("ValidationError", "claim_task", {"title": "A", "work_items": [[1]]}, "work_items"),
        ("ValidationError", "claim_task", {"title": "A", "target_files": "['a', 'b']"}, "array"),
        ("ValidationError", "claim_task", {"title": "A", "target_files": '["\\ud800"]'}, "UTF-8"),
        ("ValidationError", "list_tasks", {"limit": True}, "limit"),
        ("ValidationError", "list_tasks", {"limit": "true"}, "limit"),
        ("ValidationError", "list_tasks", {"limit": "many"}, "limit"),
        ("ValidationError", "list_tasks", {"ready": "5"}, "ready"),
        ("ValidationError", "show_task", {"task_id": 1.10}, "task_id"),
        ("ValidationError", "list_tasks", {"limit": -1}, "limit"),
        ("ValidationError", "list_tasks", {"limit": 1.5}, "limit"),
        ("ValidationError", "update_tasks", {"action": "drop"}, "remove"),
        ("ValidationError", "show_task", {"at": "a\0b"}, "at"),
        ("LimitExceededError", "note", {"content": "x" * 70_000}, "64 KiB"),
    ],
)
def test_a_bad_call_is_refused_by_name_and_changes_nothing(call, project, error_type, tool, arguments, named):
    assert named in call.refused(error_type, tool, **arguments)["message"]
    assert project.tip() is None


def test_what_clients_commonly_send_is_understood(call):
    task = call("create_task", title="A", objective=None, priority=1.0, work_items='["One", "Two"]')
    assert (task["priority"], len(task["work_items"])) == (1, 2)
    assert len(call("list_tasks", status='["pending"]')["result"]) == 1
    assert call("write_board", key="nothing", value=None)["value"] is None


def test_scalars_may_come_as_text_and_ids_as_numbers(call):
    task = call(
        "claim_task", task_id=7, title=2024, work_items="One", target_files="[id]/a.ts", force="False"
    )
    assert (task["task_id"], task["title"], task["target_files"]) == ("7", "2024", ["[id]/a.ts"])
    assert call("create_task", title="true", priority="1", depends_on=[7])["depends_on"] == ["7"]
    assert call("create_task", title="B", priority=" 1 ", depends_on="7")["priority"] == 1
    assert len(call("list_tasks", limit="2")["result"]) == 2
    assert call("list_tasks", ready="true")["result"] == []
    assert call("check_task_item", item="1", done="true")["work_items"][0]["done"]
    assert not call("check_task_item", item=1, done="false")["work_items"][0]["done"]
    assert call("learn", content="A lesson", confidence="0.8")["confidence"] == 0.8
    assert call("status", wait_for_previous=True)["active_task"]["task_id"] == "7"


def test_an_empty_optional_argument_counts_as_left_out(call):
    call("create_task", task_id="A", title="Fix", objective="Round up", baseline="false", work_items=["One"])
    before = call("claim_task", task_id="A")
    changing = {"manifestation": None, "warnings": None}
    for tool in ("claim_task", "edit_task"):
        blanks = dict.fromkeys(call.tools()[tool].input_schema["properties"].keys() - {"cwd"}, "")
        after = call(tool, **blanks | {"target_files": [""], "objective": " "})
        assert after | changing == before | changing
    items = call("update_tasks", action="update", item="", items=[{"id": "1", "text": "", "status": "done"}])
    assert [(each["title"], each["done"]) for each in items["work_items"]] == [("One", True)]
    call.refused("EvidenceError", "complete_task", task_id="", force="null")

    cleared = call("edit_task", clear=["objective", "baseline"])
    assert (cleared["objective"], cleared["verification_baseline"]) == ("", None)
    assert call("write_board", key="empty", value="")["value"] == ""
    assert call("write_board", key="nested", value={"a": "", "b": [[None]]})["value"] == {
        "a": "",
        "b": [[None]],
    }
    memories = [{"content": "Tabs win.", "type": "", "scope": "", "supersedes": ""}]
    assert call("sleep", note="", session_id="", memories=memories)["memories"][0]["type"] == "insight"


def odd_values(schema):
    kinds = {part.get("type") for part in schema.get("anyOf", [schema])}
    yield from ["", "a\0b", "--help"] if "string" in kinds and "enum" not in schema else []
    yield from [0, 2**31 - 1, 10**30] if kinds & {"integer", "number"} else []
    yield from [[""], ["a\0b"], [{"id": [], "content": {}}]] if "array" in kinds else []
    yield from [{"nodes": [7]}] if "object" in kinds else []


@pytest.mark.slow
def test_no_odd_value_is_reported_as_a_bug(call):
    usual = {"action": "update", "mode": "plan", "percent": 1, "item": 1}
    call("claim_task", task_id="A", title="First", work_items=["One"], baseline="git status")
    bugs = []
    for name, tool in call.tools().items():
        schema = tool.input_schema
        needed = {each: usual.get(each, "A") for each in schema.get("required", ())}
        needed |= {"timeout": 0} if name == "wait_monitor" else {}
        waits = {"wait", "timeout"} if name in ("read_messages", "wait_monitor") else set()
        for argument in sorted(set(schema["properties"]) - waits - {"cwd"}):
            for value in odd_values(schema["properties"][argument]):
                failed, result = call.finish(call.start(name, **needed | {argument: value}))
                if failed and result["error_type"] == "InternalError":
                    bugs.append((name, argument, value, result["message"]))
    assert bugs == []
    assert call("verify")["problems"] == []
