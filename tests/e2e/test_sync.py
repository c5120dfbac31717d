"""Sync as a user meets it: the commands, and the hooks on both ends of a push."""

import json
import time

import pytest

from tests.support import Project
from tests.sync.network import eventually, is_syncing

pytestmark = pytest.mark.slow


@pytest.fixture
def server(tmp_path, project):
    server = Project.create(tmp_path / "server.git", "--bare", commit=False)
    project.git("remote", "add", "origin", server.path)
    project.git("push", "-q", "origin", "main")
    return server


def clone(server, name):
    server.git("clone", "-q", server.path, server.path.parent / name)
    return Project(server.path.parent / name)


def later():
    """git counts whole seconds, and the gates judge only what was authored after the claim."""
    return {"GIT_AUTHOR_DATE": f"{int(time.time()) + 5} +0000"}


def test_nothing_leaves_before_the_first_sync_and_a_clone_adopts_it(server, project):
    project.tur("init")
    project.tur("task", "claim", "T", "-t", "Rotate", agent="alice")
    project.commit({"src/a.py": "a = 2\n"}, agent="alice")
    project.git("push", "-q", "origin", "main", agent="alice")
    assert server.tip() is None
    assert project.json("sync") == {"remote": "origin", "pulled": 0, "pushed": 2, "conflicts": []}
    other = clone(server, "other")
    assert other.json("init")["remote"] == "origin"
    assert "alice" in other.refused("TaskClaimedError", "task", "claim", "T", agent="bob")["message"]
    assert project.git("config", "--get-all", "remote.origin.fetch").stdout.count("\n") == 1


def test_status_doctor_and_conflicts(server, project):
    project.tur("task", "create", "T", "-t", "Rotate")
    project.tur("sync")
    other = clone(server, "other")
    other.tur("init")
    project.tur("task", "claim", "T", "-o", "Hers", agent="alice")
    other.git("remote", "set-url", "origin", "../nowhere")
    assert "unconfirmed" in other.tur("task", "claim", "T", "-o", "His", agent="bob").stderr
    for command in ("status", "doctor"):
        said = other.tur(command, agent="bob", code=None).stdout
        assert "1 unsynced commit" in said and "unconfirmed claims: T" in said
    other.refused("SyncError", "sync")
    eventually(lambda: not is_syncing(other))  # or that one might make the merge
    other.git("remote", "set-url", "origin", server.path)
    assert "the claim of bob is dropped" in other.tur("sync", agent="bob").stdout
    assert 'bob had: "His"' in other.tur("sync", "--conflicts").stdout
    assert other.json("doctor", agent="bob")["sync"]["unsynced"] == 0


def test_sync_without_a_remote_or_with_a_password_in_its_name(project):
    project.refused("SyncError", "sync")
    project.git("config", f"url.{project.path}/nowhere/.insteadOf", "https://bob:s3cretpassw0rd@localhost/")
    error = project.refused("SyncError", "sync", "--remote", "https://bob:s3cretpassw0rd@localhost/x.git")
    assert "s3cret" not in json.dumps(error)
    project.git("config", "tur.remote", code=1)


def test_a_push_syncs_and_a_remote_out_of_reach_does_not_stop_it(server, project):
    project.tur("init")
    project.tur("sync")
    project.tur("note", "with code", agent="alice")
    project.commit({"src/a.py": "a = 2\n"}, agent="alice")
    project.git("push", "-q", "origin", "main", agent="alice")
    assert server.tip() == project.tip()
    project.tur("note", "without code", agent="alice")
    project.git("push", "-q", "origin", "main", agent="alice")
    assert server.tip() == project.tip()
    project.tur("note", "in a mirror", agent="alice")
    project.git("push", "-q", "--mirror", "origin", agent="alice")
    assert server.tip() == project.tip()
    project.git("config", "tur.remote", "../nowhere")
    project.commit({"src/a.py": "a = 3\n"}, agent="alice")
    assert "not synced" in project.git("push", "-q", "origin", "main", agent="alice").stderr
    assert server.git("show", "main:src/a.py").stdout == "a = 3\n"


