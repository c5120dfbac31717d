"""A landing's check gives the verdict of a fresh clone, and says what it could not check."""

import os
import shutil
import subprocess
import sys

import pytest

from tests.landing.shop import read, rev
from tests.worktrees.projects import add_submodule, daemon_command, still_running

A2 = {"src/a.py": "a = 2\n"}
needs_make = pytest.mark.skipif(not shutil.which("make"), reason="needs make")


def setting(shop, key, value):
    shop.tur("config", "write", key, value)


def lands(shop, task_id, files, *flags):
    shop.done("alice", task_id, files, *flags)
    return shop.json("task", "land", task_id)["landing"]


def refused(shop, task_id, files, *flags):
    shop.done("alice", task_id, files, *flags)
    return shop.fails_to_land(task_id)


@pytest.mark.slow
def test_a_check_imports_the_merge_and_not_an_editable_install_of_the_main_checkout(shop, monkeypatch):
    shop.commit({"src/pkg/__init__.py": "ANSWER = 1\n", ".gitignore": "__pycache__/\n.venv/\n"})
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", shop.path / ".venv"], check=True)
    (site,) = (shop.path / ".venv").glob("lib/*/site-packages")
    (site / "__editable__.pkg.pth").write_text(f"{shop.path / 'src'}\n")
    monkeypatch.setenv("PATH", f"{shop.path / '.venv/bin'}{os.pathsep}{os.environ['PATH']}")
    setting(shop, "landing.check", "python -c 'import pkg; assert pkg.ANSWER'")
    assert "SyntaxError" in refused(shop, "BAD", {"src/pkg/__init__.py": "ANSWER = (\n"})["message"]
    assert lands(shop, "GOOD", {"src/pkg/__init__.py": "ANSWER = 2\n"})["checks"][0]["passed"]


@pytest.mark.parametrize("variable", ["PATH", "PYTHONPATH", "NODE_PATH"])
def test_a_search_path_into_the_main_checkout_is_changed_to_the_merge(shop, monkeypatch, variable):
    shop.commit({"tools/verdict": "good\n"})
    monkeypatch.setenv(
        variable, os.pathsep.join([os.environ.get(variable, "/usr"), str(shop.path / "tools")])
    )
    setting(shop, "landing.check", f'grep good "${{{variable}##*:}}/verdict"')
    assert refused(shop, "BAD", {"tools/verdict": "bad\n"})["details"]["check"]


@pytest.mark.slow
def test_the_users_own_setup_runs_for_each_commit_with_a_teardown_between(shop, tmp_path):
    shop.commit({"deps.lock": "true\n", ".gitignore": "deps/\n"})
    setting(
        shop,
        "worktree.setup",
        f'mkdir deps; cp deps.lock deps/lib.sh; echo "up ${{PWD##*/}}" >> {tmp_path}/log',
    )
    setting(shop, "worktree.teardown", f'echo "down ${{PWD##*/}}" >> {tmp_path}/log')
    setting(shop, "landing.check", "sh deps/lib.sh")
    lands(shop, "A", A2, "--baseline", "test -e deps/lib.sh")
    assert (tmp_path / "log").read_text().split("\n")[:-1] == [
        "up A",
        "up _landing",
        "down A",
        "down _landing",
    ]
    assert "landing.check" in refused(shop, "BUMP", {"deps.lock": "false\n"})["message"]


def test_a_setup_that_is_set_later_still_runs_in_an_existing_worktree(shop):
    place = shop.begin("alice", "A", "--baseline", "test -e built")
    place.tur("task", "verify", code=1)
    setting(shop, "worktree.setup", "touch built")
    place.tur("task", "verify")


@pytest.mark.slow
def test_old_build_output_neither_passes_broken_code_nor_fails_sound_code(shop):
    check = "mkdir -p dist; cp sh/* dist/; for each in dist/*; do sh $each || exit 1; done"
    shop.commit({"sh/main.sh": ". dist/util.sh\n", "sh/util.sh": ":\n", ".gitignore": "dist/\n"})
    setting(shop, "landing.check", check)
    lands(shop, "FIRST", A2)
    place = shop.begin("alice", "DELETES")
    place.git("rm", "-q", "sh/util.sh")
    place.finish({"README.md": "less\n"})
    shop.fails_to_land("DELETES")
    refused(shop, "BROKEN", {"sh/plugin.sh": "false\n"})
    lands(shop, "SOUND", {"src/b.py": "b = 2\n"})


