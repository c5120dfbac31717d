"""Cursor's hooks, fired from the file that `tur setup cursor` writes, with the payloads that its docs describe."""

import pytest

from tests.hooks.harness.stand_in import FREE, HIS, payload
from tests.tasks.snapshots.conftest import Hooked


@pytest.mark.slow
def test_the_shell_gate_denies_discarding_anothers_edit_and_is_silent_otherwise(repo, start, capsys):
    cursor = start("cursor")
    cursor.briefing()
    Hooked("carol", repo, capsys).edit(FREE)
    answer = cursor.fire("beforeShellExecution", command="git reset --hard", sandbox=False)
    assert answer.keys() == {"permission", "agent_message", "user_message"}
    assert answer["permission"] == "deny" and "carol has uncommitted edits" in answer["agent_message"]
    assert cursor.fire("beforeShellExecution", command="git restore README.md", sandbox=False) is None


@pytest.mark.slow
def test_a_failed_tool_gets_a_snapshot_and_the_messages(repo, start, tur):
    cursor = start("cursor")
    me = cursor.shell("wake")["agent_id"]
    tur("message", "send", me, "Mind the migration.")
    repo.write({"half-done.txt": "x"})
    call = {"tool_name": "Shell", "tool_input": {"command": "make"}, "failure_type": "error"}
    assert "Mind the migration." in cursor.briefing("postToolUseFailure", **call)
    assert "half-done.txt" in str(tur("snapshot", "list"))


def test_a_gates_warning_comes_after_the_tool_and_only_once(repo, fire, tur):
    tur("config", "write", "claims.enforce", "warn")
    call = {"tool_name": "Write", "tool_input": {"file_path": HIS}}
    assert fire("claude", "edit", payload("cursor", "preToolUse", repo.path, **call)) is None
    after = payload("cursor", "postToolUse", repo.path, **call)
    assert "claimed by bob" in fire("cursor", "deliver", after)["additional_context"]
    assert "claimed by bob" not in str(fire("cursor", "deliver", after))
