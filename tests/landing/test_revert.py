"""`tur task revert`, and reverts and resets that are made with plain git."""

import shlex

import pytest

from tests.landing.shop import attention, on_trunk, read, rev

pytestmark = pytest.mark.slow

METHODS = ["merge", "squash", "rebase"]


def land(shop, task_id, method="merge", *flags):
    """Land a task of two commits, and return the trunk from before."""
    before = rev(shop, "main")
    shop.tur("config", "write", "landing.method", method)
    place = shop.begin("alice", task_id, *flags)
    place.commit({f"{task_id}1": "one\n"})
    place.finish({f"{task_id}2": "two\n"})
    shop.tur("task", "land", task_id)
    return before


def ready(shop):
    return [task["task_id"] for task in shop.json("task", "list", "--ready")]


def state(shop, task_id="A"):
    return shop.landing(task_id)["state"]


@pytest.mark.parametrize("method", METHODS)
def test_a_revert_takes_only_that_task_off_and_the_next_agent_hears_why(shop, method):
    land(shop, "A", method)
    land(shop, "Z", method)
    shop.tur("task", "create", "B", "-t", "Next", "--depends-on", "A")
    task = shop.json("task", "revert", "A", "-n", "It logs the token.")
    assert task["status"] == "pending" and task["reopenings"][0]["reverted_by"] == rev(shop)
    assert on_trunk(shop) == {"Z1", "Z2"} and not (shop.path / "A1").exists()
    assert shop.json("task", "show", "B")["status"] == "blocked" and state(shop, "Z") == "landed"
    assert "logs the token" in attention(shop, "reverted")[0]["summary"]
    place = shop.begin("bob", "A")
    assert "logs the token" in place.tur("wake").stdout and not (place.path / "A1").exists()
    place.finish({"A1": "one\n", "A2": "better\n"})
    shop.tur("task", "land", "--all")
    assert on_trunk(shop) == {"A1", "A2", "Z1", "Z2"} and state(shop) == "landed" and ready(shop) == ["B"]


@pytest.mark.parametrize("method", METHODS)
def test_a_fix_on_the_old_branch_lands_with_the_reverted_work(shop, method):
    place = shop.begin("alice", "A")
    place.finish({"A1": "one\n"})
    shop.git("worktree", "lock", place.path)
    shop.tur("config", "write", "landing.method", method)
    shop.tur("task", "land", "A")
    shop.tur("task", "revert", "A", "-n", "It needs a fix.")
    shop.begin("alice", "A").tur("task", "complete")
    assert state(shop) == "reverted" and "was reverted" in shop.fails_to_land("A")["message"]
    shop.tur("task", "reopen", "A")
    shop.begin("alice", "A").finish({"fix": "fix\n"})
    assert shop.json("task", "diff", "A")["files"] == ["A1", "fix"]
    shop.tur("task", "land", "A")
    assert on_trunk(shop) == {"A1", "fix"}
    shop.tur("task", "revert", "A", "-n", "Still wrong.")
    assert on_trunk(shop) == set()


def test_the_very_work_that_was_reverted_lands_again_only_by_name(shop):
    land(shop, "A")
    shop.tur("task", "revert", "A", "-n", "Not this.")
    place = shop.begin("bob", "A")
    place.git("revert", "--no-edit", "main")
    place.tur("task", "complete")
    assert "tur task land A" in shop.tur("task", "land", "--all").stderr and on_trunk(shop) == set()
    shop.tur("task", "land", "A")
    assert on_trunk(shop) == {"A1", "A2"}


def test_landed_dependants_are_named_and_reverted_on_request(shop):
    land(shop, "A")
    land(shop, "B", "squash", "--depends-on", "A")
    shop.done("alice", "EDITS", {"A1": "changed\n"}).tur("task", "land")
    land(shop, "Z")
    error = shop.refused("LandingError", "task", "revert", "A", "-n", "No.")
    assert error["details"]["dependants"] == ["EDITS", "B"] and len(on_trunk(shop)) == 6
    shop.run(*shlex.split(error["hint"].partition(": ")[2]))
    assert on_trunk(shop) == {"Z1", "Z2"} and ready(shop) == ["A", "EDITS"]


