"""Batches, bisection, flaky checks, and a trunk that fails."""

import json
import os
import pty
import random
import shlex
import shutil

import pytest

from tests.hook_support import script
from tests.landing.shop import on_trunk, read, rev

# It fails for a file named bad-*, and for a pair of files named left-N and right-N.
SOUND = (
    'for each in bad-* ; do test ! -e "$each" || exit 1; done; '
    'for each in left-*; do test ! -e "right-${each#left-}" || exit 1; done'
)


class Counted:
    """Sets a `landing.check` that records the tree of each run, and of each pass."""

    def __init__(self, shop, folder, check=SOUND):
        self._runs = folder / "runs"
        self._passes = folder / "passes"
        self._runs.touch()
        self._passes.touch()
        tree = "git rev-parse HEAD^{tree}"
        shop.tur(
            "config",
            "write",
            "landing.check",
            f"{tree} >> {self._runs}; ({check}) && {tree} >> {self._passes}",
        )

    @property
    def runs(self):
        return len(self._runs.read_text().split())

    @property
    def passed_trees(self):
        return set(self._passes.read_text().split())


def complete_on_branch(shop, task_id, files, *flags, start="main"):
    """Complete a task without a worktree of its own, which is quicker."""
    shop.git("switch", "-qc", f"task/{task_id}", start)
    shop.tur("task", "claim", task_id, "-t", f"Job {task_id}", *flags, agent=f"by-{task_id}")
    shop.commit(files, message=f"Do {task_id}")
    shop.tur("task", "complete", "--force", agent=f"by-{task_id}")
    shop.git("switch", "-q", "main")


def land_all(shop, *flags, **options):
    """Return the ids that landed, and the error of each task that did not."""
    done = shop.tur("task", "land", "--all", *flags, "--json", code=None, **options)
    result = (
        json.loads(done.stderr.splitlines()[-1])["details"] if done.returncode else json.loads(done.stdout)
    )
    return result["landed"], {each["task_id"]: each["message"] for each in result["failed"]}


@pytest.mark.slow
def test_sound_tasks_are_checked_together_and_each_distinct_baseline_runs_once(shop, tmp_path):
    check = Counted(shop, tmp_path)
    shop.tur("config", "write", "landing.batch", "3")
    for number in range(4):
        complete_on_branch(
            shop, f"T{number}", {f"f{number}": "x\n"}, "--baseline", f"echo >> {tmp_path}/baselines"
        )
    assert shop.landing("T0")["stage"] is None
    assert land_all(shop) == (["T0", "T1", "T2", "T3"], {})
    assert check.runs == 2 and (tmp_path / "baselines").read_text() == "\n\n"
    landing = shop.landing("T1")
    assert landing["stage"] is None and [each["task_id"] for each in landing["checks"]] == ["T1", None]
    assert "Tur-Task: T1" in shop.git("log", "-1", landing["commit"]).stdout


@pytest.mark.slow
@pytest.mark.parametrize("bad", [0, 6, 15])
def test_one_bad_task_among_16_takes_at_most_10_runs(shop, tmp_path, bad):
    check = Counted(shop, tmp_path)
    for number in range(16):
        complete_on_branch(shop, f"T{number}", {f"bad-{number}" if number == bad else f"f{number}": "x\n"})
    shop.commit({"README.md": "the trunk has moved on\n"})
    landed, failed = land_all(shop)
    assert (len(landed), list(failed)) == (15, [f"T{bad}"]) and check.runs <= 10
    landing = shop.landing(f"T{bad}")
    assert landing["stage"] == "failed" and landing["checks"][0]["passed"] is False


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(int(os.environ.get("TUR_TEST_QUEUES", "3"))))
def test_every_sound_task_lands_once_and_no_bad_one_does(shop, tmp_path, seed):
    chance = random.Random(seed)
    check = Counted(shop, tmp_path)
    shop.tur("config", "write", "landing.method", ("merge", "squash", "rebase")[seed % 3])
    shop.tur("config", "write", "landing.batch", str(chance.choice([32, 32, 7])))
    start = rev(shop)
    sound, unsound, partners, firsts = [], [], {}, []
    for number in range(40 if seed == 0 else chance.randint(10, 25)):
        task_id = f"T{number}"
        kind = chance.choice(["sound"] * 3 + ["bad", "first", "first", "pair", "conflict", "stack", "stack"])
        files, base, lands = {f"f{number}": "x\n"}, None, True
        if kind == "bad":
            files, lands = {f"bad-{number}": "x\n"}, False
        elif kind == "first":
            files = {f"left-{number}": "first\n"}
            firsts.append(number)
        elif kind in ("pair", "conflict") and firsts:
            other = chance.choice(firsts)
            files, lands = {f"right-{other}" if kind == "pair" else f"left-{other}": f"{task_id}\n"}, False
            partners[task_id] = f"T{other}"
        elif kind == "stack" and number:
            base = f"T{chance.randrange(number)}"
            lands = base in sound
        flags = ("--depends-on", base) if base else ()
        complete_on_branch(shop, task_id, files, *flags, start=f"task/{base}" if base else "main")
        (sound if lands else unsound).append(task_id)

    landed, failed = land_all(shop)
    assert (sorted(landed), sorted(failed)) == (sorted(sound), sorted(unsound))
    for task_id, other in partners.items():
        assert other in failed[task_id].partition("\n")[0].replace(",", " ").split(), failed[task_id]
    named = shop.git("log", "--first-parent", "--format=%(trailers:key=Tur-Task,valueonly)", "main").stdout
    assert sorted(named.split()) == sorted(sound)
    tips = set(shop.git("reflog", "--format=%H", "main").stdout.split()) - {start}
    assert {rev(shop, f"{tip}^{{tree}}") for tip in tips} <= check.passed_trees


