"""Random work in three clones, with offline spells, failed pushes and clocks minutes apart."""

import contextlib
import json
import random
import shutil
import tempfile
from pathlib import Path

import pytest
from hypothesis import Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, rule, run_state_machine_as_test

from tests.sync.network import Network
from turgit.errors import StoreError, SyncError, TurError
from turgit.session import wake
from turgit.tasks import edit, finish, items, queries
from turgit.tasks.claims import claims
from turgit.tasks.handover import handover

pytestmark = pytest.mark.slow

clones = st.integers(0, 2)
task_ids = st.sampled_from(["A", "B", "C", "new"])
targets = st.sampled_from([[], ["src/"], ["src/a.py"], ["docs/a.md"]])


class Clones(RuleBasedStateMachine):
    """Each write carries a unique word, which must turn up in the end."""

    def __init__(self):
        super().__init__()
        self.network = Network(Path(tempfile.mkdtemp(dir=".")).resolve())
        self.clones = [self.network.clone(*each) for each in (("ann", 0), ("bob", 240), ("cy", -420))]
        for clone in self.clones:
            store = clone.ws.store
            store.context = store.context._replace(random_bytes=random.Random(clone.name).randbytes)
        self.offline = set()
        self.count = 0
        self.lasting = []
        self.objectives = {}
        self.completed = []
        self.reopened = set()

    def word(self):
        self.count += 1
        return f"word-{self.count}-"

    def attempt(self, call, *args, **kwargs):
        """The result if the write was acknowledged. A refusal is fine, but damage is not."""
        try:
            return call(*args, **kwargs)
        except StoreError:
            raise
        except TurError:
            return None

    @initialize(late=st.booleans())
    def share(self, late):
        """A `late` clone starts a history of its own."""
        first, *others = self.clones
        for clone in self.clones if late else [first]:
            clone.set("sync.auto", False)  # a detached sync would run on the real clock
            clone.set("claims.ttl_minutes", 20)
            for task_id in "ABC":
                clone.create(task_id, work_items=["step"])
        first.sync()
        for clone in others[: 1 if late else 2]:
            clone.init()

    @rule(n=clones, task_id=task_ids)
    def create(self, n, task_id):
        title = self.word()
        if self.attempt(self.clones[n].create, task_id, title):
            self.lasting.append(title)

    @rule(n=clones, task_id=task_ids, field=st.sampled_from(["items", "labels", "breadcrumbs"]))
    def add(self, n, task_id, field):
        word = self.word()
        if self.attempt(self.clones[n].update, task_id, **{field: [word]}):
            self.lasting.append(word)

    @rule(n=clones, task_id=task_ids)
    def set_objective(self, n, task_id):
        clone, word = self.clones[n], self.word()
        if self.attempt(clone.update, task_id, objective=word):
            # It replaced what its writer saw, and nothing else.
            self.objectives.pop(self.previous(clone, task_id)["objective"], None)
            self.objectives[word] = None

    def previous(self, clone, task_id):
        return clone.ws.run(queries.show, at="tur/state^", task_id=task_id)

    @rule(n=clones, task_id=task_ids, other=task_ids, as_parent=st.booleans())
    def link(self, n, task_id, other, as_parent):
        self.attempt(
            self.clones[n].update, task_id, **{"parent": other} if as_parent else {"depends_on": [other]}
        )

    @rule(n=clones, task_id=task_ids, files=targets)
    def add_target(self, n, task_id, files):
        self.attempt(self.clones[n].update, task_id, target_files=files)

    @rule(n=clones, task_id=task_ids, files=targets, force=st.sampled_from([False, False, False, True]))
    def claim(self, n, task_id, files, force):
        clone = self.clones[n]
        task = self.attempt(clone.claim, task_id, target_files=files, force=force)
        if task and "confirmed" in task:
            assert task["confirmed"] == (n not in self.offline)
            assert not task["confirmed"] or clone.tip() == self.network.remote.tip()

    @rule(n=clones, task_id=task_ids)
    def complete(self, n, task_id):
        clone = self.clones[n]
        if self.attempt(clone.claim, task_id) and (
            task := self.attempt(clone, finish.complete, task_id=task_id)
        ):
            self.completed.append(task["completion"]["at"])

    @rule(n=clones, task_id=task_ids)
    def reopen(self, n, task_id):
        clone = self.clones[n]
        if self.attempt(clone, finish.reopen, task_id=task_id):
            self.reopened.add((self.previous(clone, task_id).get("completion") or {}).get("at"))

    @rule(n=clones, task_id=task_ids, operation=st.sampled_from([finish.release, finish.cancel]))
    def let_go(self, n, task_id, operation):
        self.attempt(self.clones[n], operation, task_id=task_id)

    @rule(
        n=clones,
        operation=st.sampled_from([handover.hand_over, wake.wake, claims.heartbeat, claims.claim_next]),
    )
    def act(self, n, operation):
        self.attempt(self.clones[n], operation)

    @rule(n=clones, task_id=task_ids, done=st.booleans())
    def check(self, n, task_id, done):
        self.attempt(self.clones[n], items.check, item=1, task_id=task_id, done=done)

    @rule(n=clones)
    def write_note(self, n):
        self.lasting.append(self.clones[n](edit.write_note, content=self.word())["content"])

    @rule(minutes=st.sampled_from([3, 9, 15]))
    def wait(self, minutes):
        self.network.wait(minutes)

    @rule(n=clones)
    def toggle_connection(self, n):
        self.offline ^= {n}
        self.clones[n].go_offline() if n in self.offline else self.clones[n].go_online()

    @rule(trouble=st.sampled_from([None, "rm hooks/pre-receive; exit 1", "exit 1"]))
    def fail_pushes(self, trouble):
        self.network.hook("pre-receive", trouble)

    @rule(n=clones)
    def sync(self, n):
        with contextlib.suppress(SyncError):
            self.clones[n].sync()
        self.clones[n].assert_sound()

    def teardown(self):
        self.network.hook("pre-receive", None)
        self.network.converge(*self.clones)
        for clone in self.clones:
            clone.assert_sound()
            assert (clone.standing()["unsynced"], clone.standing()["unconfirmed"]) == (0, [])
        last = self.clones[-1]
        state = json.dumps([last.all("task"), last.all("note")])
        assert [word for word in self.lasting if state.count(word) != 1] == []
        recorded = state + json.dumps([each.get("lost") for each in last.conflicts()])
        standing = [*self.objectives, *(when for when in self.completed if when not in self.reopened)]
        assert [word for word in standing if word not in recorded] == []
        shutil.rmtree(self.network.path, ignore_errors=True)


def test_all_clones_converge_and_no_acknowledged_write_is_lost():
    # Each run starts hundreds of git processes, so shrinking a failure would take many minutes.
    chosen = settings(max_examples=12, stateful_step_count=60, phases=[Phase.generate])
    run_state_machine_as_test(Clones, settings=chosen)
