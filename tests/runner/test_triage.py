"""Only a task's own failure costs it an attempt."""

import pytest

from tests.runner.runs import (
    FINISH,
    WORK,
    attempts,
    attention,
    claude_error,
    claude_limit,
    claude_result,
    plan,
    program,
    run,
)
from tests.sync.network import eventually
from turgit import text

pytestmark = pytest.mark.slow


def test_a_run_waits_for_a_limit_to_reset_and_goes_on_from_the_uncommitted_work(shop, tmp_path):
    plan(shop, "A")
    claude = program(tmp_path, "claude", f"test -e half || {{ echo x > half; {claude_limit(3)}; }}; {WORK}")
    shown = shop.run("git-tur", "run", "--attempts", "1", "--land", "--", claude, "-p").stderr
    assert "claude is paused until" in shown and (shop.path / "half").exists()
    assert attempts(shop, "outcome", "counted") == [("limited", False), ("completed", False)]


def test_the_next_agent_takes_over_at_a_limit_and_after_a_failure(shop, tmp_path):
    plan(shop, "FAILS", "LIMITED", "LATER")
    first = f"echo x > half-$TUR_TASK_ID; test $TUR_TASK_ID = FAILS && exit 1; {claude_limit(3600)}"
    shop.tur("config", "write", "agents.first", f"{program(tmp_path, 'claude', first)} -p")
    shop.tur("config", "write", "agents.second", WORK)
    assert len(run(shop, None, "--with", "first,second", "--land")["landed"]) == 3
    assert attempts(shop, "task_id", "agent", "outcome", "counted") == [
        ("FAILS", "first", "failed", True),
        ("FAILS", "second", "completed", False),
        ("LIMITED", "first", "limited", False),
        ("LIMITED", "second", "completed", False),
        ("LATER", "second", "completed", False),
    ]
    assert (shop.path / "half-LIMITED").exists()


@pytest.mark.parametrize(
    ("script", "cause"),
    [
        (claude_limit(13 * 3600), "too long to wait"),
        (f"{claude_error('authentication_failed', 'Invalid API key', 401)}; exit 1", "Invalid API key"),
    ],
    ids=["far reset", "bad key"],
)
def test_what_waiting_cannot_mend_stops_the_run_and_the_report_says_how_to_resume(
    shop, tmp_path, script, cause
):
    plan(shop, "A", "B")
    claude = program(tmp_path, "claude", script)
    assert cause in run(shop, None, "--land", "--", claude, "-p", code=1)["message"]
    assert attempts(shop, "task_id", "counted") == [("A", False)]
    (row,) = shop.json("report")["attention"]
    assert (row["kind"], row["hint"]) == ("run", f"tur run --land -- {claude} -p") and cause in row["summary"]


def test_an_outage_that_nothing_recognises_stops_the_run_and_counts_no_attempt(shop):
    plan(shop, "FIRST", "A", "B", "C", "D")
    error = run(shop, f"test $TUR_TASK_ID = FIRST && {WORK}; echo Try later", "--attempts", "1", code=1)
    assert "Try later" in error["message"] and error["details"]["failed"] == []
    assert attempts(shop, "task_id", "counted") == [(name, False) for name in ("FIRST", "A", "B", "C")]
    assert attention(shop) == [("run", None), ("unlanded", "FIRST")]


def test_an_attempt_that_changed_nothing_counts_once_another_task_has_succeeded(shop):
    plan(shop, "BAD", "GOOD")
    script = f"test $TUR_TASK_ID = GOOD && {WORK} || {{ echo No such module; exit 3; }}"
    assert run(shop, script, "--attempts", "1", code=1)["details"]["failed"] == ["BAD"]
    assert attempts(shop, "task_id", "counted") == [("BAD", True), ("GOOD", False)]
    row = shop.json("report")["attention"][0]
    assert row["agent_id"] == "runner"
    assert row["summary"].startswith("sh exited with 3 before it had finished: No such module")


def test_a_task_that_always_crashes_is_counted_although_other_attempts_fail_in_between(shop):
    plan(shop, "BAD -p 0", "SHAKY")
    script = f"test $TUR_TASK_ID = BAD && exit 139; test -e half || {{ touch half; exit 1; }}; {WORK}"
    done = shop.tur("run", "--", "sh", "-c", script, code=1)
    assert attempts(shop, "task_id", "counted") == [
        ("BAD", True),
        ("SHAKY", True),
        ("SHAKY", False),
        ("BAD", True),
    ]
    assert ("question", "BAD") in attention(shop) and "costs no attempt" not in done.stderr