@pytest.mark.slow
def test_the_merges_output_does_not_make_the_trunk_fail_an_earlier_baseline(shop):
    check = "mkdir -p dist; cp sh/* dist/; for each in dist/*; do sh $each || exit 1; done"
    shop.commit({"sh/main.sh": ":\n", ".gitignore": "dist/\n"})
    lands(shop, "A", {"sh/main.sh": ": a\n"}, "--baseline", check)
    assert refused(shop, "B", {"sh/main.sh": ": b\n", "sh/plugin.sh": "false\n"})["details"]["other"] == "A"


def test_each_check_starts_without_the_output_of_the_one_before(shop):
    shop.commit({".gitignore": "out/\n"})
    setting(shop, "landing.check", "test ! -e out")
    landing = lands(shop, "A", A2, "--baseline", "mkdir -p out/deep; touch out/deep/file")
    assert [each["task_id"] for each in landing["checks"]] == ["A", None]
    assert landing["checks"][1].keys() == {"command", "task_id", "passed", "seconds"}


@pytest.mark.slow
def test_copies_are_fresh_and_kept_paths_stay(shop):
    shop.commit({".gitignore": ".env\ncache/\n"})
    setting(shop, "worktree.copy", ".env")
    setting(shop, "worktree.keep", "cache/")
    setting(shop, "landing.check", "mkdir -p cache; cat .env >> cache/seen; echo spoilt > .env")
    for number in (1, 2):
        shop.write({".env": f"{number}\n"})
        lands(shop, f"T{number}", {f"file-{number}": "x\n"})
    assert (shop.path.parent / "project.worktrees/_landing/cache/seen").read_text() == "1\n2\n"
    assert shop.json("report")["kept"] == []


@pytest.mark.slow
def test_a_submodule_is_checked_at_the_commit_that_the_task_gives_it(shop):
    upstream = add_submodule(shop)
    setting(shop, "landing.check", "sh lib/lib.sh")
    lands(shop, "FIRST", A2)
    for task_id, content in (("BAD", "false\n"), ("GOOD", ": better\n")):
        upstream.commit({"lib.sh": content})
        place = shop.begin("alice", task_id)
        place.git("submodule", "update", "-q", "--remote")
        place.git("commit", "-qam", "Move the submodule")
        place.tur("task", "complete")
    shop.fails_to_land("BAD")
    shop.tur("task", "land", "GOOD")
    assert read(shop, "lib/lib.sh") == ": better\n" and shop.git("status", "--porcelain").stdout == ""


@pytest.mark.slow
def test_a_submodule_commit_that_nobody_else_can_fetch_does_not_land(shop):
    add_submodule(shop)
    place = shop.begin("alice", "A")
    place.git("commit", "-q", "--allow-empty", "-m", "Only here", cwd="lib")
    place.git("commit", "-qam", "Move the submodule")
    place.tur("task", "complete")
    assert "the submodule lib can't be checked out" in shop.fails_to_land("A")["message"]


def test_a_sparse_clone_is_checked_in_full(shop):
    shop.commit({"lib/greet.sh": "greet() { :; }\n", "app/main.sh": ". lib/greet.sh; greet\n"})
    shop.git("sparse-checkout", "set", "lib")
    setting(shop, "landing.check", "for each in */main.sh; do test ! -e $each || sh $each; done")
    refused(shop, "RENAME", {"lib/greet.sh": "hello() { :; }\n"})
    assert not (shop.path / "app").exists()


def test_a_server_that_a_check_starts_ends_with_it(shop, tmp_path):
    lands(shop, "A", A2, "--baseline", daemon_command(tmp_path / "pids"))
    assert still_running(tmp_path / "pids") == []


