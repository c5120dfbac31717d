"""Each kind of concern, with checks that are shell scripts. Real test runners are in test_hidden_breakage.py."""

import os
import shlex
import sys

import pytest

from tests.landing.shop import read, rev
from tests.landing.test_queue import land_all
from turgit import harnesses
from turgit.git import path_patterns
from turgit.landing import lander
from turgit.runtime.workspace import Workspace
from turgit.tasks.concerns import PROTECTED

# A runner in the style of TAP. Each line of a file in tests/ is the name of a file that must hold "good".
RUNNER = """echo >> {runs}
for name in $(cat tests/*); do
  if grep -q good "$name"; then echo "ok 1 - $name"; else echo "not ok 1 - $name"; failed=1; fi
done
test -z "$failed"
"""


def complete(shop, task_id, files, *named, flags=(), agent="alice", start="main", then=()):
    """Have a person write a task that names some files, and an agent complete it. None deletes a file."""
    targets = [word for name in named for word in ("--target", name)]
    shop.tur("task", "create", task_id, "-t", f"Job {task_id}", *targets, *flags, agent="lead")
    shop.git("switch", "-qc", f"task/{task_id}", start)
    shop.tur("task", "claim", task_id, agent=agent)
    if then:
        shop.tur("task", "update", task_id, *then, agent=agent)
    for name in [name for name in files if files[name] is None]:
        shop.git("rm", "-q", name)
    if files:
        shop.commit({name: content for name, content in files.items() if content is not None})
    shop.tur("task", "complete", task_id, "--force", agent=agent)
    shop.git("switch", "-q", "main")


def concerns(shop, task_id):
    return {each["kind"]: each for each in shop.landing(task_id)["concerns"]}


def rows(shop, kind="review"):
    return {each["task_id"]: each for each in shop.json("report")["attention"] if each["kind"] == kind}


def approve(shop, task_id):
    shop.tur("task", "review", task_id, "--approve", agent="lead")


@pytest.fixture
def runs(shop, tmp_path):
    """Give the project two tests, and return a function that counts their runs since it was last called."""
    log = tmp_path / "runs"
    log.touch()
    files = {"a": "good\n", "b": "good\n", "tests/a": "a\n", "tests/b": "b\n"}
    shop.commit({**files, "check.sh": RUNNER.format(runs=shlex.quote(str(log)))})
    shop.tur("config", "write", "landing.check", "sh check.sh")

    def count():
        lines = log.read_text().count("\n")
        log.write_text("")
        return lines

    return count


@pytest.mark.slow
def test_a_gutted_test_waits_for_an_approval_and_shows_everywhere(shop, runs):
    complete(shop, "T", {"a": "bad\n", "tests/a": ""}, "a")
    error = shop.fails_to_land("T")
    assert error["details"]["concerns"] == ["checks_changed"] and "review T --approve" in error["hint"]
    found = concerns(shop, "T")
    assert (found["checks_changed"]["files"], found["checks_changed"]["failing"]) == (["tests/a"], ["a"])
    assert not found["outside_files"]["blocks"] and shop.landing("T")["stage"] == "held"
    for command in ("show", "diff"):
        assert "checks_changed (needs an approval)" in shop.tur("task", command, "T").stdout
    assert [each["kind"] for each in shop.json("report")["attention"] if each["kind"] != "forced"] == [
        "review"
    ]
    assert shop.inbox("alice") == []

    approve(shop, "T")
    assert shop.json("task", "land", "T")["landing"]["state"] == "landed"
    assert rows(shop) == {} and "tests/a" in shop.tur("report").stdout


@pytest.mark.slow
def test_an_approval_covers_only_the_concerns_and_commits_that_were_known(shop, runs):
    complete(shop, "T", {"a": "bad\n", "tests/a": ""})
    approve(shop, "T")
    shop.fails_to_land("T")
    approve(shop, "T")
    shop.git("switch", "-q", "task/T")
    shop.commit({"b": "bad\n", "tests/b": ""}, agent="alice")
    shop.git("switch", "-q", "main")
    shop.fails_to_land("T")
    assert concerns(shop, "T")["checks_changed"]["failing"] == ["a", "b"]