def test_a_run_does_not_wait_for_a_reset_that_comes_after_its_end(shop, tmp_path):
    plan(shop, "A")
    run(shop, None, "--until", "1h", "--", program(tmp_path, "claude", claude_limit(7200)), "-p")
    assert "which is after its --until" in shop.json("report")["attention"][0]["summary"]


@pytest.mark.parametrize(
    ("script", "cause"),
    [
        (f"touch broken; {WORK}", "SyntaxError"),
        (
            'touch half; git rev-parse HEAD > "$(git rev-parse --git-dir)/MERGE_HEAD"',
            "middle of a `git merge`",
        ),
    ],
    ids=["long output", "unfinished merge"],
)
def test_the_question_about_a_failed_task_has_the_cause_and_the_cost(shop, tmp_path, script, cause):
    plan(shop, "A")
    output = f"for n in $(seq 9); do echo {'frame ' * 20}$n; done; echo SyntaxError"
    check = program(tmp_path, "check", f"test -e broken || exit 0; {output}; exit 1")
    shop.tur("config", "write", "landing.check", check)
    claude = program(tmp_path, "claude", f"{script}; {claude_result(0.25)}")
    run(shop, None, "--land", "--attempts", "1", "--", claude, "-p", code=1)
    report = " ".join(shop.tur("report").stdout.split())
    assert cause in report and ". The run gave up after 1 failed attempt; the task has cost $0.25." in report


def test_a_task_that_was_completed_without_a_change_can_be_sent_back_as_the_report_says(shop):
    plan(shop, "A --target A.txt")
    run(shop, "tur task complete", "--land")
    (row,) = shop.json("report")["attention"]
    shop.tur(*row["summary"].partition("done again: tur ")[2].split())
    assert run(shop, WORK, "--land")["landed"] == ["A"]


def test_a_stall_costs_no_attempt_unless_it_keeps_happening(shop):
    plan(shop, "A")
    shop.tur("config", "write", "run.stall_minutes", "0.01")
    run(shop, "echo x >> half; sleep 600", "--attempts", "1", code=1)
    assert attempts(shop, "outcome", "counted") == [("timed_out", False)] * 2 + [("timed_out", True)]


@pytest.mark.parametrize(
    "waits", ["tur task create FIRST -t Part --parent BIG", "tur task update --depends-on FIRST"]
)
def test_a_task_that_is_split_or_gains_a_dependency_waits_and_then_goes_on(shop, tmp_path, waits):
    plan(shop, "BIG", *(["FIRST -p 3"] if "update" in waits else []))
    script = (
        f"if test $TUR_TASK_ID = BIG -a ! -e {tmp_path}/waited; then touch {tmp_path}/waited; {waits}; "
        f"else test $TUR_TASK_ID = FIRST -o -e FIRST.txt && {WORK}; fi"
    )
    assert run(shop, script, "--attempts", "1", "--land")["landed"] == ["FIRST", "BIG"]
    assert attempts(shop, "outcome", "counted") == [("waiting", False)] + [("completed", False)] * 2


def test_when_no_task_can_start_the_run_fails_and_the_report_has_the_cause(shop):
    plan(shop, "A")
    shop.tur("config", "write", "worktree.setup", "echo The registry is down; exit 1")
    said = shop.run("git-tur", "run", "--land", "--", "sh", "-c", WORK, code=1).stderr
    assert "The registry is down" in said.partition("error: ")[2] and "is at work" not in said
    (row,) = shop.json("report")["attention"]
    assert row["kind"] == "run" and "The registry is down" in row["summary"]
    assert attempts(shop, "counted") == [(False,)]


def test_a_trunk_that_fails_at_the_start_costs_only_the_first_attempts(shop, tmp_path):
    plan(shop, "A", "B", "C", "D")
    shop.tur("config", "write", "landing.check", f"echo >> {tmp_path}/checks; test -e FIX")
    script = f"until test $(wc -l < {tmp_path}/checks) -gt 1; do sleep 0.1; done; sleep 1; {WORK}"
    assert "main itself fails" in run(shop, script, "--land", code=1)["message"]
    assert attempts(shop, "task_id") == [("A",)] and attention(shop) == [("trunk", None)]
    shop.commit({"FIX": ""})
    assert sorted(run(shop, WORK, "--land")["landed"]) == ["A", "B", "C", "D"]


