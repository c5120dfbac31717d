"""Detects clock skew between clones, and keeps it from shortening or extending anybody's lease.

git doesn't report the remote's time. But a change was made before it arrives here, and usually after our last
fetch. A lease whose times contradict that is timed by our own clock, from the moment it arrived.
"""

from __future__ import annotations

import contextlib
import math
from collections.abc import Iterator

from turgit import log, times
from turgit.model.task import TASK, expiry, lease_seconds
from turgit.model.team import ROLE
from turgit.store import clock, history
from turgit.store.store import Store
from turgit.store.view import View
from turgit.tasks.claims import leases

ADVICE = "check the date on this machine and on the others, and set the one that is wrong"
_TOLERANCE = 15 * times.MINUTE
_LONG_GAP = 4 * times.DAY  # more than a long weekend
_MIN_UPDATE_INTERVAL = times.MINUTE
_REMIND_FOR = 2 * times.HOUR

# How a disagreement showed. A gap proves nothing, since the project may just have been idle.
_AHEAD, _BEHIND, _GAP = "ahead", "behind", "gap"


def _stored_leases(view: View) -> dict[str, tuple[float, float]]:
    """Return (end, length) for every lease as it is stored, by its `clock.key`."""
    found = [(expiry(role), lease_seconds(role)) for role in view.scan(ROLE)]
    for task in view.scan(TASK, claimed="yes"):
        hold = leases.hold(task, -math.inf)
        if hold:
            lease = task["manifestation"]
            found.append((hold.until, lease_seconds(lease) if lease else hold.until - hold.since))
    return {clock.key(until): (until, length) for until, length in found}


def check_for_jump(store: Store) -> None:
    """Before a sync, shift the leases' ends if our clock went back, or jumped by more than a long gap."""
    now = store.context.clock()
    if abs(now - store.local.read(clock.RECORD).get("looked", 0)) < _MIN_UPDATE_INTERVAL:
        return
    with store.local.edit(clock.RECORD) as notes:
        jump = now - notes.get("looked", now)
        notes["looked"] = now
        if jump < -_TOLERANCE or (jump > _LONG_GAP and "ends" in notes):
            log.debug("the clock moved by %.0f s since the last sync: shifting the leases", jump)
            notes["ends"] = {key: end + jump for key, end in notes.get("ends", {}).items()}
            notes.pop("fetched", None)
            if jump < 0:  # the clock was set back, which has probably fixed it
                notes.pop("doubt", None)
            else:
                earlier_lead = notes["doubt"]["lead"] if "doubt" in notes else 0
                _record_doubt(store, notes, _GAP, jump + earlier_lead, None, now)


def note_contact(store: Store) -> None:
    """Record that we have everything on the remote, so whatever arrives later was pushed after now."""
    now = store.context.clock()
    if abs(now - store.local.read(clock.RECORD).get("fetched", 0)) >= _MIN_UPDATE_INTERVAL:
        with store.local.edit(clock.RECORD) as notes:
            notes["fetched"] = now


@contextlib.contextmanager
def checking_skew(store: Store, ours: str | None, theirs: str) -> Iterator[None]:
    """Wrap a merge of the remote's commit. Correct the ends of the leases that it brings, and warn of skew."""
    before = store.read(_stored_leases)
    yield
    after = store.read(_stored_leases)
    now = store.context.clock()
    arrived = history.authors(store.repo, theirs, *([f"^{ours}"] if ours else []))
    if not arrived:
        return
    newest, author = max(arrived)
    with store.local.edit(clock.RECORD) as notes:
        last_fetch = notes.get("fetched", -math.inf)
        is_old = newest < now - _LONG_GAP
        how = None
        if newest > now + _TOLERANCE:
            how = _AHEAD
        elif is_old and newest < last_fetch - _LONG_GAP:
            how = _BEHIND  # the commit is dated long before our last fetch, which didn't find it
        elif is_old:
            how = _GAP
        ends = {key: end for key, end in notes.get("ends", {}).items() if key in after}
        for key in after.keys() - before.keys():
            until, length = after[key]
            if until - length > now + _TOLERANCE:
                ends[key] = now + length
            elif until < last_fetch - _TOLERANCE:
                ends[key] = now + length
                how = how or _BEHIND
            elif is_old:
                ends[key] = until + (now - newest)
            else:
                ends[key] = until
        notes["ends"] = ends
        if how:
            _record_doubt(store, notes, how, now - newest, author, now)
        elif _is_disproved(notes.get("doubt"), arrived, now):
            del notes["doubt"]


def _is_disproved(doubt: clock.Doubt | None, arrived: list[tuple[int, str]], now: float) -> bool:
    """Return whether a commit with the current time arrived: anybody's after a gap, else the suspect's."""
    return doubt is not None and any(
        abs(now - when) < _TOLERANCE and (doubt["how"] == _GAP or who == doubt["agent"])
        for when, who in arrived
    )


def _record_doubt(
    store: Store, notes: clock.Notes, how: str, lead: float, agent: str | None, now: float
) -> None:
    """Record and warn that our clock seems to be `lead` seconds ahead, unless that is within the tolerance."""
    if abs(lead) > _TOLERANCE:
        notes["doubt"] = {"how": how, "lead": lead, "agent": agent, "since": now, "until": now + _LONG_GAP}
        store.context.warn(_warning(notes["doubt"]))


def _describe(doubt: clock.Doubt) -> str:
    span = times.span(doubt["lead"])
    agent = doubt["agent"]
    if doubt["how"] == _AHEAD:
        return f"the clock of {agent} is {span} ahead of this machine's"
    if doubt["how"] == _BEHIND:
        return f"this machine's clock is {span} ahead of that of {agent}, unless that clone was offline"
    return f"by this machine's clock, no other clone has been heard from for {span}"


def _warning(doubt: clock.Doubt) -> str:
    return f"{_describe(doubt)}. Other clones' leases are timed from their arrival here; {ADVICE}"


def _current_doubt(store: Store) -> clock.Doubt | None:
    """Return the recent doubt, if any. A gap stops mattering once the leases from before it have expired."""
    notes = store.local.read(clock.RECORD)
    now = store.context.clock()
    found = notes.get("doubt")
    if found is None or not found["since"] <= now < found["since"] + _REMIND_FOR:
        return None
    if found["how"] == _GAP and all(end <= now for end in notes["ends"].values()):
        return None
    return found


def describe_skew(store: Store) -> str | None:
    """Return a description of the suspected clock skew, or None."""
    found = _current_doubt(store)
    return _describe(found) if found else None


def warn_of_skew(store: Store) -> None:
    """Warn again of a recently suspected clock skew."""
    found = _current_doubt(store)
    if found:
        store.context.warn(_warning(found))