def test_a_revert_that_fails_a_check_or_conflicts_changes_nothing(shop):
    land(shop, "A")
    land(shop, "Z")
    shop.commit({"Z1": "a person's edit\n"})
    trunk = rev(shop)
    shop.tur("config", "write", "landing.check", "test -e A1")
    assert (
        "without A, the trunk fails"
        in shop.refused("LandingError", "task", "revert", "A", "-n", "No.")["message"]
    )
    assert "git revert -m 1" in shop.refused("LandingError", "task", "revert", "Z", "-n", "No.")["hint"]
    shop.refused("UsageError", "task", "revert", "A", "-n", " ")
    shop.done("alice", "WAITS", {"w": "w\n"})
    assert (
        "--reject" in shop.refused("InvalidTransitionError", "task", "revert", "WAITS", "-n", "No.")["hint"]
    )
    assert rev(shop) == trunk


def test_another_clone_reverts_and_pushes(shop):
    remote = shop.publish()
    land(shop, "A", "rebase")
    shop.tur("task", "land", "A", "--push")
    shop.tur("sync")
    other = shop.clone("other", "--no-hooks")
    other.commit({"private": "not for the remote\n"})
    other.tur("task", "revert", "A", "-n", "No.", "--push")
    assert on_trunk(remote) == set()
    other.tur("sync")
    shop.tur("sync")
    assert shop.json("task", "show", "A")["status"] == "pending"


@pytest.mark.parametrize(
    ("method", "commands"),
    [
        ("merge", ["revert -m 1 --no-edit {landed}"]),
        ("merge", ["revert --no-edit {landed}^2~", "revert --no-edit {landed}^2"]),
        ("merge", ["rm -q A2", "commit -qm Tidy", "rm -q A1", "commit -qm Tidy"]),
        (
            "merge",
            [
                "switch -qc undo",
                "revert -m 1 --no-edit {landed}",
                "switch -q main",
                "merge --no-ff -m PR undo",
            ],
        ),
        ("squash", ["revert --no-edit {landed}"]),
        ("squash", ["revert -n {landed}", "commit -qm Reworded"]),
        ("rebase", ["revert --no-edit {before}..{landed}"]),
        ("rebase", ["revert -n {landed}", "commit -qm Half", "revert -n {landed}~", "commit -qm Rest"]),
    ],
)
def test_a_revert_with_git_is_noticed_once_it_is_whole_and_so_is_its_revert(shop, method, commands):
    names = {"before": land(shop, "A", method), "landed": rev(shop)}
    shop.tur("task", "create", "B", "-t", "Next", "--depends-on", "A")
    shop.commit({"later": "later\n"})
    whole = rev(shop)
    for command in commands:
        assert state(shop) == "landed"
        shop.git(*command.format(**names).split())
    assert state(shop) == "reverted" and ready(shop) == []
    report = shop.json("report")
    assert report["landed"] == [] and [row["kind"] for row in report["attention"]] == ["reverted"]
    assert shop.tur("task", "start", "B", code=1).stderr.count("waits for A") == 1
    assert shop.json("task", "land", "--all")["landed"] == [] and state(shop) == "reverted"
    shop.git("revert", "-n", "--no-merges", f"{whole}..main")
    shop.git("commit", "-qm", "Bring it back")
    assert state(shop) == "landed" and ready(shop) == ["B"]


def test_a_revert_whose_conflict_was_settled_by_hand_counts(shop):
    shop.commit({"LOG": "start\n"})
    shop.done("alice", "A", {"LOG": "start\nA\n", "a": "a\n"}).tur("task", "land")
    landed = rev(shop)
    shop.commit({"LOG": "start\nA\nlater\n"})
    shop.git("revert", "-m", "1", landed, code=1)
    shop.write({"LOG": "start\nA, since withdrawn\nlater\n"})
    shop.git("commit", "-qa", "--no-edit")
    assert state(shop) == "reverted"
    shop.tur("task", "land", "A", "--mark")
    shop.commit({"LOG": "start\n"})
    assert state(shop) == "landed"


@pytest.mark.parametrize(
    "steps, expected",
    [
        ("merge --no-ff task/A; revert -m1 HEAD", "reverted"),
        ("merge -s ours task/A", "reverted"),
        ("merge --no-ff task/A; revert -m1 HEAD; revert HEAD", "landed"),
        ("merge --no-ff task/A; mv A1 moved; commit -m Move", "landed"),
        ("merge --no-ff task/A; revert -m1 HEAD; switch main; cherry-pick -x task/A", "landed"),
    ],
)
def test_work_that_was_undone_on_its_way_to_the_trunk_has_not_landed(shop, steps, expected):
    shop.done("alice", "A", {"A1": "first line\n"})
    for step in f"switch -c carrier; {steps}; switch main; merge --no-ff carrier".split("; "):
        shop.git("-c", "core.editor=true", *step.split())
    assert state(shop) == expected and bool(on_trunk(shop)) == (expected == "landed")
    assert len(attention(shop, "reverted")) == (expected == "reverted")
    if expected == "reverted":
        shop.tur("task", "reopen", "A")
        shop.begin("alice", "A").finish({"A2": "a fix\n"})
        shop.tur("task", "land", "A")
        assert state(shop) == "landed" and on_trunk(shop) == {"A1", "A2"}


