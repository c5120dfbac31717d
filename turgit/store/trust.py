"""Which stored commands may run on this machine: those typed in this clone, and those allowed with --trust."""

from __future__ import annotations

from turgit import text
from turgit.store.local import Local, Record
from turgit.store.transaction import Transaction

_RECORD: Record[dict[str, bool]] = Record("trusted")


def _digest(command: str) -> str:
    return text.hex_digest(command.encode("utf-8", "replace"))[:32]


def is_trusted(local: Local, command: str) -> bool:
    """Return whether a command may run on this machine."""
    return _digest(command) in local.read(_RECORD)


def untrusted(local: Local, commands: list[str]) -> list[str]:
    """Return the commands that are not trusted yet."""
    record = local.read(_RECORD) if commands else {}
    return [command for command in commands if _digest(command) not in record]


def allow(local: Local, *commands: str) -> None:
    """Trust these commands from now on."""
    with local.edit(_RECORD) as record:
        record.update(dict.fromkeys(map(_digest, commands), True))


def grant(tx: Transaction, *commands: str) -> None:
    """Trust commands that the caller typed or vouched for, once the transaction stands."""
    tx.afterwards.append(lambda: allow(tx.local, *commands))
