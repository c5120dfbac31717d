"""How a run keeps a person informed, and takes up what they do meanwhile."""

import json
import signal

import pytest

from tests.runner.runs import WORK, attempts, attention, plan, run
from tests.sync.network import eventually

pytestmark = pytest.mark.slow


def test_a_watching_run_notifies_and_takes_up_an_answer_and_an_approval(shop, tmp_path):
    plan(shop, "A")
    events = tmp_path / "events"
    events.touch()
    shop.tur("config", "write", "run.notify", f"cat >> {events}")
    shop.tur("config", "write", "landing.review", "true")
    script = f"if grep -q 'Use tabs'; then {WORK}; else echo x >> half; fi"
    runner = shop.start("tur", "run", "--watch", "--land", "--attempts", "1", "--", "sh", "-c", script)
    eventually(
        lambda: "question" in events.read_text() and shop.json("report")["runs"][0]["state"] == "waiting"
    )
    shop.tur("task", "answer", "A", "Use tabs.")
    eventually(lambda: '"review"' in events.read_text())
    shop.tur("task", "review", "A", "--approve", agent="lead")
    eventually((shop.path / "A.txt").exists)
    runner.send_signal(signal.SIGINT)
    runner.communicate(timeout=60)
    sent = [json.loads(line) for line in events.read_text().splitlines()]
    assert [(each["kind"], each["task_id"]) for each in sent] == [
        ("question", "A"),
        ("review", "A"),
        ("run", None),
    ]
    assert all(each.keys() == {"kind", "task_id", "summary", "hint"} for each in sent)


def test_a_task_whose_question_is_answered_during_the_run_is_reported_as_landed(shop, tmp_path):
    plan(shop, "HARD", "SLOW")
    script = (
        f"if test $TUR_TASK_ID = SLOW; then until test -e {tmp_path}/answered; do sleep 0.1; done; {WORK}; "
        f"elif grep -q 'Use tabs'; then {WORK}; else echo x >> half; fi"
    )
    runner = shop.start("tur", "run", "--json", "--land", "--attempts", "1", "--", "sh", "-c", script)
    eventually(lambda: attention(shop) == [("question", "HARD")])
    shop.tur("task", "answer", "HARD", "Use tabs.")
    (tmp_path / "answered").touch()
    outcome = json.loads(runner.communicate(timeout=90)[0])
    assert (runner.returncode, sorted(outcome["landed"]), outcome["failed"]) == (0, ["HARD", "SLOW"], [])


def test_a_killed_run_is_reported_as_dead_and_only_a_run_for_its_label_takes_over(shop, tmp_path):
    plan(shop, "A --label ours", "B --label theirs")
    shop.publish()
    other = shop.clone("second", "--no-hooks")
    runner = shop.start(
        "tur", "run", "--label", "ours", "--", "sh", "-c", f"touch {tmp_path}/began; sleep 600"
    )
    eventually((tmp_path / "began").exists)
    other.tur("sync")
    assert [clone.json("report")["runs"][0]["state"] for clone in (shop, other)] == ["running"] * 2
    runner.kill()
    runner.communicate()

    report = shop.json("report")
    assert (report["runs"][0]["state"], report["in_progress"]) == ("died", [])
    (row,) = report["attention"]
    assert "Nobody is at work on A" in row["summary"] and row["hint"].startswith("tur run --label ours -- sh")
    assert attempts(shop, "outcome") == [("stopped",)]
    assert run(shop, WORK, "--label", "theirs")["completed"] == ["B"]
    other.tur("sync")
    assert [each["state"] for each in other.json("report")["runs"]] == ["ended", "died"]
    assert run(shop, WORK, "--label", "ours")["completed"] == ["A"]
    assert "run" not in dict(attention(shop))


def test_ended_agents_are_not_listed_and_a_message_for_a_task_reaches_its_next_agent(shop, tmp_path):
    plan(shop, "A")
    run(shop, "tur task ask Really")
    (dead,) = attempts(shop, "agent_id")[0]
    assert not [each for each in shop.json("agent", "list") if each["id"].startswith("run")]
    assert "has ended" in shop.tur("task", "handover", "A", "--to", dead, "--force", code=1).stderr
    shop.tur("message", "send", dead, "Mind the cache.", agent="lead")
    shop.tur("message", "send", "A", "Mind the index.", agent="lead")
    shop.tur("task", "answer", "A", "Yes")
    run(shop, f"cat > {tmp_path}/told; {WORK}")
    told = (tmp_path / "told").read_text()
    assert "Mind the cache." in told and "Mind the index." in told
    assert "A is completed" in shop.tur("message", "send", dead, "Hello?", agent="lead", code=1).stderr


def test_a_notify_command_from_another_clone_needs_trust(shop):
    shop.tur("config", "write", "run.notify", "true")
    shop.publish()
    other = shop.clone("second", "--no-hooks")
    assert run(other, WORK, code=1)["error_type"] == "EvidenceError"
    run(other, WORK, "--trust")
