"""Which tools there are, and what their list costs a model."""

import json
import re
from pathlib import Path

import click
from jsonschema import Draft202012Validator

from turgit.api import TOOLS
from turgit.cli import root

FOR_PEOPLE = (
    "init",
    "hook",
    "config write",
    "doctor",
    "export",
    "import",
    "setup",
    "ui",
    "demo",
    "run",
    "draft",
    "attempt show",  # prompts and transcripts are private to a machine
    "attempt log",
    "exec",  # it becomes the given program, so it needs a shell
    "task edit",
    "completion",
)
DEFAULT = """wake sleep status note learn recall diff list_tasks show_task create_task claim_task check_task_item
update_tasks verify_task handover_task accept_task complete_task send_message read_messages ack_messages
write_board read_board start_task land_task ask"""
PROMISED = {
    "sleep": "note memories",
    "note": "content",
    "learn": "content type scope",
    "recall": "query limit",
    "show_task": "task_id",
    "claim_task": "task_id title objective work_items depends_on target_files ttl_minutes force",
    "check_task_item": "item task_id done",
    "update_tasks": "action",
    "handover_task": "task_id note",
    "complete_task": "task_id",
    "send_message": "to content type",
    "ack_messages": "message_ids",
    "write_board": "key value",
    "read_board": "key",
}


def agent_commands(group, path=()):
    context = click.Context(group)
    for name in group.list_commands(context):
        if (words := " ".join((*path, name))) not in FOR_PEOPLE:
            command = group.get_command(context, name)
            yield from agent_commands(command, (*path, name)) if isinstance(command, click.Group) else [words]


def test_each_command_for_agents_has_exactly_one_tool(full_server):
    covered = [command for name in full_server.tools() for command in TOOLS[name].commands]
    assert sorted(covered) == sorted(agent_commands(root.group("tur")))


def test_the_default_tools_and_their_arguments(default_server):
    tools = default_server.tools()
    assert sorted(tools) == sorted(DEFAULT.split())
    for name, arguments in PROMISED.items():
        assert set(arguments.split()) <= set(tools[name].input_schema["properties"]), name


def test_the_default_list_is_at_most_11000_characters(default_server):
    listed = [
        {"name": tool.name, "description": tool.description, "inputSchema": tool.input_schema}
        for tool in default_server.tools().values()
    ]
    assert len(json.dumps(listed, separators=(",", ":"))) <= 11_000


def test_each_tool_is_described_and_has_a_closed_schema_with_cwd(full_server):
    for tool in full_server.tools().values():
        Draft202012Validator.check_schema(tool.input_schema)
        assert tool.description and tool.input_schema["additionalProperties"] is False
        assert "cwd" in tool.input_schema["properties"]


def parts_of(schema):
    yield schema
    for part in (*schema.get("properties", {}).values(), *schema.get("anyOf", ()), schema.get("items")):
        yield from parts_of(part) if part is not None else ()


def test_every_schema_has_the_shape_that_strict_clients_ask_for(full_server):
    for name, tool in full_server.tools().items():
        for part in parts_of(tool.input_schema):
            assert "type" in part or "anyOf" in part, name
            assert part.get({"object": "properties", "array": "items"}.get(part.get("type")), True), name
            assert ("properties" in part) == (part.get("type") == "object"), name


def test_the_instructions_are_short_and_name_only_default_tools(default_server):
    instructions = default_server.client.instructions
    named = set(re.findall(r"\w+", instructions)) & set(TOOLS)
    assert {"wake", "claim_task", "handover_task", "sleep"} <= named <= set(DEFAULT.split())
    assert len(instructions) < 1000


def test_a_tool_that_is_not_offered_is_refused(default_server):
    assert "--tools all" in default_server.refused("UsageError", "introspect")["hint"]
    assert "claim_task" in default_server.refused("UsageError", "sample", prompt="hello")["hint"]


def test_the_manual_names_every_tool():
    manual = (Path(__file__).parents[2] / "docs" / "reference" / "mcp.md").read_text(encoding="utf-8")
    assert [name for name in TOOLS if f"`{name}`" not in manual] == []
