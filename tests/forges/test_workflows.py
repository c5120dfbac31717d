"""`tur setup github-actions`, and its workflows under `actionlint` and `act`."""

import contextlib
import os
import shutil
import sys
import sysconfig
import threading
from pathlib import Path

import psutil
import pytest
from ruamel.yaml import YAML

import turgit
from tests.forges.conftest import need
from tests.forges.steps import on_github, pull_of, subjects

FILES = [".github/workflows/tur-claims.yml", ".github/workflows/tur-run.yml"]


def set_up(project, *flags):
    return [each["action"] for each in project.json("setup", "github-actions", *flags)["files"]]


def test_the_workflows_are_written_upgraded_and_removed_but_an_edited_one_stays(project):
    assert set_up(project, "--install", "dist/turgit.whl") == ["created"] * 2
    assert set_up(project, "--install", "dist/turgit.whl") == ["unchanged"] * 2
    assert set_up(project, "--install", "https://code.example/o/turgit.git") == ["updated"] * 2
    claims, run = (YAML(typ="safe").load(project.path / name) for name in FILES)
    assert run["env"] == {"TURGIT_SPEC": "git+https://code.example/o/turgit.git"}
    assert claims["permissions"] == {"contents": "read"}
    assert [name for name, level in run["permissions"].items() if level == "write"] == [
        "contents",
        "pull-requests",
    ]
    steps = [step for each in (claims, run) for job in each["jobs"].values() for step in job["steps"]]
    assert not [step for step in steps if "${{" in step["run"]]

    edited = (project.path / FILES[1]).read_text().replace("[1, 2, 3]", "[1, 2]")
    project.write({FILES[1]: edited})
    assert set_up(project, "--install", "dist/turgit.whl") == ["updated", "unchanged"]
    assert set_up(project, "--remove") == ["deleted", "unchanged"]
    assert (project.path / FILES[1]).read_text() == edited


@pytest.mark.parametrize(
    "spec", ["", "https://me:hunter2@code.example/r.git", "${{ secrets.X }}", "--pre", "a\nb"]
)
def test_a_bad_source_is_refused(project, spec):
    assert "hunter2" not in str(project.refused("UsageError", "setup", "github-actions", f"--install={spec}"))
    assert not (project.path / ".github").exists()


@pytest.mark.slow
def test_the_workflows_pass_actionlint(project):
    need("actionlint")
    set_up(project, "--install", "git@code.example:o/turgit.git")
    assert project.run("actionlint", *FILES).stdout == ""


def act(clone, host, tmp_path, event, *flags, code=0):
    """Run a workflow on this machine. pip installs only turgit's wheel, and its dependencies come from these tests."""
    variables = {
        **{name: value for name, value in host.variables.items() if name != "GH_TOKEN"},
        **{name: os.environ[name] for name in ("HOME", "TUR_HOME", "GIT_CONFIG_NOSYSTEM")},
        "PIP_NO_INDEX": "1",
        "PIP_NO_DEPS": "1",
        "PIP_IGNORE_INSTALLED": "1",
        "PYTHONPATH": sysconfig.get_path("purelib"),
        "GITHUB_SERVER_URL": "http://github.localhost",
        "GITHUB_API_URL": "http://api.github.localhost",
        "GITHUB_GRAPHQL_URL": "http://api.github.localhost/graphql",
        "GITHUB_REPOSITORY": "owner/project",
        "TERM": "dumb",
        "NOTES": str(tmp_path),
    }
    (tmp_path / "variables").write_text("".join(f"{name}={value}\n" for name, value in variables.items()))
    (tmp_path / "secrets").write_text(f"GITHUB_TOKEN={host.token}\n")
    done = clone.run(
        *("act", event, "-P", "ubuntu-latest=-self-hosted", "--action-offline-mode", "--no-cache-server"),
        *(
            "--artifact-server-addr",
            "127.0.0.1",
            "--cache-server-addr",
            "127.0.0.1",
            "--container-daemon-socket",
            "-",
        ),
        *("--github-instance", "github.localhost", "--env-file", tmp_path / "variables"),
        *("--secret-file", tmp_path / "secrets", *flags),
        env={"ACT_DISABLE_VERSION_CHECK": "1"},
        code=code,
    )
    return done.stdout + done.stderr


@pytest.fixture
def with_workflows(clone, tmp_path):
    need("act")
    source = Path(turgit.__file__).parent.parent
    clone.run(sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path / "dist", cwd=source)
    clone.tur("sync", "--remote", "origin")
    set_up(clone, "--install", next((tmp_path / "dist").glob("*.whl")))
    clone.git("add", "-A")
    clone.git("commit", "-qm", "Add the workflows")
    clone.git("push", "-q")
    return clone


