"""An edit that a hook has seen can be recovered, and taking a snapshot disturbs nothing."""

import os
import random
import resource
import time

import pytest

from tests.hook_support import add_remote
from tests.library import assert_sound
from tests.snapshots.conftest import files
from tests.support import Project
from turgit.git import Repo
from turgit.store import packing

REF = "refs/tur/snapshots"


def listed(project, *flags):
    return project.json("snapshot", "list", *flags)


def wipe(project):
    project.git("reset", "-q", "--hard")
    project.git("clean", "-qfd")


def test_every_kind_of_change_comes_back_byte_for_byte(shop, alice):
    shop.commit({".gitattributes": "* text=auto\n", ".gitignore": "*.log\n", "was-a-file": "x\n"})
    alice.shell(
        "printf 'a\\r\\nb\\n' > src/a.py; rm src/b.py was-a-file; chmod +x README.md; ln -s nowhere link; "
        "printf '\\0\\377' > 'odd \"näme\".bin'; mkdir was-a-file; echo y > was-a-file/inner; echo secret > x.log"
    )
    (snapshot,) = listed(shop)
    assert (
        snapshot.keys() >= {"id", "timestamp", "agent_id", "task_id", "files"} and len(snapshot["files"]) == 7
    )
    assert "x.log" not in shop.git("ls-tree", "-r", snapshot["id"]).stdout
    before = files(shop)
    wipe(shop)
    shop.git("gc", "-q", "--prune=now")
    shop.tur("snapshot", "restore")
    assert files(shop) == before
    assert_sound(shop)


def test_it_changes_no_index_head_stash_or_time_and_an_unchanged_tree_makes_none(shop, alice, bob):
    shop.write({"src/a.py": "stashed\n"})
    shop.git("stash", "-q")
    shop.write({"src/a.py": "staged\n", "new": "x\n"})
    shop.git("add", "src/a.py")
    os.utime(shop.path / "src/b.py", (1, 1))  # `git status` would refresh the index for this

    def looks():
        watched = [
            *(shop.path / ".git" / name for name in ("index", "HEAD", "refs/stash")),
            *shop.path.glob("src/*"),
        ]
        return [(path.read_bytes(), path.stat().st_mtime_ns) for path in watched]

    before = looks()
    taken = shop.json("snapshot", "take")
    alice.shell("true > /dev/null")
    bob.tur("note", "Nothing new.")
    assert looks() == before and listed(shop) == [taken] == [shop.json("snapshot", "take")]


@pytest.mark.parametrize(
    "command",
    [("note", "Half done."), ("task", "check", "1"), ("task", "verify"), ("task", "handover"), ("sleep",)],
)
def test_without_a_harness_a_checkpoint_takes_one(shop, command):
    shop.tur("task", "claim", "T", "-t", "Work", "-i", "Step", "--baseline", "true", agent="alice")
    shop.write({"src/a.py": "half\n"})
    shop.tur(*command, agent="alice")
    assert [(each["agent_id"], each["task_id"], each["files"]) for each in listed(shop, "--task", "t")] == [
        ("alice", "T", ["src/a.py"])
    ]


@pytest.mark.parametrize("hook", ["start", "compact", "stop", "end"])
def test_a_pause_takes_one(shop, alice, hook):
    shop.write({"src/a.py": "half\n"})
    alice.fire(hook)
    assert len(listed(shop)) == 1


def test_a_tool_that_only_reads_takes_none(shop, alice):
    shop.write({"src/a.py": "half\n"})
    alice.fire("deliver", tool_name="Read")
    alice.shell("cat src/a.py | grep half && git status")
    assert listed(shop) == []