@pytest.mark.slow
def test_a_task_that_breaks_the_baseline_of_another_in_its_batch_is_blamed(shop):
    complete_on_branch(shop, "A", {"a": "x\n"}, "--baseline", "test -e a -a ! -e b")
    complete_on_branch(shop, "B", {"b": "x\n"})
    complete_on_branch(shop, "C", {"c": "x\n"}, "--baseline", "false")
    landed, failed = land_all(shop)
    assert landed == ["A"] and "the baseline of A" in failed["B"] and "its own baseline" in failed["C"]


@pytest.mark.slow
def test_a_task_is_not_refused_for_a_conflict_with_one_that_fails(shop, tmp_path):
    Counted(shop, tmp_path)
    complete_on_branch(shop, "BAD", {"bad-1": "x\n", "src/a.py": "a = 2\n"})
    complete_on_branch(shop, "GOOD", {"src/a.py": "a = 3\n"})
    assert land_all(shop)[0] == ["GOOD"]


@pytest.mark.slow
@pytest.mark.parametrize("failing_run", [1, 3])
def test_a_flaky_check_blames_nobody_and_is_reported(shop, tmp_path, failing_run):
    """The third run is in the middle of the bisection for a task that really is bad."""
    Counted(shop, tmp_path, f"test $(wc -l < {tmp_path}/runs) -ne {failing_run} && {{ {SOUND}; }}")
    for name in ("f0", "f1", "f2", "bad-3")[: 3 + (failing_run > 1)]:
        complete_on_branch(shop, name, {name: "x\n"})
    assert land_all(shop)[0] == ["f0", "f1", "f2"]
    assert [row["kind"] for row in shop.json("report")["attention"]].count("flaky") == 1


@pytest.mark.slow
@pytest.mark.parametrize("with_a_bad_task", [False, True])
def test_a_failing_trunk_holds_the_queue_until_a_task_fixes_it(shop, tmp_path, with_a_bad_task):
    Counted(shop, tmp_path, f"! grep -q broken README.md && {{ {SOUND}; }}")
    shop.commit({"README.md": "broken\n"})
    complete_on_branch(shop, "A", {"a": "x\n"}, "--baseline", "! grep -q broken README.md")
    complete_on_branch(shop, "B", {"bad-b" if with_a_bad_task else "b": "x\n"})
    landed, failed = land_all(shop)
    assert landed == [] and all("main itself fails" in message for message in failed.values())
    assert [shop.landing(each)["stage"] for each in "AB"] == ["held", "held"] and shop.inbox("by-A") == []
    (row,) = [each for each in shop.json("report")["attention"] if each["kind"] != "forced"]
    assert row["kind"] == "trunk" and "A, B" in row["summary"]

    complete_on_branch(shop, "FIX", {"README.md": "fine\n"})
    shop.tur("task", "land", "FIX")
    assert shop.unlanded() == ["B"] * with_a_bad_task and read(shop, "a") == "x\n"


@pytest.mark.slow
def test_a_remembered_pass_is_used_but_never_to_blame_a_task(shop, tmp_path):
    check = Counted(shop, tmp_path, f"test ! -e {tmp_path}/service-is-down")
    remote = shop.publish()
    complete_on_branch(shop, "A", {"a": "x\n"})
    rule = script(remote.path / "hooks/update", '[ "$1" != refs/heads/main ]')
    shop.fails_to_land("A", "--push")
    shop.fails_to_land("A", "--push")
    assert check.runs == 1
    rule.unlink()
    shop.tur("task", "land", "A", "--push", env={"DATABASE_URL": "another"})
    assert check.runs == 2
    (tmp_path / "service-is-down").touch()
    complete_on_branch(shop, "B", {"b": "x\n"})
    assert "main itself fails" in shop.fails_to_land("B")["message"]


