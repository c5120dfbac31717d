"""What a competent person would write instead of using turgit: worktrees, and tested merges one at a time.

A task starts from the trunk once its prerequisites have been merged, the longest chain first. Its agent's slot is
free while it waits to be merged. A merge is tested in a clean checkout, with one retry. A task that conflicts or
fails goes back to an agent, and after two attempts to a person. At a usage limit the script waits and tries again.
"""

import subprocess
import time
from concurrent.futures import FIRST_COMPLETED, ThreadPoolExecutor, wait

from tests.bench.replay.agent import LIMIT_MESSAGE
from tests.bench.scratch import BrokenRun, Folder

_ATTEMPTS = 2
_LIMIT_PAUSE_SECONDS = 10


def replay(stage):
    """Return the seconds that the script took."""
    stage.write_script(completion=None)
    began = time.perf_counter()
    _Script(stage).run()
    return time.perf_counter() - began


def _succeeds(folder, *command):
    try:
        folder.run(*command)
    except BrokenRun:
        return False
    return True


class _Script:
    def __init__(self, stage):
        self._stage = stage
        self._repo = stage.repo
        self._merges = Folder(stage.folder / "merges", stage.repo.env)
        self._repo.git("worktree", "add", "-q", "--detach", self._merges.path)

    def run(self):
        stage = self._stage
        behind = dict.fromkeys((each.id for each in stage.plan.changes), 0)
        for change in reversed(stage.plan.changes):
            for earlier in change.after:
                behind[earlier] = max(behind[earlier], behind[change.id] + 1)
        waiting = sorted(stage.plan.changes, key=lambda each: -behind[each.id])
        attempts = dict.fromkeys(behind, 0)
        merged, working, merging = set(), {}, {}
        with ThreadPoolExecutor(stage.agents) as agents, ThreadPoolExecutor(1) as merger:
            while True:
                ready = [each for each in waiting if merged.issuperset(each.after)]
                for change in ready[: stage.agents - len(working)]:
                    waiting.remove(change)
                    if not attempts[change.id]:
                        self._repo.git("worktree", "add", "-qb", change.id, stage.folder / change.id, "main")
                    attempts[change.id] += 1
                    working[agents.submit(self._work, change.id)] = change
                if not (working or merging):
                    return
                for future in wait([*working, *merging], return_when=FIRST_COMPLETED).done:
                    is_merge = future in merging
                    change = (merging if is_merge else working).pop(future)
                    if future.result() and is_merge:
                        merged.add(change.id)
                    elif future.result():
                        merging[merger.submit(self._merge, change.id)] = change
                    elif attempts[change.id] <= _ATTEMPTS:
                        if attempts[change.id] == _ATTEMPTS:
                            stage.ask_person(change.id, "it failed twice", holds_up=True)
                        waiting.insert(0, change)

    def _work(self, task_id):
        stage = self._stage
        worktree = Folder(stage.folder / task_id, self._repo.env | {"TUR_TASK_ID": task_id})
        _succeeds(worktree, "sh", "-c", stage.setup)
        while True:
            done = subprocess.run(
                stage.agent_command, cwd=worktree.path, env=worktree.env, capture_output=True
            )
            if LIMIT_MESSAGE.encode() not in done.stderr:
                return done.returncode == 0
            time.sleep(_LIMIT_PAUSE_SECONDS)

    def _merge(self, task_id):
        merges = self._merges
        merges.git("reset", "-q", "--hard", "main")
        merges.git("clean", "-ffdxq")
        is_merged = _succeeds(merges, "git", "merge", "--no-ff", "--no-edit", task_id)
        if not (is_merged and _succeeds(merges, "sh", "-c", self._stage.setup)):
            return False
        if not any(_succeeds(merges, "sh", "-c", self._stage.check) for _ in range(2)):
            return False
        self._repo.git("merge", "-q", "--ff-only", merges.git("rev-parse", "HEAD").strip())
        self._stage.note("merged", task_id)
        return True
