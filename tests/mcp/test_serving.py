"""A server that runs for long, beside other processes, in many folders, with many calls at once."""

import json
import os
import shlex
import shutil
import sys
import time

import pytest

from tests.support import Project


def test_another_process_s_write_is_seen_at_once(call, project):
    assert call("list_tasks")["result"] == []
    project.tur("task", "claim", "A", "-t", "His", "--target", "src/", agent="bob")
    assert call("show_task", task_id="A")["manifestation"]["agent_id"] == "bob"
    call.refused("FileClaimedError", "claim_task", title="Hers", target_files=["src/a.py"])
    project.tur("config", "write", "claims.enforce", "warn")
    project.git("gc", "-q", "--prune=now")
    shutil.rmtree(project.path / ".git" / "tur")
    assert call("read_config", key="claims.enforce")["value"] == "warn"
    assert call("note", content="Still writable.")["sender"] == "alice"


def test_outside_a_repository_it_serves_and_says_what_is_wrong(full_server, tmp_path):
    assert "cwd" in full_server.refused("NotARepositoryError", "wake")["hint"]
    assert "no folder" in full_server.refused("NotARepositoryError", "wake", cwd="nowhere")["message"]
    full_server.refused("ValidationError", "wake", cwd="a\0b")
    later = Project.create(tmp_path / "later")
    assert full_server.at(later)("wake")["agent_id"] == "alice"


def test_paths_are_relative_to_cwd(call, project):
    task = call("claim_task", title="A", target_files=["b.py"], cwd=str(project.path / "src"))
    assert task["target_files"] == ["src/b.py"]


def test_each_worktree_has_its_own_branch_and_files(call, project):
    worktree = project.worktree("B")
    there = call.at(worktree)
    worktree.write({"only-here": ""})
    call("create_task", task_id="B", title="There", baseline="git hash-object only-here")
    assert there("claim_task")["task_id"] == "B"
    call("claim_task", task_id="A", title="Here")
    assert (call("show_task")["task_id"], there("show_task")["task_id"]) == ("A", "B")
    assert there("verify_task")["verification_baseline"]["last_run_exit_code"] == 0
    worktree.git("switch", "-qc", "A")
    assert there("show_task")["task_id"] == "A"


def test_a_folder_that_becomes_another_repository_is_served_as_that(call, project, tmp_path):
    deep = project.path / "vendor" / "lib"
    deep.mkdir(parents=True)
    call("write_board", key="outer", value=1)
    assert len(call("list_board", cwd=str(deep))["result"]) == 1
    Project(deep.parent).git("init", "-q")
    assert call("list_board", cwd=str(deep))["result"] == []

    shutil.rmtree(project.path / ".git")
    project.git("init", "-q", "--object-format=sha256")
    call("write_board", key="new", value=1)
    assert [each["key"] for each in call("list_board")["result"]] == ["new"]
    assert len(project.tip()) == 64


def test_parallel_calls_are_all_stored(call):
    call("claim_task", title="Many", work_items=[f"Step {number}" for number in range(32)])
    started = [call.start("check_task_item", item=number + 1) for number in range(32)]
    started += [call.start("note", content=f"Finding {number}") for number in range(32)]
    started += [call.start(tool) for tool in ("status", "show_task", "diff") * 4]
    assert [value for failed, value in map(call.finish, started) if failed] == []
    assert all(item["done"] for item in call("show_task")["work_items"])
    assert len(call("read_notes")["result"]) == 32


def test_calls_that_wait_hold_up_no_other(call):
    """There are more of them than the 40 threads that the SDK reads and writes the protocol with."""
    call("add_monitor", name="never", file="never")
    waiting = [call.start("wait_monitor", name="never", timeout=600) for _ in range(42)]
    try:
        assert call("whoami")["id"] == "alice"
    finally:
        call.start("remove_monitor", name="never")
    assert {call.finish(each)[1]["error_type"] for each in waiting} == {"KeyNotFoundError"}


@pytest.mark.slow
def test_a_cancelled_wait_stops(call, project):
    runs = project.path / "runs"
    call("add_monitor", name="slow", shell="echo >>runs; exit 1")
    waiting = call.start("wait_monitor", name="slow", timeout=600)
    while not runs.exists() and not waiting.done():
        time.sleep(0.01)
    assert waiting.cancel()
    # A wait that went on would run the command at least once a second, for ever.
    for _ in range(5):
        seen = runs.read_text()
        time.sleep(1.5)
        if runs.read_text() == seen:
            return
    pytest.fail("the monitor's command is still being run")


def test_a_baseline_neither_reads_nor_writes_the_protocol(call):
    program = 'import sys; print("read", len(sys.stdin.read())); print(\'{"jsonrpc": "2.0", "id": 1}\')'
    call("claim_task", title="A", baseline=shlex.join([sys.executable, "-c", program]))
    verifying = call.start("verify_task", timeout=60)
    assert all(call("whoami")["id"] == "alice" for _ in range(5))
    assert call.finish(verifying)[1]["verification_baseline"]["last_run"]["tail"].startswith("read 0\n")


def test_a_long_list_is_cut_and_says_so(call, project):
    lines = [json.dumps({"task_id": f"T-{number}", "title": "One"}) for number in range(21)]
    project.write({"tasks.jsonl": "\n".join(lines)})
    project.tur("import", "tasks.jsonl")
    page, everything = call("list_tasks"), call("list_tasks", limit=99)
    assert len(page["result"]) == 20 and "limit" in page["warnings"][0]
    assert len(everything["result"]) == 21 and "warnings" not in everything
    assert len(call("diff", type="task", limit=3)["result"]) == 3


@pytest.mark.skipif(sys.platform != "linux", reason="needs a file system that takes any bytes in a name")
def test_a_file_name_that_is_not_utf8_does_not_end_the_server(call, project):
    project.tur("task", "claim", "A", "-t", "His", "--target", "src/", agent="bob")
    project.write({os.fsdecode(b"src/caf\xe9.py"): ""})
    project.git("add", ".")
    assert "src/caf" in call.refused("FileClaimedError", "guard")["message"]
