"""Fetch, merge, push, and again if another clone came first."""

from __future__ import annotations

import contextlib
import time
from collections.abc import Iterator

from turgit.errors import DamagedObject, StoreError, SyncError, TurError
from turgit.model import FORMAT_FILE
from turgit.model.task import TASK
from turgit.model.team import Conflict
from turgit.store import codec
from turgit.store.store import Store
from turgit.store.transaction import Transaction
from turgit.sync import record
from turgit.sync.remote import OTHER_REF_HINT, OutOfReach, Remote

_MOST_RACES = 40
_MOST_REFUSALS = 3


class Engine:
    """One spell of talk with the remote."""

    def __init__(self, store: Store, remote: Remote, timeout: float, in_all: bool = False) -> None:
        """Each exchange has the whole timeout, unless that is `in_all`."""
        self.store = store
        self.remote = remote
        self.timeout = timeout
        self.deadline = time.monotonic() + timeout
        self.theirs: str | None = None
        self.pulled = 0
        self.conflicts: list[Conflict] = []
        self._in_all = in_all
        self._races = self._refusals = 0

    @contextlib.contextmanager
    def turn(self) -> Iterator[None]:
        """Queue behind this clone's other syncs, which we would only race. But never behind one that hangs."""
        with contextlib.ExitStack() as stack:
            with contextlib.suppress(StoreError):
                stack.enter_context(self.store.local.lock("syncing", self.timeout / 2))
            try:
                yield
            except (OutOfReach, SyncError) as error:
                record.failed(self.store.local, str(error))
                raise

    def _turn_to_remote(self) -> None:
        """Time spent here, on locks and merges, must not make a remote that answers look out of reach."""
        if not self._in_all:
            self.deadline = time.monotonic() + self.timeout

    def pull(self) -> None:
        self._turn_to_remote()
        self._fetch()

    def _fetch(self) -> None:
        self.theirs = self.remote.fetch(self.deadline)
        if self.theirs:
            self.integrate(self.theirs)
        self.store.read(lambda view: record.fetched(view, self.theirs))

    def integrate(self, theirs: str) -> None:
        """Make the remote's commit a part of our history."""
        store = self.store
        ours = store.tip()
        if ours == theirs:
            return
        sides = store.repo.must(
            "rev-list", "--count", "--left-right", f"{ours}...{theirs}" if ours else theirs, "--"
        )
        ahead, behind = map(int, sides.text.split())
        if not behind:
            return
        self._require_state(theirs)
        try:
            if ahead or not store.advance(ours, theirs):
                self.conflicts += store.write("sync.merge", lambda tx: self._merge(tx, theirs))
        except StoreError as error:
            if not isinstance(error.__cause__, DamagedObject):
                raise
            raise SyncError(
                f"can't take in {self.remote.ref} from {self.remote.label}: {error.__cause__}; "
                "the state here is unchanged",
                "if `tur verify` passes here, the damage is on the remote",
            ) from None
        self.pulled += behind

    def _merge(self, tx: Transaction, theirs: str) -> list[Conflict]:
        from turgit.sync.merge import Merge
        from turgit.sync.task_rules import TaskRules

        tx.did(f"merges the state of {self.remote.label}")
        return Merge(tx, theirs, {TASK.name: TaskRules()}).run()

    def _require_state(self, commit: str) -> None:
        content = None
        with contextlib.closing(self.store), contextlib.suppress(TurError, DamagedObject):
            objects = self.store.objects()
            content = codec.decode_file(FORMAT_FILE, objects.blob(objects.find(commit, FORMAT_FILE) or ""))[1]
        try:
            codec.require_format(content, f"{self.remote.ref} on {self.remote.label}")
        except StoreError as error:
            raise SyncError(
                f"{error.message}; the state here is unchanged", error.hint if content else OTHER_REF_HINT
            ) from None

    def offer(self, commit: str) -> bool:
        """Push a commit. If the remote doesn't take it, its state is pulled, for the caller to try again."""
        self._turn_to_remote()
        try:
            # Some time is kept back, to look whether a push that timed out arrived all the same.
            refusal = self.remote.push(
                commit, self.deadline - (0 if self._in_all else min(self.timeout / 4, 3))
            )
        except OutOfReach as error:
            if self._in_all:
                raise
            refusal = str(error)
        if refusal is None:
            self.theirs = commit
            return True
        known = self.theirs
        self._fetch()
        if self.theirs and self.store.repo.is_ancestor(commit, self.theirs):
            return True
        self._count(refusal, raced=self.theirs != known)
        return False

    def _count(self, refusal: str, raced: bool) -> None:
        self._races += 1
        self._refusals = 0 if raced else self._refusals + 1
        if self._races >= _MOST_RACES or self._refusals >= _MOST_REFUSALS or refusal.startswith("no answer"):
            hint = "try again: tur sync; or, to work without the remote: git config --unset tur.remote"
            raise SyncError(f"{self.remote.label} did not accept the push: {refusal}", hint)
        if self._races > 1:  # clones that lost together must not come back together
            time.sleep(self.store.context.random_bytes(1)[0] / 255 * min(0.04 * self._races, 0.4))

    def push(self) -> int:
        """Push until the remote has all of ours. The number of commits that this took there."""
        while (ours := self.store.tip()) and ours != self.theirs:
            known = self.theirs
            if self.offer(ours):
                self.note_pushed()
                span = [ours, *([f"^{known}"] if known else [])]
                return int(self.store.repo.must("rev-list", "--count", *span, "--").text)
        return 0

    def note_pushed(self) -> None:
        # At the remote's commit: a renewal that was made here meanwhile has not gone out.
        self.store.read(record.pushed, self.theirs)

    def warn_of_conflicts(self) -> None:
        for conflict in self.conflicts[:5]:
            self.store.context.warn(f"sync conflict: {conflict['message']}")
        if len(self.conflicts) > 5:
            self.store.context.warn(f"and {len(self.conflicts) - 5} more; see: tur sync --conflicts")
