import json
import os
import shutil
import sys

import pytest

from tests.library import Agent
from turgit import errors
from turgit.session import context_report
from turgit.store import attachments
from turgit.tasks.handover import carried_changes, handover, receive
from turgit.tasks.snapshots import file_copies

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs links, modes and any file name")


def snapshot(project):
    found = {}
    for folder, folders, names in os.walk(project.path):
        folders[:] = [name for name in folders if name != ".git"]
        for path in (os.path.join(folder, name) for name in (*folders, *names) if name != ".git"):
            name = os.path.relpath(path, project.path)
            if os.path.islink(path):
                found[name] = os.readlink(path)
            elif os.path.isfile(path):
                with open(path, "rb") as file:
                    found[name] = (file.read(), os.access(path, os.X_OK))
    return found


def bob_elsewhere(team):
    there = team.project.worktree("bob")
    return there, Agent(team, "bob", there.path)


def hand_over(team, **fields):
    team.alice.start("T", **fields)
    return team.alice(handover.hand_over, with_changes=True)["handover"]["changes"]


def test_every_sort_of_change_arrives_byte_for_byte(team):
    here = team.project
    here.commit({"gone/last.txt": "x", "run.sh": "echo\n", "moved.txt": "m"})
    there, bob = bob_elsewhere(team)
    odd = ["a b", 'q"uote', "new\nline", "back\\slash", "-rf", "ü/日本", os.fsdecode(b"\xff"), "[id]*"]
    here.write({name: name.encode("utf-8", "replace") for name in odd})
    here.write({"src/a.py": b"crlf\r\nno end", "new/deep/blob": bytes(range(256)), "empty": b""})
    here.git("mv", "moved.txt", "renamed.txt")
    shutil.rmtree(here.path / "gone")
    (here.path / "run.sh").chmod(0o755)
    (here.path / "link").symlink_to("src/a.py")
    (here.path / "dangling").symlink_to("../nowhere")
    before = snapshot(here), team.out("status", "--porcelain")
    hand_over(team)
    assert (snapshot(here), team.out("status", "--porcelain")) == before
    here.git("gc", "-q", "--prune=now")
    for _ in range(2):
        bob(receive.accept, apply=True)
        assert snapshot(there) == before[0]
    assert not (there.path / "gone").exists()
    assert there.git("diff", "--cached", "--name-only").stdout == ""


def make(path, form):
    if path.is_symlink() or path.is_file():
        path.unlink()
    elif path.exists():
        shutil.rmtree(path)
    if form == "link":
        path.symlink_to("src")
    elif form == "file":
        path.write_text("a file")
    else:
        path.mkdir()
        (path / "a.py").write_text("a = 1\n")  # the same as behind the link


@pytest.mark.parametrize(
    "old, new", [(a, b) for a in ("file", "folder", "link") for b in ("file", "folder", "link") if a != b]
)
def test_a_path_that_changes_its_form(team, old, new):
    make(team.project.path / "thing", old)
    team.out("add", "thing")
    team.out("commit", "-qm", "thing")
    there, bob = bob_elsewhere(team)
    make(team.project.path / "thing", new)
    hand_over(team)
    for _ in range(2):
        bob(receive.accept, apply=True)
        assert snapshot(there) == snapshot(team.project)


def test_only_the_targets_are_taken_and_never_what_is_ignored(team):
    team.project.commit({".gitignore": "*.log\n", "src/.env": "old"})
    team.project.write({"src/a.py": "new", "src/x.log": "log", "README.md": "other", "src/...": "odd"})
    team.out("rm", "-q", "--cached", "src/.env")
    team.project.write({".gitignore": "*.log\n.env\n", "src/.env": "private"})
    changes = hand_over(team, target_files=["src"])
    assert (changes["taken"], changes["left"]) == (["src/a.py"], [".gitignore", "README.md", "src/..."])


def test_without_targets_the_files_of_others_are_left(team):
    team.bob.start("B", target_files=["src/b.py"])
    team.project.write({"src/a.py": "alice's", "src/b.py": "bob's"})
    changes = hand_over(team)
    assert (changes["taken"], changes["left"]) == (["src/a.py"], ["src/b.py"])