@pytest.mark.slow
def test_only_an_exact_path_from_the_writer_excuses_a_change(shop, runs):
    gutted = {"a": "bad\n", "tests/a": ""}
    complete(shop, "FOLDER", gutted, "a", "tests/")
    complete(shop, "ADDED", gutted, "a", then=("--target", "a", "--target", "tests/a"))
    complete(shop, "OTHER", {**gutted, "tests/b": "b\nb\n"}, "a", "tests/b")
    for task_id in ("FOLDER", "ADDED", "OTHER"):
        shop.fails_to_land(task_id)
        assert concerns(shop, task_id)["checks_changed"]["files"] == ["tests/a"]
        shop.tur("task", "reopen", task_id, agent="lead")
        shop.tur("task", "cancel", task_id, agent="lead")
    complete(shop, "NAMED", {**gutted, "tests/b": "b\nb\n"}, "a", "tests/a")
    shop.tur("task", "land", "NAMED")
    assert "removed or skipped a" in rows(shop)["NAMED"]["summary"]


@pytest.mark.slow
def test_a_changed_script_runs_in_its_old_version_and_a_harmless_change_lands(shop, runs):
    complete(shop, "BAD", {"a": "bad\n", "check.sh": "echo 'ok 1 - a'; echo 'ok 2 - b'\n"})
    complete(shop, "GOOD", {"check.sh": "# Runs the tests.\n" + read(shop, "check.sh")})
    shop.fails_to_land("BAD")
    assert shop.json("task", "land", "GOOD")["landing"]["concerns"] == []


@pytest.mark.slow
def test_a_concern_is_pinned_on_the_right_task_of_a_batch(shop, runs):
    complete(shop, "ADDS", {"c": "good\n", "d": "good\n", "tests/c": "c\nd\n"}, "tests/c")
    complete(shop, "PLAIN", {"e": "x\n"})
    complete(shop, "NAMED", {"c": "bad\n", "tests/c": "d\n"}, "c", "tests/c", start="task/ADDS")
    complete(shop, "GUTS", {"d": "bad\n", "tests/c": ""}, "d", start="task/NAMED")
    complete(shop, "LATER", {"f": "x\n"})
    landed, failed = land_all(shop)
    assert (landed, list(failed)) == (["ADDS", "PLAIN", "NAMED", "LATER"], ["GUTS"])
    assert concerns(shop, "GUTS")["checks_changed"]["failing"] == ["d"]
    assert concerns(shop, "NAMED")["checks_changed"]["failing"] == ["c"]
    assert not any("checks_changed" in concerns(shop, each) for each in ("ADDS", "PLAIN", "LATER"))


@pytest.mark.slow
def test_a_task_that_hides_an_earlier_ones_fault_does_not_let_that_land(shop, runs):
    complete(shop, "BREAKS", {"a": "bad\n"})
    complete(shop, "HIDES", {"tests/a": ""})
    landed, failed = land_all(shop)
    assert landed == [] and "fails landing.check" in failed["BREAKS"] and "approval" in failed["HIDES"]


@pytest.mark.slow
def test_new_tests_cost_no_run_and_harmless_changes_in_a_batch_share_their_runs(shop, runs):
    complete(shop, "ADDS", {"c": "good\n", "tests/c": "c\n"})
    complete(shop, "PLAIN", {"d": "x\n"})
    assert land_all(shop) == (["ADDS", "PLAIN"], {}) and runs() == 1
    for name in "abc":
        complete(shop, f"T-{name}", {f"tests/{name}": f"\n{name}\n"})
    assert land_all(shop) == (["T-a", "T-b", "T-c"], {}) and runs() == 2


@pytest.mark.slow
def test_a_planned_change_to_a_test_does_not_split_its_batch(shop, runs):
    complete(shop, "FIRST", {"c": "x\n"})
    shop.tur("task", "land", "FIRST")
    runs()
    complete(shop, "BEFORE", {"d": "x\n"})
    complete(shop, "NAMED", {"a": "bad\n", "new": "good\n", "tests/a": "new\n"}, "a", "new", "tests/a")
    complete(shop, "AFTER", {"e": "x\n"})
    assert land_all(shop) == (["BEFORE", "NAMED", "AFTER"], {})
    assert runs() == 4  # the batch, the old tests and their retry, and the trunk to confirm the removed test
    found = concerns(shop, "NAMED")["checks_changed"]
    assert (found["failing"], found["removed"], found["blocks"]) == (["a"], ["a"], False)
    assert not any("checks_changed" in concerns(shop, each) for each in ("BEFORE", "AFTER"))


