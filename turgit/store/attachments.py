"""Bytes that a document refers to by their SHA-256. They lie in the tree, so they sync and survive `git gc`."""

from __future__ import annotations

import hashlib

from turgit.errors import StoreError
from turgit.store.transaction import Transaction
from turgit.store.view import View

FOLDER = "attachment"


def path(name: str) -> str:
    """Return an attachment's path in the state's tree."""
    return f"{FOLDER}/{name[:2]}/{name}"


def exists(view: View, name: str) -> bool:
    """Return whether the state has an attachment with this SHA-256."""
    return view.objects().find(view.commit, path(name)) is not None


def add(tx: Transaction, data: bytes) -> str:
    """Store bytes as an attachment, and return their SHA-256, which is its name."""
    name = hashlib.sha256(data).hexdigest()
    if not exists(tx, name):
        tx.put_bytes(path(name), data)
    return name


def read(view: View, name: str) -> bytes:
    """Return an attachment's bytes. Raise if it is missing or doesn't match its name."""
    blob = view.objects().find(view.commit, path(name))
    data = view.objects().blob(blob) if blob else None
    if data is None or hashlib.sha256(data).hexdigest() != name:
        raise StoreError(f"attachment {name[:12]} is missing or damaged", "fetch it again: tur sync")
    return data