@pytest.mark.parametrize(
    "clash", ["edited", "committed", "deleted", "untracked", "edited-gone", "file", "link", "folder"]
)
def test_a_conflict_changes_nothing(team, tmp_path, clash):
    there, bob = bob_elsewhere(team)
    team.project.write({"README.md": "fine", "src/a.py": "alice's", "new/file": "alice's"})
    (team.project.path / "src/b.py").unlink()
    hand_over(team)
    (outside := tmp_path / "outside").mkdir()
    {
        "edited": lambda: there.write({"src/a.py": "bob's"}),
        "committed": lambda: there.commit({"src/a.py": "bob's"}),
        "deleted": (there.path / "src/a.py").unlink,
        "untracked": lambda: there.write({"new/file": "bob's"}),
        "edited-gone": lambda: there.write({"src/b.py": "bob's"}),
        "file": lambda: there.write({"new": "bob's"}),
        "link": lambda: (there.path / "new").symlink_to(outside),
        "folder": lambda: there.write({"new/file/inner": "bob's"}),
    }[clash]()
    before = snapshot(there)
    team.refused(errors.ValidationError, bob, receive.accept, apply=True)
    assert (snapshot(there), team.status("T"), list(outside.iterdir())) == (before, "handover", [])


@pytest.mark.parametrize(
    "error, content",
    [
        (errors.LimitExceededError, b"x" * (file_copies.MAX_BYTES + 1)),
        (errors.ValidationError, b"ghp_" + b"a" * 36),
    ],
    ids=["too large", "a secret"],
)
def test_what_must_not_be_carried_is_refused(team, error, content):
    team.alice.start("T")
    team.project.write({"src/new": content})
    assert "src/new" in team.refused(error, team.alice, handover.hand_over, with_changes=True).message


@pytest.mark.parametrize("path", ["../out", "/abs", ".git/config", "src/.GIT/x", "a//b", ""])
def test_a_stored_path_cannot_leave_the_worktree(team, path):
    bundle = json.dumps({"files": [{"path": path, "base": None, "form": "file", "data": ""}]}).encode()
    name = team.alice.ws.store.write("test", lambda tx: attachments.add(tx, bundle))
    with pytest.raises(errors.ValidationError, match="no path of a worktree"):
        team.alice.ws.store.read(lambda view: carried_changes.unpack(view, {"attachment": name}))


def test_changes_stay_in_the_packet_until_someone_applies_them(team):
    there, bob = bob_elsewhere(team)
    team.project.write({"src/a.py": "the only copy"})
    hand_over(team)
    team.out("checkout", "src/a.py")
    team.alice(handover.hand_over, note="amended from a clean worktree", with_changes=True)
    carol = team.agent("carol")
    carol(receive.accept)
    assert carol.warned("--apply")
    carol(context_report.report, percent=95)
    bob(receive.accept)
    bob(context_report.report, percent=80)
    bob(receive.accept, apply=True)
    assert (there.path / "src/a.py").read_text() == "the only copy"
    assert bob(handover.hand_over)["handover"]["changes"] is None


def test_a_relay_in_one_worktree_has_nothing_to_apply(team):
    team.project.write({"src/a.py": "edited"})
    hand_over(team)
    team.bob(receive.accept)
    assert not team.bob.warned("--apply")
    assert team.bob(handover.hand_over)["handover"]["changes"] is None


def test_new_changes_join_those_that_nobody_applied(team):
    there, bob = bob_elsewhere(team)
    third = team.project.worktree("carol")
    team.project.write({"src/a.py": "alice's", "README.md": "alice's"})
    hand_over(team)
    bob(receive.accept)
    there.write({"src/b.py": "bob's", "README.md": "bob's", "draft": "bob's"})
    bob(handover.hand_over, with_changes=True)
    command = next(each for each in bob.warnings if "README.md" in each).rpartition(": git ")[2]
    assert "README.md" in team.out(*command.split())
    (there.path / "draft").unlink()
    bob(handover.hand_over, with_changes=True)
    Agent(team, "carol", third.path)(receive.accept, apply=True)
    contents = {name: data.decode() for name, (data, _) in snapshot(third).items()}
    assert contents == {"src/a.py": "alice's", "src/b.py": "bob's", "README.md": "bob's"}