@pytest.mark.slow
@on_github
def test_the_claims_check_fails_a_pull_request_that_changes_a_claimed_file(with_workflows, host, tmp_path):
    clone = with_workflows
    clone.tur("task", "claim", "B", "-t", "Job B", "--target", "src/a.py", agent="bob")
    clone.commit({"src/a.py": "a = 2\n"}, message="Change it\n\nTur-Agent: alice")
    clone.git("push", "-q", "origin", "HEAD:refs/pull/1/head")
    event = '{"pull_request": {"number": 1, "base": {"ref": "main"}, "head": {"ref": "task/A"}}}'
    (tmp_path / "event.json").write_text(event)
    output = act(clone, host, tmp_path, "pull_request", "-e", tmp_path / "event.json", code=1)
    assert "src/a.py" in output and "bob" in output


# The first agent at VICTIM commits, waits for the backup, and then tells the test to end its job.
AGENT = """\
cat > /dev/null
project=$(dirname "$(git rev-parse --path-format=absolute --git-common-dir)")
echo "$TUR_TASK_ID $project" >> "$NOTES/attempts"
if [ "$TUR_TASK_ID" = VICTIM ] && [ ! -e "$NOTES/killed" ]; then
    echo half > VICTIM.txt && git add -A && git commit -qm Half
    until [ -n "$(git ls-remote origin refs/tur/backup/VICTIM)" ]; do sleep 0.5; done
    until [ "$(wc -l < "$NOTES/attempts")" -ge 3 ]; do sleep 0.5; done
    tur task claim VICTIM --ttl 0.05
    echo "$$ $project" > "$NOTES/victim.part" && mv "$NOTES/victim.part" "$NOTES/victim"
    sleep 900
fi
until [ -e "$NOTES/killed" ]; do sleep 0.5; done
echo whole >> "$TUR_TASK_ID.txt" && git add -A && git commit -qm "Do $TUR_TASK_ID" && tur task complete
"""


def end_the_victims_job(folder, is_over):
    """Kill the job's runner with all that it started, and delete its folder, as if its machine were gone."""
    while not (folder / "victim").exists():
        if is_over.wait(0.2):
            return
    pid, project = (folder / "victim").read_text().split()
    runner = [each for each in psutil.Process(int(pid)).parents() if "--backup" in each.cmdline()][-1]
    for each in (runner, *runner.children(recursive=True)):
        with contextlib.suppress(psutil.NoSuchProcess):
            each.kill()
    for each in (project, f"{project}.worktrees"):
        shutil.rmtree(each, ignore_errors=True)
    (folder / "killed").touch()


@pytest.mark.slow
@on_github
def test_three_jobs_share_a_plan_and_one_continues_the_work_of_a_job_that_was_killed(
    with_workflows, host, tmp_path
):
    clone = with_workflows
    (tmp_path / "agent.sh").write_text(AGENT)
    clone.tur("config", "write", "agents.script", 'sh "$NOTES/agent.sh"')
    clone.tur("config", "write", "forge.poll_seconds", "2")
    task_ids = ["VICTIM", "A", "B", "C", "D"]
    for task_id in task_ids:
        clone.tur("task", "create", task_id, "-t", f"Job $(touch {task_id})", "--target", f"{task_id}.txt")
    clone.tur("sync")
    is_over = threading.Event()
    threading.Thread(target=end_the_victims_job, args=(tmp_path, is_over), daemon=True).start()
    try:
        output = act(clone, host, tmp_path, "workflow_dispatch", "--input", "agent=script", code=None)
    finally:
        is_over.set()

    assert (output.count("Success - Main Run"), output.count("Failure - Main Run")) == (2, 1), output
    attempts = [line.split() for line in (tmp_path / "attempts").read_text().splitlines()]
    assert sorted(task_id for task_id, _ in attempts) == sorted([*task_ids, "VICTIM"]), output
    assert len({folder for _, folder in attempts}) == 3
    assert sorted(each["branch"] for each in host.pulls()) == sorted(f"task/{each}" for each in task_ids)
    assert subjects(clone, f"origin/main..{pull_of(host, 'VICTIM')['head']}") == ["Do VICTIM", "Half"]
    assert clone.git("ls-remote", "origin", "refs/tur/backup/*").stdout == "" and host.token not in output
