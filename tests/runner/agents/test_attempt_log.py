"""`tur attempt log`, beside a real run."""

import json
import time

import pytest

pytestmark = pytest.mark.slow


def test_the_log_follows_an_agent_to_its_end_and_says_when_it_is_gone(bench, tmp_path):
    project = bench.project
    project.tur("task", "create", "A", "-t", "Job A")
    project.refused("KeyNotFoundError", "attempt", "log", "A")
    waits = f"until [ -e {tmp_path}/go ]; do sleep 0.1; done"
    script = f"printf 'first\\a\\n'; {waits}; tur task complete > /dev/null; echo last"
    with project.start("tur", "run", "--", "sh", "-c", script) as runner:
        try:
            while not project.json("attempt", "list"):
                assert runner.poll() is None
                time.sleep(0.1)
            follower = project.start("tur", "attempt", "log", "A", "--follow")
            assert follower.stdout.readline().startswith(b"$ sh -c")
            assert follower.stdout.readline() == b"first\\x07\n"
            assert project.json("attempt", "log", "A")[-1]["text"] == "first\a\n"
        finally:
            (tmp_path / "go").touch()
        assert follower.communicate(timeout=120)[0].endswith(b"last\n[the agent exited with 0]\n")
        runner.communicate(timeout=120)

    [attempt] = project.json("attempt", "list")
    lines = project.tur("attempt", "log", attempt["id"], "--follow", "--json").stdout.splitlines()
    assert list(map(json.loads, lines)) == project.json("attempt", "log", "A")
    for path in project.path.glob(".git/tur/logs/*.jsonl"):
        path.unlink()
    assert "no transcript here" in project.refused("KeyNotFoundError", "attempt", "log", "A")["message"]
