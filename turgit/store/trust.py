"""Which stored commands may run on this machine: those typed in this clone, and those allowed with --trust."""

from __future__ import annotations

from turgit.store.local import Local
from turgit.store.transaction import Transaction

_RECORD = "trusted"


def _digest(command: str) -> str:
    import hashlib

    return hashlib.sha256(command.encode("utf-8", "replace")).hexdigest()[:32]


def is_trusted(local: Local, command: str) -> bool:
    return _digest(command) in local.read(_RECORD)


def lacking(local: Local, commands: list[str]) -> list[str]:
    record = local.read(_RECORD) if commands else {}
    return [command for command in commands if _digest(command) not in record]


def allow(local: Local, *commands: str) -> None:
    with local.edit(_RECORD) as record:
        record.update(dict.fromkeys(map(_digest, commands), True))


def grant(tx: Transaction, *commands: str) -> None:
    """Trust commands that the caller typed or vouched for, once the transaction stands."""
    tx.afterwards.append(lambda: allow(tx.local, *commands))
