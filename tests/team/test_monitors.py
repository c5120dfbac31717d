import subprocess
import sys

import pytest

from turgit import errors
from turgit.team import messages, monitor_checks, monitors


def check(agent, **options):
    return {each["name"]: each["status"] for each in agent.ws.run(monitor_checks.check, **options)}


def test_a_file_matches_once_and_its_owner_is_told(team):
    team.agent("alice", "src")(monitors.add, name="build", file="out.log", match="^BUILD (OK|FAILED)$")
    team.project.write({"src/out.log": "BUILD starts\n"})
    tip = team.project.tip()
    assert (check(team.bob), team.project.tip()) == ({"build": "waiting"}, tip)
    team.project.write({"src/out.log": "BUILD starts\r\nBUILD OK\r\n".encode("utf-16")})
    assert team.bob(monitors.list_monitors)[0]["status"] == "waiting"
    assert check(team.bob) == check(team.alice) == {"build": "matched"}
    assert [each["content"] for each in team.alice(messages.read)] == ["Monitor build matched: BUILD OK"]
    assert team.bob(messages.read) == []


def test_a_process_that_ends(team):
    with subprocess.Popen(
        [sys.executable, "-c", "import sys; sys.stdin.read()"], stdin=subprocess.PIPE
    ) as child:
        stored = team.alice(monitors.add, name="job", pid=child.pid)
        assert "pid" not in stored and check(team.alice) == {"job": "waiting"}
        child.stdin.close()
        assert team.alice.ws.run(monitor_checks.wait_for, name="job")["detail"] == "the process has ended"


def test_a_command_that_succeeds_or_matches(team):
    team.alice(monitors.add, name="exists", file="flag")
    team.alice(monitors.add, name="succeeds", shell="test -f flag")
    team.alice(monitors.add, name="says", shell="cat flag; exit 1", match="r.ady")
    assert set(check(team.alice).values()) == {"waiting"}
    team.project.write({"flag": "ready\n"})
    assert check(team.alice, name="says") == {"says": "matched"}
    assert set(check(team.alice).values()) == {"matched"}


def test_a_wait_gives_up_on_a_command_that_hangs(team):
    team.alice(monitors.add, name="slow", shell="sleep 20")
    team.refused(
        errors.LimitExceededError, team.alice.ws.run, monitor_checks.wait_for, name="slow", timeout=0
    )


def test_an_expired_monitor_never_matches(team):
    team.alice(monitors.add, name="late", file="README.md", ttl_minutes=5)
    team.wait(6)
    assert (check(team.alice), team.alice(messages.read)) == ({"late": "expired"}, [])
    assert (
        "expired"
        in team.refused(
            errors.LimitExceededError, team.alice.ws.run, monitor_checks.wait_for, name="late", timeout=None
        ).message
    )


def test_a_name_is_replaced_and_removed_by_its_owner(team):
    team.alice(monitors.add, name="m", file="one")
    team.alice(monitors.add, name="m", file="two")
    assert [each["file"] for each in team.bob(monitors.list_monitors)] == ["two"]
    team.refused(errors.NotHolderError, team.bob, monitors.remove, name="m")
    team.alice(monitors.remove, name="m")
    team.refused(errors.KeyNotFoundError, team.alice, monitors.remove, name="m")


@pytest.mark.parametrize(
    "error, given",
    [
        (errors.UsageError, {}),
        (errors.UsageError, {"pid": 1, "file": "f"}),
        (errors.UsageError, {"pid": 1, "match": "x"}),
        (errors.ValidationError, {"file": "f", "match": "("}),
        (errors.ValidationError, {"file": "f", "ttl_minutes": float("nan")}),
        (errors.ValidationError, {"shell": "login ghp_" + "a" * 36}),
    ],
)
def test_a_bad_monitor_is_refused(team, error, given):
    team.refused(error, team.alice, monitors.add, name="m", **given)


def test_another_clones_command_is_shown_and_runs_only_on_trust(network):
    alice, bob = network.clone("alice"), network.clone("bob")
    alice(monitors.add, name="m", shell="touch ran")
    network.converge(alice, bob)
    assert check(bob) == {"m": "waiting"} and bob.warned("touch ran", "--trust")
    with pytest.raises(errors.ValidationError, match="touch ran"):
        bob.ws.run(monitor_checks.wait_for, name="m")
    assert not (bob.project.path / "ran").exists()
    assert check(bob, trust=True) == {"m": "matched"} and (bob.project.path / "ran").exists()
