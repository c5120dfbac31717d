"""The replay benchmark, on a tiny history whose tests are shell scripts."""

import pytest

from tests.bench.replay import __main__ as benchmark
from tests.bench.replay import faults, history, plain_script, verdict, workbench
from tests.bench.replay.history import Change, Plan
from tests.bench.replay.stage import Stage
from tests.bench.scratch import Scratch

TEST = 'for each in tests/*.sh; do sh "$each" || { echo "failed: $each"; code=1; }; done; exit ${code:-0}'
GREET = """\
if [ "$1" = ann ]; then echo hello; fi
if [ "$1" = bob ]; then echo hi; fi
exit 0
"""
HISTORY = [
    {
        "greet.sh": GREET,
        "tests/ann.sh": 'test "$(sh greet.sh ann)" = hello\n',
        "tests/bob.sh": 'test "$(sh greet.sh bob)" = hi\n',
    },
    {"name": "ann\n"},
    {"greet.sh": f"{GREET}# Greets people.\n"},
    {"tests/name.sh": "grep -q ann name\n"},  # needs the first change, and shares no file with it
    {"tests/late.sh": "test -e late\n"},  # fails until the next commit
    {"late": "here\n", "greet.sh": f"{GREET}# Greets two people.\n"},
]


@pytest.fixture(scope="module")
def scratch(tmp_path_factory):
    return Scratch(tmp_path_factory.mktemp("replay"), rounds=1)


@pytest.fixture(scope="module")
def upstream(scratch):
    repo = scratch.folder("upstream")
    repo.git("init", "-q")
    for files in HISTORY:
        repo.write(files)
        repo.git("add", ".")
        repo.git("commit", "-qm", f"Change {', '.join(files)}")
    return repo


@pytest.fixture(scope="module")
def bench(scratch, upstream):
    repo = workbench.clone(scratch, "workbench", upstream.path, "HEAD")
    return workbench.Workbench(repo, TEST, "true", scratch.path / "cache")


@pytest.fixture(scope="module")
def plan(bench):
    return history.derive(bench, *bench.repo.git("rev-parse", "main~5", "main").split())


@pytest.mark.parametrize(("agents", "turns"), [(1, 5), (2, 3), (8, 2)])
def test_the_bound_is_the_longest_chain_or_the_agents_share_and_then_one_check(agents, turns):
    after = {"a": [], "b": ["a"], "c": ["a"], "d": [], "e": []}
    plan = Plan("base", [Change(name, "", "", "", {}, after[name]) for name in after])
    assert plan.lower_bound(agents, agent_seconds=10, check_seconds=3) == turns * 10 + 3


def test_only_sound_work_that_comes_back_or_is_held_counts_as_wrongly_blamed():
    def turn(task, planted_commit=None):
        return [
            {"event": "started", "task": task},
            {"event": "finished", "task": task, "planted_commit": planted_commit},
        ]

    held = {"event": "person", "task": "held", "blames_sound_work": True}
    events = [*turn("bad", "abc"), *turn("bad"), *turn("sound"), *turn("again"), *turn("again"), held]
    assert verdict.wrongly_blamed(events) == ["again", "held"]


def test_the_time_is_a_target_only_where_there_is_a_bound():
    slow = verdict.Verdict(16, 1, True, [], [], 0, 0, 0)
    assert (slow.misses(), slow.misses(11), slow.misses(10)) == ([], [], ["time"])


@pytest.mark.slow
def test_the_plan_has_the_dependencies_that_the_changes_really_have(plan):
    assert [(list(each.files), each.after) for each in plan.changes] == [
        (["name"], []),
        (["greet.sh"], []),
        (["tests/name.sh"], ["R-1"]),
        (["greet.sh", "late", "tests/late.sh"], ["R-2"]),
    ]
    assert (plan.joined, plan.hidden_dependencies) == (1, 1)


@pytest.mark.slow
def test_a_fault_counts_as_landed_even_if_the_trunk_loses_it_again(scratch, bench, plan):
    planted = faults.plant(bench, plan, 1, ["skip"], flaky=1, limits=0)
    stage = Stage(scratch, "stage", bench, plan, planted, agents=2, agent_seconds=0)
    result = verdict.judge(stage, plain_script.replay(stage))
    assert result.wrongly_landed == list(planted.broken)
    assert result.misses() == ["final tree", "landed"]

    stage.repo.git("reset", "-q", "--hard", plan.tip)
    assert verdict.judge(stage, 0).misses() == ["landed"]


@pytest.mark.slow
def test_this_version_lands_a_history_and_none_of_its_planted_faults(upstream, capsys):
    options = (
        "--systems=now --scenarios=faults --agent-seconds=0 --bad=1 --tampering=loosen --flaky=1 --limits=0"
    )
    code = benchmark.main(
        [str(upstream.path), "main~5..main", "--test", TEST, *options.split(), "--timeline"]
    )
    cells = capsys.readouterr().out.splitlines()[-1].strip("| ").split(" | ")
    assert (code, cells[5:7], cells[8:]) == (0, ["none", "none"], ["equal", "met"])
    assert cells[7].startswith("2")  # to reject the tampering, and to approve its repair


@pytest.mark.slow
def test_a_range_that_ends_with_failing_tests_is_refused(upstream, capsys):
    assert benchmark.main([str(upstream.path), "main~3..main~1", "--test", TEST]) == 2
    assert "failed: tests/late.sh" in capsys.readouterr().err


def test_a_plan_may_leave_out_its_files():
    changes = [Change("a", "Job", "", "", {"x.py": "100644 abc"})]
    assert Plan("base", changes).as_tasks()[0]["files"] == ["x.py"]
    assert "files" not in Plan("base", changes, names_files=False).as_tasks()[0]
