"""How an agent's process is ended, and what is kept of its output."""

import os
import stat
import sys
import tracemalloc

import pytest

from tests.planted import Planter
from turgit import processes
from turgit.runner import agent_output, transcripts


def test_a_plain_command_gets_its_prompt_and_leaves_a_plain_log(bench):
    ending = bench.plain("cat; echo; echo oops >&2; printf end; exit 3")
    assert ending._replace(seconds=0) == (
        None,
        "exited with 3",
        3,
        0,
        None,
        None,
        "",
        "Do it.\noops\nend",
        None,
        False,
    )
    assert bench.log().endswith("\nDo it.\noops\nend\n[the agent exited with 3]")
    assert transcripts.prompt(bench.local, bench.id) == "Do it."
    assert not list(bench.project.path.glob(".git/tur/*.prompt"))


def test_a_timeout_and_a_stop_end_every_process(bench):
    ending = bench.plain("sleep 600", timeout_seconds=0.1)
    assert (ending.cause, ending.exit_code) == ("timed_out", None)

    bench.events = type("Stopping", (list,), {"append": lambda self, event: bench.stop.set()})()
    ending = bench.plain("sleep 600 & echo $!; wait")
    assert ending.cause == "stopped"
    assert not processes.is_running(int(ending.output), None)


def test_silence_is_a_stall(bench):
    ending = bench.plain("echo begun; sleep 600", stall_seconds=0.3)
    assert (ending.cause, ending.summary) == ("stalled", "stalled: it printed and changed nothing for 1 s")
    started = {"type": "turn.started"}
    assert bench.harness("codex", started, then="sleep 600", stall_seconds=0.3).cause == "stalled"


@pytest.mark.slow
@pytest.mark.parametrize("sign", ["prints", "changes", "check", "verify", "quiet harness"])
def test_an_agent_that_may_be_at_work_does_not_stall(bench, sign):
    options = {"stall_seconds": 2}
    script = "sleep 5"
    if sign == "prints":
        script = "for n in $(seq 25); do printf .; sleep 0.2; done"
    elif sign == "changes":
        script = "for n in $(seq 25); do echo $n > count; sleep 0.2; done"
        options["fingerprint"] = lambda: [path.read_text() for path in bench.project.path.glob("count")]
    elif sign == "check":
        options["checks"] = ["cd . && X=1 sleep 5"]
    elif sign == "verify":
        run_check = "from turgit.checks import process as p; p.run('sleep 5', '.', {}, p.Limits())"
        script = f'{sys.executable} -c "{run_check}"'
    else:
        bench.install("claude", "sleep 5; true")
        script = "claude -p | cat"
    assert bench.plain(script, **options)[:3] == (None, "exited with 0", 0)


@pytest.mark.parametrize("name", [None, "claude"])
def test_a_key_is_masked_before_anything_is_cut(bench, tmp_path, name):
    planter = Planter(0)
    key = planter.key("output")
    if name:
        texts = [f"{'x ' * filler}{key}{'y ' * filler}" for filler in (0, 600, 4800)]
        blocks = [{"type": "text", "text": text} for text in texts]
        blocks += [{"type": "tool_use", "name": "Write", "input": {"content": text}} for text in texts]
        blocks += [{"type": "tool_result", "content": text} for text in texts]
        records = [{"type": kind, "message": {"content": blocks}} for kind in ("assistant", "changed")]
        ending = bench.harness(name, *records, key)
    else:
        (tmp_path / "output").write_text(f"It began.{key}It failed.")
        ending = bench.plain(f"cat {tmp_path}/output; exit 1")
    assert "[REDACTED]" in ending.output
    [path] = bench.project.path.glob(".git/tur/logs/*")
    assert not planter.found_in(path.read_bytes() + repr([ending, bench.events]).encode())
    assert [stat.S_IMODE(each.stat().st_mode) for each in (path, path.parent)] == [0o600, 0o700]


@pytest.mark.slow
@pytest.mark.parametrize("name", [None, "claude"])
@pytest.mark.parametrize("printer", ["yes retrying", "yes retrying | tr -d '\\n'"])
def test_a_flood_fills_neither_the_disk_nor_the_memory(bench, name, printer, monkeypatch):
    monkeypatch.setattr(transcripts, "FILE_BYTES", 100_000)
    monkeypatch.setattr(agent_output, "MAX_RECORD_BYTES", 200_000)
    script = f"echo first; {printer} | head -c 4000000; echo; echo last"
    bench.events = type("Forgetful", (list,), {"append": lambda self, event: None})()
    tracemalloc.start()
    ending = bench.harness(name, then=script) if name else bench.plain(script)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert ending.exit_code == 0
    assert peak < 3_000_000
    assert sum(path.stat().st_size for path in bench.project.path.glob(".git/tur/logs/*")) < 2_000_000
    lines = bench.log().split("\n")
    assert (lines[1], lines[-2]) == ("first", "last")
    assert lines.count("[a part of this long transcript was left out]") == 1


def test_a_reader_goes_on_from_its_cursor_while_the_transcript_grows(bench, monkeypatch):
    monkeypatch.setattr(transcripts, "FILE_BYTES", 300)
    writer = transcripts.Writer(bench.local, "a", "agent", "Do it.")
    cursor = transcripts.read(bench.local, "a").cursor
    for number in range(50):
        writer.add({"kind": "message", "text": str(number)})
        entries, cursor, is_finished = transcripts.read(bench.local, "a", cursor)
        assert ([entry["text"] for entry in entries], is_finished) == ([str(number)], False)
        assert transcripts.read(bench.local, "a", cursor) == ([], cursor, False)
    writer.close("exited with 0")
    assert transcripts.read(bench.local, "a", cursor).is_finished


def test_the_transcript_of_a_killed_runner_is_finished(bench):
    script = "import sys; from turgit.runner.transcripts import *; Writer(Local(sys.argv[1]), 'a', 'agent', 'Do it.')"
    bench.project.run(sys.executable, "-c", script, bench.local.folder)
    page = transcripts.read(bench.local, "a")
    assert transcripts.read(bench.local, "a", page.cursor) == ([], page.cursor, True)
    assert not transcripts.exists(bench.local, "../logs/a")


def test_the_janitor_and_a_purge_reach_a_transcript(bench):
    bench.project.tur("task", "create", "A", "-t", "Log in with zebra7crossing")
    bench.plain("echo the word is zebra7crossing, you know")
    bench.project.run("tur-adm", "purge", "zebra7crossing")
    assert "zebra7" not in str(bench.entries())
    assert ", you know\n[the agent exited with 0]" in bench.log()

    for path in bench.project.path.glob(".git/tur/logs/*"):
        os.utime(path, (0, 0))
    bench.project.run("tur-adm", "clean")
    assert not transcripts.exists(bench.local, bench.id)


def test_an_attempt_runs_where_no_transcript_can_be_written(bench):
    (bench.project.path / ".git/tur/logs").write_text("in the way")
    assert bench.plain("echo fine").output == "fine"
