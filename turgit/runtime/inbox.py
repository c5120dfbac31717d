"""Which unread messages are news to their reader. Being shown a message doesn't acknowledge it.

An agent may have several readers, since a subagent can work under its parent's id. Each is shown a message once.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable

from turgit import text
from turgit.model.kind import Doc
from turgit.model.team import EVERYONE, MESSAGE, Message
from turgit.store.transaction import Transaction
from turgit.store.view import View

MAIN = "main"
"""The reader that is the agent's own conversation. A subagent goes by the id that its harness gave it."""
_ANNOUNCED = "announced"
"""Stands for a reader that was only told that the messages wait."""
_SET_ASIDE = "set-aside"
"""What the main conversation had been shown when it started a subagent that can't be told from it."""
_RECORD = "shown"
_MOST_READERS = 100
_LATEST = 100


def _waiting(view: View) -> list[Message]:
    """The latest unread messages: first those for the caller alone, and then those for everyone."""
    direct = view.find(MESSAGE, limit=_LATEST, reverse=True, waits_for=view.me)
    for_all = view.find(MESSAGE, limit=_LATEST, reverse=True, to=EVERYONE, not_seen_by=view.me)
    return direct[::-1] + for_all[::-1]


def is_direct(message: Message) -> bool:
    return bool(message["recipient"] != EVERYONE)


def _key(view: View, reader: str) -> str:
    return f"{view.me.lower()} {reader}"


def _shown(record: Doc, key: str) -> list[str]:
    ids = record.get(key)
    return ids if isinstance(ids, list) else []


def _store(record: Doc, key: str, messages: Iterable[Message]) -> None:
    record.pop(key, None)
    if ids := [message["id"] for message in messages]:
        record[key] = ids


def take(
    view: View, reader: str, most: int, has_seen: Callable[[Message], bool] = lambda message: False
) -> tuple[list[Message], int]:
    """Messages that are new to a reader, and how many more are. From now on they count as shown."""
    key, waiting = _key(view, reader), _waiting(view)
    if not waiting:
        return [], 0
    with view.local.edit(_RECORD, _MOST_READERS) as record:  # the hooks of parallel tools fire at once
        shown = _shown(record, key)
        new = [each for each in waiting if each["id"] not in shown and not has_seen(each)]
        _store(record, key, (each for each in waiting if each not in new[most:]))
    return sorted(new[:most], key=MESSAGE.order), len(new[most:])


def has_new_direct(view: View, reader: str) -> bool:
    shown = _shown(view.local.read(_RECORD), _key(view, reader))
    return any(is_direct(each) and each["id"] not in shown for each in _waiting(view))


def start_afresh(view: View, reader: str, has_seen: Callable[[Message], bool]) -> None:
    """For a reader whose context is new, and who so knows only what its briefing says."""
    with view.local.edit(_RECORD, _MOST_READERS) as record:
        _store(record, _key(view, reader), filter(has_seen, _waiting(view)))


def lend(view: View) -> None:
    """A subagent is about to read under its parent's name."""
    _copy(view, MAIN, _SET_ASIDE)


def take_back(view: View) -> None:
    """That subagent has ended, and what it was shown is still news to its parent."""
    _copy(view, _SET_ASIDE, MAIN)


def _copy(view: View, source: str, target: str) -> None:
    shown = _shown(view.local.read(_RECORD), _key(view, source))
    start_afresh(view, target, lambda message: message["id"] in shown)


def count_as_announced(view: View) -> None:
    start_afresh(view, _ANNOUNCED, lambda message: True)


def announce(tx: Transaction, gets_deliveries: Callable[[str], bool]) -> None:
    """Tell a caller that new messages wait, unless a hook is about to bring them."""
    if tx.caller.person or not (waiting := _waiting(tx)):
        return
    record, key = tx.local.read(_RECORD), _key(tx, _ANNOUNCED)
    known = _shown(record, key) + _shown(record, _key(tx, MAIN))
    new = sum(each["id"] not in known for each in waiting)
    if not new or gets_deliveries(tx.me):
        return
    tx.warn(f"{text.plural(new, 'new message')} for you; to read: tur message read")

    def note() -> None:
        with tx.local.edit(_RECORD, _MOST_READERS) as latest:
            _store(latest, key, waiting)

    tx.afterwards.append(note)
