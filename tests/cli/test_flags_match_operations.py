"""The commands are written by hand, and must offer what their operations declare."""

import click
import pytest

from turgit.api import TOOLS
from turgit.cli import root

# For each tool: the parameters that its commands leave out on purpose, or get from a flag of another name.
NOT_A_FLAG = {
    "sleep": "memories transcript",  # --commit and LOG
    "introspect": "graph",  # --commit
    "edit_task": "clear",  # an empty text does that
    "update_tasks": "action",  # the command's name
    "diff": "limit",
    "memory_diff": "limit",
}
# The flags that are no parameter: they choose how a result is shown, or are another way to give one.
NOT_A_PARAMETER = {
    "sleep": "log commit",
    "introspect": "commit",
    "learn": "commit",
    "recall": "deep mermaid",
    "task_graph": "form",
    "send_message": "words",
    "answer": "all_failed",
    "ack_messages": "everything",
    "read_board": "raw",
    "sync": "remote remote_ref force",  # only a person chooses where the state is published
}
EVERYWHERE = {"as_json", "agent_id", "named"}


def flags_of(words):
    command = root.group("tur")
    for name in words.split():
        command = command.get_command(click.Context(command), name)
    return {each.name for each in command.params if not getattr(each, "hidden", False)} - EVERYWHERE


@pytest.mark.parametrize("name", TOOLS)
def test_each_parameter_is_a_flag_and_each_flag_a_parameter(name):
    tool = TOOLS[name]
    flags = set().union(*map(flags_of, tool.commands))
    assert tool.parameters.keys() - flags == set(NOT_A_FLAG.get(name, "").split())
    assert flags - tool.parameters.keys() == set(NOT_A_PARAMETER.get(name, "").split())
    assert set(tool.unlisted) <= tool.parameters.keys()
