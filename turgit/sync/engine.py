"""Fetch, merge, push, and again if another clone came first."""

from __future__ import annotations

import contextlib
import time
from collections.abc import Callable, Iterator
from functools import cached_property
from typing import TYPE_CHECKING, Any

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
from turgit.sync import clocks, queue, record
from turgit.sync.failures import OutOfReach, push_error
from turgit.sync.pace import Pace
from turgit.sync.queue import Queue, Round
from turgit.sync.remote import OTHER_REF_HINT, Patience, Remote

if TYPE_CHECKING:
    from turgit.sync.confirm import Proposal

_MOST_STALLS = 3  # rejections in a row while the remote stands still
_MOST_DECLINES = 10  # rejections by a rule, however much the remote moves
_LATELY = 90  # seconds
_NEVER = float("inf")


class Engine:
    """One spell of talk with the remote."""

    def __init__(self, store: Store, remote: Remote, seconds: float = _NEVER) -> None:
        """It goes on for as long as the remote shows life, unless it has only so many `seconds` in all."""
        self.store = store
        self.remote = remote
        self.queue = Queue(store.local)
        self._started = time.monotonic()
        silence = store.read(lambda view: view.setting("sync.timeout"))
        self.patience = Patience(silence, self._started + seconds)
        self.theirs: str | None = None
        self.pulled = 0
        self.conflicts: list[Conflict] = []
        self.vet: Callable[[str], None] = lambda theirs: None
        """Sees the remote's commit before it is taken in, and may refuse it."""
        self.must_replace = False
        """The remote's history holds a purged text, so the next push must replace it."""
        self._has_fetched = False
        self._fetching_for: list[str] = []
        """Who was waiting when the last fetch began."""
        self._informed: list[str] = []
        """The same, for the last one that succeeded."""
        self._stalls = self._declines = 0
        self._accepted: tuple[float, float] | None = None
        """When the accepted push began, and how long it took."""

    @cached_property
    def _pace(self) -> Pace:
        return Pace(self.store.local)

    @contextlib.contextmanager
    def turn(self, is_served: Callable[[], bool] = lambda: False) -> Iterator[bool]:
        """Queue behind this clone's other syncs, which we would only race. False if one did our work."""
        clocks.review(self.store)
        with self.queue.turn(self.patience.deadline, is_served) as is_ours:
            try:
                yield is_ours
            except (OutOfReach, SyncError) as error:
                record.failed(self.store.local, error)
                if isinstance(error, OutOfReach) and error.timed_out and self.patience.deadline == _NEVER:
                    self.queue.announce_silence(str(error), self._fetching_for)
                raise

    def refresh(self) -> None:
        """Pull, unless another process here finds out where the remote stands while we wait for our turn."""
        since = time.time()
        with self.turn(lambda: since < Pace(self.store.local).asked_at <= time.time()) as is_ours:
            if is_ours:
                self.pull()

    def pull(self, patience: Patience | None = None) -> None:
        self._fetching_for, asked_at, started = self.queue.waiting(), time.time(), time.monotonic()
        self.theirs = self.remote.fetch(patience or self.patience)
        seconds, self.must_replace = time.monotonic() - started, False
        if self.theirs:
            self.vet(self.theirs)
            self.integrate(self.theirs)
        if self.store.local.read(record.NAME).get("unforgotten"):
            from turgit.sync.purge import epochs

            epochs.forget(self.store, self.remote)
        self.store.read(lambda view: record.fetched(view, self.theirs, self.remote.read_only))
        clocks.note_contact(self.store)
        self._pace.answered(asked_at, seconds)
        self._has_fetched, self._informed = True, self._fetching_for

    def integrate(self, theirs: str, is_own: bool = False) -> None:
        """Make the remote's commit a part of our history. `is_own` says that this clone made it."""
        store = self.store
        ours, ahead, behind = self._compare(theirs)
        if behind:
            their_purges = self._format_of(theirs).get("purges", [])
            our_purges = store.read(lambda view: view.file(FORMAT_FILE)[1].get("purges", []))
            if their_purges != our_purges:
                from turgit.sync.purge import epochs

                purged = epochs.align(store, theirs, our_purges, their_purges)
                theirs, self.must_replace = purged, purged != theirs
                ours, ahead, behind = self._compare(theirs)
        if not behind:
            return
        try:
            with contextlib.nullcontext() if is_own else clocks.watching(store, ours, theirs):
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
        self.pulled += 0 if is_own else behind

    def _compare(self, theirs: str) -> tuple[str | None, int, int]:
        """Our tip, and how many commits it is ahead and behind."""
        if (ours := self.store.tip()) == theirs:
            return ours, 0, 0
        span = f"{ours}...{theirs}" if ours else theirs
        ahead, behind = self.store.repo.must("rev-list", "--count", "--left-right", span, "--").text.split()
        return ours, int(ahead), int(behind)

    def _merge(self, tx: Transaction, theirs: str) -> list[Conflict]:
        from turgit.sync.merge import Merge
        from turgit.sync.task_rules import TaskRules

        tx.did(f"merges the state of {self.remote.label}")
        return Merge(tx, theirs, {TASK.name: TaskRules()}).run()

    def _format_of(self, commit: str) -> Doc:
        """It raises unless the commit is state that this release can read."""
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
        return content or {}

    def push(self, proposal: Proposal[Any] | None = None) -> int:
        """Push until the remote has all of ours, or the proposal is settled. The commits that this took there."""
        if not self._has_fetched and self._pace.is_surely_behind:
            if self.patience.deadline == _NEVER:
                self._back_off()  # other clones have waited longer
            self.pull()
        while True:
            held = self._gather()
            head = proposal.add_to(held, self._has_fetched) if proposal else held.head
            if proposal and head == held.base:
                if proposal.is_settled:
                    return 0
                self.pull()  # with nothing to push, only a fetch shows whether its answer holds
                continue
            if head is None or head == self.theirs:
                return 0
            known = self.theirs
            outcome = queue.ACCEPTED if self._offer(held, head) else queue.LOST
            self.queue.announce(held, outcome)
            if proposal:
                proposal.conclude(held.id, outcome)
            if outcome == queue.ACCEPTED:
                span = [head, *([f"^{known}"] if known else [])]
                return 0 if proposal else int(self.store.repo.must("rev-list", "--count", *span, "--").text)

    def _gather(self) -> Round:
        """A sync that may be cut short takes nobody's claims along."""
        if self.patience.deadline == _NEVER:
            return self.queue.gather(self.store.tip, self._informed)
        return Round("", tip := self.store.tip(), tip)

    def _offer(self, held: Round, head: str) -> bool:
        try:
            is_accepted = self.offer(head)
        except OutOfReach:
            # The very commits stay if they can: should the push have arrived after all, they then count once.
            if head != held.base:
                self.store.advance(held.base, head)
            raise
        if is_accepted:
            self._keep(held.base, head)
        return is_accepted

    def offer(self, commit: str) -> bool:
        """Push a commit. If the remote doesn't take it, its state is pulled, for the caller to try again."""
        asked_at, started = time.time(), time.monotonic()
        try:
            failure = self.remote.push(commit, self.patience, self.theirs if self.must_replace else None)
        except OutOfReach as error:
            if time.monotonic() > self.patience.deadline:
                raise
            # It may have arrived all the same. A short look is enough, after so long a wait.
            brief = min(self.patience.silence, max(min(self.patience.silence / 2, 3), 3 * self._pace.trip))
            if self._has_arrived(commit, self.patience._replace(silence=brief)):
                return True
            raise push_error(Failure(Cause.BUSY, str(error)), self.remote.label, self.remote.ref) from None
        if failure is None:
            self.theirs, self._accepted = commit, (asked_at, time.monotonic() - started)
            return True
        known, is_forced = self.theirs, self.must_replace
        if failure.cause is Cause.RACE and self._has_fetched:
            self._pace.lost_race(self._rivals())
        if failure.cause is Cause.RACE and (self._has_fetched or self._pace.is_congested):
            self._back_off()
        if self._has_arrived(commit, self.patience):
            return True
        has_moved = self.theirs != known
        self._stalls = 0 if has_moved else self._stalls + 1
        if failure.cause is Cause.REJECTED and has_moved:  # a lost race, in words of the host's own
            self._pace.lost_race(self._rivals())
        elif failure.cause in (Cause.REJECTED, Cause.RULE, Cause.PROTECTED):
            self._declines += 1
        if self._stalls >= _MOST_STALLS or self._declines >= _MOST_DECLINES:
            raise push_error(failure, self.remote.label, self.remote.ref, is_forced)
        return False

    def _has_arrived(self, commit: str, patience: Patience) -> bool:
        self.pull(patience)
        return self.theirs is not None and self.store.repo.is_ancestor(commit, self.theirs)

    def _rivals(self) -> int:
        latest = history.authors(self.store.repo, self.theirs or STATE_REF)
        return len({who for when, who in latest if when > latest[0][0] - _LATELY})

    def _back_off(self) -> None:
        """Clones that lost together must not come back together."""
        # Loaded now, and not between the fetch and the push, where each moment is a chance to lose.
        from turgit.sync import merge, task_rules  # noqa: F401

        pause = self._pace.pause(
            time.monotonic() - self._started, self.store.context.random_bytes(1)[0] / 255
        )
        if time.monotonic() + pause > self.patience.deadline:
            raise OutOfReach("other clones keep pushing first", timed_out=True)
        time.sleep(pause)

    def _keep(self, base: str | None, head: str) -> None:
        """Store here what the remote has accepted."""
        try:
            if head != base and not self.store.advance(base, head):  # another agent here wrote meanwhile
                self.integrate(head, is_own=True)
        except StoreError as error:
            message = f"{self.remote.label} accepted the change, but it can't be stored here: {error.message}"
            raise StoreError(message, "mend that, then fetch the change: tur sync") from error
        with contextlib.suppress(StoreError):
            # At the remote's commit: a renewal that was made here meanwhile has not gone out.
            self.store.read(record.pushed, self.theirs)
            clocks.note_contact(self.store)
        if self._accepted:
            self._pace.answered(*self._accepted)

    def warn_of_conflicts(self) -> None:
        for conflict in self.conflicts[:5]:
            self.store.context.warn(f"sync conflict: {conflict['message']}")
        if len(self.conflicts) > 5:
            self.store.context.warn(f"and {len(self.conflicts) - 5} more; see: tur sync --conflicts")
