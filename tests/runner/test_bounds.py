"""What a run takes on, in which order, and when it stops."""

import json

import pytest

from tests.runner.runs import (
    FINISH,
    WORK,
    attempts,
    attention,
    claude_limit,
    claude_result,
    plan,
    prints,
    program,
    run,
)

pytestmark = pytest.mark.slow


def test_a_budget_ends_agents_that_report_their_cost_as_they_go(shop, tmp_path):
    plan(shop, "A", "B", "C")
    step = prints({"type": "step_finish", "part": {"tokens": {"input": 1, "output": 1}, "cost": 0.1}})
    opencode = program(tmp_path, "opencode", f"echo x > half; while :; do {step}; sleep 0.7; done")
    run(shop, None, "--agents", "2", "--budget", "0.5", "--", opencode, "run")
    report = shop.json("report")
    assert 0.5 <= report["runs"][0]["cost_usd"] <= 0.7 and "budget" in report["attention"][0]["summary"]
    assert attempts(shop, "outcome", "counted") == [("stopped", False)] * 2
    assert [task["status"] for task in shop.json("task", "list")] == ["handover", "handover", "pending"]


def test_agents_that_report_at_the_end_get_shares_and_a_killed_one_is_charged_its_share(shop, tmp_path):
    plan(shop, "A", "B")
    script = f'echo "$@" >> {tmp_path}/flags; echo x > half; kill -9 $$'
    run(shop, None, "--agents", "2", "--budget", "3", "--", program(tmp_path, "claude", script), "-p")
    assert [line.split()[-1] for line in (tmp_path / "flags").read_text().splitlines()] == ["1.500000"] * 2
    assert attempts(shop, "cost_usd") == [(None,)] * 2
    assert "$3.00 of it is assumed, for 2 attempts" in shop.json("report")["runs"][0]["reason"]


def test_a_crash_leaves_half_of_the_budget_and_one_before_any_answer_leaves_all(shop, tmp_path):
    plan(shop, "A")
    flags = tmp_path / "flags"
    answer = prints({"type": "assistant", "message": {"content": "Working."}})
    script = (
        f'echo "$@" >> {flags}; case $(grep -c . {flags}) in 1) {claude_limit(1)};; 2) {answer}; kill -9 $$;; esac; '
        f"{WORK}; {claude_result(0.5)}"
    )
    claude = program(tmp_path, "claude", script)
    assert run(shop, None, "--budget", "40", "--land", "--", claude, "-p")["landed"] == ["A"]
    assert [float(line.split()[-1]) for line in flags.read_text().splitlines()] == [20, 20, 10]
    run(shop, WORK), run(shop, WORK)
    report = shop.tur("report").stdout
    assert report.count("at least $0.50") == report.count("Run r-") == 2
    assert "Cost of these runs: $0.50, without 2 attempts that reported no cost" in report


def test_the_report_accounts_for_each_landed_task(shop, tmp_path):
    plan(shop, "A")
    script = f"printf 'a\\nb\\n' >> a.txt; test -e ../tried && {FINISH} -n 'Added lines.'; touch ../tried"
    run(shop, None, "--land", "--", program(tmp_path, "claude", f"{script}; {claude_result(0.25)}"), "-p")
    report = shop.json("report")
    assert [(each["state"], each["cost_usd"]) for each in report["runs"]] == [("ended", 0.5)]
    (task,) = report["landed"]
    assert (task["summary"], task["attempts"], task["cost_usd"]) == ("Added lines.", 2, 0.5)
    assert task["size"] == {"files": 1, "added": 4, "removed": 0} and task["seconds"] > 0
    words = shop.tur("report").stdout
    assert "1 task, not pushed\n  A Job A (1 file +4 -0, 2 attempts, 1 counted as failed, " in words
    shop.publish()
    assert "1 task, pushed" in shop.tur("report").stdout
    shown = shop.json("attempt", "show", "A")
    assert shown["tokens"] == {"input": 10, "output": 5} and "YOUR JOB" in shown["prompt"]


def test_max_tasks_and_until_stop_new_attempts_and_let_the_present_one_finish(shop):
    plan(shop, "A", "B", "C")
    assert run(shop, WORK, "--max-tasks", "1", "--agents", "2")["completed"] == ["A"]
    assert run(shop, f"sleep 5; {WORK}", "--until", "5s")["completed"] == ["B"]
    (row, *_) = shop.json("report")["attention"]
    assert "its time was up" in row["summary"] and "--until" not in row["hint"]


@pytest.mark.parametrize(
    "flags", ["--budget 0", "--budget nan", "--budget 5", "--until soon", "--until 2001-01-01"]
)
def test_a_bound_that_cannot_be_kept_is_refused_before_anything_starts(shop, flags):
    plan(shop, "A")
    before = shop.tip()
    done = shop.tur("run", "--json", *flags.split(), "--", "true", code=None)
    assert json.loads(done.stderr)["error_type"] in ("UsageError", "ValidationError") and shop.tip() == before


def test_tasks_that_agents_think_up_wait_for_a_person(shop):
    plan(shop, "A")
    run(shop, f"tur task create MORE-$TUR_TASK_ID -t More; {WORK}", "--land")
    assert attempts(shop, "task_id") == [("A",)] and attention(shop) == [("proposed", "MORE-A")]


def test_within_a_priority_the_longest_remaining_chain_starts_first(shop):
    plan(shop, "ALONE", "SHORT", "S2 -d SHORT", "LONG", "L2 -d LONG", "L3 -d L2", "URGENT -p 1")
    assert run(shop, "tur task complete", "--max-tasks", "3")["completed"] == ["URGENT", "LONG", "SHORT"]


@pytest.mark.parametrize("flags", [(), ("--land",)])
def test_the_tasks_of_a_plan_without_files_or_order_build_on_each_other(shop, tmp_path, flags):
    (tmp_path / "plan.md").write_text("- [ ] P-1 Add the model\n- [ ] P-2 Use it\n- [ ] P-3 Test it\n")
    shop.tur("import", tmp_path / "plan.md")
    run(shop, f"echo $TUR_TASK_ID >> log; cp log {tmp_path}/log; {FINISH}", "--agents", "3", *flags)
    assert (tmp_path / "log").read_text().split() == ["P-1", "P-2", "P-3"] and len(attempts(shop, "id")) == 3
