"""Packs uncommitted work into a handover's attachment, and unpacks it in another worktree or clone.

A file is copied byte for byte, unless it has a git filter. Then it is copied as git would store it, or not at all.
"""

from __future__ import annotations

import base64
import json
import os
import re
from collections.abc import Callable, Container, Sequence
from typing import NotRequired, TypedDict

from turgit import text
from turgit.errors import LimitExceededError, StoreError, ValidationError
from turgit.git import Repo, filters, working_tree
from turgit.git.working_tree import Change
from turgit.model.task import Changes
from turgit.privacy import secrets
from turgit.store import attachments, limits
from turgit.store.transaction import Transaction
from turgit.store.view import View
from turgit.tasks.handover import exposed_files
from turgit.tasks.snapshots import file_copies
from turgit.tasks.snapshots.file_copies import DELETED, EXECUTABLE, FILE, LINK, MAX_BYTES, FileCopy

_MAX_LISTED = 200
_MAX_EXPLAINED = 10


class _Entry(TypedDict):
    """One file in the attachment."""

    path: str
    base: str | None
    form: str
    data: str
    by: NotRequired[str]
    filter: NotRequired[str]


def pack(
    tx: Transaction, is_wanted: Callable[[str], bool], earlier: Changes | None = None, amends: bool = False
) -> Changes | None:
    """Attach the uncommitted work in the wanted paths, and return its record. None if there is no such work.

    The `earlier` changes, which nobody has applied, stay in the bundle. If the caller `amends` its packet,
    its own earlier changes are replaced.
    """
    wanted, left = [], []
    for change in working_tree.uncommitted(tx.repo):
        if is_wanted(change.path) and not change.is_submodule and is_safe(change.path):
            wanted.append(change)
        else:
            left.append(change.path)
    if left:
        tx.warn(f"not carried, since they are not this task's, or no plain files: {text.list_first(left)}")
    exposed = exposed_files.find(tx.repo, wanted)
    for path, reason in list(exposed.items())[:_MAX_EXPLAINED]:
        tx.warn(text.printable(f"{path} is not carried, since {reason}"))
    entries = _entries(tx, [change for change in wanted if change.path not in exposed])
    left += [change.path for change in wanted if change.path not in entries]
    if not entries:
        tx.warn("there are no uncommitted changes to carry")
        return None
    if earlier and not earlier.get("applied"):
        entries |= _inherited(tx, earlier, entries, amends)
    return {
        "attachment": attachments.add(tx, json.dumps({"files": list(entries.values())}, indent=1).encode()),
        "taken": _shortened_list(list(entries)),
        "left": _shortened_list(left),
    }


def _entries(tx: Transaction, changes: Sequence[Change]) -> dict[str, _Entry]:
    """Return the bundle's entry for each change that can travel, by path."""
    filter_names = filters.names(tx.repo, [change.path for change in changes])
    entries: dict[str, _Entry] = {}
    withheld: dict[str, list[str]] = {}
    size = 0
    for change in changes:
        carried = file_copies.read(tx.repo, change)
        entry = _Entry(path=carried.path, base=carried.base, form=carried.form, data="", by=tx.me)
        filter_name = filter_names.get(change.path)
        if filter_name and carried.form in (FILE, EXECUTABLE):
            stored = _as_stored(tx.repo, filter_name, change.path)
            if stored is None:
                withheld.setdefault(filter_name, []).append(change.path)
                continue
            carried = carried._replace(data=stored)
            entry["filter"] = filter_name
        size += len(carried.data)
        if size > MAX_BYTES:
            raise LimitExceededError(
                f"the uncommitted changes are over the limit of {limits.size(MAX_BYTES)}, at {change.path}",
                "commit or ignore the large files, or narrow the task's targets",
            )
        _refuse_new_secrets(tx, carried)
        entries[change.path] = entry | {"data": base64.b64encode(carried.data).decode()}
    for name, paths in withheld.items():
        reason = "fails or is not set up in this clone"
        if name in filters.POINTER_FILTERS:
            reason = "keeps their content outside git, so commit and push them"
        tx.warn(f"not carried, since git's filter {name} {reason}: {text.list_first(paths)}")
    return entries


def _as_stored(repo: Repo, filter_name: str, path: str) -> bytes | None:
    """Return a filtered file as git would store it, or None if it can't travel."""
    if filter_name in filters.POINTER_FILTERS:
        return None
    if os.path.getsize(os.path.join(working_tree.root(repo), path)) > MAX_BYTES:
        return bytes(MAX_BYTES + 1)  # the caller refuses it, so the filter need not run
    blob = filters.clean(repo, filter_name, path)
    if blob is None:
        return None
    return repo.must("cat-file", "blob", blob).data


