"""The sync loop: fetch, merge, push, and retry if another clone pushed first."""

from __future__ import annotations

import contextlib
import time
from collections.abc import Callable, Iterator
from functools import cached_property
from typing import Protocol

from turgit import log
from turgit.errors import DamagedObject, StoreError, SyncError, TurError
from turgit.git import STATE_REF
from turgit.git.host_errors import Cause, Failure
from turgit.model import FORMAT_FILE
from turgit.model.kind import Doc
from turgit.model.task import TASK
from turgit.model.team import Conflict
from turgit.store import codec, history
from turgit.store.store import Store
from turgit.store.transaction import Transaction
from turgit.sync import clock_skew, push_queue, record
from turgit.sync.backoff import Pace
from turgit.sync.failures import RemoteUnreachable, push_error
from turgit.sync.merge import Merge
from turgit.sync.purge import local_history
from turgit.sync.push_queue import Batch, Queue
from turgit.sync.remote import OTHER_REF_HINT, Remote, Timeouts
from turgit.sync.task_rules import TaskRules

_MAX_STALLS = 3  # rejections in a row while the remote stands still
_MAX_DECLINES = 10  # rejections by a rule, however much the remote moves
_RECENT_SECONDS = 90
_NO_DEADLINE = float("inf")


class Proposal(Protocol):
    """An operation that is run again before each push, until its result is final. See `confirm_claims.Proposal`."""

    @property
    def is_settled(self) -> bool: ...
    def add_to(self, batch: Batch, has_fetched: bool) -> str | None: ...
    def record_outcome(self, batch_id: str, outcome: str) -> None: ...


