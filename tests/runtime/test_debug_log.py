"""What the debug log says about an operation."""


def debug_log(project, *args):
    process = project.start("tur", *args, agent="alice", env={"TUR_DEBUG": "1"})
    return process.communicate(timeout=60)[1].decode()


def test_it_names_the_operation_the_caller_and_the_outcome(project):
    log = debug_log(project, "task", "create", "A", "-t", "Work")
    assert "starting write turgit.tasks." in log
    assert "the caller is alice" in log
    assert "task.create wrote commit" in log
    assert "succeeded" in log


def test_it_tells_of_a_rebuilt_index(project):
    project.tur("task", "create", "A", "-t", "Work")
    (project.path / ".git/tur/index.db").write_bytes(b"not a database" * 100)
    assert "rebuilding the index" in debug_log(project, "task", "list")


def test_it_tells_why_an_operation_failed(project):
    assert "failed: TaskNotFoundError" in debug_log(project, "task", "show", "MISSING")
