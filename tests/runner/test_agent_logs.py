"""What an agent prints is masked, private and bounded, and a purge reaches it."""

import json
import stat

import pytest

from tests.planted import Planter, all_objects
from turgit.store import log_files

pytestmark = pytest.mark.slow


def run(shop, script, *flags, code=0):
    shop.run("git-tur", "run", *flags, "--", "sh", "-c", script, code=code)


def test_a_key_that_a_failing_agent_prints_is_in_neither_the_state_nor_the_log(shop, tmp_path):
    planter = Planter(0)
    (tmp_path / "output").write_text(f"It began.{planter.key('output')}It failed.")
    shop.tur("task", "create", "A", "-t", "Job A")
    run(shop, f"echo x > a.txt; cat {tmp_path}/output; exit 1", "--attempts", "1", code=1)
    assert "[REDACTED]\\nIt failed." in json.dumps(shop.json("task", "show", "A"))
    assert not planter.found_in(all_objects(shop))
    log = next(shop.path.glob(".git/tur/logs/A-*.log"))
    assert log.read_text().endswith("[REDACTED]\nIt failed.")
    assert [stat.S_IMODE(each.stat().st_mode) for each in (log, log.parent)] == [0o600, 0o700]
    assert not planter.found_in(log.read_bytes())


def test_an_agent_that_prints_without_end_leaves_a_capped_log(shop):
    shop.tur("task", "create", "A", "-t", "Job A")
    finish = "echo x > a.txt; git add -A; git commit -qm Done; tur task complete > /dev/null"
    run(shop, f"echo first; yes retrying | head -c {3 * log_files.MAX_BYTES}; {finish}; echo last")
    log = next(shop.path.glob(".git/tur/logs/A-*.log")).read_bytes()
    assert len(log) <= log_files.MAX_BYTES
    assert log.startswith(b"first\n")
    assert log.endswith(b"last\n")


def test_a_purge_reaches_the_briefing_that_an_agent_echoed(shop):
    shop.tur("task", "create", "A", "-t", "Job A", "--objective", "Log in with zebra7crossing.")
    run(shop, "cat; echo x > a.txt; git add -A; git commit -qm Done; tur task complete")
    assert "local files: logs/A-" in shop.run("tur-adm", "purge", "zebra7crossing").stdout
    shop.git("gc", "-q", "--prune=now")
    contents = [path.read_bytes() for path in shop.path.glob(".git/**/*") if path.is_file()]
    assert not [data for data in (*contents, all_objects(shop)) if b"zebra7" in data]