def test_a_revert_on_a_branch_that_began_before_the_landing_counts(shop):
    shop.done("alice", "A", {"A1": "one\n"})
    shop.git("switch", "-c", "other", "task/A")
    shop.git("revert", "--no-edit", "HEAD")
    shop.git("switch", "main")
    shop.tur("task", "land", "A")
    shop.git("merge", "--no-edit", "other")
    assert shop.landing("A")["reverted_by"] == rev(shop, "other")


def test_a_merge_that_settles_every_conflict_for_the_trunk_brings_nothing(shop):
    shop.done("alice", "A", {"src/a.py": "a = 'the task'\n"})
    shop.tur("task", "create", "B", "-t", "Next", "--depends-on", "A")
    shop.commit({"src/a.py": "a = 'the trunk'\n"})
    shop.git("merge", "--no-edit", "-X", "ours", "task/A")
    assert state(shop) == "reverted" and ready(shop) == []


@pytest.mark.parametrize(
    "settled, expected",
    [
        ({"src/a.py": "a = 1\nimport sys\n"}, "reverted"),
        ({"src/a.py": "a = 1\nimport sys\nimport os\n"}, "landed"),
        ({"src/a.py": "a = 1\nimport os, sys\n"}, "landed"),
        ({"src/a.py": "a = 1\nimport sys\n", "src/b.py": "from os import path\n"}, "landed"),
    ],
)
def test_a_later_merge_that_discards_landed_work_reverts_it(shop, settled, expected):
    shop.git("switch", "-c", "colleague")
    shop.commit({"src/a.py": "a = 1\nimport sys\n"})
    shop.git("switch", "main")
    shop.done("alice", "A", {"src/a.py": "a = 1\nimport os\n"}).tur("task", "land")
    assert state(shop) == "landed"
    shop.git("switch", "colleague")
    shop.git("merge", "main", code=1)
    shop.commit(settled)
    shop.git("switch", "main")
    shop.git("merge", "--ff-only", "colleague")
    assert state(shop) == expected and len(attention(shop, "reverted")) == (expected == "reverted")
    shop.commit({"src/a.py": "a = 1\nimport os\nimport sys\n"})
    assert state(shop) == "landed"


def test_an_agent_that_settles_a_conflict_by_discarding_landed_work_is_noticed(shop):
    place = shop.begin("bob", "B")
    place.commit({"src/a.py": "a = 1\nimport sys\n"})
    shop.done("alice", "A", {"src/a.py": "a = 1\nimport os\n"}).tur("task", "land")
    place.git("merge", "-X", "ours", "-m", "Merge the trunk\n\nTur-Task: B", "main")
    place.tur("task", "complete")
    shop.tur("task", "land", "B")
    assert [row["task_id"] for row in attention(shop, "reverted")] == ["A"]


def test_a_merge_that_keeps_the_trunks_own_copy_lands_the_task(shop):
    shop.done("alice", "A", {"src/a.py": "a = 1\nimport os\n"})
    shop.commit({"src/a.py": "a = 1\nimport os\nimport sys\n"})
    shop.git("merge", "--no-edit", "-X", "ours", "task/A")
    assert state(shop) == "landed"


@pytest.mark.parametrize("message", ["--no-edit", "-mBack out"])
@pytest.mark.parametrize(
    "first", ["a = 1\ndef f():\n    return 'one'\n", "a = 1\nb = 'one'\n", "a = 'one'\n"]
)
def test_one_commit_reverts_a_task_and_another_that_rewrote_its_line(shop, first, message):
    shop.done("alice", "A", {"src/a.py": first}).tur("task", "land")
    shop.done("alice", "B", {"src/a.py": first.replace("one", "two")}).tur("task", "land")
    assert (state(shop, "A"), state(shop, "B")) == ("landed", "landed")
    shop.git("revert", "-n", "-m1", "HEAD", "HEAD~")
    shop.git("commit", message)
    assert (state(shop, "A"), state(shop, "B")) == ("reverted", "reverted")
    shop.git("revert", "--no-edit", "HEAD")
    assert (state(shop, "A"), state(shop, "B")) == ("landed", "landed")