@pytest.mark.parametrize("branch", [None, "tur-state"])
def test_the_server_refuses_a_push_that_skipped_the_hooks(server, project, branch):
    if branch:
        for repository in (server, project):
            repository.git("config", "tur.remoteRef", branch)
    assert server.json("hook", "install", "--server")[0]["fires"]
    project.tur("sync")
    # The second target would match the state's own files, if they were taken for code.
    targets = ("--target", "src/a.py", "--target", "**/*.json")
    project.tur("task", "claim", "T", "-t", "Rotate", *targets, agent="alice")
    project.tur("note", "More state.", agent="bob")
    project.tur("sync")
    other = clone(server, "other")
    other.commit({"src/b.py": "b = 2\n"}, env=later())
    other.git("push", "-q", "origin", "main")
    other.commit({"src/a.py": "a = 2\n"}, env=later())
    other.git("tag", "-a", "-m", "v1", "v1")
    before = server.git("for-each-ref").stdout
    for refspec in ("main", "main:fresh", "v1"):
        refusal = other.git("push", "--no-verify", "origin", refspec, code=1, agent="alice").stderr
        assert "src/a.py is claimed by alice" in refusal
    assert server.git("for-each-ref").stdout == before
    other.git("commit", "-q", "--amend", "--no-edit", "--trailer", "Tur-Agent: alice")
    other.git("push", "-q", "origin", "main", "main:fresh")
    other.git("push", "-q", "origin", ":fresh")
    assert server.git("show", "main:src/a.py").stdout == "a = 2\n"


def test_the_server_hook_passes_without_state_and_spares_another_hook(server, project):
    path = server.path / "hooks" / "pre-receive"
    for _ in range(2):
        server.tur("hook", "install", "--server")
    project.commit({"src/a.py": "a = 2\n"})
    assert project.git("push", "-q", "origin", "main").stderr == ""
    assert server.tip() is None
    server.tur("hook", "uninstall", "--server")
    assert not path.exists()
    path.write_text("#!/bin/sh\n")
    server.refused("ValidationError", "hook", "install", "--server")
    server.tur("hook", "uninstall", "--server")
    assert path.read_text() == "#!/bin/sh\n"


def test_the_ci_step_in_the_docs(server, project, request):
    page = (request.config.rootpath / "docs" / "reference" / "sync.md").read_text()
    script = page.split("```bash\n# CI\n")[1].split("```")[0]
    project.tur("sync")
    project.tur("task", "claim", "T", "-t", "Rotate", "--target", "src/a.py", agent="alice")
    runner = clone(server, "runner")
    runner.commit({"src/b.py": "b = 2\n"}, env=later())
    runner.run("sh", "-ec", script)
    runner.commit({"src/a.py": "a = 2\n"}, env=later())
    assert "claimed by alice" in runner.run("sh", "-ec", script, code=1).stderr


def test_the_push_gate_knows_of_a_claim_that_another_clone_has_just_made(server, project):
    project.tur("init")
    project.tur("sync")
    other = clone(server, "other")
    other.tur("init")
    project.tur("task", "claim", "T", "-t", "Rotate", "--target", "src/a.py", agent="alice")
    other.commit({"src/a.py": "a = 2\n"}, agent="bob", env=later())
    assert "src/a.py is claimed by alice" in other.git("push", agent="bob", code=1).stderr


def test_last_words_and_lessons_reach_other_clones(server, project):
    project.tur("wake", agent="alice")
    project.tur("sync")
    other = clone(server, "other")
    other.tur("init")
    project.tur("sleep", "-n", "Mind the clock.", agent="alice")
    assert "Mind the clock." in other.tur("wake", agent="bob").stdout
    project.tur("sleep", "--commit", '[{"content": "The fixture hides expiry."}]', agent="alice")
    assert "The fixture hides expiry." in other.tur("wake", agent="bob").stdout


def test_the_end_of_a_harness_session_goes_out_without_being_waited_for(server, project):
    project.tur("wake", agent="alice")
    project.tur("note", "Mind the clock.", agent="alice")
    project.tur("sync")
    before = server.tip()
    project.tur("hook", "run", "claude", "end", stdin=json.dumps({"cwd": str(project.path)}), agent="alice")
    eventually(lambda: before != server.tip() == project.tip())


def test_the_hint_signs_a_commit_that_is_not_the_last(server, project):
    project.tur("init")
    project.tur("task", "claim", "T", "-t", "Rotate", "--target", "src/a.py", agent="alice")
    project.tur("sync")
    server.tur("hook", "install", "--server")
    assert [(hook["hook"], hook["fires"]) for hook in server.json("hook", "list")] == [("pre-receive", True)]
    assert server.json("doctor")["ok"]
    project.commit({"src/a.py": "a = 2\n"}, "--no-verify", agent="alice", env=later())
    project.commit({"src/b.py": "b = 2\n"}, agent="bob", env=later())
    said = project.git("push", "origin", "main", agent="alice", code=1).stderr
    project.run("sh", "-c", said.partition("alice's work: ")[2].splitlines()[0], agent="alice")
    project.git("push", "-q", "origin", "main", agent="alice")
    signed = server.git("log", "-2", "--format=%(trailers:key=Tur-Agent,valueonly)", "main").stdout
    assert signed.split() == ["bob", "alice"]


def test_a_range_check_without_state_says_so(server):
    assert "there is no state here" in clone(server, "ci").tur("guard", "--range", "origin/main..HEAD").stderr