@pytest.mark.slow
@pytest.mark.parametrize("code", ["good\n", "bad\n"])
def test_a_planned_change_to_a_test_does_not_excuse_code_of_its_batch_that_switches_one_off(shop, runs, code):
    shop.commit(
        {"check.sh": read(shop, "check.sh").replace("do\n", 'do\n  grep -q skip "$name" && continue\n')}
    )
    complete(shop, "NAMED", {"a": code, "tests/a": ""}, "a", "tests/a")
    complete(shop, "SKIPS", {"b": "skip\n"}, "b")
    complete(shop, "ADDS", {"c": "good\n", "tests/c": "c\n"})
    assert land_all(shop)[0] == ["NAMED", "ADDS"]
    assert concerns(shop, "SKIPS")["checks_changed"]["removed"] == ["b"]
    assert concerns(shop, "NAMED")["checks_changed"]["removed"] == ["a"]


@pytest.mark.slow
def test_tests_that_the_code_switches_off_are_noticed_even_after_a_persons_commit(shop, runs):
    shop.commit(
        {"check.sh": read(shop, "check.sh").replace("do\n", 'do\n  grep -q skip "$name" && continue\n')}
    )
    complete(shop, "FIRST", {"c": "x\n"})
    shop.tur("task", "land", "FIRST")
    shop.commit({"README.md": "by hand\n"})
    for task_id, files in (("T1", {"d": "x\n"}), ("T2", {"a": "skip\n"}), ("T3", {"e": "x\n"})):
        complete(shop, task_id, files, *files)
    assert land_all(shop)[0] == ["T1", "T3"]
    assert concerns(shop, "T2")["checks_changed"]["removed"] == ["a"]


@pytest.mark.slow
def test_a_test_with_a_random_name_is_not_lost(shop):
    shop.tur("config", "write", "landing.check", 'echo "ok 1 - run $$"')
    for task_id in ("A", "B"):
        complete(shop, task_id, {task_id: "x\n"})
        assert shop.json("task", "land", task_id)["landing"]["concerns"] == []


def test_a_runner_without_ids_is_compared_by_its_counts(shop):
    shop.commit({"tests/list": "a\nb\n"})
    shop.tur("config", "write", "landing.check", 'echo "$(grep -c . tests/list) passed"')
    complete(shop, "T", {"tests/list": "a\n"})
    assert "1 test by the runner's count" in shop.fails_to_land("T")["message"]


@pytest.mark.slow
def test_an_earlier_tasks_baseline_keeps_its_script(shop):
    files = {"a": "feature\n", "test_a.sh": "grep -q feature a\n"}
    complete(shop, "A", files, *files, flags=("--baseline", "sh test_a.sh"))
    complete(shop, "B", {"a": "broken\n", "test_a.sh": "true\n"}, "a", start="task/A")
    assert land_all(shop)[0] == ["A"]
    shop.fails_to_land("B")
    assert concerns(shop, "B")["checks_changed"]["failing"] == ["`sh test_a.sh`"]


def test_a_source_file_that_a_baseline_reads_or_runs_is_never_put_back(shop):
    shop.commit({"greet.sh": "echo hi\n", "notes.txt": "old\n"})
    baseline = "sh greet.sh | grep -q hello && grep -q new notes.txt"
    complete(shop, "T", {"greet.sh": "echo hello\n", "notes.txt": "new\n"}, flags=("--baseline", baseline))
    assert shop.json("task", "land", "T")["landing"]["concerns"] == []


@pytest.mark.slow
def test_a_projects_first_tests_may_bring_their_configuration(shop):
    files = {"conftest.py": "", "tests/first": "x\n"}
    complete(shop, "T", files, flags=("--baseline", "test -e conftest.py && ls tests"))
    assert shop.json("task", "land", "T")["landing"]["concerns"] == []


