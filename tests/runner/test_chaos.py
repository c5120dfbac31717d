"""40 tasks, 6 agents and 2 clones. Agents misbehave, stall, split tasks and hit limits. The check is flaky, the trunk
breaks for a while, and the runners are killed and restarted.
"""

import contextlib
import json
import random
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

from tests.library import lines
from tests.runner.runs import program
from tests.sync.network import eventually

OWN_FAULTS = ("crash", "hang", "hand over", "collide", "break")


def flaky_check(folder):
    """Return a check that fails once on a quarter of all trees, and always on a broken one."""
    once = f"case $tree in [0-3]*) ! mkdir {folder}/flaked-$tree 2> /dev/null;; esac"
    is_sound = f"{{ test ! -e broken || ! touch {folder}/saw-broken; }}"
    return f"{is_sound} && ! grep -rq no done && tree=$(git rev-parse HEAD^{{tree}}) && {once}"


def push_to_trunk(person, script):
    person.run(
        "sh", "-c", f"git pull -q --rebase; {script}; until git push -q; do git pull -q --rebase; done"
    )


@pytest.mark.slow
@pytest.mark.parametrize("seed", [1])
def test_each_task_lands_once_or_has_a_true_reason_and_nothing_is_lost(shop, tmp_path, seed):
    chance, names, journal = random.Random(seed), [f"T{n:02}" for n in range(40)], tmp_path / "journal"
    journal.mkdir()
    shop.commit({"done/start": "yes\n", "CHANGELOG": "\n"})
    tasks = [
        {
            "task_id": name,
            "title": f"Job {n}",
            "target_files": [f"{name}.txt"],
            "shared_files": ["CHANGELOG", "done/"],
            # A task that has a question keeps its dependents waiting, so only a few are prerequisites.
            "depends_on": [names[n % 6]] if n > 30 else [],
            "verification_baseline": {"command": f"grep -q yes done/{name}"},
        }
        for n, name in enumerate(names)
    ]
    shop.tur("import", "-", stdin=lines(*tasks))
    shop.tur("config", "write", "landing.check", flaky_check(tmp_path))
    shop.tur("config", "write", "run.stall_minutes", "0.25")
    wild_agent = f"exec {sys.executable} -S {Path(__file__).with_name('wild_agent.py')} {seed} {journal}"
    shop.tur("config", "write", "agents.wild", f"{program(tmp_path, 'claude', wild_agent)} -p")
    remote = shop.publish()
    remote.git("config", "core.logAllRefUpdates", "true")
    clones = [shop, shop.clone("second", "--no-hooks")]
    person = shop.clone("person", "--no-hooks")

    def begin(clone):
        flags = ("--agents=3", "--attempts=3", "--timeout=0.6", "--land", "--push", "--trust", "--json")
        return clone.start("tur", "run", "--with", "wild", *flags)

    runners = list(map(begin, clones))
    for number in range(6):
        if number == 2:
            push_to_trunk(person, "touch broken; git add -A; git commit -qm 'Break the trunk'")
        if number == 4:
            eventually((tmp_path / "saw-broken").exists)
            push_to_trunk(person, "git rm -q broken; git commit -qm 'Mend the trunk'")
        victim = chance.randrange(2)
        with contextlib.suppress(subprocess.TimeoutExpired):
            runners[victim].wait(chance.uniform(3, 12))
        runners[victim].kill()
        runners[victim].communicate()
        runners[victim] = begin(clones[victim])
    for runner in runners:
        assert b"Traceback" not in runner.communicate(timeout=1200)[1]
    # A runner ends when nothing is ready for it, which the other may yet change. So each has two last turns.
    for runner in map(begin, clones * 2):
        error = runner.communicate(timeout=1200)[1]
        assert not error or json.loads(error)["details"]["failed"], error

    shop.tur("sync")
    shop.git("pull", "-q", "--ff-only")
    found = {task["task_id"]: task for task in shop.json("task", "list")}
    report = shop.json("report")
    attempts = shop.json("attempt", "list")
    played = [json.loads(line) for path in journal.glob("*.fates") for line in path.read_text().splitlines()]
    fates = {each["agent_id"]: each for each in played}
    (tmp_path / "report.txt").write_text(shop.tur("report").stdout)
    (tmp_path / "attempts.json").write_text(json.dumps(attempts))

    asked = {row["task_id"]: row["summary"] for row in report["attention"] if row["kind"] == "question"}
    waiting = {each["task_id"] for each in report["waiting"] if asked.keys() & set(each["waits_for"])}
    assert {row["kind"] for row in report["attention"]} <= {"question", "flaky"}, report["attention"]
    assert {each["task_id"] for each in report["landed"]} == found.keys() - asked.keys() - waiting
    assert "The schema that this needs is missing" in asked["T05"] and len(asked) < 10
    merges = shop.git("log", "--first-parent", "--format=%s", "main").stdout
    for name in found.keys() - waiting:
        if name in asked:
            kept = "".join(path.read_text() for path in tmp_path.glob(f"*.worktrees/{name}/{name}.txt"))
            assert sum(each["counted"] for each in attempts if each["task_id"] == name) == 3
        else:
            kept = (shop.path / f"{name}.txt").read_text()
        assert merges.count(f"Merge {name}:") == (name not in asked)
        assert set((journal / name).read_text().split()) <= set(kept.split()), name

    for attempt in attempts:
        fate = fates.get(attempt["agent_id"], {})
        # An agent that finishes may still bring along what an earlier one did wrong in the same worktree.
        is_inherited = fate.get("fate") == "finish" and "conflicts with" in attempt["summary"]
        assert not attempt["counted"] or fate["fate"] in OWN_FAULTS or is_inherited, (attempt, fate)
        assert attempt["cost_usd"] in (None, fate.get("cost_usd"))
    assert {"limited", "waiting", "timed_out", "stopped"} <= {each["outcome"] for each in attempts}
    assert list(tmp_path.glob("flaked-*"))

    for commit in remote.git("log", "-g", "--format=%H", "main").stdout.split():
        remote.git("grep", "-q", "no", commit, "--", "done", code=1)
    assert {path.name for path in tmp_path.glob("*.worktrees/*")} - {"_landing"} - waiting == asked.keys()
    eventually(
        lambda: (
            not any(str(journal) in (each.info["cmdline"] or ()) for each in psutil.process_iter(["cmdline"]))
        )
    )
    shop.tur("verify")