@pytest.mark.parametrize("action", ["release --force", "handover --to bob --force", "cancel --force"])
def test_an_agent_is_ended_when_a_person_takes_its_task_away(shop, tmp_path, action):
    plan(shop, "A")
    pid = tmp_path / "pid"
    script = f"if test -e {pid}; then ! kill -0 $(cat {pid}) && {WORK}; else echo $$ > {pid}; sleep 600; fi"
    runner = shop.start("tur", "run", "--attempts", "1", "--", "sh", "-c", script)
    eventually(pid.exists)
    shop.tur("task", *action.split(), "A", agent="lead")
    runner.communicate(timeout=90)
    expected = [("stopped", False), ("completed", False)] if "release" in action else [("stopped", False)]
    assert (runner.returncode, attempts(shop, "outcome", "counted")) == (0, expected)


def test_a_handover_is_not_called_an_exit_and_one_answer_serves_all_failed_tasks(shop):
    plan(shop, "A", "B", "ASKS")
    script = (
        "test $TUR_TASK_ID = ASKS && tur task ask Really || tur task handover -n 'The schema is missing.'"
    )
    run(shop, script, "--attempts", "1", code=1)
    report = shop.tur("report").stdout
    assert "A: sh gave up, saying: The schema is missing." in report and "--all-failed" in report
    assert "exited" not in report and "run-" not in report
    assert [task["task_id"] for task in shop.json("task", "answer", "--all-failed", "Add it.")] == ["A", "B"]
    assert attention(shop) == [("run", None), ("question", "ASKS")]
    assert sorted(run(shop, f"grep -q 'Add it.' && echo x > x && {FINISH}")["completed"]) == [
        "A",
        "B",
    ]


def test_work_is_held_while_the_trunk_is_broken_and_lands_when_it_recovers(shop, tmp_path):
    plan(shop, "A")
    shop.tur("config", "write", "landing.check", f"test ! -e broken && touch {tmp_path}/passed")
    script = f"until test -e {tmp_path}/go; do sleep 0.1; done; {WORK}"
    runner = shop.start("tur", "run", "--land", "--watch", "--attempts", "1", "--", "sh", "-c", script)
    eventually((tmp_path / "passed").exists)
    shop.commit({"broken": ""})
    (tmp_path / "go").touch()
    eventually(lambda: attention(shop) == [("trunk", None)])
    shop.run("sh", "-c", "git rm -q broken && git commit -qm Mend")
    eventually((shop.path / "A.txt").exists)
    runner.terminate()
    runner.communicate(timeout=60)
    assert attempts(shop, "outcome", "counted") == [("completed", False)]


def test_no_agent_starts_on_a_baseline_that_it_may_not_run(shop):
    shop.write({"plan.md": "- [ ] P-1 One\n  - baseline: `test -f P-1.txt`\n"})
    shop.tur("import", "plan.md")
    script = WORK.replace("tur task complete", "tur task verify && tur task complete")
    refusal = run(shop, script, code=1)
    assert "test -f P-1.txt" in refusal["message"] and "--trust" in refusal["hint"]
    assert attempts(shop) == []

    # A deferred task keeps no run from starting. If it becomes ready meanwhile, it gets no agent.
    shop.tur("task", "defer", "P-1")
    plan(shop, "A")
    runner = shop.start("tur", "run", "--watch", "--", "sh", "-c", WORK)
    try:
        eventually(lambda: attempts(shop, "outcome") == [("completed",)])
        shop.tur("task", "defer", "P-1", "--clear")
        eventually(lambda: attempts(shop, "outcome", "counted")[1:] == [("failed", False)])
    finally:
        runner.terminate(), runner.wait()
    assert "can't be started: the baseline of P-1" in attempts(shop, "summary")[1][0]
    assert run(shop, script, "--trust")["completed"] == ["P-1"]


def test_a_long_note_is_cut_between_words():
    cuts = [text.whole_words("one two three", width) for width in (13, 12, 8, 3)]
    assert cuts == ["one two three", "one two…", "one two…", "on…"]
