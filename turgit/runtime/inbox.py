"""Tracks which unread messages each reader has been shown. Showing a message doesn't acknowledge it.

An agent may have several readers, since a subagent can work under its parent's id. Each is shown a message once.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable

from turgit import text
from turgit.model.team import EVERYONE, MESSAGE, Message
from turgit.store.local import Record
from turgit.store.transaction import Transaction
from turgit.store.view import View

MAIN = "main"
"""The reader that is the agent's own conversation. A subagent goes by the id that its harness gave it."""
_ANNOUNCED = "announced"
"""Stands for a reader that was only told that the messages wait."""
_SET_ASIDE = "set-aside"
"""What the main conversation had been shown when it started a subagent that can't be told from it."""
_Shown = dict[str, list[str]]
_RECORD: Record[_Shown] = Record("shown", max_keys=100)
_MAX_MESSAGES = 100


def _waiting(view: View) -> list[Message]:
    """Return the latest unread messages: first those for the caller alone, and then those for everyone."""
    direct = view.find(MESSAGE, limit=_MAX_MESSAGES, reverse=True, waits_for=view.me)
    for_all = view.find(MESSAGE, limit=_MAX_MESSAGES, reverse=True, to=EVERYONE, not_seen_by=view.me)
    return direct[::-1] + for_all[::-1]


def is_direct(message: Message) -> bool:
    """Return whether a message is for one agent, and not for everyone."""
    return bool(message["recipient"] != EVERYONE)


def _key(view: View, reader: str) -> str:
    """Return the record's key for one reader of the caller."""
    return f"{view.me.lower()} {reader}"


def _shown(record: _Shown, key: str) -> list[str]:
    """Return the ids that a reader has been shown. A damaged entry counts as empty."""
    ids = record.get(key)
    return ids if isinstance(ids, list) else []


def _store(record: _Shown, key: str, messages: Iterable[Message]) -> None:
    """Replace the messages that a reader has been shown, and make its entry the newest."""
    record.pop(key, None)
    ids = [message["id"] for message in messages]
    if ids:
        record[key] = ids


def take(
    view: View, reader: str, most: int, has_seen: Callable[[Message], bool] = lambda message: False
) -> tuple[list[Message], int]:
    """Return up to `most` messages that are new to a reader, and the count of the rest. Record them as shown."""
    key = _key(view, reader)
    waiting = _waiting(view)
    if not waiting:
        return [], 0
    with view.local.edit(_RECORD) as record:  # the hooks of parallel tools fire at once
        shown = _shown(record, key)
        new = [each for each in waiting if each["id"] not in shown and not has_seen(each)]
        _store(record, key, (each for each in waiting if each not in new[most:]))
    return sorted(new[:most], key=MESSAGE.order), len(new[most:])


def has_new_direct(view: View, reader: str) -> bool:
    """Return whether the caller has a direct message that this reader has not been shown."""
    shown = _shown(view.local.read(_RECORD), _key(view, reader))
    return any(is_direct(each) and each["id"] not in shown for each in _waiting(view))


def reset_reader(view: View, reader: str, has_seen: Callable[[Message], bool]) -> None:
    """Reset what a reader has been shown to the messages that `has_seen` accepts, as after a new briefing."""
    with view.local.edit(_RECORD) as record:
        _store(record, _key(view, reader), filter(has_seen, _waiting(view)))


def save_main_reader(view: View) -> None:
    """Save what the main conversation has been shown, before a subagent reads under the same name."""
    _copy(view, MAIN, _SET_ASIDE)


def restore_main_reader(view: View) -> None:
    """Restore what `save_main_reader` saved, so that messages shown only to the subagent are new to its parent."""
    _copy(view, _SET_ASIDE, MAIN)


def _copy(view: View, source: str, target: str) -> None:
    """Make one reader's shown messages those of another."""
    shown = _shown(view.local.read(_RECORD), _key(view, source))
    reset_reader(view, target, lambda message: message["id"] in shown)


def count_as_announced(view: View) -> None:
    """Record that the caller knows of all waiting messages, so that no warning announces them."""
    reset_reader(view, _ANNOUNCED, lambda message: True)


def announce(tx: Transaction, gets_deliveries: Callable[[str], bool]) -> None:
    """Warn the caller that new messages wait, unless a hook is about to deliver them."""
    waiting = [] if tx.caller.person else _waiting(tx)
    if not waiting:
        return
    record = tx.local.read(_RECORD)
    key = _key(tx, _ANNOUNCED)
    known = _shown(record, key) + _shown(record, _key(tx, MAIN))
    new = sum(each["id"] not in known for each in waiting)
    if not new or gets_deliveries(tx.me):
        return
    tx.warn(f"{text.plural(new, 'new message')} for you; to read: tur message read")

    def note() -> None:
        with tx.local.edit(_RECORD) as latest:
            _store(latest, key, waiting)

    tx.afterwards.append(note)
