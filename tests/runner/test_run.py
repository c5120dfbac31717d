"""`tur run`, with shell scripts for agents."""

import os
import pty
import signal

import psutil
import pytest

from tests.landing.shop import read, rev
from tests.runner.runs import FINISH, WORK, plan, run
from tests.sync.network import eventually

pytestmark = pytest.mark.slow


def worktrees(shop):
    return [line for line in shop.git("worktree", "list").stdout.splitlines()[1:] if "_landing" not in line]


def test_a_plan_reaches_the_trunk_in_order_and_an_epic_closes_by_itself(shop):
    plan(shop, "EPIC", "A --parent EPIC", "B --parent EPIC -d A", "C -d EPIC", "D", "LATER")
    shop.tur("task", "defer", "LATER")
    script = f'grep -q "ACTIVE TASK" && test "$TUR_TASK_ID" != C -o -f B.txt && {WORK}'
    outcome = run(shop, script, "--agents", "2", "--land")
    assert {key: sorted(ids) for key, ids in outcome.items()} == {
        "completed": ["A", "B", "C", "D", "EPIC"],
        "landed": ["A", "B", "C", "D"],
        "failed": [],
        "waiting": ["LATER"],
    }
    assert (
        read(shop, "C.txt") == "done\n" and worktrees(shop) == [] and shop.json("status")["agents"][1:] == []
    )


def test_a_task_that_is_cancelled_during_its_check_is_neither_completed_nor_waiting(shop):
    plan(shop, "A")
    person = f"cd {shop.path} && env -u TUR_AGENT_ID -u TUR_TASK_ID"
    check = f"test ! -e A.txt || ({person} sh -c 'tur task reopen A && tur task cancel A --force')"
    shop.tur("config", "write", "landing.check", check)
    assert run(shop, WORK, "--land") == {"completed": [], "landed": [], "failed": [], "waiting": []}
    assert shop.json("task", "show", "A")["status"] == "cancelled"


def test_without_land_tasks_build_on_each_other_and_the_trunk_stays(shop):
    plan(shop, "A --label ours", "B -d A --label ours", "THEIRS")
    before = rev(shop)
    assert run(shop, f'test "$TUR_TASK_ID" = A -o -f A.txt && {WORK}', "--label", "ours")["completed"] == [
        "A",
        "B",
    ]
    assert rev(shop) == before and shop.unlanded() == ["A", "B"]


@pytest.mark.parametrize(
    ("first", "told"),
    [
        ("echo Out of memory; kill -9 $$", "Out of memory"),
        ("exit 0", "exited with 0"),
        ("sleep 600", "ran out of time"),
        ("tur task handover -n 'Mind the cache.'", "Mind the cache."),
        ("tur task release", "before it had finished"),
        (f"{FINISH}; echo x >> README.md", "left README.md uncommitted"),
        (f"echo x > broken && {FINISH}", "fails landing.check"),
        (
            f"echo ours > README.md && {FINISH}; cd ../../project; echo x > README.md; git commit -qam x",
            "conflicts with main",
        ),
    ],
)
def test_a_fresh_agent_continues_the_same_work_and_is_told_why(shop, tmp_path, first, told):
    plan(shop, "T")
    shop.tur("config", "write", "landing.check", "test ! -e broken")
    second = f"cat > {tmp_path}/told; rm -f broken; git merge -X ours main; {WORK}"
    script = f"if test -e half.txt; then {second}; else echo half > half.txt; {first}; fi"
    assert run(shop, script, "--land", "--timeout", "0.08" if "sleep" in first else "5")["landed"] == ["T"]
    assert read(shop, "half.txt") == "half\n" and told in (tmp_path / "told").read_text()