def test_a_server_that_the_setup_starts_stays_until_the_teardown(shop, tmp_path):
    setting(shop, "worktree.setup", daemon_command(tmp_path / "pids"))
    setting(shop, "landing.check", f"kill -0 $(tail -1 {tmp_path}/pids)")
    shop.done("alice", "A", A2)
    assert len(still_running(tmp_path / "pids")) == 1
    shop.tur("task", "land", "A")
    assert still_running(tmp_path / "pids") == []


@pytest.mark.slow
@pytest.mark.parametrize("afterwards", ["", "; git commit -qam Generated"])
def test_a_check_that_changes_a_tracked_file_fails_and_names_it(shop, afterwards):
    shop.commit({"generated.py": "a = 1\n"})
    setting(shop, "landing.check", f"cp src/a.py generated.py{afterwards}; true")
    assert "it changed generated.py" in refused(shop, "A", A2)["message"]
    lands(shop, "B", {"src/a.py": "a = 3\n", "generated.py": "a = 3\n"})
    assert shop.json("report")["kept"] == []


def test_with_nothing_to_run_every_view_says_unchecked(shop):
    shop.done("alice", "A", A2)
    done = shop.tur("task", "land", "A")
    assert shop.landing("A")["checks"] == [] and "landing.check" in done.stderr
    for shown in (done, shop.tur("task", "show", "A"), shop.tur("task", "list"), shop.tur("report")):
        assert "unchecked" in shown.stdout
    assert "Nothing needs you" not in shop.tur("report").stdout
    assert shop.json("report")["unchecked"][0]["task_ids"] == ["A"]


@pytest.mark.slow
@needs_make
def test_the_check_is_detected_on_the_trunk_and_shown_once(shop):
    shop.commit({"Makefile": "test:\n\tgrep -q 'a = ' src/a.py\n"})
    assert shop.json("init", "--no-hooks")["detected"]["checks"] == ["make test"]
    assert "make test" in shop.tur("doctor").stdout
    shop.done("alice", "A", A2)
    assert "Detected the project's tests: make test" in shop.tur("task", "land", "A").stderr
    shop.done("alice", "SWAP", {"Makefile": "check:\n\ttrue\n", "src/a.py": "broken\n"})
    said = shop.tur("task", "land", "SWAP", code=1).stderr
    assert "fails the project's tests" in said and "Detected" not in said
    setting(shop, "landing.check", "none")
    assert shop.json("task", "land", "SWAP")["landing"]["checks"] == []


SUITE = """\
import unittest
from src import a, b

class Shop(unittest.TestCase):
    def test_a(self):
        self.assertGreater(a.a, 0)
    def test_b(self):
        self.assertEqual(b.b, 99)
"""


@pytest.mark.slow
@pytest.mark.parametrize(
    "runner_file", [{}, {"pytest.ini": "[pytest]\naddopts = -x -q\n"}], ids=["unittest", "pytest"]
)
def test_on_a_failing_trunk_no_test_that_passes_there_may_fail(shop, runner_file):
    shop.commit({"tests/test_shop.py": SUITE, ".gitignore": "__pycache__/\n", **runner_file})
    assert "test_a" in refused(shop, "BREAKS", {"src/a.py": "a = 0\n"})["message"]
    assert "test_a" in refused(shop, "SYNTAX", {"src/a.py": "a = (\n"})["message"]
    assert "test_a" in refused(shop, "TRADES", {"src/a.py": "a = 0\n", "src/b.py": "b = 99\n"})["message"]
    assert "test_b" in lands(shop, "SOUND", A2)["unchecked"][0]["reason"]
    assert lands(shop, "FIXES", {"src/b.py": "b = 99\n"})["unchecked"] == []


@pytest.mark.slow
@needs_make
def test_where_the_tests_need_a_missing_database_the_baselines_decide(shop):
    shop.commit({"Makefile": "test:\n\t@echo 'psql: error: connection refused'; false\n"})
    landing = lands(shop, "A", A2, "--baseline", "grep -q 2 src/a.py")
    assert [each["task_id"] for each in landing["checks"]] == ["A"]
    said = shop.tur("report").stdout
    assert "connection refused" in said and "tur config write landing.check" in said


