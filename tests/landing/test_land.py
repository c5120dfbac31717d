"""`tur task land`, `diff` and `review`."""

import json

import pytest

from tests.hook_support import script
from tests.landing.shop import Workplace, read, rev

A2, B2 = {"src/a.py": "a = 2\n"}, {"src/b.py": "b = 2\n"}


@pytest.mark.parametrize(("flags", "parents"), [((), 2), (("--squash",), 1)])
def test_a_task_lands_and_its_worktree_and_branch_go(shop, flags, parents):
    place = shop.done("alice", "A", A2, "--baseline", "grep -q 2 src/a.py")
    head = rev(place)
    waiting = {"state": "unlanded", "branch": "task/A", "head": head, "files": ["src/a.py"]}
    assert shop.landing("A").items() >= (waiting | dict.fromkeys(("commit", "error", "review"))).items()
    assert shop.unlanded() == ["A"]
    landed = place.json("task", "land", *flags)["landing"]
    assert (landed["state"], landed["commit"], shop.unlanded()) == ("landed", rev(shop), [])
    assert len(shop.git("log", "-1", "--format=%P").stdout.split()) == parents
    assert read(shop, "src/a.py") == "a = 2\n" and shop.git("status", "--porcelain").stdout == ""
    assert not place.path.exists() and rev(shop, "task/A") == ""
    assert shop.json("task", "land", "A")["landing"] == landed and rev(shop) == landed["commit"]
    assert "+a = 2" in shop.tur("task", "diff", "A").stdout


@pytest.mark.slow
def test_a_clean_merge_that_breaks_an_earlier_baseline_names_that_task(shop):
    shop.commit({"prices.py": "RATE = 2\n\n\n\n\ndef base():\n    return 10\n"})
    prices = read(shop, "prices.py")
    check = 'python -c "import prices; assert prices.total() == 20" 2>&1 | tail -1 | (! grep Error)'
    total = {"prices.py": prices + "\n\ndef total():\n    return base() * RATE\n"}
    second = shop.begin("bob", "RENAME", "--baseline", 'python -c "import prices; prices.FACTOR"')
    shop.done("alice", "TOTAL", total, "--baseline", check).tur("task", "land")
    second.finish({"prices.py": prices.replace("RATE", "FACTOR")})
    error = shop.fails_to_land("RENAME")
    assert "the baseline of TOTAL" in error["message"] and "NameError" in error["message"]
    assert (error["details"]["other"], error["details"]["check"]) == ("TOTAL", check)
    assert "TOTAL" in shop.landing("RENAME")["error"] and "TOTAL" in shop.inbox("bob")[0]
    assert "baseline of TOTAL" in second.tur("wake").stdout

    second.git("merge", "-q", "main")
    second.commit({"prices.py": read(second, "prices.py").replace("RATE", "FACTOR")})
    assert second.json("task", "land")["landing"]["error"] is None
    assert "RATE" not in read(shop, "prices.py")


@pytest.mark.slow
def test_an_inherited_check_that_the_trunk_fails_too_does_not_block(shop):
    shop.done("alice", "A", A2, "--baseline", "test -f src/b.py").tur("task", "land")
    shop.git("rm", "-q", "src/b.py")
    shop.git("commit", "-qm", "Break it")
    done = shop.done("bob", "B", {"src/a.py": "a = 3\n"}).tur("task", "land")
    assert "the baseline of A fails on the trunk without B too" in done.stderr
    assert read(shop, "src/a.py") == "a = 3\n"


@pytest.mark.slow
def test_a_conflict_names_the_files_the_other_task_and_the_way_on(shop):
    first, second = shop.done("alice", "A", A2), shop.done("bob", "B", {"src/a.py": "a = 3\n"})
    first.tur("task", "land")
    error = shop.fails_to_land("B")
    assert (error["details"]["files"], error["details"]["other"]) == (["src/a.py"], "A")
    assert "git merge main" in error["hint"]
    second.git("merge", "main", code=1)
    second.commit({"src/a.py": "a = 5\n"})
    second.tur("task", "land")
    assert read(shop, "src/a.py") == "a = 5\n"


