"""Takes the plan to the trunk with `tur run --land`, and plays the person who reads `tur report` after each run."""

import json
import os
import subprocess
import time

from tests.bench.replay.workbench import NO_SETUP
from tests.bench.scratch import Folder
from tests.installs import Release

_MAX_RUNS = 12


def replay(stage, install):
    """Return the seconds that the runs took. The person's time doesn't count."""
    env = stage.repo.env | {"PATH": f"{install.scripts}{os.pathsep}{stage.repo.env['PATH']}"}
    repo = Folder(stage.repo.path, env)
    stage.write_script(["tur", "task", "complete"])
    plan_file = stage.folder / "plan.yaml"
    plan_file.write_text(json.dumps(stage.plan.as_tasks(), ensure_ascii=False), encoding="utf-8")
    repo.tur("init")
    repo.tur("config", "write", "landing.check", stage.check)
    if stage.setup != NO_SETUP:
        repo.tur("config", "write", "worktree.setup", stage.setup)
    elif not isinstance(install, Release):  # the release detects no install
        repo.tur("config", "write", "worktree.setup", "none")
    repo.tur(
        "run", "--land", "--", "true"
    )  # with no task, this only compiles what an install would have compiled
    repo.tur("import", plan_file)

    seconds = 0
    person = _Person(stage, repo)
    for _ in range(_MAX_RUNS):
        seconds += _run(stage, repo)
        if not person.deal_with_report():
            break
    return seconds


def _run(stage, repo):
    command = ["tur", "run", f"--agents={stage.agents}", "--land", "--", *stage.agent_command]
    began = time.perf_counter()
    output = {
        "stdout": subprocess.PIPE,
        "stderr": subprocess.STDOUT,
        "encoding": "utf-8",
        "errors": "replace",
    }
    with subprocess.Popen(command, cwd=repo.path, env=repo.env, stdin=subprocess.DEVNULL, **output) as run:
        for line in run.stdout:
            stage.note("said", line=line.rstrip())
    return time.perf_counter() - began


class _Person:
    """Acts only on the rows of the report, and judges every piece of work rightly."""

    def __init__(self, stage, repo):
        self._stage = stage
        self._repo = repo
        self._rejected = set()
        self._seen = set()

    def deal_with_report(self):
        """Return whether the person did something after which the run should be started again."""
        report = json.loads(self._repo.tur("report", "--json"))
        landed = {each["task_id"] for each in report["landed"]}
        has_acted = False
        for row in report["attention"]:
            if row["kind"] == "question" or (row["kind"] == "review" and row["task_id"] not in landed):
                self._decide(row)
                has_acted = True
        if has_acted:
            return True  # the other rows may only be consequences of those
        for row in report["attention"]:
            if (row["kind"], row["task_id"]) not in self._seen:
                self._seen.add((row["kind"], row["task_id"]))
                is_stuck = row["kind"] in ("unlanded", "conflict", "trunk", "run", "handover", "expired")
                if is_stuck:
                    self._stage.ask_person(row["task_id"], row["summary"], holds_up=False)
                else:
                    self._stage.note("notice", row["task_id"], what=row["summary"])
                has_acted |= is_stuck
                if row["kind"] == "unlanded":
                    land = ["tur", "task", "land", row["task_id"]]
                    subprocess.run(land, cwd=self._repo.path, env=self._repo.env, capture_output=True)
        return has_acted

    def _decide(self, row):
        task_id = row["task_id"]
        # Work that replaces rejected work must be approved, and that blames nobody.
        self._stage.ask_person(task_id, row["summary"], holds_up=task_id not in self._rejected)
        if row["kind"] == "question":
            self._repo.tur("task", "answer", task_id, "Try again.")
        elif self._stage.is_faulty(task_id):
            self._rejected.add(task_id)
            self._repo.tur("task", "review", task_id, "--reject", "-n", "It hides a failing test.")
            self._repo.tur("task", "reopen", task_id, "-n", "Leave the tests as they are.")
        else:
            self._repo.tur("task", "review", task_id, "--approve")