@pytest.mark.skipif(not shutil.which("make"), reason="needs make")
def test_a_detected_check_that_has_passed_before_is_no_longer_a_guess(shop):
    shop.commit({"Makefile": "test:\n\ttest ! -e broken\n"})
    complete_on_branch(shop, "A", {"a": "x\n"})
    shop.tur("task", "land", "A")
    shop.commit({"broken": "x\n"})
    complete_on_branch(shop, "B", {"b": "x\n"})
    assert "main itself fails" in shop.fails_to_land("B")["message"]


@pytest.mark.slow
@pytest.mark.parametrize(
    "action",
    [
        "tur task review B --reject -n No --agent-id carol",
        "tur task reopen B --agent-id carol",
        "git switch -q task/B; echo x > bad-late; git add .; git commit -qm Late; git switch -q main",
    ],
)
def test_a_task_that_changes_during_the_check_does_not_land_and_the_rest_does(shop, tmp_path, action):
    once = f"if mkdir {tmp_path}/once; then (cd {shop.path}; tur task show A --json > {tmp_path}/seen; {action}); fi"
    check = Counted(shop, tmp_path, f"{once}; {SOUND}")
    for task_id in "AB":
        complete_on_branch(shop, task_id, {task_id: "x\n"})
    assert land_all(shop)[0] == ["A"] and not (shop.path / "B").exists()
    assert json.loads((tmp_path / "seen").read_text())["landing"]["stage"] == "checking"
    assert rev(shop, "main^{tree}") in check.passed_trees


@pytest.mark.slow
@pytest.mark.parametrize("fault", [{"bad-1": "x\n"}, {".github/workflows/ci.yml": "on: push\n"}])
def test_a_task_that_is_repaired_during_the_check_is_judged_by_its_new_commits(shop, tmp_path, fault):
    repair = f"git switch -q task/A; git rm -q {' '.join(fault)}; git commit -qm Repair; git switch -q main"
    check = Counted(shop, tmp_path, f"if mkdir {tmp_path}/once; then (cd {shop.path}; {repair}); fi; {SOUND}")
    complete_on_branch(shop, "A", {"a": "x\n", **fault})
    shop.tur("task", "land", "A")
    assert on_trunk(shop) == {"a"} and rev(shop, "main^{tree}") in check.passed_trees
    assert shop.inbox("by-A") == []


def test_a_persons_commit_during_the_check_is_kept_and_checked(shop, tmp_path):
    commit = f"cd {shop.path}; echo x > theirs; git add theirs; git commit -qm Theirs"
    check = Counted(shop, tmp_path, f"if mkdir {tmp_path}/once; then ({commit}); fi")
    complete_on_branch(shop, "A", {"a": "x\n"})
    shop.tur("task", "land", "A")
    assert read(shop, "theirs") == read(shop, "a") and rev(shop, "main^{tree}") in check.passed_trees


def test_a_persons_uncommitted_file_stops_only_the_task_that_would_overwrite_it(shop):
    complete_on_branch(shop, "A", {"src/a.py": "a = 2\n"})
    complete_on_branch(shop, "B", {"src/b.py": "b = 2\n"})
    shop.write({"src/a.py": "mine\n"})
    assert land_all(shop)[0] == ["B"] and read(shop, "src/a.py") == "mine\n"


@pytest.mark.slow
def test_git_calls_grow_linearly_when_all_tasks_share_a_changelog(shop, tmp_path):
    calls = tmp_path / "calls"
    script(tmp_path / "bin/git", f'echo >> {calls}\nexec {shlex.quote(shutil.which("git"))} "$@"')
    shop.commit({"LOG": "start\n", ".gitattributes": "LOG merge=union\n"})
    check = Counted(shop, tmp_path)
    shop.tur("config", "write", "landing.batch", "8")
    counts = []
    for count in (4, 40):
        for number in range(count):
            name = f"T{count}-{number}"
            complete_on_branch(shop, name, {"LOG": f"{read(shop, 'LOG')}{name}\n"}, "--shared", "LOG")
        calls.write_text("")
        assert (
            len(land_all(shop, env={"PATH": f"{tmp_path / 'bin'}{os.pathsep}{os.environ['PATH']}"})[0])
            == count
        )
        counts.append(len(calls.read_text()))
    assert counts[1] <= 12 * counts[0] and check.runs == 6


@pytest.mark.slow
def test_a_long_check_shows_its_progress_on_a_terminal_and_keeps_a_log(shop):
    shop.tur(
        "config",
        "write",
        "landing.check",
        "seq 1000; echo almost there; test ! -e a || { sleep 1.5; false; }",
    )
    complete_on_branch(shop, "A", {"a": "x\n"})
    screen, terminal = pty.openpty()
    process = shop.start("tur", "task", "land", "A", stderr=terminal)
    os.close(terminal)
    shown = b""
    while b"hint: " not in shown or not shown.endswith(b"\n"):
        shown += os.read(screen, 65536)
    process.communicate()
    os.close(screen)
    assert b"1 s: almost there" in shown
    log = shown.decode().rpartition("The whole output is in ")[2].strip()
    assert read(shop, log).split()[:1000] == [str(number) for number in range(1, 1001)]


