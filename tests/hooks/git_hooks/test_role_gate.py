"""A runner's agent can't move the trunk with git, and a person still can."""

import json

import pytest

from tests.role_support import assigned
from tests.support import Project

pytestmark = pytest.mark.slow


@pytest.fixture
def planned(project):
    project.tur("init")
    project.tur("task", "create", "A", "-t", "Mine", "--target", "src/a.py")
    return project


def tips(project):
    return project.git("for-each-ref", "refs/heads").stdout


def assert_refused(project, agent, *command):
    before = tips(project)
    done = agent.git(*command, code=None)
    assert done.returncode and "may not" in done.stderr and tips(project) == before, (command, done.stderr)


def test_a_worker_cannot_move_the_trunk(planned, tmp_path):
    remote = Project.create(tmp_path / "remote", "--bare", commit=False)
    planned.git("remote", "add", "up", remote.path)
    with assigned(planned, "A") as worker:
        worker.commit({"src/a.py": "a = 2\n"})
        in_main = worker.at(planned)
        assert_refused(planned, in_main, "commit", "--allow-empty", "-m", "x")
        assert_refused(planned, in_main, "commit", "--allow-empty", "--no-verify", "-m", "x")
        assert_refused(planned, in_main, "merge", "task/A")
        assert planned.git("status", "--porcelain").stdout == ""
        assert_refused(planned, in_main, "reset", "--soft", "task/A")
        assert_refused(planned, worker, "update-ref", "refs/heads/main", "HEAD")
        assert_refused(remote, worker, "push", "up", "HEAD:main")
        worker.git("push", "-q", "up", "HEAD")
        worker.git("pack-refs", "--all")

        planned.commit({"src/b.py": "b = 2\n"})  # a person's
        worker.git("merge", "-q", "--no-edit", "main")
        planned.git("switch", "-q", "--detach")
        assert_refused(planned, worker, "branch", "-f", "main", "HEAD")
        assert_refused(planned, worker, "branch", "-D", "main")
        assert_refused(planned, worker, "push", "--no-verify", ".", "HEAD:main")
    assert not (planned.path / ".git/hooks/reference-transaction").exists()


def test_a_reviewer_cannot_commit(planned):
    worktree = Project(planned.json("task", "start", "A", "--agent-id", "run-1")["worktree"])
    with assigned(planned, "A", "reviewer", "run-2") as reviewer:
        for flags in ((), ("--no-verify",)):
            assert_refused(planned, reviewer.at(worktree), "commit", "--allow-empty", "-m", "x", *flags)


def test_the_users_own_ref_hook_stays(planned):
    hook = planned.path / ".git/hooks/reference-transaction"
    hook.write_text("#!/bin/sh\n")
    with assigned(planned, "A"):
        assert hook.read_text() == "#!/bin/sh\n"
    assert hook.exists()


def test_the_harness_gates_deny_a_push_that_skips_the_hook_and_an_edit_on_the_trunk(planned):
    def is_denied(hook, tool, **arguments):
        payload = {"session_id": "s", "cwd": str(worker.path), "hook_event_name": "PreToolUse"}
        payload |= {"tool_name": tool, "tool_input": arguments}
        return '"deny"' in worker.tur("hook", "run", "claude", hook, stdin=json.dumps(payload)).stdout

    with assigned(planned, "A") as worker:
        assert is_denied("shell", "Bash", command="git push --no-verify origin HEAD:main")
        assert is_denied("edit", "Edit", file_path=str(planned.path / "src/a.py"))
        assert not is_denied("edit", "Edit", file_path=str(worker.path / "src/a.py"))


@pytest.mark.parametrize("agent", ["run-1", "alice", None])
def test_a_persons_commit_on_the_trunk_is_not_the_work_of_a_task_elsewhere(planned, agent):
    planned.tur("task", "start", "A", agent=agent)
    planned.commit({"src/b.py": "b = 2\n"})
    assert "Tur-" not in planned.git("log", "-1", "--format=%B").stdout


def test_a_hotfix_overrides_a_claim_on_the_record(planned):
    with assigned(planned, "A") as worker:
        planned.write({"src/a.py": "a = 0\n"})
        assert 'TUR_OVERRIDE="WHY" git commit' in planned.git("commit", "-am", "Fix", code=1).stderr
        planned.git("commit", "-am", "Fix", env={"TUR_OVERRIDE": "the site is down"})
        assert "the site is down" in worker.tur("message", "read").stdout
        planned.tur("guard", "--range", "HEAD^..HEAD")  # as the push gate checks it
    assert planned.git("log", "-1", "--format=%(trailers)").stdout.strip() == "Tur-Override: the site is down"
    forced = [row["summary"] for row in planned.json("report")["attention"] if row["kind"] == "forced"]
    assert len(forced) == 1 and "the site is down" in forced[0]
    assert planned.json("task", "show", "A")["manifestation"]["agent_id"] == "run-1"


@pytest.mark.parametrize("folder", [".husky/_", "../shared hooks [all]", None])
def test_the_trunk_is_guarded_where_git_would_not_run_the_ref_hook(project, tmp_path, folder):
    """With `core.hooksPath`, or with a `reference-transaction` hook of the user's. The user's hooks still run."""
    seen = tmp_path / "seen"
    hooks = project.path / (folder or ".git/hooks")
    hooks.mkdir(parents=True, exist_ok=True)
    for name, script in (("post-commit", "echo committed"), ("reference-transaction", "cat")):
        (hooks / name).write_text(f'#!/bin/sh\n{script} >> "{seen}"\n')
        (hooks / name).chmod(0o755)
    if folder:
        project.git("config", "core.hooksPath", folder if folder == ".husky/_" else hooks)
    project.tur("init", code=None)
    project.tur("task", "create", "A", "-t", "Mine", "--target", "src/a.py")
    other = Project.create(tmp_path / "other")
    with assigned(project, "A") as worker:
        worker.commit({"src/a.py": "a = 2\n"})
        in_main = worker.at(project)
        assert_refused(project, in_main, "commit", "--allow-empty", "--no-verify", "-m", "x")
        assert_refused(project, in_main, "merge", "task/A")
        assert_refused(project, worker, "update-ref", "refs/heads/main", "HEAD")
        if folder != ".husky/_":  # a relative folder is looked up in the agent's worktree, which has none
            assert "committed" in seen.read_text()
        in_main.git("-c", "user.name=Ann", "tag", "by-the-agent")
        assert "refs/tags/by-the-agent" in seen.read_text()
        assert worker.at(other).git("rev-parse", "--git-path", "hooks").stdout.strip() == ".git/hooks"
        project.commit({"src/b.py": "b = 2\n"})  # a person's