def test_the_teams_check_runs_on_the_merge_and_not_on_what_lies_around(shop):
    shop.tur("config", "write", "landing.check", "test -f needed.txt")
    place = shop.done("alice", "A", A2)
    place.write({"needed.txt": "never committed"})
    assert "landing.check" in shop.fails_to_land("A")["message"]
    place.commit({"needed.txt": "committed"})
    shop.tur("task", "land", "A")
    assert read(shop, "needed.txt") == "committed"


@pytest.mark.parametrize("how", ["changed", "staged", "untracked", "ignored"])
def test_a_dirty_checkout_of_the_trunk_is_never_overwritten(shop, how):
    name = "new.txt" if how in ("untracked", "ignored") else "src/a.py"
    shop.done("alice", "A", {name: "theirs\n"})
    shop.write({name: "mine\n", "src/b.py": "unrelated\n", ".git/info/exclude": name * (how == "ignored")})
    if how == "staged":
        shop.git("add", name)
    assert shop.fails_to_land("A")["details"]["files"] == [name] and read(shop, name) == "mine\n"
    shop.git("checkout", "HEAD", "--", name) if name == "src/a.py" else (shop.path / name).unlink()
    shop.tur("task", "land", "A")
    assert (read(shop, name), read(shop, "src/b.py")) == ("theirs\n", "unrelated\n")


def test_a_trunk_that_is_not_checked_out_moves_alone(shop):
    shop.done("alice", "A", A2)
    shop.git("switch", "-qc", "elsewhere")
    shop.tur("task", "land", "A")
    assert (shop.git("show", "main:src/a.py").stdout, read(shop, "src/a.py")) == ("a = 2\n", "a = 1\n")


@pytest.mark.slow
@pytest.mark.parametrize("flags", [(), ("--squash",)])
def test_all_lands_prerequisites_first_and_reports_the_rest(shop, flags):
    shop.done("alice", "A", A2)
    shop.done("bob", "B", {"src/a.py": "a = 3\n"}, "--depends-on", "A")
    shop.done("carol", "CLASH", {"src/a.py": "a = 9\n"})
    assert shop.fails_to_land("B")["hint"].startswith("tur task land A")
    details = json.loads(shop.tur("task", "land", "--all", *flags, "--json", code=1).stderr)["details"]
    assert details["landed"] == ["A", "B"] and [each["task_id"] for each in details["failed"]] == ["CLASH"]
    assert read(shop, "src/a.py") == "a = 3\n"
    assert shop.json("task", "land", "CLASH", "--mark")["landing"]["state"] == "landed"
    assert shop.json("task", "land", "--all") == {"landed": [], "failed": []}


def test_what_has_nothing_to_land_says_so(shop):
    place = shop.begin("alice", "A")
    assert "tur task complete A" in shop.fails_to_land("A", error_type="InvalidTransitionError")["hint"]
    place.tur("task", "complete")
    assert shop.landing("A") is None and "no commits" in shop.fails_to_land("A")["message"]
    shop.refused("TaskNotFoundError", "task", "land")
    shop.refused("UsageError", "task", "land", "A", "--all")


def test_a_commit_just_after_complete_still_belongs_to_the_task(shop):
    place = shop.begin("alice", "A", "--target", "src/a.py")
    place.write(A2)
    assert "uncommitted changes in src/a.py" in place.tur("task", "complete").stderr
    place.git("commit", "-qam", "Late")
    assert shop.unlanded() == ["A"]
    place.tur("task", "land")
    assert read(shop, "src/a.py") == "a = 2\n"


def test_work_that_was_done_on_the_trunk_has_landed(shop):
    shop.tur("task", "claim", "A", "-t", "First", "--target", "src/a.py")
    shop.commit(A2)
    assert (
        shop.json("task", "complete")["landing"].items() >= {"state": "landed", "files": ["src/a.py"]}.items()
    )


