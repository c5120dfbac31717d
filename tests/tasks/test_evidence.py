import sys

import pytest

from tests.library import lines
from tests.support import Project
from tests.sync.network import eventually
from turgit import errors, processes
from turgit.tasks import finish
from turgit.worktrees import baseline

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="its baselines are written for sh")


def failed(team, **options):
    with pytest.raises(errors.EvidenceError) as caught:
        team.alice.ws.run(baseline.verify, **options)
    run = team.alice.show()["verification_baseline"]["last_run"]
    assert caught.value.envelope()["run"] == run
    return run


def test_complete_refuses_missing_failed_and_stale_evidence(team):
    def refusal():
        return team.refused(errors.EvidenceError, team.alice, finish.complete).message

    team.alice.start("T", target_files=["src"], baseline="grep 'a = 2' src/a.py")
    assert "has not been run" in refusal()
    assert failed(team)["exit_code"] == 1
    assert "failed" in refusal() and "changed" not in refusal()
    team.project.write({"src/a.py": "a = 2\n"})
    assert "has not run since its files changed" in refusal()
    runs = team.agent("alice", "src").ws.run(baseline.verify)["verification_baseline"]
    assert (runs["first_run"]["exit_code"], runs["last_run_exit_code"], runs["last_run"]["tail"]) == (
        1,
        0,
        "a = 2",
    )
    for name, content in {"src/new.py": "", "src/b.py": "b = 2\n"}.items():
        team.project.write({name: content})
        assert "stale" in refusal()
        (team.project.path / name).unlink()
    assert "stale" in refusal()
    team.out("checkout", "src/b.py")
    team.project.commit({"src/a.py": "a = 2\n", "README.md": "not a target"})
    assert team.alice(finish.complete)["status"] == "completed"


def test_another_command_needs_another_run_and_force_is_recorded(team):
    team.alice.start("T", baseline="exit 0")
    team.alice.ws.run(baseline.verify)
    team.alice.update(baseline="exit 1")
    team.refused(errors.EvidenceError, team.alice, finish.complete)
    assert team.alice(finish.complete, force=True)["completion"]["forced"] is True


def test_what_a_run_leaves_behind_is_no_edit_but_a_changed_source_is(team):
    team.alice.start("T", baseline="date > report.txt; echo more >> src/a.py")
    team.alice.ws.run(baseline.verify)
    assert team.alice.warned("src/a.py changed during the run")
    team.refused(errors.EvidenceError, team.alice, finish.complete)
    team.alice.update(baseline="echo again >> report.txt", expect="12 passed")
    team.alice.ws.run(baseline.verify)
    assert team.alice.warned("12 passed")
    assert team.alice(finish.complete)["status"] == "completed"


def test_a_timeout_ends_the_commands_children_too(team):
    team.alice.start("T", baseline="sleep 300 & echo $!; wait")
    run = failed(team, timeout=0.5)
    assert (run["timed_out"], run["exit_code"]) == (True, 124)
    assert not processes.is_running(int(run["tail"]), None)


@pytest.mark.slow
def test_the_tail_is_bounded_masked_and_valid(team):
    team.project.write({"out": b"line\n" * 500_000 + b"\x1b[31mred\x1b[0m \xff\0 ghp_" + b"a" * 36})
    team.alice.start("T", baseline="cat out -; exit 3")
    run = failed(team)
    assert run["tail"] == "line\n" * 39 + "red \ufffd\0 [REDACTED]"


def test_nothing_runs_for_one_who_may_not_record_it(team):
    team.alice.start("T", baseline="touch ran")
    team.refused(errors.NotHolderError, team.bob.ws.run, baseline.verify, task_id="T")
    assert not (team.project.path / "ran").exists()
    team.bob.start("U")
    assert "--baseline" in team.refused(errors.EvidenceError, team.bob.ws.run, baseline.verify).hint


def test_an_imported_command_is_shown_and_needs_trust_once(team):
    def task(task_id, command):
        return {"task_id": task_id, "title": "Imported", "verification_baseline": {"command": command}}

    team.alice.load(lines(task("T", "touch ran"), task("U", "a\0b")))
    team.alice.claim("T")
    assert "touch ran" in team.refused(errors.EvidenceError, team.alice.ws.run, baseline.verify).message
    assert not (team.project.path / "ran").exists()
    team.alice.ws.run(baseline.verify, trust=True)
    assert team.alice.ws.run(baseline.verify)["verification_baseline"]["last_run_exit_code"] == 0
    team.refused(errors.EvidenceError, team.alice.ws.run, baseline.verify, task_id="U", trust=True)


def test_a_submodule_counts_as_the_commit_that_it_has_checked_out(team):
    inner = Project.create(team.project.path / "vendor")
    team.out("add", "vendor")
    team.alice.start("T", baseline="exit 0")
    inner.commit({"one": "1"})
    team.alice.ws.run(baseline.verify)
    inner.commit({"two": "2"})
    team.refused(errors.EvidenceError, team.alice, finish.complete)
    team.alice.ws.run(baseline.verify)
    team.out("commit", "-qam", "Move the submodule")
    assert team.alice(finish.complete)["status"] == "completed"


def test_a_baseline_ends_when_the_command_that_runs_it_is_killed(team):
    team.alice.start("T", baseline="sleep 600 & echo $! > draft; mv draft pid; wait")
    process, noted = team.project.start("tur", "task", "verify", agent="alice"), team.project.path / "pid"
    eventually(noted.exists)
    process.kill()
    process.communicate()
    eventually(lambda: not processes.is_running(int(noted.read_text()), None))