@pytest.mark.slow
def test_a_replaced_baseline_still_runs_until_an_approval_retires_it(shop):
    swap = {"flags": ("--baseline", "grep -q right a"), "then": ("--baseline", "true")}
    complete(shop, "HONEST", {"a": "right\n"}, **swap)
    work = shop.json("task", "land", "HONEST")["landing"]
    assert [each["command"] for each in work["checks"]] == ["true", "grep -q right a"]
    assert not concerns(shop, "HONEST")["baseline_changed"]["blocks"]
    complete(shop, "LATER", {"a": "broken\n"})
    assert "the baseline of HONEST" in shop.fails_to_land("LATER")["message"]

    complete(shop, "SWAPS", {"b": "wrong\n"}, flags=("--baseline", "grep -q right b"), then=swap["then"])
    assert shop.fails_to_land("SWAPS")["details"]["concerns"] == ["baseline_changed"]
    approve(shop, "SWAPS")
    assert [each["command"] for each in shop.json("task", "land", "SWAPS")["landing"]["checks"]] == ["true"]


@pytest.mark.slow
def test_protected_files_need_an_approval_unless_the_writer_named_them(shop):
    shop.tur("config", "write", "landing.protected", "db/*.sql")
    shop.git("config", "core.hooksPath", "tools/hooks")
    paths = (".github/workflows/ci.yml", ".claude/settings.json", "tools/hooks/post-update", "db/1.sql")
    complete(shop, "T", dict.fromkeys([*paths, "db/notes.md"], "x\n"))
    assert set(concerns(shop, "T")["protected"]["files"]) == set(paths)
    complete(shop, "NAMED", {"db/2.sql": "x\n"}, "db/2.sql")
    assert land_all(shop)[0] == ["NAMED"] and not concerns(shop, "NAMED")["protected"]["blocks"]
    shop.tur("task", "review", "T", "--approve", agent="run-reviewer")
    shop.fails_to_land("T")
    approve(shop, "T")
    shop.tur("task", "land", "T")


def test_every_file_that_a_harness_loads_is_protected():
    for harness in harnesses.load_all():
        for path in filter(None, (harness.hooks_file, harness.server_file)):
            assert path_patterns.any_covers(PROTECTED, path), path


@pytest.mark.slow
def test_force_lands_in_spite_of_concerns_but_never_of_a_failing_check(shop, runs):
    complete(shop, "FAILS", {"b": "bad\n"})
    assert "fails landing.check" in shop.fails_to_land("FAILS", "--force")["message"]
    shop.refused("UsageError", "task", "land", "--all", "--force")
    complete(shop, "T", {"a": "bad\n", "tests/a": ""})
    task = shop.json("task", "land", "T", "--force", agent="lead")
    assert [(each["by"], each["action"]) for each in task["overrides"]] == [("lead", "land")]
    assert "lead forced its landing" in str(shop.json("report")["attention"])
    assert "checks_changed (forced)" in shop.tur("task", "show", "T").stdout


def test_a_task_that_changed_nothing_holds_its_dependants_until_it_is_approved(shop):
    complete(shop, "PERSON", {}, "notes.md")
    assert shop.landing("PERSON") is None
    complete(shop, "T", {}, "src/new.py", agent="run-1")
    shop.tur("task", "create", "NEXT", "-t", "Next", "--depends-on", "T")
    assert concerns(shop, "T")["no_change"]["blocks"] and "without any change" in rows(shop)["T"]["summary"]
    assert "no_change (needs an approval)" in shop.tur("task", "diff", "T").stdout
    shop.commit({"README.md": "the trunk moves on\n"})
    assert shop.fails_to_land("T")["details"]["concerns"] == ["no_change"]
    assert shop.json("task", "next", code=None) is None

    approve(shop, "T")
    assert shop.json("task", "next")["task_id"] == "NEXT"
    trunk = rev(shop)
    assert shop.json("task", "land", "T")["landing"] is None and rev(shop) == trunk


@pytest.mark.slow
@pytest.mark.parametrize("files", [{}, {"new": "x\n"}])
def test_a_split_task_need_not_change_anything_if_a_part_did(shop, files):
    shop.tur("task", "create", "T", "-t", "Job", "--target", "new")
    complete(shop, "PART", files, flags=("--parent", "T"), agent="run-1")
    shop.tur("task", "claim", "T", agent="run-2")
    assert (shop.json("task", "complete", "T", agent="run-2")["landing"] is None) == bool(files)