def _inherited(tx: Transaction, earlier: Changes, own: Container[str], amends: bool) -> dict[str, _Entry]:
    """Return the entries of an earlier bundle that the caller's own changes don't replace."""
    try:
        bundle = _read_bundle(tx, earlier)
    except (StoreError, ValidationError) as error:
        tx.warn(f"the earlier changes are dropped: {error.message}")
        return {}
    unapplied = [entry for entry, _ in bundle if not (amends and tx.is_me(entry.get("by")))]
    present = working_tree.blob_ids(tx.repo, [entry["path"] for entry in unapplied])
    kept, replaced = {}, []
    for entry in unapplied:
        if entry["path"] not in own and present.get(entry["path"]) == entry["base"]:
            kept[entry["path"]] = entry
        else:
            replaced.append(entry["path"])
    if replaced:
        tx.warn(
            f"your version replaces the earlier changes, which nobody applied, to {text.list_first(replaced)}; "
            f"those stay in: git show tur/state:{attachments.path(earlier['attachment'])}"
        )
    return kept


def _shortened_list(names: list[str]) -> list[str]:
    more = [f"and {len(names) - _MAX_LISTED} more"] if len(names) > _MAX_LISTED else []
    return [text.printable(name) for name in names[:_MAX_LISTED]] + more


def _refuse_new_secrets(tx: Transaction, carried: FileCopy) -> None:
    """Refuse a file with a secret that its committed version lacks, and a new file with one in its name."""
    if not carried.base:
        tx.refuse_secrets(carried.path, f"the name of {secrets.mask(carried.path)[0]}")
    content = _searchable(carried.data)
    spans = secrets.spans(content)
    committed = ""
    if spans and carried.base:
        committed = _searchable(tx.repo.run("cat-file", "blob", carried.base).data)
    for start, end in spans:
        if content[start:end] not in committed:
            # Some shapes are told by what follows them, such as the host after a password.
            tx.refuse_secrets(content[start : end + 20], carried.path)


def _searchable(data: bytes) -> str:
    """Decode any bytes so that ASCII is found in UTF-16 too, and line endings don't count."""
    return data.replace(b"\0", b"").decode("latin-1").replace("\r\n", "\n")


def is_safe(path: object) -> bool:
    """Return whether a path stays inside the worktree and outside `.git`, on any file system."""
    if not isinstance(path, str) or "\0" in path or (os.name == "nt" and ":" in path):
        return False
    parts = (
        re.sub("[\u200c-\u200f\u202a-\u202e\u206a-\u206f\ufeff]", "", part)
        for part in re.split(r"[/\\]", path)
    )
    return not any(re.fullmatch(r"(\.git|git~\d+)?[. ]*", part, re.IGNORECASE) for part in parts)


def unpack(view: View, changes: Changes) -> list[FileCopy]:
    """Return the carried files as they belong in this worktree, after their smudge filters."""
    bundle = _read_bundle(view, changes)
    attributes = [each.data for _, each in bundle if os.path.basename(each.path) == ".gitattributes"]
    carried = []
    for entry, each in bundle:
        if entry.get("filter"):
            each = each._replace(data=_checked_out(view.repo, each, entry["filter"], attributes))
        carried.append(each)
    return carried


def _read_bundle(view: View, changes: Changes) -> list[tuple[_Entry, FileCopy]]:
    """Return each entry of a bundle, with the file as it is stored."""
    try:
        bundle = [
            (entry, FileCopy(entry["path"], entry["base"], entry["form"], base64.b64decode(entry["data"])))
            for entry in json.loads(attachments.read(view, changes["attachment"]))["files"]
        ]
    except (ValueError, TypeError, KeyError, RecursionError) as error:
        raise StoreError(
            f"the carried changes can't be read: {error}", "ask for the handover again"
        ) from None
    for entry, each in bundle:
        if not is_safe(each.path) or each.form not in (FILE, EXECUTABLE, LINK, DELETED):
            raise ValidationError(f"the carried changes name {each.path!r}, which is no path of a worktree")
        if each.form == LINK and (not each.data or b"\0" in each.data):
            raise ValidationError(f"the carried changes make {each.path!r} a link that leads nowhere")
        filter_name = entry.get("filter", "none")
        if not (isinstance(filter_name, str) and re.fullmatch(r"[^\s\0=]+", filter_name)):
            raise ValidationError(f"the carried changes give {each.path!r} a filter with an invalid name")
    return bundle


def _checked_out(repo: Repo, stored: FileCopy, filter_name: str, attributes: Sequence[bytes]) -> bytes:
    """Return what a checkout would write for a filtered file. `attributes` are the carried `.gitattributes`."""
    path = stored.path
    if repo.worktree is None:
        return stored.data
    if working_tree.blob_ids(repo, [path]).get(path) == repo.blob_id(stored.data):
        return file_copies.read(
            repo, Change(path, stored.base)
        ).data  # a filter may lose something, so keep this copy
    if not filters.can_smudge(repo, filter_name):
        return stored.data  # as git does in a clone that is still locked
    current = filters.names(repo, [path]).get(path)
    is_coming = any(os.fsencode(f"filter={filter_name}") in data for data in attributes)
    if current != filter_name and (current or not is_coming):
        raise ValidationError(
            f"{path} was carried through git's filter {filter_name}, which doesn't apply to it here, "
            "so a commit would store it unfiltered; nothing was changed",
            "check out the handover's branch, or copy its .gitattributes, and accept again",
        )
    data = filters.smudge(repo, filter_name, path, stored.data)
    if data is None:
        raise ValidationError(
            f"git's filter {filter_name} fails on the carried {path}; nothing was changed",
            "set the filter up with the same key as in the other clone, and accept again",
        )
    return data
