"""The runner and the landing queue."""

import json

import pytest

pytestmark = pytest.mark.slow
WORK = 'echo x > "$TUR_TASK_ID"; git add -A; git commit -qm Work; tur task complete'


def create(shop, *task_ids):
    for task_id in task_ids:
        shop.tur("task", "create", task_id, "-t", "Job", "--target", task_id)


def test_a_slot_is_free_while_its_task_is_checked_and_later_tasks_share_a_check(shop, tmp_path):
    create(shop, "A", "B", "C")
    all_queued = f'until tur -C {shop.path} task show C --json | grep -q \'"stage":"\'; do sleep 0.2; done'
    shop.tur("config", "write", "landing.check", f"echo >> {tmp_path}/runs; {all_queued}; sleep 1")
    outcome = json.loads(shop.tur("run", "--land", "--json", "--", "sh", "-c", WORK).stdout)
    assert outcome["landed"] == ["A", "B", "C"] and len((tmp_path / "runs").read_text()) <= 2


def test_a_failing_trunk_restarts_no_agent_and_a_fix_lands_everything(shop, tmp_path):
    shop.tur("config", "write", "landing.check", "test -e FIX")
    create(shop, "A", "B")
    run = ("run", "--land", "--json", "--", "sh", "-c", f"echo >> {tmp_path}/agents; {WORK}")
    error = json.loads(shop.tur(*run, code=1).stderr)
    assert "main itself fails" in error["message"] and error["details"]["failed"] == []
    assert [row["kind"] for row in shop.json("report")["attention"]] == ["trunk"]
    create(shop, "FIX")
    shop.tur(*run)
    assert shop.unlanded() == [] and len((tmp_path / "agents").read_text()) == 3


def test_a_run_waits_for_a_person_to_finish_a_bisect(shop):
    for number in range(2):
        shop.commit({"notes": f"{number}\n"})
    create(shop, "A")
    shop.git("bisect", "start", "main", "main~2")
    process = shop.start("tur", "run", "--land", "--", "sh", "-c", WORK)
    while b"bisect" not in process.stderr.readline():
        assert process.poll() is None
    shop.git("bisect", "reset")
    process.communicate(timeout=120)
    assert process.returncode == 0 and (shop.path / "A").exists()


def test_a_run_starts_a_fix_that_needs_the_files_of_held_work(shop):
    shop.tur("config", "write", "landing.check", "test -e FIX")
    create(shop, "A")
    shop.tur("run", "--land", "--", "sh", "-c", WORK, code=1)
    shop.tur("task", "create", "FIX", "-t", "Fix the trunk", "--target", "A", "--target", "FIX")
    shop.tur("run", "--land", "--", "sh", "-c", WORK)
    assert shop.unlanded() == [] and (shop.path / "FIX").exists()
