"""40 tasks, 6 agents and 2 clones. Agents misbehave, and the runners are killed and restarted."""

import contextlib
import json
import random
import subprocess
import sys
from itertools import chain
from pathlib import Path

import psutil
import pytest

from tests.library import lines
from tests.sync.network import eventually

CHECK = "! grep -rq no done"


@pytest.mark.slow
@pytest.mark.parametrize("seed", [1])
def test_each_task_lands_once_or_has_a_question_and_nothing_is_lost(shop, tmp_path, seed):
    chance, names, journal = random.Random(seed), [f"T{n:02}" for n in range(40)], tmp_path / "journal"
    journal.mkdir()
    shop.commit({"done/start": "yes\n", "CHANGELOG": "\n"})
    tasks = [
        {
            "task_id": name,
            "title": "Job",
            "target_files": [f"{name}.txt"],
            "shared_files": ["CHANGELOG", "done/"],
            # A task that has a question would keep its dependents waiting, so only a few are prerequisites.
            "depends_on": [chance.choice(names[:3])] if n > 30 else [],
            "verification_baseline": {"command": f"grep -q yes done/{name}"},
        }
        for n, name in enumerate(names)
    ]
    shop.tur("import", "-", stdin=lines(*tasks))
    shop.tur("config", "write", "landing.check", CHECK)
    remote = shop.publish()
    remote.git("config", "core.logAllRefUpdates", "true")
    clones = [shop, shop.clone("second", "--no-hooks")]
    agent = [sys.executable, "-S", Path(__file__).with_name("wild_agent.py"), seed, journal]

    def begin(clone):
        flags = ("--agents=3", "--attempts=3", "--timeout=0.4", "--land", "--push", "--trust", "--json")
        return clone.start("tur", "run", *flags, "--", *agent)

    runners = list(map(begin, clones))
    for _ in range(6):
        victim = chance.randrange(2)
        with contextlib.suppress(subprocess.TimeoutExpired):
            runners[victim].wait(chance.uniform(3, 12))
        runners[victim].kill()
        runners[victim].wait()
        runners[victim] = begin(clones[victim])
    # A runner ends when nothing is ready for it, which the other may yet change. So each has a last turn.
    for runner in chain(runners, map(begin, clones)):
        error = runner.communicate(timeout=900)[1]
        assert not error or json.loads(error)["details"]["failed"], error

    shop.tur("sync")
    shop.git("pull", "-q", "--ff-only")
    found = {task["task_id"]: task for task in shop.json("task", "list")}
    merges = shop.git("log", "--first-parent", "--format=%s", "main").stdout
    asked = {name for name, task in found.items() if task.get("questions")}
    for name, task in found.items():
        edits = (journal / name).read_text().split() if (journal / name).exists() else []
        if name in asked:
            kept = "".join(path.read_text() for path in tmp_path.glob(f"*.worktrees/{name}/{name}.txt"))
        elif asked & set(task["depends_on"]):
            continue
        else:
            assert task["landing"] and task["landing"]["state"] == "landed", task
            kept = (shop.path / f"{name}.txt").read_text()
        assert merges.count(f"Merge {name}:") == (name not in asked)
        assert set(edits) <= set(kept.split()), name
    assert len(asked) < 10 and sum(len(each.read_text().split()) for each in journal.iterdir()) > 50

    for commit in remote.git("log", "-g", "--format=%H", "main").stdout.split():
        remote.git("grep", "-q", "no", commit, "--", "done", code=1)
    assert {path.name for path in tmp_path.glob("*.worktrees/*")} - {"_landing"} == asked
    eventually(
        lambda: (
            not any(str(journal) in (each.info["cmdline"] or ()) for each in psutil.process_iter(["cmdline"]))
        )
    )
    shop.tur("verify")