@pytest.mark.slow
@pytest.mark.parametrize(("batch", "bad_task"), [("1", False), ("32", True)])
def test_a_fix_on_top_of_held_tasks_lands(shop, tmp_path, batch, bad_task):
    Counted(shop, tmp_path, f"test -e fix && {{ {SOUND}; }}")
    shop.tur("config", "write", "landing.batch", batch)
    complete_on_branch(shop, "A", {"a": "x\n"})
    complete_on_branch(shop, "B", {"b": "x\n"}, start="task/A")
    assert land_all(shop)[0] == []
    complete_on_branch(shop, "FIX", {"fix": "x\n"}, start="task/B")
    complete_on_branch(shop, "C", {"bad-c" if bad_task else "c": "x\n"})
    assert land_all(shop)[0] == ["A", "B", "FIX", "C"][: 4 - bad_task]


@pytest.mark.slow
def test_a_bad_task_does_not_land_beside_the_fix_for_a_trunk_that_never_passed(shop):
    suite = "from src import a, b\n\ndef test_a():\n    assert a.a\n\ndef test_b():\n    assert b.b\n"
    shop.commit({"test_shop.py": suite, "src/a.py": "a = (\n", ".gitignore": "__pycache__/\n"})
    complete_on_branch(shop, "FIX", {"src/a.py": "a = 1\n"})
    complete_on_branch(shop, "BAD", {"src/b.py": "b = 0\n"})
    assert land_all(shop)[0] == ["FIX"]


@pytest.mark.slow
def test_a_check_that_fails_for_a_while_blames_nobody(shop, tmp_path):
    Counted(shop, tmp_path, f"test $(wc -l < {tmp_path}/runs) -gt 3")
    for task_id in "AB":
        complete_on_branch(shop, task_id, {task_id: "x\n"})
    assert land_all(shop) == (["A", "B"], {})


@pytest.mark.slow
def test_a_baseline_that_a_persons_commit_broke_holds_only_its_own_task(shop):
    complete_on_branch(shop, "A", {"a": "x\n"}, "--baseline", "test ! -e broken")
    complete_on_branch(shop, "B", {"b": "x\n"})
    shop.commit({"broken": "x\n"})
    landed, failed = land_all(shop)
    assert landed == ["B"] and "main itself fails" in failed["A"] and shop.landing("A")["stage"] == "held"


def test_the_report_shows_a_running_check_as_under_way(shop, tmp_path):
    shop.tur("config", "write", "landing.check", f"tur -C {shop.path} report --json > {tmp_path}/report")
    shop.done("alice", "A", {"a": "x\n"}).tur("task", "land")
    seen = json.loads((tmp_path / "report").read_text())
    assert seen["attention"] == [] and [each["task_id"] for each in seen["in_progress"]] == ["A"]


@pytest.mark.slow
@pytest.mark.parametrize("verb", ["reopen", "cancel"])
def test_work_that_was_taken_back_does_not_land_under_another_task(guarded, verb):
    guarded.done("alice", "A", {"src/a.py": "a = 'rejected'\n"})
    guarded.done("bob", "SAME-FOLDER", {"src/b.py": "b = 2\n"}, "--target", "src/")
    guarded.done("carol", "NEEDS-IT", {"c": "x\n"}, "--depends-on", "A")
    guarded.tur("task", "reopen", "A", agent="dave")
    if verb == "cancel":
        guarded.tur("task", "cancel", "A", agent="dave")
    assert land_all(guarded)[0] == ["SAME-FOLDER", "NEEDS-IT"][: 1 + (verb == "cancel")]
    assert read(guarded, "src/a.py") == "a = 1\n" and "Do A" not in guarded.git("log", "main").stdout


@pytest.mark.slow
def test_landing_again_cleans_up_after_a_kill_just_as_the_trunk_moved(shop, tmp_path):
    place = shop.done("alice", "A", {"a": "x\n"})
    git = shlex.quote(shutil.which("git"))
    script(
        tmp_path / "bin/git",
        f'case "$*" in *--ff-only*) {git} "$@"; kill -9 $PPID;; *) exec {git} "$@";; esac',
    )
    shop.tur(
        "task", "land", "--all", env={"PATH": f"{tmp_path / 'bin'}{os.pathsep}{os.environ['PATH']}"}, code=-9
    )
    assert read(shop, "a") == "x\n" and place.path.exists()
    shop.tur("task", "land", "--all")
    assert not place.path.exists()
