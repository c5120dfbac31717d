"""An uncommitted edit guards its file. Alice has changed src/a.py and made src/new.py, and claimed neither."""

import pytest

from tests.tasks.snapshots.conftest import files


@pytest.fixture(autouse=True)
def her_edits(alice):
    alice.edit("src/a.py")
    alice.shell("echo new > src/new.py")


def test_another_agents_edit_is_denied_until_she_commits(alice, bob):
    assert "alice has uncommitted edits" in bob.edit("src/a.py") and bob.edit("src/new.py")
    assert bob.edit("src/b.py") is None and alice.edit("src/b.py") and alice.edit("src/a.py") is None
    alice.place.git("commit", "-qm", "Hers", "src/a.py")
    assert bob.edit("src/a.py", "his\n") is None


@pytest.mark.parametrize("way", ["end", "setting", "shared", "claim"])
def test_what_ends_the_guard(alice, bob, way):
    if way == "end":
        alice.fire("end")
    elif way == "claim":
        assert (
            "alice has uncommitted edits"
            in bob.tur("task", "claim", "-t", "His", "--target", "src/a.py").stderr
        )
    else:
        bob.tur(
            "config",
            "write",
            *{"setting": ("claims.edits", "false"), "shared": ("claims.shared", "src/")}[way],
        )
    assert bob.edit("src/a.py", "his\n") is None


def test_edits_pass_to_whoever_takes_their_task(alice, bob):
    alice.tur("task", "claim", "T", "-t", "Hers")
    alice.edit("src/b.py")
    alice.tur("task", "handover")
    assert bob.edit("src/b.py", "his\n")
    bob.tur("task", "accept")
    assert bob.edit("src/b.py", "his\n") is None


def test_what_changed_before_her_command_is_not_hers(shop, alice, bob):
    shop.write({"README.md": "a person's\n"})
    shop.git("status")
    alice.shell("sleep 0.02; true > /dev/null")
    assert bob.edit("README.md") is None


def test_in_another_worktree_he_is_only_told_once(shop, hooked):
    bob = hooked("bob", shop.worktree("his"))
    assert bob.edit("src/a.py") is None and "alice is changing src/a.py too" in bob.told
    assert bob.edit("src/a.py", "again\n") is None and bob.told == ""


def test_a_commit_that_sweeps_them_up_is_refused_unless_it_is_hers_or_a_persons(shop, bob):
    shop.tur("init")
    bob.edit("src/b.py")
    shop.git("add", "-A")
    assert "src/a.py, src/new.py: alice has" in shop.git("commit", "-qm", "All", agent="bob", code=1).stderr
    shop.git("commit", "-qm", "Hers", "src/a.py", agent="alice")
    shop.git("commit", "-qm", "The rest")


DISCARDING = """\
git reset --hard
git reset -q --hard HEAD && echo done
git checkout .
git checkout -- src/a.py
git checkout HEAD src
git checkout -f main
git switch --discard-changes main
git restore 'src/*.py'
git restore -SW src/a.py
git clean -fd
git clean -xdf src
git stash
git stash push -m "for later" -- src/a.py
git stash -u -- src/new.py
git rm -f src/a.py
cd src && git checkout a.py
(cd src; ls); git -C src restore a.py 2>&1
git -c core.pager=cat --no-pager reset --hard
FOO=1 timeout 5 git reset --hard
bash -lc 'git reset --hard'
for name in a b; do git checkout -- "src/$name.py"; done
git wipe"""
HARMLESS = """\
git status && git diff
git reset
git reset --soft HEAD
git checkout -b topic
git checkout src
git checkout -- src/b.py
git restore src/b.py
git restore --staged src/a.py
git clean -n
git clean -fX
git clean -f his.txt
git stash list
git stash push -m src/a.py src/b.py
git stash -- src/new.py
echo "git reset --hard" > notes.txt
git commit -m 'never git checkout .' src/b.py
git log --grep "unclosed
true # git reset --hard
rm -f his.txt"""


def test_the_shell_gate_denies_just_what_would_discard_them(shop, bob):
    shop.git("config", "alias.wipe", "reset --hard")
    shop.git("branch", "src")
    bob.shell("echo his > src/b.py; echo his > his.txt")

    def denial(command):
        return bob.fire("shell", tool_name="Bash", tool_input={"command": command})[0]

    assert [each for each in DISCARDING.split("\n") if "alice has" not in (denial(each) or "")] == []
    assert [
        each for each in [*HARMLESS.split("\n"), "cat > x.sh <<'END'\ngit reset --hard\nEND"] if denial(each)
    ] == []


def test_she_may_discard_her_own_and_it_is_in_a_snapshot_first(shop, alice):
    shop.write({"README.md": "no hook has seen this\n"})
    before = files(shop)
    assert alice.shell("git reset -q --hard && git clean -qfd") is None and "src/new.py" not in files(shop)
    shop.tur("snapshot", "restore")
    assert files(shop) == before


def test_her_worktree_is_guarded_from_outside(shop, alice, bob, hooked):
    carol = hooked("carol", shop.worktree("hers"))
    carol.edit("README.md")
    assert "carol has" in bob.shell(f"git -C {carol.place.path} reset --hard")
    assert "carol has" in bob.shell("git worktree remove --force ../worktree-hers")