class Engine:
    """Runs the fetches, merges and pushes of one sync."""

    def __init__(self, store: Store, remote: Remote, seconds: float = _NO_DEADLINE) -> None:
        """`seconds` limits the whole sync. By default it goes on while the remote keeps sending data."""
        self.store = store
        self.remote = remote
        self.queue = Queue(store.local)
        self._started = time.monotonic()
        silence = store.read(lambda view: view.setting("sync.timeout"))
        self.patience = Timeouts(silence, self._started + seconds)
        self.theirs: str | None = None
        """The remote's commit, as last seen."""
        self.pulled = 0
        self.conflicts: list[Conflict] = []
        self.vet: Callable[[str], None] = lambda theirs: None
        """Called with the remote's commit before it is merged. It raises to refuse that commit."""
        self.must_replace = False
        """The remote's history holds a purged text, so the next push must replace it."""
        self._has_fetched = False
        self._waiting_at_fetch: list[str] = []
        """The queue's tickets when the last fetch began."""
        self._waiting_at_good_fetch: list[str] = []
        """The same, for the last fetch that succeeded."""
        self._stalls = self._declines = 0
        self._accepted: tuple[float, float] | None = None
        """When the accepted push began, and how long it took."""

    @cached_property
    def _pace(self) -> Pace:
        return Pace(self.store.local)

    @contextlib.contextmanager
    def lock(self, is_done: Callable[[], bool] = lambda: False) -> Iterator[bool]:
        """Hold this clone's sync lock, and record a failure. Yields False if another process did our work."""
        clock_skew.check_for_jump(self.store)
        with self.queue.lock(self.patience.deadline, is_done) as must_sync:
            try:
                yield must_sync
            except (RemoteUnreachable, SyncError) as error:
                log.debug("the sync failed: %s", error)
                record.record_failure(self.store.local, error)
                if (
                    isinstance(error, RemoteUnreachable)
                    and error.timed_out
                    and self.patience.deadline == _NO_DEADLINE
                ):
                    self.queue.announce_timeout(str(error), self._waiting_at_fetch)
                raise

    def refresh(self) -> None:
        """Pull, unless another process of this clone contacts the remote while we wait for the lock."""
        since = time.time()
        with self.lock(lambda: since < Pace(self.store.local).asked_at <= time.time()) as must_sync:
            if must_sync:
                self.pull()

    def pull(self, patience: Timeouts | None = None) -> None:
        """Fetch the remote's state and merge it into ours."""
        self._waiting_at_fetch = self.queue.waiting()
        asked_at = time.time()
        started = time.monotonic()
        self.theirs = self.remote.fetch(patience or self.patience)
        seconds = time.monotonic() - started
        log.debug("fetched %s from %s in %.2f s", self.theirs or "no state", self.remote.label, seconds)
        self.must_replace = False
        if self.theirs:
            self.vet(self.theirs)
            self.integrate(self.theirs)
        if self.store.local.read(record.RECORD).get("unforgotten"):
            local_history.delete_old_history(self.store, self.remote)
        self.store.read(lambda view: record.record_fetch(view, self.theirs, self.remote.read_only))
        clock_skew.note_contact(self.store)
        self._pace.record_success(asked_at, seconds)
        self._has_fetched = True
        self._waiting_at_good_fetch = self._waiting_at_fetch

    def integrate(self, theirs: str, is_own: bool = False) -> None:
        """Fast-forward to the remote's commit, or merge it. `is_own` says that this clone made the commit."""
        store = self.store
        ours, ahead, behind = self._compare(theirs)
        log.debug("this clone is %s commits ahead and %s behind", ahead, behind)
        if behind:
            their_purges = self._read_format_file(theirs).get("purges", [])
            our_purges = store.read(lambda view: view.file(FORMAT_FILE)[1].get("purges", []))
            if their_purges != our_purges:
                purged = local_history.align(store, theirs, our_purges, their_purges)
                self.must_replace = purged != theirs
                theirs = purged
                ours, ahead, behind = self._compare(theirs)
        if not behind:
            return
        try:
            with contextlib.nullcontext() if is_own else clock_skew.checking_skew(store, ours, theirs):
                if ahead or not store.advance(ours, theirs):
                    self.conflicts += store.write("sync.merge", lambda tx: self._merge(tx, theirs))
                else:
                    log.debug("fast-forwarded to %s", theirs)
        except StoreError as error:
            if not isinstance(error.__cause__, DamagedObject):
                raise
            raise SyncError(
                f"can't take in {self.remote.ref} from {self.remote.label}: {error.__cause__}; "
                "the state here is unchanged",
                "if `tur verify` passes here, the damage is on the remote",
            ) from None
        if not is_own:
            self.pulled += behind

    def _compare(self, theirs: str) -> tuple[str | None, int, int]:
        """Return our tip, and how many commits it is ahead of and behind `theirs`."""
        ours = self.store.tip()
        if ours == theirs:
            return ours, 0, 0
        span = f"{ours}...{theirs}" if ours else theirs
        ahead, behind = self.store.repo.must("rev-list", "--count", "--left-right", span, "--").text.split()
        return ours, int(ahead), int(behind)

    def _merge(self, tx: Transaction, theirs: str) -> list[Conflict]:

        tx.did(f"merges the state of {self.remote.label}")
        return Merge(tx, theirs, {TASK.name: TaskRules()}).run()

    def _read_format_file(self, commit: str) -> Doc:
        """Return the commit's format file. Raise SyncError unless this release can read that state."""
        content = None
        with contextlib.closing(self.store), log.ignoring(TurError, DamagedObject):
            objects = self.store.objects()
            content = codec.decode_file(FORMAT_FILE, objects.blob(objects.find(commit, FORMAT_FILE) or ""))[1]
        try:
            codec.require_format(content, f"{self.remote.ref} on {self.remote.label}")
        except StoreError as error:
            raise SyncError(
                f"{error.message}; the state here is unchanged", error.hint if content else OTHER_REF_HINT
            ) from None
        return content or {}

    def push(self, proposal: Proposal | None = None) -> int:
        """Push until the remote has all our commits or the proposal is settled.

        Return the number of commits pushed, or 0 for a proposal.
        """
        if not self._has_fetched and self._pace.should_fetch_first:
            log.debug("the remote is congested: fetching before the first push")
            if self.patience.deadline == _NO_DEADLINE:
                self._back_off()  # other clones have waited longer
            self.pull()
        while True:
            batch = self._collect_batch()
            head = proposal.add_to(batch, self._has_fetched) if proposal else batch.head
            if proposal and head == batch.base:
                if proposal.is_settled:
                    return 0
                self.pull()  # with nothing to push, only a fetch can confirm the result
                continue
            if head is None or head == self.theirs:
                log.debug("nothing to push")
                return 0
            exclude_previous = [f"^{self.theirs}"] if self.theirs else []
            outcome = push_queue.ACCEPTED if self._push_batch(batch, head) else push_queue.LOST
            log.debug("the push of %s was %s", head, outcome)
            self.queue.announce(batch, outcome)
            if proposal:
                proposal.record_outcome(batch.id, outcome)
            if outcome == push_queue.LOST:
                continue
            if proposal:
                return 0
            return int(self.store.repo.must("rev-list", "--count", head, *exclude_previous, "--").text)

    def _collect_batch(self) -> Batch:
        """Collect the waiting claims for the next push. A sync with a deadline takes none, as it may stop early."""
        if self.patience.deadline == _NO_DEADLINE:
            return self.queue.gather(self.store.tip, self._waiting_at_good_fetch)
        tip = self.store.tip()
        return Batch("", tip, tip)

    def _push_batch(self, batch: Batch, head: str) -> bool:
        """Push the batch's commits and move the local ref to them. Return whether the remote accepted them."""
        try:
            is_accepted = self.offer(head)
        except RemoteUnreachable:
            # Keep these exact commits, so that they aren't duplicated if the push did arrive.
            if head != batch.base:
                self.store.advance(batch.base, head)
            raise
        if is_accepted:
            self._store_accepted(batch.base, head)
        return is_accepted

    def offer(self, commit: str) -> bool:
        """Push a commit once, and return whether the remote has it. After a rejection, pull for a retry."""
        asked_at = time.time()
        started = time.monotonic()
        try:
            failure = self.remote.push(commit, self.patience, self.theirs if self.must_replace else None)
        except RemoteUnreachable as error:
            if time.monotonic() > self.patience.deadline:
                raise
            log.debug("the push got no reply (%s): checking whether it arrived", error)
            # We have already waited for a whole timeout, so this fetch gets a short one.
            brief = min(self.patience.silence, max(min(self.patience.silence / 2, 3), 3 * self._pace.trip))
            if self._has_arrived(commit, self.patience._replace(silence=brief)):
                return True
            raise push_error(Failure(Cause.BUSY, str(error)), self.remote.label, self.remote.ref) from None
        if failure:
            return self._handle_rejection(commit, failure)
        self.theirs = commit
        self._accepted = (asked_at, time.monotonic() - started)
        return True

    def _handle_rejection(self, commit: str, failure: Failure) -> bool:
        """Back off and pull. Return whether the commit arrived anyway, or raise once retrying is pointless."""
        log.debug("the push was rejected (%s): %s", failure.cause, failure.reason)
        previous = self.theirs
        is_forced = self.must_replace
        if failure.cause is Cause.RACE and self._has_fetched:
            self._pace.record_lost_race(self._count_recent_writers())
        if failure.cause is Cause.RACE and (self._has_fetched or self._pace.is_congested):
            self._back_off()
        if self._has_arrived(commit, self.patience):
            return True
        has_moved = self.theirs != previous
        self._stalls = 0 if has_moved else self._stalls + 1
        if failure.cause is Cause.REJECTED and has_moved:  # a lost race that the host words in its own way
            self._pace.record_lost_race(self._count_recent_writers())
        elif failure.cause in (Cause.REJECTED, Cause.RULE, Cause.PROTECTED):
            self._declines += 1
        if self._stalls >= _MAX_STALLS or self._declines >= _MAX_DECLINES:
            raise push_error(failure, self.remote.label, self.remote.ref, is_forced)
        log.debug("retrying the push after %s stalls and %s declines", self._stalls, self._declines)
        return False

    def _has_arrived(self, commit: str, patience: Timeouts) -> bool:
        """Pull, and return whether the remote has the commit."""
        self.pull(patience)
        return self.theirs is not None and self.store.repo.is_ancestor(commit, self.theirs)

    def _count_recent_writers(self) -> int:
        latest = history.authors(self.store.repo, self.theirs or STATE_REF)
        return len({who for when, who in latest if when > latest[0][0] - _RECENT_SECONDS})

    def _back_off(self) -> None:
        """Sleep for a random time, so that clones that lost the same race don't retry together."""
        jitter = self.store.context.random_bytes(1)[0] / 255
        pause = self._pace.pause(time.monotonic() - self._started, jitter)
        if time.monotonic() + pause > self.patience.deadline:
            raise RemoteUnreachable("other clones keep pushing first", timed_out=True)
        log.debug("backing off for %.2f s", pause)
        time.sleep(pause)

    def _store_accepted(self, base: str | None, head: str) -> None:
        """Add the commits that the remote accepted to the local state, and record the push."""
        try:
            if head != base and not self.store.advance(base, head):  # another agent here wrote meanwhile
                self.integrate(head, is_own=True)
        except StoreError as error:
            message = f"{self.remote.label} accepted the change, but it can't be stored here: {error.message}"
            raise StoreError(message, "mend that, then fetch the change: tur sync") from error
        with log.ignoring(StoreError):
            # Read at the remote's commit, since a renewal made here meanwhile has not been pushed.
            self.store.read(record.record_push, self.theirs)
            clock_skew.note_contact(self.store)
        if self._accepted:
            self._pace.record_success(*self._accepted)

    def warn_of_conflicts(self) -> None:
        """Show the first five conflicts of this sync as warnings."""
        for conflict in self.conflicts[:5]:
            self.store.context.warn(f"sync conflict: {conflict['message']}")
        if len(self.conflicts) > 5:
            self.store.context.warn(f"and {len(self.conflicts) - 5} more; see: tur sync --conflicts")