def test_after_the_last_attempt_a_person_is_asked_and_the_answer_lets_it_go_on(shop):
    plan(shop, "HARD", "NEXT -d HARD", "ASKS")
    script = (
        f'grep -q "answered: Yes" && {{ {WORK}; exit; }}; echo x >> tries; '
        f"test $TUR_TASK_ID != ASKS || tur task ask Really"
    )
    error = run(shop, script, "--attempts", "3", code=1)
    assert error["error_type"] == "RunError"
    assert error["details"] == {
        "completed": [],
        "landed": [],
        "failed": ["HARD"],
        "waiting": ["ASKS", "NEXT"],
    }
    assert read(shop, "../project.worktrees/HARD/tries") == "x\n" * 3
    assert [each["kind"] for each in shop.json("report")["attention"]] == ["question"] * 2
    shop.tur("task", "answer", "ASKS", "Yes")
    assert run(shop, script)["completed"] == ["ASKS"]


def test_the_exit_code_does_not_count_and_the_lease_is_renewed(shop):
    plan(shop, "T")
    shop.tur("config", "write", "claims.ttl_minutes", "0.05")
    script = f'sleep 4; tur status --json | grep -q \'"leases":.{{"task_id":"T"\' && {WORK}; exit 3'
    assert run(shop, script, "--attempts", "1")["completed"] == ["T"]


@pytest.mark.parametrize("count", [1, 5])
def test_a_command_that_does_not_work_stops_the_run_and_costs_no_attempt(shop, count):
    plan(shop, *(f"T{n}" for n in range(count)))
    assert "nowhere was not found" in shop.tur("run", "--", "nowhere", code=1).stderr
    error = run(shop, "echo Please log in; exit 1", "--agents", "2", "--attempts", "1", code=1)
    assert "Please log in" in error["message"] and error["details"]["failed"] == []
    assert len(shop.json("task", "list", "--ready", "--status", "pending")) == count and worktrees(shop) == []


def test_a_dirty_trunk_is_for_a_person_and_no_agent_is_sent_to_mend_it(shop):
    plan(shop, "T")
    shop.write({"T.txt": "a person's\n"})
    assert run(shop, WORK, "--land", code=1)["details"]["failed"] == ["T"]
    assert shop.unlanded() == ["T"] and read(shop, "T.txt") == "a person's\n"


@pytest.mark.parametrize("sign", [signal.SIGINT, signal.SIGKILL])
def test_when_the_runner_is_stopped_its_commands_end_and_the_next_run_carries_on(shop, tmp_path, sign):
    plan(shop, "T")
    script = f"echo half > half.txt; setsid sleep 600 & echo $! > {tmp_path}/pid; sleep 600"
    runner = shop.start("tur", "run", "--attempts", "1", "--", "sh", "-c", script)
    eventually(lambda: (tmp_path / "pid").exists() and (tmp_path / "pid").read_text())
    runner.send_signal(sign)
    assert b"Traceback" not in runner.communicate(timeout=60)[1]
    eventually(lambda: not psutil.pid_exists(int((tmp_path / "pid").read_text())))
    if sign == signal.SIGINT:
        assert (runner.returncode, shop.json("task", "show", "T")["status"]) == (130, "handover")
    assert (
        run(shop, WORK, "--land", "--attempts", "1")["landed"] == ["T"] and read(shop, "half.txt") == "half\n"
    )
    # The time for which no runner was alive is not the agent's.
    assert shop.json("attempt", "list")[-1]["ended_at"] <= shop.json("report")["runs"][0]["started_at"]


def test_a_terminal_shows_a_line_for_each_agent_and_the_output_goes_to_a_log(shop):
    plan(shop, "T")
    ours, theirs = pty.openpty()
    shop.start(
        "tur",
        "run",
        "--agents",
        "2",
        "--",
        "sh",
        "-c",
        f"printf 'chatter\\nlast words\\n'; sleep 3; {WORK}",
        stderr=theirs,
        env={"COLUMNS": "80", "LINES": "24", "TERM": "xterm"},
    ).communicate(timeout=60)
    shown = os.read(ours, 10_000).decode()
    assert "0 of 1 done, 1 of 2 at work" in shown and "last words" in shown and "chatter" not in shown
    assert "chatter" in shop.tur("attempt", "log", "T").stdout


