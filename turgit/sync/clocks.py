"""Notices a clock that disagrees with this clone's, and keeps that from ending or prolonging anybody's lease.

git doesn't say what time it is on the remote. But a change was made before it arrives here, and most often after
our last fetch. A lease whose times contradict that is timed by our own clock, from the moment that it arrived.
"""

from __future__ import annotations

import contextlib
import math
from collections.abc import Iterator

from turgit import times
from turgit.model.kind import Doc
from turgit.model.task import TASK, expiry, lease_seconds
from turgit.model.team import ROLE
from turgit.store import clock, history
from turgit.store.store import Store
from turgit.store.view import View
from turgit.tasks.claims import leases

ADVICE = "check the date on this machine and on the others, and set the one that is wrong"
_TOLERANCE = 15 * times.MINUTE
_LONG_GAP = 4 * times.DAY  # more than a long weekend
_NOTE_EVERY = times.MINUTE
_REMIND_FOR = 2 * times.HOUR

# How a disagreement showed. A gap proves nothing, since the project may just have been idle.
_AHEAD, _BEHIND, _GAP = "ahead", "behind", "gap"


def _leases(view: View) -> dict[str, tuple[float, float]]:
    """The end and the length of every lease, as they are written."""
    found = [(expiry(role), lease_seconds(role)) for role in view.scan(ROLE)]
    for task in view.scan(TASK, claimed="yes"):
        if hold := leases.hold(task, -math.inf):
            lease = task["manifestation"]
            found.append((hold.until, lease_seconds(lease) if lease else hold.until - hold.since))
    return {clock.key(until): (until, length) for until, length in found}


def review(store: Store) -> None:
    """Before a sync. After a long time with none, our clock may have jumped, and other clones' leases be live."""
    now = store.context.clock()
    if abs(now - store.local.read(clock.RECORD).get("looked", 0)) < _NOTE_EVERY:
        return
    with store.local.edit(clock.RECORD) as notes:
        jump, notes["looked"] = now - notes.get("looked", now), now
        if jump < -_TOLERANCE or (jump > _LONG_GAP and "ends" in notes):
            notes["ends"] = {key: end + jump for key, end in notes.get("ends", {}).items()}
            notes.pop("fetched", None)
            if jump < 0:  # it was set back, which has probably mended it
                notes.pop("doubt", None)
            else:
                _note_doubt(store, notes, _GAP, jump + notes.get("doubt", {}).get("lead", 0), None, now)


def note_contact(store: Store) -> None:
    """We have all that the remote has, so whatever arrives later was pushed after this moment."""
    now = store.context.clock()
    if abs(now - store.local.read(clock.RECORD).get("fetched", 0)) >= _NOTE_EVERY:
        with store.local.edit(clock.RECORD) as notes:
            notes["fetched"] = now


@contextlib.contextmanager
def watching(store: Store, ours: str | None, theirs: str) -> Iterator[None]:
    """Look at the times that arrive while the block takes in the remote's commit."""
    before = store.read(_leases)
    yield
    after, now = store.read(_leases), store.context.clock()
    arrived = history.authors(store.repo, theirs, *([f"^{ours}"] if ours else []))
    if not arrived:
        return
    newest, author = max(arrived)
    with store.local.edit(clock.RECORD) as notes:
        last_fetch = notes.get("fetched", -math.inf)
        how = _AHEAD if newest > now + _TOLERANCE else _GAP if newest < now - _LONG_GAP else None
        if how == _GAP and newest < last_fetch - _LONG_GAP:
            how = _BEHIND  # old as it claims to be, it was not there when we last looked
        ends = {key: end for key, end in notes.get("ends", {}).items() if key in after}
        for key in after.keys() - before.keys():
            until, length = after[key]
            if until - length > now + _TOLERANCE:
                ends[key] = now + length
            elif until < last_fetch - _TOLERANCE:
                ends[key], how = now + length, how or _BEHIND
            else:
                ends[key] = until + (now - newest if newest < now - _LONG_GAP else 0)
        notes["ends"] = ends
        if how:
            _note_doubt(store, notes, how, now - newest, author, now)
        elif _is_dispelled(notes.get("doubt"), arrived, now):
            del notes["doubt"]


def _is_dispelled(doubt: Doc | None, arrived: list[tuple[int, str]], now: float) -> bool:
    """By a change with the present time on it: anybody's after a gap, and else the suspect's own."""
    return doubt is not None and any(
        abs(now - when) < _TOLERANCE and (doubt["how"] == _GAP or who == doubt["agent"])
        for when, who in arrived
    )


def _note_doubt(store: Store, notes: Doc, how: str, lead: float, agent: str | None, now: float) -> None:
    """`lead` is how far our clock seems to be ahead."""
    if abs(lead) > _TOLERANCE:
        notes["doubt"] = {"how": how, "lead": lead, "agent": agent, "since": now, "until": now + _LONG_GAP}
        store.context.warn(_warning(notes["doubt"]))


def _describe(doubt: Doc) -> str:
    span, agent = times.span(doubt["lead"]), doubt["agent"]
    if doubt["how"] == _AHEAD:
        return f"the clock of {agent} is {span} ahead of this machine's"
    if doubt["how"] == _BEHIND:
        return f"this machine's clock is {span} ahead of that of {agent}, unless that clone was offline"
    return f"by this machine's clock, no other clone has been heard from for {span}"


def _warning(doubt: Doc) -> str:
    return f"{_describe(doubt)}. Other clones' leases are timed from their arrival here; {ADVICE}"


def _standing(store: Store) -> Doc | None:
    """A mere gap stops mattering once the leases from before it have run out."""
    notes, now = store.local.read(clock.RECORD), store.context.clock()
    found: Doc | None = notes.get("doubt")
    if found is None or not found["since"] <= now < found["since"] + _REMIND_FOR:
        return None
    return found if found["how"] != _GAP or any(end > now for end in notes["ends"].values()) else None


def doubt(store: Store) -> str | None:
    """What is wrong with the clocks, as far as this clone knows."""
    return _describe(found) if (found := _standing(store)) else None


def remind(store: Store) -> None:
    if found := _standing(store):
        store.context.warn(_warning(found))
