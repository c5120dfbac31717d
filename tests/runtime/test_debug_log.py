"""What the debug log says about an operation."""


def test_it_names_the_operation_the_caller_and_the_outcome(project):
    log = project.tur("task", "create", "A", "-t", "Work", agent="alice", env={"TUR_DEBUG": "1"}).stderr
    assert "starting write turgit.tasks." in log
    assert "the caller is alice" in log
    assert "task.create wrote commit" in log
    assert "succeeded" in log


def test_it_tells_of_a_rebuilt_index(project):
    project.tur("task", "create", "A", "-t", "Work")
    (project.path / ".git/tur/index.db").write_bytes(b"not a database" * 100)
    assert "rebuilding the index" in project.tur("task", "list", env={"TUR_DEBUG": "1"}).stderr
