"""Purging a text from 10,000 operations"""

import shutil

from tests.bench import backlog
from tests.bench.measure import Case

MOST_ROUNDS = 3
SECRET = "zebra7crossing"
# The text enters with the first operation, so every commit is rewritten. Each tenth changes a task that holds it.
# git makes the commits in bulk, since 10,000 real writes would take minutes.
HISTORY = """
import subprocess, sys
from turgit.model.task import TASK
from turgit.runtime.workspace import Workspace
from turgit.store import codec, history

tasks = Workspace(".").store.read(lambda view: view.find(TASK))
tasks[0]["objective"] = "Log in with " + sys.argv[1]
git = subprocess.Popen(["git", "fast-import", "--quiet"], stdin=subprocess.PIPE)
for number in range(10_000):
    task = tasks[number if number % 10 else 0]
    task["version"] += 1
    said = history.Entry("task.update", "alice", None, [task["task_id"]], ["task: alice updates it"]).message()
    data, path = codec.encode(task), TASK.path(task["task_id"])
    who = f"alice <alice@turgit.invalid> {1_790_000_000 + number} +0000"
    git.stdin.write(f"commit refs/tur/state\\ncommitter {who}\\ndata {len(said)}\\n{said}".encode())
    git.stdin.write(b"" if number else b"from refs/tur/state^0\\n")
    git.stdin.write(f"M 100644 inline {path}\\ndata {len(data)}\\n".encode() + data)
git.stdin.close()
sys.exit(git.wait())
"""


def cases(scratch):
    scratch.rounds = min(scratch.rounds, MOST_ROUNDS)
    source = scratch.repo("source", backlog.files())
    source.seed(backlog.tasks(10_000))
    source.run("python", "-c", HISTORY, SECRET)
    source.tur("status")
    here, remote = scratch.folder("here"), scratch.folder("remote.git")

    def share_a_copy(number):
        for folder in (here, remote):
            shutil.rmtree(folder.path)
        shutil.copytree(source.path, here.path)
        here.git("clone", "-q", "--mirror", ".", remote.path)
        here.git("remote", "add", "origin", remote.path)
        here.tur("sync")

    yield Case(
        "`tur-adm purge`, here and on a local remote",
        here,
        ["tur-adm", "purge", SECRET],
        before=share_a_copy,
        prints="in 1000 commits",
        target=150,
        most_mb=300,
    )