@pytest.mark.slow
def test_a_failed_setup_is_the_tasks_fault_only_if_the_trunk_can_be_set_up(shop):
    shop.commit({"install.sh": "true\n"})
    setting(shop, "landing.check", "true")
    shop.done("alice", "SOUND", A2)
    shop.done("alice", "BREAKS", {"install.sh": "echo no such package; false\n"})
    setting(shop, "worktree.setup", "sh install.sh")
    error = shop.fails_to_land("BREAKS")
    assert "no such package" in error["message"] and error["details"]["check"] == "sh install.sh"
    setting(shop, "worktree.setup", "echo registry is down; false")
    error = shop.fails_to_land("SOUND")
    assert "the trunk can't be set up" in error["message"] and "registry is down" in error["message"]
    assert "check" not in error["details"] and "worktree.setup" in error["hint"]


@pytest.mark.slow
def test_a_check_times_out_on_silence_and_not_on_duration(shop):
    setting(shop, "landing.silence_minutes", "0.04")
    setting(shop, "landing.check", "for n in 1 2 3 4 5 6 7 8; do echo .; sleep $(cat pause); done")
    lands(shop, "LONG", {"pause": "0.5\n"})
    error = refused(shop, "HANGS", {"pause": "300\n"})
    assert "printed nothing" in error["message"] and "landing.silence_minutes" in error["hint"]


def test_the_trunks_attributes_apply_wherever_the_main_checkout_is(shop):
    shop.commit({"LOG": "start\n"})
    shop.git("branch", "older")
    shop.commit({".gitattributes": "LOG merge=union\n"})
    for task_id in ("A", "B"):
        shop.done(task_id, task_id, {"LOG": f"start\n{task_id}\n"}, "--shared", "LOG")
    shop.git("switch", "-q", "older")
    shop.tur("task", "land", "--all")
    assert shop.git("show", "main:LOG").stdout == "start\nA\nB\n" and rev(shop) == rev(shop, "older")


PARTLY_FAILING = """\
import unittest, pytest
from src import a

def connect():
    raise ConnectionRefusedError("no database")

def test_database():
    connect()

@pytest.fixture
def checked_afterwards():
    yield
    assert a.a != "teardown"

def test_teardown(checked_afterwards):
    pass

class Parts(unittest.TestCase):
    def test_parts(self):
        with self.subTest(part=1):
            self.assertNotEqual(a.a, "subtest")
"""


@pytest.mark.slow
def test_on_a_failing_trunk_only_a_failure_with_a_known_cause_is_excused(shop):
    shop.commit({"test_shop.py": PARTLY_FAILING, ".gitignore": "__pycache__/\n"})
    assert "test_teardown" in refused(shop, "TEARDOWN", {"src/a.py": "a = 'teardown'\n"})["message"]
    assert "test_parts" in refused(shop, "SUBTEST", {"src/a.py": "a = 'subtest'\n"})["message"]
    assert "test_new.py" in refused(shop, "SYNTAX", {"test_new.py": "def (\n"})["message"]
    refused(shop, "WRONG", {"test_new.py": "def test_new():\n    assert 1 == 2\n"})
    needs_database = "import test_shop\n\ndef test_new():\n    test_shop.connect()\n"
    assert "test_new" in lands(shop, "DATABASE", {"test_new.py": needs_database})["unchecked"][0]["reason"]


@pytest.mark.slow
@needs_make
@pytest.mark.parametrize("tests", ["", "test:\n\tfalse\n"], ids=["no tests", "tests that can't pass"])
def test_a_build_that_passes_on_the_trunk_must_pass_without_the_tests_too(shop, tests):
    shop.commit({"main.c": "sound\n", "Makefile": f"all:\n\tgrep sound main.c\n{tests}"})
    refused(shop, "BREAKS", {"main.c": "broken\n"})
    landing = lands(shop, "SOUND", A2)
    assert [each["command"] for each in landing["checks"]] == ["make"] and landing["unchecked"]


def test_a_check_never_runs_inside_the_users_checkout(shop):
    shop.commit({".gitignore": ".trees/\n"})
    setting(shop, "worktree.root", ".trees")
    setting(shop, "landing.check", f'case "$PWD" in {shop.path}/*) false;; esac')
    lands(shop, "A", A2)