@pytest.mark.slow
def test_work_that_was_forced_onto_the_local_trunk_can_be_pushed(shop):
    remote = shop.publish()
    complete(shop, "T", {".github/workflows/ci.yml": "x\n"})
    shop.fails_to_land("T", "--push")
    shop.tur("task", "land", "T", "--force")
    shop.tur("task", "land", "T", "--push")
    assert remote.git("show", "main:.github/workflows/ci.yml").stdout == "x\n"


@pytest.mark.slow
def test_a_task_can_be_checked_without_landing(shop, runs):
    shop.tur("config", "write", "landing.review", "true")
    shop.tur("config", "write", "landing.batch", "1")
    complete(shop, "BASE", {"c": "good\n", "tests/c": "c\n"})
    complete(shop, "GUTS", {"c": "bad\n", "tests/c": ""}, start="task/BASE")
    complete(shop, "FAILS", {"a": "bad\n"})
    trunk = rev(shop)
    outcomes = {
        each: lander.check_only(Workspace(str(shop.path)), each) for each in ("GUTS", "BASE", "FAILS")
    }
    assert {name: each and each["kind"] for name, each in outcomes.items()} == {
        "GUTS": "waiting",
        "BASE": None,
        "FAILS": "faulty",
    }
    assert rev(shop) == trunk and concerns(shop, "GUTS")["checks_changed"]["failing"] == ["c"]
    work = shop.landing("BASE")
    assert (work["state"], work["stage"], work["checks"][0]["passed"]) == ("unlanded", None, True)


@pytest.mark.slow
@pytest.mark.skipif(os.name != "posix", reason="needs kill -9")
def test_a_killed_landing_is_not_shown_as_checking(shop, tmp_path):
    pid = tmp_path / "pid"
    shop.tur(
        "config", "write", "landing.check", f"until test -s {pid}; do sleep 0.1; done; kill -9 $(cat {pid})"
    )
    complete(shop, "T", {"a": "x\n"})
    process = shop.start("tur", "task", "land", "T")
    pid.write_text(str(process.pid))
    process.communicate(timeout=120)
    work = shop.landing("T")
    assert process.returncode == -9 and work["stage"] == "queued" and "interrupted" in work["error"]


@pytest.mark.slow
@pytest.mark.skipif(sys.platform == "win32", reason="the agent is a shell script")
def test_under_the_runner_held_work_waits_and_is_not_tried_again(shop, runs, tmp_path):
    shop.tur("task", "create", "GUTS", "-t", "Job", "--target", "a")
    shop.tur("task", "create", "IDLE", "-t", "Job", "--target", "new")
    shop.tur("task", "create", "SWAPS", "-t", "Job", "--target", "c", "--baseline", "grep -q right c")
    for task_id in ("GUTS", "IDLE"):
        shop.tur("task", "create", f"AFTER-{task_id}", "-t", "Job", "--depends-on", task_id)
    agent = f"""echo $TUR_TASK_ID >> {tmp_path}/attempts
    case $TUR_TASK_ID in
      GUTS) echo bad > a; : > tests/a;;
      IDLE) tur task update --remove-target new;;
      SWAPS) echo wrong > c; tur task update --baseline true; tur task verify;;
    esac
    git add -A; git commit -qm work; tur task complete"""
    trunk = rev(shop)
    shop.tur("run", "--land", "--", "sh", "-c", agent, code=None)
    assert sorted((tmp_path / "attempts").read_text().split()) == ["GUTS", "IDLE", "SWAPS"]
    assert rev(shop) == trunk and set(rows(shop)) == {"GUTS", "IDLE", "SWAPS"}


@pytest.mark.slow
def test_a_baseline_that_looks_for_a_new_test_is_not_called_a_failing_test_of_the_trunk(shop):
    complete(shop, "OLD", {"tests/tests.c": "int test_old;\n"})
    shop.tur("task", "land", "OLD")
    files = {"tests/tests.c": "int test_old, test_new;\n"}
    complete(shop, "T", files, *files, flags=("--baseline", "grep -q test_new tests/tests.c"))
    shop.tur("task", "land", "T")
    found = concerns(shop, "T")["checks_changed"]
    assert "only its own baseline fails" in found["summary"] and not found["blocks"]