@pytest.mark.slow
def test_a_missing_commit_a_foreign_check_and_a_protected_trunk(shop):
    remote = shop.publish()
    place = shop.done("alice", "A", A2, "--baseline", "true")
    other = shop.clone("other", "--no-hooks")
    assert "git push origin task/A" in other.fails_to_land("A", "--push")["hint"]
    place.git("push", "-q", "origin", "task/A")
    assert "--trust" in other.fails_to_land("A", "--push", error_type="EvidenceError")["hint"]
    rule = script(
        remote.path / "hooks/update", '[ "$1" != refs/heads/main ] || { echo Protected branch; exit 1; }'
    )
    error = other.fails_to_land("A", "--push", "--trust")
    assert "Protected branch" in error["message"] and "pull request" in error["hint"]
    assert rev(remote, "main") == rev(shop, "main") and other.unlanded() == ["A"]
    rule.unlink()
    other.tur("task", "land", "A", "--push")
    assert rev(remote, "main") == rev(other, "main") != rev(shop, "main")
    shop.tur("sync")
    assert shop.unlanded() == []


@pytest.mark.slow
def test_without_push_the_remote_is_left_alone(shop):
    remote, before = shop.publish(), rev(shop)
    shop.done("alice", "A", A2).tur("task", "land")
    assert rev(remote, "main") == before
    shop.tur("task", "land", "A", "--push")
    assert remote.git("show", "main:src/a.py").stdout == "a = 2\n"


def test_a_review_is_another_agents_and_new_commits_void_it(shop):
    shop.tur("config", "write", "landing.review", "true")
    place = shop.done("alice", "A", A2)
    assert "--approve" in shop.fails_to_land("A")["hint"]
    shop.refused("InvalidTransitionError", "task", "review", "A", "--approve", agent="alice")
    shop.refused("UsageError", "task", "review", "A", agent="bob")
    shop.tur("task", "review", "A", "--reject", "-n", "Too small.", agent="bob")
    assert "Too small." in shop.inbox("alice")[-1] and "Too small." in shop.fails_to_land("A")["message"]
    shop.tur("task", "review", "A", "--approve", agent="bob")
    place.commit({"src/a.py": "a = 20\n"})
    assert shop.landing("A")["review"] is None and "approval" in shop.fails_to_land("A")["message"]
    shop.tur("task", "review", "A", "--approve", agent="bob")
    assert shop.json("task", "land", "A")["landing"]["review"]["by"] == "bob"


def test_a_diff_is_the_tasks_own_change(shop):
    shop.done("alice", "A", A2)
    place = shop.begin("bob", "B", "--depends-on", "A")
    shop.commit({"README.md": "moved on\n"})
    place.commit(B2)
    place.git("merge", "-q", "main")
    place.write({"draft.py": "draft\n"})
    shown = place.json("task", "diff")
    assert (
        shown["files"] == ["draft.py", "src/b.py"] and "+b = 2" in shown["diff"] and "+draft" in shown["diff"]
    )
    (place.path / "draft.py").unlink()
    place.tur("task", "complete")
    assert "1 file changed" in shop.tur("task", "diff", "B", "--stat").stdout


def test_with_landing_wait_a_task_is_ready_once_the_work_before_it_has_landed(shop):
    shop.tur("config", "write", "landing.wait", "true")
    shop.done("alice", "A", A2)
    shop.tur("task", "create", "B", "-t", "After", "--depends-on", "A")
    shop.tur("task", "create", "C", "-t", "Same file", "--target", "src/")
    assert shop.tur("task", "next").stdout.count("waits for A to land: tur task land A") == 2
    shop.git("merge", "-q", "task/A")
    assert [task["task_id"] for task in shop.json("task", "list", "--ready")] == ["B", "C"]


def test_a_reopened_task_lands_its_new_work(shop):
    shop.done("alice", "A", A2).tur("task", "land", "--squash")
    assert shop.json("task", "reopen", "A")["landing"] is None
    place = Workplace(shop.json("task", "start", "A", agent="bob")["worktree"], "bob", "A")
    place.finish(B2)
    assert place.json("task", "land")["landing"]["files"] == ["src/b.py"]
