"""An edit that a hook has seen can be recovered, and taking a snapshot disturbs nothing."""

import os
import random
import resource
import shutil
import time

import pytest

from tests.library import assert_sound
from tests.support import Project
from tests.tasks.snapshots.conftest import DATABASE, files, listed, wipe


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
    assert "x.log" not in snapshot["files"]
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


def test_it_goes_on_after_the_local_records_are_deleted(shop, alice):
    alice.edit("src/a.py")
    shutil.rmtree(shop.path / ".git/tur")
    alice.edit("src/b.py")
    assert [each["files"] for each in listed(shop)] == [["src/a.py", "src/b.py"], ["src/a.py"]]


def test_a_damaged_database_is_set_aside_and_new_snapshots_are_taken(shop, alice):
    alice.edit("src/a.py")
    (shop.path / DATABASE).write_bytes(b"rubbish" * 1000)
    assert "damaged" in shop.refused("StoreError", "snapshot", "list")["message"]
    alice.edit("src/b.py")
    assert "snapshots.db.damaged-" in alice.told
    alice.edit("README.md")
    assert listed(shop)[0]["files"] == ["README.md", "src/a.py", "src/b.py"]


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


def test_a_snapshot_is_shown_as_a_patch(shop, alice):
    shop.commit({"src/a.py": "one\ntwo\n"})
    alice.shell("echo three >> src/a.py; rm src/b.py; echo fresh > new")
    wipe(shop)
    objects = shop.git("count-objects", "-v").stdout
    shop.run("git", "apply", stdin=shop.json("snapshot", "show")["diff"])
    assert shop.git("status", "--short").stdout.splitlines() == [" M src/a.py", " D src/b.py", "?? new"]
    assert " two\n+three\n" in shop.tur("snapshot", "show", listed(shop)[0]["id"]).stdout
    assert shop.git("count-objects", "-v").stdout == objects


@pytest.mark.parametrize(
    "command",
    ["cd {path} && echo mended >> a", "echo mended >> {relative}/a", "d={path}; echo mended >> $d/a"],
)
def test_a_shell_edit_in_any_worktree_that_the_command_names_is_kept(shop, alice, command):
    other = shop.worktree("other")
    alice.shell(command.format(path=other.path, relative=os.path.relpath(other.path, shop.path)))
    wipe(other)
    other.tur("snapshot", "restore", "--file", "a")
    assert files(other)["a"][1] == b"mended\n"


def test_a_script_that_edits_the_worktree_of_a_completed_task_is_noticed(shop, alice, tmp_path):
    place = Project(tmp_path / "place")
    alice.tur("task", "start", "A", "-t", "Work", "--target", "a", "--path", place.path)
    place.write({"a": "one\n"})
    place.git("add", "a")
    place.git("commit", "-qm", "Add a")
    place.tur("task", "complete", agent="alice")
    (tmp_path / "mend.sh").write_text(f"echo mended >> {place.path}/a")
    alice.shell(f"sh {tmp_path}/mend.sh")
    wipe(place)
    place.tur("snapshot", "restore", "--task", "A")
    assert files(place)["a"][1] == b"one\nmended\n"


def test_every_worktree_gets_a_snapshot_when_the_agent_stops(shop, alice):
    other = shop.worktree("other")
    other.write({"a": "by a script\n"})
    alice.fire("stop")
    assert [(each["worktree"], each["task_id"]) for each in listed(shop)] == [(str(other.path), None)]


def test_edits_inside_a_submodule_are_kept(shop, alice, tmp_path):
    library = Project.create(tmp_path / "library", commit=False)
    library.git("commit", "-q", "--allow-empty", "-m", "Start")
    library.write({"old.py": "old\n"})
    library.git("add", ".")
    library.git("commit", "-qm", "Add a file")
    shop.git("-c", "protocol.file.allow=always", "submodule", "add", "-q", library.path, "lib")
    shop.git("commit", "-qm", "Add the library")
    alice.edit("lib/old.py")
    alice.shell("echo new > lib/new.py")
    before = files(shop)
    wipe(Project(shop.path / "lib"))
    shop.tur("snapshot", "restore")
    assert files(shop) == before and listed(shop)[0]["files"] == ["lib/new.py", "lib/old.py"]


@pytest.mark.parametrize("flag", ["--assume-unchanged", "--skip-worktree"])
def test_a_file_that_git_is_told_to_skip_is_kept_after_an_edit_and_before_a_restore(shop, alice, flag):
    shop.git("update-index", flag, "src/a.py")
    alice.edit("src/a.py", "by the agent\n")
    shop.write({"src/a.py": "by a person\n"})
    said = shop.tur("snapshot", "restore", "--file", "src/a.py").stderr
    assert files(shop)["src/a.py"][1] == b"by the agent\n"
    shop.tur("snapshot", "restore", said.split()[-1])
    assert files(shop)["src/a.py"][1] == b"by a person\n"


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