@pytest.mark.parametrize("first", ["a = 1\nb = 'one'\n", "a = 'one'\n"])
def test_rewriting_a_line_for_the_third_time_is_no_revert(shop, first):
    shop.done("alice", "A", {"src/a.py": first}).tur("task", "land")
    shop.done("alice", "B", {"src/a.py": first.replace("one", "two")}).tur("task", "land")
    shop.commit({"src/a.py": first.replace("one", "three")})
    assert (state(shop, "A"), state(shop, "B")) == ("landed", "landed")
    shop.commit({"src/a.py": first})
    assert state(shop, "A") == "landed"


def test_later_edits_and_deletions_of_other_code_are_no_revert(shop):
    shop.commit({"obsolete": "value = 0\n"})
    shop.done("alice", "EDIT", {"obsolete": "value = 1\n"})
    shop.done("alice", "REMOVED", {"src/a.py": "a = 1\nfeature = 1\n"})
    shop.done("alice", "MOVED", {"src/b.py": read(shop, "src/b.py") + "helper = 'one'\n"})
    shop.tur("task", "land", "--all")
    rewritten = {"src/a.py": "other = 1\na = 1\n", "src/b.py": read(shop, "src/b.py").replace("one", "two")}
    shop.done("alice", "LATER", rewritten).tur("task", "land")
    shop.commit({"src/a.py": "other = 2\na = 1\n"})
    helper = "helper = 'two'\n"
    shop.commit({"src/b.py": read(shop, "src/b.py").replace(helper, ""), "src/c.py": helper})
    shop.git("rm", "-q", "obsolete")
    shop.git("commit", "-qm", "Clean up")
    assert attention(shop, "reverted") == []


def test_a_revert_follows_a_renamed_file(shop):
    original = "".join(f"line {number}\n" for number in range(20))
    shop.commit({"old": original})
    shop.done("alice", "A", {"old": original + "the task's line\n"}).tur("task", "land")
    landed = rev(shop)
    shop.git("mv", "old", "new")
    shop.git("commit", "-qm", "Rename")
    assert state(shop) == "landed"
    shop.git("revert", "--no-edit", "-m1", landed)
    assert state(shop) == "reverted"
    shop.git("revert", "--no-edit", "HEAD")
    assert state(shop) == "landed"


@pytest.mark.parametrize("moved", ["helper = 'upper'\n", "def helper(): return 'rewritten'\n"])
def test_a_task_whose_code_a_stacked_task_moves_lands_and_is_reverted_with_it(shop, moved):
    shop.done("alice", "A", {"src/a.py": "a = 1\nhelper = 'upper'\n"})
    place = shop.begin("alice", "B", "--depends-on", "A")
    place.commit({"src/a.py": "a = 1\n", "src/helper.py": moved}, message="Move it\n\nTur-Task: B")
    place.tur("task", "complete")
    shop.git("merge", "--no-ff", "--no-edit", "task/B")
    assert (state(shop, "A"), state(shop, "B")) == ("landed", "landed")
    shop.git("revert", "--no-edit", "-m1", "HEAD")
    assert (state(shop, "A"), state(shop, "B")) == ("reverted", "reverted")


def test_editing_moving_or_removing_code_for_a_task_is_no_revert(shop):
    shop.done("alice", "EXTRACTED", {"src/a.py": "a = 1\nhelper = 2\n"})
    for task_id in ("EDITED", "MOVED", "REMOVED"):
        shop.done("alice", task_id, {task_id: f"the first line of {task_id}\n"})
    shop.tur("task", "land", "--all")
    shop.commit({"EDITED": "another line\n"})
    shop.commit({"src/a.py": "a = 1\n", "src/b.py": "b = 1\nhelper = 2\n"})
    shop.git("mv", "MOVED", "ELSEWHERE")
    shop.git("commit", "-qm", "Move")
    place = shop.begin("bob", "CLEAN")
    place.git("rm", "-q", "REMOVED")
    place.git("commit", "-qm", "Clean up")
    place.tur("task", "complete")
    shop.tur("task", "land", "CLEAN")
    assert {task["landing"]["state"] for task in shop.json("task", "list", "--status", "completed")} == {
        "landed"
    }