def test_a_restore_keeps_what_it_overwrites_and_can_take_single_files(shop, alice):
    alice.shell("echo one > src/a.py; echo one > src/b.py")
    (first,) = listed(shop)
    shop.write({"src/a.py": "unseen\n", "src/b.py": "unseen\n"})
    said = shop.tur("snapshot", "restore", first["id"][:6], "--file", "a.py", cwd="src").stderr
    assert [files(shop)[name][1] for name in ("src/a.py", "src/b.py")] == [b"one\n", b"unseen\n"]
    shop.tur("snapshot", "restore", said.split()[-1])
    assert files(shop)["src/a.py"][1] == b"unseen\n"
    shop.refused("KeyNotFoundError", "snapshot", "restore", "abcdef0")
    shop.refused("KeyNotFoundError", "snapshot", "restore", "--file", "README.md")
    shop.refused("TaskNotFoundError", "snapshot", "restore", "--task", "NONE")


def test_a_restore_never_overwrites_what_no_snapshot_can_hold(shop, alice):
    alice.shell("echo one > local.env; echo one > src/a.py")
    (first,) = listed(shop)
    shop.write({".gitignore": "*.env\n", "local.env": "precious\n", "src/a.py": "two\n"})
    before = files(shop)
    assert shop.refused("ValidationError", "snapshot", "restore", first["id"])["details"]["files"] == [
        "local.env"
    ]
    assert files(shop) == before


def test_a_large_file_is_left_out_and_named_once(shop, alice):
    alice.shell("head -c 11000000 /dev/zero > large.bin; echo x > small")
    assert "large.bin" in alice.told
    alice.edit("src/a.py")
    assert alice.told == "" and (listed(shop)[0]["files"], listed(shop)[0]["left_out"]) == (
        ["small", "src/a.py"],
        ["large.bin"],
    )


@pytest.mark.parametrize("command", ["rebase", "merge"])
def test_it_works_in_a_conflict(shop, alice, command):
    shop.git("switch", "-qc", "side")
    shop.commit({"src/a.py": "side\n"})
    shop.git("switch", "-q", "main")
    shop.commit({"src/a.py": "main\n"})
    shop.git(command, "side", code=1)
    alice.edit("src/a.py", "settled\n")
    assert "UU src/a.py" in shop.git("status", "--porcelain").stdout
    shop.git(command, "--abort")
    shop.tur("snapshot", "restore")
    assert files(shop)["src/a.py"][1] == b"settled\n"


def test_it_works_before_the_first_commit(tmp_path):
    project = Project.create(tmp_path / "new", commit=False)
    project.write({"a": "one\n"})
    project.tur("snapshot", "take")
    (project.path / "a").unlink()
    project.tur("snapshot", "restore")
    assert files(project) == {"a": (False, b"one\n")}


def test_neither_a_sync_nor_a_push_publishes_one(shop, alice):
    remote = add_remote(shop)
    shop.tur("init")
    alice.edit("src/a.py")
    shop.tur("sync")
    shop.git("push", "-q", "--all", "origin")
    remote.git("cat-file", "-e", listed(shop)[0]["id"], code=128)
    assert "publishes the snapshots" in shop.git("push", "-q", "--mirror", "origin").stderr


def test_a_full_disk_blocks_no_edit(shop, alice, without_coverage):
    alice.edit("src/b.py")
    shop.write({"src/a.py": "edited\n"})
    sent = f'{{"tool_name": "Write", "tool_input": {{"file_path": "{shop.path}/src/a.py"}}}}'

    def fire(hook):
        full = {"preexec_fn": lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (0, 0))}
        return shop.run("git-tur", "hook", "run", "claude", hook, stdin=sent, agent="alice", **full).stdout

    assert "deny" not in fire("edit") and "no snapshot" in fire("deliver")
    alice.shell("true > /dev/null")
    assert listed(shop)[0]["files"] == ["src/a.py", "src/b.py"]


