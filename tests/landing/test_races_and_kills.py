"""Landers that race, and commands that are killed."""

import contextlib
import os
import shlex
import shutil
import time

import psutil
import pytest

from tests.hook_support import script
from tests.landing.shop import Shop, read, rev
from tests.library import assert_sound

pytestmark = pytest.mark.slow


def trunk_commits(project, since):
    return project.git("rev-list", "--first-parent", f"{since}..main").stdout.split()


@pytest.mark.parametrize("clones", [1, 4])
def test_eight_landers_race_and_the_trunk_only_ever_has_tested_commits(shop, tmp_path, clones):
    passed, start = tmp_path / "passed", rev(shop)
    shop.tur("config", "write", "landing.check", f"git rev-parse HEAD^{{tree}} >> {shlex.quote(str(passed))}")
    trunk, places = shop, [shop]
    if clones > 1:
        trunk = shop.publish()
        trunk.git("config", "core.logAllRefUpdates", "true")
        places += [shop.clone(f"clone-{number}", "--no-hooks") for number in range(1, clones)]
    for number in range(8):
        place = places[number % clones].done(f"agent-{number}", f"T{number}", {f"file-{number}": "x\n"})
        if clones > 1:
            place.git("push", "-q", "origin", "HEAD")
    for place in places * (clones > 1):
        place.tur("sync")
    # Half of them want everything, so that each task is raced for.
    landers = [
        places[number % clones].start(
            *("tur", "task", "land", "--all" if number % 2 else f"T{number}", "--trust"),
            *["--squash"] * (number % 3 == 0),
            *["--push"] * (clones > 1),
            agent=f"agent-{number}",
        )
        for number in range(8)
    ]
    said = [each.communicate(timeout=280)[1].decode() for each in landers]
    assert [each.returncode for each in landers] == [0] * 8, said
    named = trunk.git("log", "--first-parent", "--format=%(trailers:key=Tur-Task,valueonly)", "main").stdout
    assert sorted(named.split()) == [f"T{number}" for number in range(8)]
    tips = trunk.git("reflog", "--format=%H", "main").stdout.split()
    trees = {rev(trunk, f"{tip}^{{tree}}") for tip in tips if tip in trunk_commits(trunk, start)}
    assert trees and trees <= set(passed.read_text().split())
    for place in places * (clones > 1):
        place.tur("sync")
    assert shop.unlanded() == []


class Killer:
    """Kills tur just before or just after the Nth git that it runs."""

    def __init__(self, folder):
        self.count = folder / "count"
        real = shlex.quote(shutil.which("git"))
        script(
            folder / "git",
            f'[ -z "$INSIDE" ] || exec {real} "$@"\nexport INSIDE=1\necho >> {self.count}\n'
            f'[ "$(wc -l < {self.count})" -eq "$KILL_AT" ] || exec {real} "$@"\n'
            f'[ -z "$AFTER" ] || {real} "$@"\nkill -9 $PPID',
        )
        self.path = f"{folder}{os.pathsep}{os.environ['PATH']}"

    def kills(self, shop, number, *command):
        self.count.write_text("")
        env = {"PATH": self.path, "KILL_AT": str(number), "AFTER": "yes" * (number % 2)}
        return shop.tur(*command, agent="alice", env=env, code=None).returncode == -9


def kill_after(seconds, process):
    """With all of its process group, as a harness ends a command."""
    time.sleep(seconds)
    children = []
    with contextlib.suppress(psutil.Error):
        children = psutil.Process(process.pid).children(recursive=True)
    with contextlib.suppress(ProcessLookupError):
        os.killpg(process.pid, 9)
    process.communicate()
    psutil.wait_procs(children, 10)
    return process.returncode == -9


def check_start(shop, number, kill):
    name = f"S{number}"
    command = ("task", "start", name, "-t", "Job", "--depends-on", "BASE", "--target", f"file-{number}")
    was_killed = kill(command)
    place = shop.begin("alice", *command[2:3], *command[5:])
    assert read(place, "base.txt") == "base\n" and place.git("status", "--porcelain").stdout == ""
    assert (place.path / "built").exists()
    return was_killed


def check_land(shop, number, kill):
    name, before = f"L{number}", rev(shop)
    place = shop.done("alice", name, {f"file-{number}": "x\n"}, "--baseline", f"test -f file-{number}")
    was_killed = kill(("task", "land", name, *["--squash"] * (number % 3 == 0)))
    assert shop.git("status", "--porcelain").stdout == " M src/b.py\n"
    assert shop.json("task", "land", name)["landing"]["state"] == "landed"
    assert len(trunk_commits(shop, before)) == 1 and read(shop, f"file-{number}") == "x\n"
    assert not place.path.exists() and rev(shop, f"task/{name}") == ""
    return was_killed


@pytest.mark.skipif(os.name != "posix", reason="needs kill -9")
@pytest.mark.parametrize("check", [check_start, check_land])
@pytest.mark.parametrize("when", ["at each git", "by the clock"])
def test_a_kill_at_any_moment_is_mended_by_running_it_again(project, tmp_path, check, when):
    shop, killer = Shop(project.path), Killer(tmp_path / "bin")
    shop.tur("init", "--no-hooks")
    shop.commit({".gitignore": "built\n"})
    shop.tur("config", "write", "worktree.setup", "touch built")
    shop.done("bob", "BASE", {"base.txt": "base\n"})
    shop.write({"src/b.py": "the user's own\n"})

    def kill(command):
        if when == "at each git":
            return killer.kills(shop, number, *command)
        return kill_after(
            0.05 + number * 0.012, shop.start("tur", *command, agent="alice", start_new_session=True)
        )

    number = 1
    while check(shop, number, kill):
        number += 1
    assert number > 10 or when == "by the clock"
    assert read(shop, "src/b.py") == "the user's own\n" and shop.json("verify", "--strict")["status"] == "ok"
    assert_sound(shop)


@pytest.mark.skipif(os.name != "posix", reason="needs kill -9")
def test_a_batch_with_a_bad_task_survives_a_kill_after_kill(shop, tmp_path):
    """Each try is killed a little later, and finds what the earlier ones left, until one gets through."""
    killer, start, passed = Killer(tmp_path / "bin"), rev(shop), tmp_path / "passed"
    shop.tur("config", "write", "landing.check", f"test ! -e bad && git rev-parse HEAD^{{tree}} >> {passed}")
    for name in ("one", "two", "bad", "three"):
        shop.done("alice", name, {name: "x\n"})
    number = 1
    while killer.kills(shop, number, "task", "land", "--all"):
        assert not (shop.path / "bad").exists() and shop.git("status", "--porcelain").stdout == ""
        number += 7
    named = shop.git("log", "--first-parent", "--format=%(trailers:key=Tur-Task,valueonly)", "main").stdout
    assert number > 50 and sorted(named.split()) == ["one", "three", "two"]
    assert shop.unlanded() == ["bad"] and shop.landing("bad")["stage"] == "failed"
    assert all(shop.landing(name)["checks"][0]["passed"] for name in ("one", "two", "three"))
    tips = set(shop.git("reflog", "--format=%H", "main").stdout.split()) - {start}
    assert {rev(shop, f"{tip}^{{tree}}") for tip in tips} <= set(passed.read_text().split())
    assert sorted(each.name for each in (tmp_path / "project.worktrees").iterdir()) == ["_landing", "bad"]