@pytest.mark.parametrize("method", METHODS)
def test_work_that_a_reset_dropped_is_unlanded_and_lands_again_only_by_name(shop, method):
    before = land(shop, "A", method)
    shop.tur("task", "create", "B", "-t", "Next", "--depends-on", "A")
    shop.done("bob", "Z", {"z": "z\n"})
    shop.git("reset", "-q", "--hard", before)
    assert shop.unlanded() == ["A", "Z"] and ready(shop) == []
    assert [row["task_id"] for row in attention(shop, "reverted")] == ["A"]
    shop.tur("wake")
    shop.git("reflog", "expire", "--expire=now", "task/A")
    assert rev(shop, "task/A") == shop.landing("A")["head"]
    assert shop.json("task", "land", "--all")["landed"] == ["Z"] and on_trunk(shop) == {"z"}
    shop.tur("task", "land", "A")
    assert on_trunk(shop) == {"A1", "A2", "z"} and ready(shop) == ["B"]


def test_a_rewritten_trunk_that_keeps_the_work_leaves_it_landed(shop):
    before = land(shop, "A")
    shop.git("switch", "-qc", "other", before)
    shop.commit({"other": "other\n"})
    shop.git("rebase", "-q", "other", "main")
    assert shop.landing("A").items() >= {"state": "landed", "commit": rev(shop)}.items()
    land(shop, "B", "squash")
    shop.commit({"B1": "touched up\n"}, "--amend", message="Do B\n\nTur-Task: B")
    assert state(shop, "B") == "landed" and read(shop, "B1") == "touched up\n"


def test_a_clone_that_is_behind_does_not_undo_the_record_of_a_revert(shop):
    shop.publish()
    shop.done("alice", "A", {"a": "a\n"}).tur("task", "land", "--push")
    other = shop.clone("other", "--no-hooks")
    shop.git("revert", "-m", "1", "--no-edit", "HEAD")
    for clone in (shop, other, shop):
        clone.tur("sync")
        clone.tur("wake")
        clone.tur("sync")
        assert state(clone) == "reverted"


def test_reads_ask_git_nothing_about_landed_tasks_until_the_trunk_moves(shop, tmp_path):
    def git_calls(*command):
        trace = tmp_path / "trace"
        trace.write_text("")
        shop.tur(*command, env={"GIT_TRACE": str(trace)})
        return trace.read_text().count("built-in: git ")

    shop.tur("task", "create", "B", "-t", "Next")
    without = git_calls("task", "list", "--status", "completed")
    for number in range(6):
        shop.done("alice", f"A{number}", {f"a{number}": "a\n"})
    shop.tur("task", "land", "--all")
    shop.commit({f"a{number}": "a\nmore\n" for number in range(6)})
    assert without < git_calls("task", "list", "--status", "completed") <= without + 10
    assert git_calls("task", "list", "--status", "completed") == without


def test_a_part_that_redoes_the_reverted_work_lands_only_by_name(shop):
    land(shop, "A")
    shop.tur("task", "revert", "A", "-n", "It logs the token.")
    shop.done("bob", "P", {"A1": "one\n", "A2": "two\n"}, "--parent", "A")
    shop.tur("task", "land", "--all", code=None)
    assert on_trunk(shop) == set() and "P" in [row["task_id"] for row in attention(shop, "reverted")]
    shop.tur("task", "land", "P")
    assert on_trunk(shop) == {"A1", "A2"}


@pytest.mark.parametrize(
    ("method", "undo"), [("merge", "reset --hard HEAD^"), ("squash", "revert --no-edit HEAD")]
)
def test_a_task_revert_that_git_has_undone_is_reported_and_can_be_repeated(shop, method, undo):
    shop.tur("config", "write", "landing.check", "test -f README.md")
    land(shop, "A", method)
    shop.tur("task", "revert", "A", "-n", "Too early.")
    shop.git(*undo.split())
    (origin,) = shop.json("why", "A1:1")
    assert [each["command"] for each in origin["checks"]] == ["test -f README.md"]
    (row,) = attention(shop, "reverted")
    assert "is back on the trunk" in row["summary"]
    shop.run(*shlex.split(row["hint"]))
    assert on_trunk(shop) == set() and "is off the trunk" in attention(shop, "reverted")[0]["summary"]
    assert shop.json("task", "show", "A")["reopenings"][-1]["reverted_by"] == rev(shop)
