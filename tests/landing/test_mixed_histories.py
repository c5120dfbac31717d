"""Random histories of completing, stacking, rejecting, reopening, cancelling, landing, reverting and resetting.

Each commit adds a file of its own, named after its task, so the trunk's files show whose code it has. The oracle uses
only those files and what the test itself has done. `TUR_TEST_HISTORIES=50 pytest -m slow -k mixed` runs more seeds.
"""

import os
import random
from collections import Counter

import pytest

from tests.landing.shop import Workplace, on_trunk, rev

STEPS = 40
WEIGHTS = {
    "work": 10,
    "land": 6,
    "land_all": 2,
    "reject": 2,
    "approve": 1,
    "reopen": 2,
    "cancel": 1,
    "revert": 2,
    "revert_with_git": 2,
    "reset": 2,
    "wake": 1,
}


def owner(name):
    return name.split("/")[1].split("-")[0]


class History:
    def __init__(self, shop, seed):
        self.shop = shop
        self.chance = random.Random(seed)
        self.has_trailers = seed % 2 == 1
        self.status = {}
        self.folder = {}
        self.files = {}
        """The files that each task's latest completion added."""
        self.rejected = set()
        self.ever_landed = set()
        self.trunks = [(rev(shop), set())]
        """Each commit that the trunk has been at between steps, and still has, with its files."""
        self.log = []

    def pick(self, *statuses, where=lambda task_id: True):
        found = [each for each, status in self.status.items() if status in statuses and where(each)]
        return self.chance.choice(found) if found else None

    def is_on_trunk(self, task_id):
        return self.files[task_id] <= self.trunks[-1][1]

    def tur(self, *args, agent="lead", may_fail=False):
        done = self.shop.tur(*args, agent=agent, code=None if may_fail else 0)
        self.log.append(f"tur {' '.join(args)}: {done.returncode} {done.stderr}")
        return done.returncode == 0

    def work(self):
        task_id = self.pick("pending") if self.chance.random() < 0.6 else None
        if task_id is None:
            task_id = f"T{len(self.status)}"
            needed = self.pick("completed") if self.chance.random() < 0.3 else None
            self.folder[task_id] = self.chance.choice(["x", "y"])
            flags = ["--target", f"{self.folder[task_id]}/", *(["--depends-on", needed] if needed else [])]
            self.tur("task", "create", task_id, "-t", "Job", *flags)
            self.status[task_id] = "pending"
        if self.shop.json("task", "show", task_id)["status"] == "blocked":
            return
        if not self.tur("task", "start", task_id, agent="worker", may_fail=True):
            return
        place = Workplace(f"{self.shop.path}.worktrees/{task_id}", "worker", task_id)
        self.files[task_id] = set()
        for number in range(self.chance.randint(1, 2)):
            name = f"{self.folder[task_id]}/{task_id}-{len(self.log)}-{number}"
            trailer = f"\n\nTur-Task: {task_id}" if self.has_trailers else ""
            place.commit({name: f"the content of {name}\n"}, message=f"Work{trailer}")
            self.files[task_id].add(name)
        place.tur("task", "complete", task_id)
        self.status[task_id] = "completed"

    def set_method(self):
        self.tur("config", "write", "landing.method", self.chance.choice(["merge", "squash", "rebase"]))

    def land(self):
        task_id = self.pick("completed", where=lambda each: not self.is_on_trunk(each))
        if task_id:
            self.set_method()
            has_landed = self.tur("task", "land", task_id, may_fail=True)
            files = on_trunk(self.shop)
            assert has_landed == (self.files[task_id] <= files)
            assert {owner(name) for name in files - self.trunks[-1][1]} <= {task_id} - self.rejected

    def land_all(self):
        self.set_method()
        self.tur("task", "land", "--all", may_fail=True)
        for task_id in {owner(name) for name in on_trunk(self.shop) - self.trunks[-1][1]}:
            assert self.status[task_id] == "completed" and task_id not in self.rejected
            assert not self.files[task_id] & self.ever_landed

    def reject(self):
        task_id = self.pick("completed", where=lambda each: not self.files[each] & self.ever_landed)
        if task_id:
            self.tur("task", "review", task_id, "--reject", "-n", "No.")
            self.rejected.add(task_id)

    def approve(self):
        task_id = self.pick("completed", where=lambda each: each in self.rejected)
        if task_id:
            self.tur("task", "review", task_id, "--approve")
            self.rejected.remove(task_id)

    def reopen(self):
        task_id = self.pick("completed", "cancelled")
        if task_id:
            self.tur("task", "reopen", task_id)
            self.status[task_id] = "pending"

    def cancel(self):
        task_id = self.pick("completed", "pending")
        if task_id and self.status[task_id] == "completed":
            self.tur("task", "reopen", task_id)
        if task_id:
            self.tur("task", "cancel", task_id)
            self.status[task_id] = "cancelled"

    def revert(self):
        task_id = self.pick("completed", where=self.is_on_trunk)
        if task_id:
            self.tur("task", "revert", task_id, "-n", "No.", "--with-dependants")
            files = on_trunk(self.shop)
            assert not self.files[task_id] & files and files <= self.trunks[-1][1]
            for each in {owner(name) for name in self.trunks[-1][1] - files}:
                assert self.shop.json("task", "show", each)["status"] in ("pending", "blocked")
                self.status[each] = "pending"

    def revert_with_git(self):
        """Undo one earlier step, which may itself be a revert, in git's words or in the person's own."""
        if len(self.trunks) > 1:
            step = self.chance.randrange(1, len(self.trunks))
            span = f"{self.trunks[step - 1][0]}..{self.trunks[step][0]}"
            for commit in self.shop.git("rev-list", "--first-parent", span).stdout.split():
                self.shop.git("revert", "-n", "-m", "1", commit)
                message = self.chance.choice([["--no-edit"], ["-m", "Take that out"]])
                self.shop.git("commit", "--allow-empty", *message)
            self.log.append(f"git revert {span}")

    def reset(self):
        del self.trunks[max(1, len(self.trunks) - self.chance.randint(1, 2)) :]
        self.shop.git("reset", "-q", "--hard", self.trunks[-1][0])
        self.log.append(f"git reset {self.trunks[-1][0]}")

    def wake(self):
        self.tur("wake")

    def true_state(self, task_id):
        if self.is_on_trunk(task_id):
            return "landed"
        return "reverted" if any(self.files[task_id] <= files for _, files in self.trunks) else "unlanded"

    def step(self):
        """Take one random step, compare each task's state with the trunk's files, and return those states."""
        (action,) = self.chance.choices(list(WEIGHTS), list(WEIGHTS.values()))
        getattr(self, action)()
        if rev(self.shop) != self.trunks[-1][0]:
            self.trunks.append((rev(self.shop), on_trunk(self.shop)))
            self.ever_landed |= self.trunks[-1][1]
        if self.chance.random() < 0.3:
            return []  # so that one look at the trunk has several steps to make sense of
        tasks = self.shop.json("task", "list", "--status", "completed")
        shown = {task["task_id"]: task["landing"]["state"] for task in tasks}
        completed = [task_id for task_id, status in self.status.items() if status == "completed"]
        assert shown == {task_id: self.true_state(task_id) for task_id in completed}
        return shown.values()


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(int(os.environ.get("TUR_TEST_HISTORIES", "2"))))
def test_in_mixed_histories_only_wanted_code_lands_and_the_state_agrees_with_git(shop, seed):
    history = History(shop, seed)
    seen = Counter()
    try:
        for _ in range(STEPS):
            seen.update(history.step())
    finally:
        print(
            *history.log,
            shop.git("log", "--all", "--graph", "--oneline", "--not", "refs/tur/state").stdout,
            sep="\n",
        )
    assert seen
