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


def allow(local: Local, command: str) -> None:
    with local.edit(_RECORD) as record:
        record[_digest(command)] = True


def grant(tx: Transaction, command: str) -> None:
    """Trust a command that the caller typed, once the transaction stands."""
    tx.afterwards.append(lambda: allow(tx.local, command))
