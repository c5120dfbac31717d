"""Three agents take seven dependent tasks, with a common changelog, to the trunk. Every hook is on."""

import sys

import pytest

from tests.landing.shop import Workplace, read
from tests.support import Project

pytestmark = pytest.mark.slow

# Each task's module, its prerequisites, and what its function returns.
PLAN = {
    "A": ("units", "", "1"),
    "B": ("parse", "", "2"),
    "C": ("table", "", "3"),
    "D": ("units", "A", "a() + 3"),
    "E": ("report", "B C", "parse.b() + table.c()"),
    "F": ("parse", "B", "b() * 3"),
    "G": ("report", "D E F", "units.d() + e() + parse.f() - 8"),
}


def work(place, task_id):
    module, _, result = PLAN[task_id]
    name, source = task_id.lower(), place.path / f"{module}.py"
    imports = "".join(f"    import {each}\n" for each in ("units", "parse", "table") if f"{each}." in result)
    test = (
        f"import unittest, {module}\nclass Test(unittest.TestCase):\n"
        f"    def test(self): self.assertEqual({module}.{name}(), {list(PLAN).index(task_id) + 1})\n"
    )
    files = {
        source.name: f"{source.read_text() if source.exists() else ''}\ndef {name}():\n{imports}    return {result}\n",
        f"test_{name}.py": test,
        "CHANGELOG.md": read(place, "CHANGELOG.md") + f"- Add {name}.\n",
    }
    return [
        place.commit(files, message=f"Add {name}"),
        place.git("push", "-q", "origin", "HEAD"),
        place.tur("task", "verify"),
        place.tur("task", "complete"),
    ]


@pytest.mark.parametrize("way", ["land", "squashes in another clone"])
def test_a_plan_reaches_the_trunk_with_no_warning(guarded, tmp_path, way):
    shop = guarded
    shop.commit(
        {
            "CHANGELOG.md": "# Changes\n",
            ".gitattributes": "CHANGELOG.md merge=union\n",
            ".gitignore": "*.pyc\n",
        }
    )
    remote = shop.publish()
    shop.git("clone", "-q", remote.path, tmp_path / "forge")
    forge = Project(tmp_path / "forge")
    shop.tur("config", "write", "claims.shared", "CHANGELOG.md", agent="lead")
    for task_id, (module, needs, _) in PLAN.items():
        test = f"test_{task_id.lower()}"
        shop.tur(
            *(
                "task",
                "create",
                task_id,
                "-t",
                f"Add {task_id}",
                "--target",
                f"{module}.py",
                "--target",
                f"{test}.py",
            ),
            *(
                "--baseline",
                f"python -m unittest {test}",
                *(f"--depends-on={each}" for each in needs.split()),
            ),
            agent="lead",
        )

    def merge(task_ids):
        if way == "land":
            return [shop.tur("task", "land", each, "--push", agent="lead") for each in task_ids]
        for each in task_ids:
            forge.git("fetch", "-q")
            # git knows nothing of a squash, so a branch that was built on one is rebased, as on a forge.
            forge.git("cherry-pick", "-n", f"origin/task/{each}")
            forge.git("commit", "-qm", f"Pull request {each}")
            forge.git("push", "-q", "origin", "main", f":task/{each}")
        return [shop.git("pull", "-q", "--prune", agent="lead")]

    # Each round starts before the work of the one before it has landed.
    ran, waiting = [], []
    for expected in ("ABC", "DEF", "G"):
        places = []
        for agent in ("alice", "bob", "carol")[: len(expected)]:
            ran.append(shop.tur("task", "start", agent=agent))
            task_id = shop.json("task", "show", agent=agent)["task_id"]
            places.append(Workplace(ran[-1].stdout.rpartition("Work in: ")[2].strip(), agent, task_id))
        assert "".join(each.task_id for each in places) == expected
        ran += merge(waiting)
        for place in places:
            ran += work(place, place.task_id)
        waiting = list(expected)
        assert shop.unlanded() == waiting
        assert not any(each["conflicts"] for each in shop.json("task", "forecast"))
    ran += merge(waiting)

    said = [line for each in ran for line in each.stderr.splitlines()]
    assert [line for line in said if not line.startswith("Detected the project's tests")] == []
    assert {task["landing"]["state"] for task in shop.json("task", "list")} == {"landed"}
    assert sorted(read(shop, "CHANGELOG.md").splitlines()[1:]) == [f"- Add {each.lower()}." for each in PLAN]
    assert "Ran 7 tests" in shop.run(sys.executable, "-m", "unittest").stderr