@pytest.mark.slow
@pytest.mark.parametrize("damage", ["lock", "ref", "record"])
def test_it_goes_on_after_a_kill_or_a_clean_up(shop, alice, damage):
    alice.edit("src/a.py")
    if damage == "lock":
        shop.write({f".git/{REF}.lock": ""})
    elif damage == "ref":
        shop.git("update-ref", "-d", REF)
        shop.git("gc", "-q", "--prune=now")
    else:
        next((shop.path / ".git/tur").glob("seen-*")).write_text('{"blobs": [1]}')
    alice.edit("src/b.py")
    assert alice.told == "" and listed(shop)[0]["files"] == ["src/a.py", "src/b.py"]
    assert_sound(shop)


def test_the_janitor_keeps_only_an_open_tasks_latest(shop, alice, bob):
    for agent, task_id in ((alice, "OPEN"), (bob, "DONE")):
        agent.tur("task", "claim", task_id, "-t", "Work")
        for number in range(2):
            agent.edit(task_id, f"{number}\n")
    bob.tur("task", "complete")
    every, latest = listed(shop), listed(shop, "--task", "OPEN")[0]
    shop.tur("config", "write", "janitor.retention", "1s")
    time.sleep(1)
    assert "3 snapshots" in shop.run("tur-adm", "clean", "--dry-run").stdout and listed(shop) == every
    shop.run("tur-adm", "clean")
    assert listed(shop) == [latest]


def test_packing_takes_their_objects_in(shop, alice):
    alice.edit("src/a.py")
    packing.pack(Repo(shop.path))
    commit = shop.git("rev-parse", listed(shop)[0]["id"]).stdout.strip()
    assert not (shop.path / ".git/objects" / commit[:2] / commit[2:]).exists()
    assert_sound(shop)


EDITS = (
    "echo {n} > {path}",
    "printf '\\0\\r\\n{n}' > {path}",
    "rm -f {path}; ln -s target{n} {path}",
    "rm -f {path}",
    "test -L {path} || chmod +x {path}",
)
DISASTERS = (
    "git reset -q --hard",
    "git clean -qfd",
    "git stash -qu && git stash drop -q",
    "git checkout -qf -B branch{n}",
    "git reflog expire --expire=now --all; git gc -q --prune=now",
    "git add -A; git commit -qm {n}",
)


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(3))
def test_every_edit_that_a_hook_saw_is_restored(shop, hooked, seed):
    chance, other = random.Random(seed), shop.worktree("other")
    agents, seen = [hooked("alice"), hooked("bob"), hooked("carol", other)], []
    for n in range(45):
        agent, path = chance.choice(agents), chance.choice(["src/a.py", "src/b.py", "new", "src/new.bin"])
        roll = chance.random()
        if roll < 0.6:
            command = chance.choice(EDITS).format(n=n, path=path)
            command = f"rm -f {path}; {command}" if ">" in command else command
            assert agent.shell(f"mkdir -p src; {command}") is None
            head = agent.place.git("rev-parse", "HEAD").stdout.strip()
            if agent.place.git("status", "--porcelain").stdout:
                latest = next(each for each in listed(shop) if each["worktree"] == str(agent.place.path))
                seen.append((latest["id"], head, files(agent.place)))
        elif roll < 0.9:  # from a script, or a person, where no gate sees it
            agent.place.run("sh", "-c", chance.choice(DISASTERS).format(n=n), code=None)
        else:
            agent.place.write({"killed": f"{n}\n"})
            killed = agent.place.start(
                "git-tur", "hook", "run", "claude", "deliver", agent=agent.name, start_new_session=True
            )
            killed.stdin.write(b'{"tool_name": "Bash", "tool_input": {"command": "make"}}')
            killed.stdin.close()
            time.sleep(chance.uniform(0.05, 0.25))
            os.killpg(killed.pid, 9)
            killed.wait()
    shop.git("worktree", "remove", "--force", other.path)
    shop.run("sh", "-c", DISASTERS[4])
    assert len(seen) > 15
    for snapshot_id, head, expected in seen:
        shop.git("checkout", "-qf", "--detach", head)
        shop.git("clean", "-qfd")
        shop.tur("snapshot", "restore", snapshot_id)
        assert files(shop) == expected