def test_a_claim_that_reached_the_remote_as_its_runner_was_killed_is_carried_on(shop, tmp_path):
    plan(shop, "A")
    remote = shop.publish()
    hook, pushed = remote.path / "hooks/post-receive", tmp_path / "pushed"
    hook.write_text(f"#!/bin/sh\ntouch {pushed}; while test -e {pushed}; do sleep 0.1; done\n")
    hook.chmod(0o755)
    runner = shop.start("tur", "run", "--", "sh", "-c", WORK)
    eventually(pushed.exists)
    runner.kill(), runner.wait(), hook.unlink(), pushed.unlink()
    assert shop.json("task", "show", "A")["status"] == "pending"
    assert run(shop, WORK)["completed"] == ["A"]


@pytest.mark.parametrize("was_begun_here", [False, True])
@pytest.mark.parametrize("leaves", ["handover", "release"])
def test_a_task_is_left_to_the_clone_that_has_its_uncommitted_work(shop, leaves, was_begun_here):
    """The write that frees the task must say so itself, since a runner may take the task a moment later."""
    plan(shop, "A")
    shop.publish()
    other = shop.clone("second", "--no-hooks")
    if was_begun_here:
        shop.begin("ann", "A").tur("task", "handover")
    other.tur("sync")
    other.begin("bob", "A").run("sh", "-c", f"echo half > half.txt && tur task {leaves}")
    other.tur("sync")

    assert run(shop, WORK)["waiting"] == ["A"]
    assert run(other, WORK, "--land")["landed"] == ["A"]
    assert (other.path / "half.txt").read_text() == "half\n"


def test_any_clone_goes_on_with_the_work_that_a_handover_carries(shop):
    plan(shop, "A")
    shop.publish()
    other = shop.clone("second", "--no-hooks")
    other.begin("bob", "A").run("sh", "-c", "echo half > half.txt && tur task handover --with-changes")
    other.tur("sync")

    assert run(shop, WORK, "--land")["landed"] == ["A"]
    assert (shop.path / "half.txt").read_text() == "half\n"


@pytest.mark.parametrize("then", ["git clean -fq", "git add -A && git commit -qm Half"])
def test_work_that_was_left_here_and_then_tidied_away_holds_no_task_up(shop, then):
    plan(shop, "A")
    shop.begin("ann", "A").run("sh", "-c", f"echo half > half.txt && tur task release && {then}")
    assert run(shop, WORK, "--land")["landed"] == ["A"]


def test_after_a_revert_the_heading_is_open_again_and_still_needs_no_agent(shop, tmp_path):
    plan(shop, "EPIC", "A --parent EPIC")
    script = f"cat > {tmp_path}/$TUR_TASK_ID.prompt; tur task verify 2> {tmp_path}/hint; {WORK}"
    run(shop, script)
    assert "Completed, not landed: EPIC, A" in shop.tur("report").stdout
    prompt = (tmp_path / "A.prompt").read_text()
    assert "Claim a task" not in prompt and "then sleep" not in prompt and "Call work done" in prompt
    assert "nothing to verify" in (tmp_path / "hint").read_text()

    shop.tur("task", "land", "A")
    said = shop.tur("task", "revert", "A", "-n", "Wrong.").stdout
    assert rev(shop)[:10] in said and shop.json("task", "show", "EPIC")["status"] == "pending"
    screen = shop.tur("report").stdout
    assert "you reopened it" in screen and "completed" not in screen.lower()
    assert sorted(run(shop, f"echo x > again; {script}", "--land")["completed"]) == ["A", "EPIC"]
    assert not (tmp_path / "EPIC.prompt").exists()


def test_a_held_task_can_be_sent_back_with_the_command_that_its_diff_shows(shop):
    plan(shop, "A --target docs.md")
    run(shop, "tur task complete")
    assert "Completed, not landed: A" in shop.tur("report").stdout
    command = shop.tur("task", "diff", "A").stdout.partition("To send it back: ")[2].partition("\n")[0]
    shop.run("sh", "-c", command)
    assert shop.json("task", "show", "A")["status"] == "pending"
