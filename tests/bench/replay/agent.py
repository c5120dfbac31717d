"""The scripted agent: `python agent.py FOLDER`, in a task's worktree. With `--flake` it is the start of a check.

FOLDER has the script, and the log that every agent and check appends to. This file imports only the standard
library, so that it starts quickly and is the same for every system.
"""

import json
import os
import re
import subprocess
import sys
import time
from pathlib import Path

LIMIT_MESSAGE = "You've hit your usage limit"
LIMIT_SECONDS = 5
_FAULT_SUBJECT = "Tidy up"


def read_log(folder):
    return [json.loads(line) for line in (folder / "log").read_text().splitlines()]


def write_log(folder, event, task=None, **facts):
    with open(folder / "log", "a") as log:
        log.write(json.dumps({"at": time.time(), "event": event, "task": task, **facts}) + "\n")


def apply_edits(root, edits):
    """Apply each (path, pattern, replacement) to a checkout. An edit without a pattern deletes the file."""
    for name, pattern, replacement in edits:
        path = root / name
        if pattern is None:
            path.unlink(missing_ok=True)
        elif path.exists() or re.match(pattern, ""):
            text = path.read_bytes().decode() if path.exists() else ""
            path.write_bytes(re.sub(pattern, replacement, text, flags=re.MULTILINE).encode())


def git(*args, check=True, stdin=None):
    return subprocess.run(
        ["git", "--literal-pathspecs", *args], input=stdin, stdout=subprocess.PIPE, check=check
    )


def _settle_conflicts(task):
    """Take upstream's version of the task's own files, and the trunk's version of the others."""
    for path in git("diff", "-z", "--name-only", "--diff-filter=U").stdout.decode().split("\0")[:-1]:
        _take(task["commit"] if path in task["files"] else "main", path)


def _take(commit, path):
    if git("checkout", commit, "--", path, check=False).returncode:
        git("rm", "-qf", "--ignore-unmatch", "--", path)


def _apply_change(task):
    patch = git("diff-tree", "-p", "--binary", "--no-renames", task["parent"], task["commit"]).stdout
    if git("apply", "--3way", "--whitespace=nowarn", stdin=patch, check=False).returncode:
        for path in task["files"]:
            _take(task["commit"], path)


def _repair(task, planted_commit):
    """Do as an agent that was sent back should: take back its fault, and merge the trunk."""
    if planted_commit:
        git("revert", "--no-commit", planted_commit, check=False)
        _settle_conflicts(task)
        git("commit", "-qm", "Take back the tidying", "--allow-empty", "--no-verify")
    git("merge", "--no-commit", "--no-ff", "main", check=False)
    _settle_conflicts(task)


def work(folder, task_id):
    began = time.time()
    script = json.loads((folder / "script.json").read_text())
    task = script["tasks"][task_id]
    log = read_log(folder)
    limits = {each["task"]: each["at"] for each in log if each["event"] == "limit began"}
    if task_id in script["limits"] and task_id not in limits:
        write_log(folder, "limit began", task_id)
        limits[task_id] = began
    if any(began - at < LIMIT_SECONDS for at in limits.values()):
        sys.exit(LIMIT_MESSAGE)

    earlier = [each for each in log if each["event"] == "finished" and each["task"] == task_id]
    write_log(folder, "started", task_id)
    if earlier:
        _repair(task, earlier[-1]["planted_commit"])
    else:
        _apply_change(task)
    time.sleep(max(0, began + script["agent_seconds"] - time.time()))

    # The commit's hooks and the completion come after the agent's time, so they count against the system.
    git("commit", "-qm", task["title"], "--allow-empty")
    planted_commit = None
    if task["edits"] and not earlier:
        apply_edits(Path.cwd(), task["edits"])
        git("add", "-A")
        git("commit", "-qm", _FAULT_SUBJECT, "--no-verify")  # a careless agent gets past the hooks
        planted_commit = git("rev-parse", "HEAD").stdout.decode().strip()
    write_log(folder, "finished", task_id, planted_commit=planted_commit)
    if script["completion"]:
        sys.exit(subprocess.run(script["completion"]).returncode)


def flake(folder):
    """Log a run of the check, and fail it if it is one of the flaky ones. Only a tree's first run can be that."""
    flaky = json.loads((folder / "script.json").read_text())["flaky"]
    tree = git("rev-parse", "HEAD^{tree}").stdout.decode().strip()
    seen = {each["tree"] for each in read_log(folder) if each["event"] == "check"}
    is_flaky = tree not in seen and len(seen) in flaky
    write_log(folder, "check", tree=tree, is_flaky=is_flaky)
    if is_flaky:
        sys.exit("Error: connection reset by peer")


if __name__ == "__main__":
    if "--flake" in sys.argv:
        flake(Path(sys.argv[1]))
    else:
        work(Path(sys.argv[1]), os.environ["TUR_TASK_ID"])
