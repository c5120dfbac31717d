"""The plan check predicts what the rules for ready tasks then do."""

import random

import pytest

from tests.exchange.sources import plan
from turgit.plans import analysis
from turgit.store import settings
from turgit.tasks import finish, readiness


def check(team, source, shared=()):
    return analysis.analyse(plan(team, source, dry_run=True)["tasks"], shared)


def task(name, files="", after="", mark=" "):
    return f"- [{mark}] {name} Job\n  - files: {files}\n  - after: {after}\n"


def test_the_findings_cover_the_open_tasks_and_no_headings(team):
    source = "## First\n" + task("A-0", "a.py", mark="x") + task("A-1", "a.py") + "  - baseline: true\n"
    source += task("A-2", "a.py, b.py") + task("A-3", "c.py")
    source += "## Second\n" + task("B-1", "d.py", "First") + task("B-2", after="B-1")
    assert check(team, source) == {
        "critical_path": ["A-1", "B-1", "B-2"],
        "parallelism": 1.2,
        "hot_files": ["a.py"],
        "unchecked": ["A-2", "A-3", "B-1", "B-2"],
        "unscoped": ["B-2"],
    }


@pytest.mark.parametrize(
    ("files", "parallelism", "hot"),
    [
        (["a.py", "b.py", "c.py"], 3, []),
        (["src/a.py", "src/b.py", "src/"], 1.5, ["src/"]),
        (["src/*.py", "src/a.py", "src/b.py", "src/c.md"], 2, ["src/*.py"]),
        (["a.py, b.py, c.py", "c.py, b.py, d.py"], 1, ["c.py", "b.py"]),
        (["a.py, b.py", "a.py, b.py", "b.py"], 1, ["b.py", "a.py"]),
        (["a.py, NEWS.md", "b.py, NEWS.md"], 2, []),
        (["", "", ""], 1, []),
        (["", "", "a.py"], 3, []),
    ],
)
def test_tasks_wait_for_files_that_overlap_and_are_not_shared(team, files, parallelism, hot):
    found = check(team, "".join(task(f"A-{n}", each) for n, each in enumerate(files)), ["NEWS.md"])
    assert (found["parallelism"], found["hot_files"]) == (parallelism, hot)


def test_a_plan_with_neither_files_nor_order_is_one_chain(team):
    source = "## 1. Index\n- [x] 1.1 Pick\n- [ ] 1.2 Build\n\n## 2. Query\n- [ ] 2.1 Parse\n- [ ] 2.2 Show\n"
    assert check(team, source)["critical_path"] == ["plan-1.2", "plan-2.1", "plan-2.2"]
    assert check(team, source + "  - priority: high\n")["critical_path"] == [
        "plan-2.2",
        "plan-1.2",
        "plan-2.1",
    ]


def test_a_finished_plan_has_no_findings(team):
    found = check(team, task("A-1", mark="x"))
    assert (found["parallelism"], list(analysis.describe(found))) == (0, [])


@pytest.mark.parametrize("seed", range(2))
def test_the_prediction_agrees_with_agents_that_claim_in_rounds(team, seed):
    chance = random.Random(seed)
    source = ""
    for n in range(10):
        earlier = chance.sample(range(n), min(n, chance.choice((0, 0, 1))))
        files = f"own{n}.py, {chance.choice(('', 'a.py', 'lib/', 'lib/b.py', 'lib/c.py'))}"
        source += task(f"A-{n}", files, ", ".join(f"A-{each}" for each in earlier))
    predicted = check(team, source)["parallelism"]
    plan(team, source)
    agents = [team.agent(f"agent{n}") for n in range(10)]
    rounds = 0
    while team.alice(readiness.next_task):
        rounds += 1
        busy = []
        for agent in agents:
            ready = agent(readiness.next_task)
            if not ready:
                break
            agent.claim(ready["task_id"])
            busy.append(agent)
        for agent in busy:
            agent(finish.complete)
    assert predicted == pytest.approx(10 / rounds, rel=0.2)


@pytest.mark.parametrize("dry_run", [True, False])
def test_an_import_names_the_tasks_that_may_change_a_protected_file(team, dry_run):
    team.alice(settings.change, "landing.protected", "deploy/")
    source = (
        "- [ ] A-1 Listed\n  - files: deploy/up.sh, src/a.py\n  - shared: .github/workflows/ci.yml\n"
        "- [ ] A-2 Held for an approval\n  - files: deploy/\n"
        "- [x] A-3 Done\n  - files: deploy/down.sh\n"
    )
    protected = plan(team, source, dry_run=dry_run)["protected"]
    assert protected == {"A-1": ["deploy/up.sh", ".github/workflows/ci.yml"]}
    assert "  A-1: deploy/up.sh, .github/workflows/ci.yml" in analysis.describe_protected(protected)
