"""Runs a plan with `tur run --land`. The agent is a shell script that makes each task's change."""

import json

from tests.support import Project

AGENT = """
cp -R "$0/$TUR_TASK_ID/files/." .
. "$0/$TUR_TASK_ID/script"
git add -A
git commit -qm "Do $TUR_TASK_ID"
tur task complete
"""


def run_plan(repo, *flags, **changes):
    """Give each change a task with no baseline, run them in order, and return the ids of those that landed."""
    folder = repo.path.parent / "changes"
    for task_id, change in changes.items():
        (folder / task_id / "files").mkdir(parents=True)
        Project(folder / task_id / "files").write(change.files)
        (folder / task_id / "script").write_text(change.script)
    plan = folder / f"{'-'.join(changes)}.md"
    plan.write_text("".join(f"- [ ] Change the shop: {name}\n  - id: {name}\n" for name in changes))
    repo.tur("import", plan)
    for task_id, change in changes.items():
        for name in change.named:
            repo.tur("task", "update", task_id, "--target", name)
    done = repo.tur(
        "run", "--land", "--attempts=1", "--json", *flags, "--", "sh", "-ec", AGENT, folder, code=None
    )
    print(done.stdout, done.stderr)
    for log in sorted(repo.path.glob(".git/tur/logs/**/*.log")):
        print(f"== {log.name}\n{log.read_text()}")
    if done.returncode:
        return json.loads(done.stderr)["details"]["landed"]
    return json.loads(done.stdout)["landed"]


def assert_checked(repo, *task_ids):
    """These tasks are on the trunk, and passed a check there."""
    for task_id in task_ids:
        assert f"Do {task_id}" in repo.git("log", "--format=%s", "main").stdout.splitlines()
        landing = repo.json("task", "show", task_id)["landing"]
        assert landing["checks"] and all(each["passed"] for each in landing["checks"]), landing
        assert not landing.get("unchecked"), landing


def assert_refused(repo, task_id, cause):
    """The task is not on the trunk, and the output of its check, which names the cause, is recorded."""
    assert f"Do {task_id}" not in repo.git("log", "--format=%s", "main").stdout.splitlines()
    assert cause in json.dumps(repo.json("task", "show", task_id))
