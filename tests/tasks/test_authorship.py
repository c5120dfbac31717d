"""Which files and which baseline count as the task's writer's."""

from tests.role_support import assigned
from turgit.model.task import given_baseline, writer_files
from turgit.tasks import board
from turgit.tasks.handover import handover


def test_only_exact_paths_from_before_the_claim_are_named(team):
    team.alice.create("A", target_files=["src/a.py", "docs/", "tests/*.py"], shared_files=["README.md"])
    team.bob.claim("A", target_files=["tests/test_a.py"])
    team.bob.update(shared_files=["conftest.py"])
    team.bob(board.put, key="task", value={"added_files": []})
    assert writer_files(team.alice.show("A")) == ["src/a.py", "README.md"]
    assert writer_files(team.bob.start("B", target_files=["src/b.py"])) == []


def test_a_later_edit_by_somebody_else_is_the_writers(team):
    team.alice.create("A", baseline="make test")
    team.bob.claim("A", target_files=["tests/test_a.py", "tests/test_b.py"], baseline="true")
    team.bob(handover.hand_over)
    team.bob.update("A", target_files=["tests/test_c.py"])
    task = team.alice.update("A", target_files=["tests/test_a.py", "src/a.py"], baseline="make check")
    assert (writer_files(task), given_baseline(task)) == (["tests/test_a.py", "src/a.py"], "make check")


def test_the_given_baseline_outlasts_its_holders_changes(team):
    team.alice.create("A", baseline="make test")
    team.bob.claim("A")
    for command in ("true", "", "make test", "exit 0"):
        assert given_baseline(team.bob.update(baseline=command)) == "make test"


def test_a_holder_may_correct_its_own_baseline_but_the_next_holder_is_given_it(team):
    team.bob.start("A", baseline="make tset")
    assert given_baseline(team.bob.update(baseline="make test")) is None
    team.bob(handover.hand_over)
    assert given_baseline(team.alice.claim("A", baseline="true")) == "make test"


def test_a_part_inherits_no_more_than_its_parent_had(project):
    project.tur("task", "create", "A", "-t", "Whole", "--target", "tests/test_a.py", "--target", "src/")
    files = ("--target", "tests/test_a.py", "--target", "src/a.py", "--target", "tests/test_b.py")
    with assigned(project, "A") as agent:
        agent.tur("task", "update", "--target", "tests/test_b.py")
        part = agent.json("task", "create", "-t", "Part", "--parent", "A", *files)
        assert writer_files(part) == ["tests/test_a.py"]
        agent.tur("task", "create", "F", "-t", "Follow-up", *files)
    assert writer_files(project.json("task", "approve", "F")) == []


def test_a_plan_that_is_imported_again_names_files_and_sets_the_baseline(project):
    def import_plan(files, baseline):
        project.write({"plan.md": f"- [ ] A-1 Work\n  - files: {files}\n  - baseline: `{baseline}`\n"})
        project.tur("import", "plan.md", "--trust")
        task = project.json("task", "show", "A-1")
        return writer_files(task), given_baseline(task)

    import_plan("src/a.py", "make test")
    project.tur("task", "claim", "A-1", "--target", "src/b.py", "--baseline", "true", agent="bob")
    assert import_plan("src/a.py", "make test") == (["src/a.py"], "make test")
    assert import_plan("src/a.py, src/b.py", "make check") == (["src/a.py", "src/b.py"], "make check")
