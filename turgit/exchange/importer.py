"""Stores a batch: all of it in one commit, or none of it. Doing so again changes nothing."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable

from turgit import text
from turgit.errors import TurError
from turgit.exchange import foreign_tasks, task_rules
from turgit.exchange.adding import Adding
from turgit.exchange.batch import CREATED, MEND_HINT, UNCHANGED, UPDATED, Batch, Record
from turgit.kinds import KINDS, MEMORY, ROOT_FILES, TASK, Doc
from turgit.kinds.task import BLOCKED, IN_PROGRESS, PENDING
from turgit.memory import stores
from turgit.store import attachments, codec, history
from turgit.store.operation import write
from turgit.store.transaction import Transaction
from turgit.tasks import item_list, leases


@write("import", work=False)
def store(
    tx: Transaction, batch: Batch, dry_run: bool = False, progress: Callable[[int], None] = lambda count: None
) -> Doc:
    """Store what is new, and what is newer than the document here. Work done here is never overwritten."""
    tx.say(f"{tx.me} imports {text.plural(len(batch.records), 'document')} ({batch.format})")
    outcomes: Counter[str] = Counter()
    counts: Counter[str] = Counter()
    skipped = list(batch.skipped)
    held_before = {each.task["task_id"] for each in leases.guards(tx)}

    def store_all(home: Adding, records: Iterable[Record]) -> list[str]:
        found = []
        for record in records:
            found.append(_store_one(home, batch, record))
            progress(1)
        return found

    def store_for_user(user: Transaction) -> list[str]:
        user.say(f"{user.me} imports {text.plural(len(spanning), 'document')} ({batch.format})")
        found = store_all(Adding(user), spanning)
        if dry_run:
            user.discard()
        return found

    own = task_rules.with_links_respelled(tx, [each for each in batch.records if not each.spans_projects])
    spanning = [record for record in batch.records if record.spans_projects]
    adding = Adding(tx)
    results = store_all(adding, task_rules.blocked_in_advance(tx, own))
    skipped += _store_files(tx, batch)
    warnings = [*batch.warnings, *task_rules.restore(adding, held_before, batch.is_foreign)]
    # Last, when nothing can fail any more: the user's store commits at once.
    if spanning and dry_run and not tx.context.user_store(False):
        for record in spanning:
            codec.checked(record.kind, record.doc, record.where)
        results += [CREATED] * len(spanning)
    elif spanning:
        results += stores.change_user_store(tx, "import", store_for_user)
    for record, outcome in zip((*own, *spanning), results, strict=True):
        if outcome in (CREATED, UPDATED, UNCHANGED):
            outcomes[outcome] += 1
            counts[record.kind.name] += 1
        else:
            skipped.append({"id": record.kind.id_of(record.doc), "reason": outcome})
    if dry_run:
        tx.discard()
    totals = {name: outcomes[name] for name in (CREATED, UPDATED, UNCHANGED)}
    return {
        "format": batch.format,
        "dry_run": dry_run,
        **totals,
        "counts": dict(counts),
        "in_user_store": sum(outcome in totals for outcome in results[len(own) :]),
        "skipped": skipped,
        "warnings": warnings,
    }


def _store_one(adding: Adding, batch: Batch, record: Record) -> str:
    """What became of it, or why it was skipped. An error names the record's file and line."""
    tx = adding.tx
    try:
        if batch.is_foreign and record.kind is TASK:
            return foreign_tasks.store(adding, record.doc, batch.format)
        if batch.is_foreign and record.kind is MEMORY and (known := tx.get(MEMORY, record.doc["id"])):
            return _renew_memory(tx, known, record.doc)
        return _store_by_version(adding, record)
    except TurError as error:
        message = (
            error.message if error.message.startswith(record.where) else f"{record.where}: {error.message}"
        )
        raise type(error)(message, MEND_HINT) from None


def _renew_memory(tx: Transaction, known: Doc, memory: Doc) -> str:
    """Its id says that it is the same, and all that can become of a memory is that another replaces it."""
    if known["superseded_by"] or known["supersedes"] or not memory["superseded_by"]:
        return UNCHANGED
    tx.put(MEMORY, {**known, "superseded_by": memory["superseded_by"]})
    return UPDATED


def _store_by_version(adding: Adding, record: Record) -> str:
    tx, kind = adding.tx, record.kind
    current = tx.get(kind, name) if isinstance(name := record.doc.get(kind.id_field), str) else None
    dated = {"created_at": tx.stamp, **record.doc} if _is_undated(record) else record.doc
    doc = codec.checked(kind, dated, record.where)
    if current is None and kind.tombstone and tx.get(KINDS[kind.tombstone], kind.id_of(doc)):
        return "it was forgotten here"
    if current is None:
        adding.add(kind, doc)
        return CREATED
    doc = {**current, **record.doc}
    if kind is TASK and any("id" not in item for item in doc["work_items"]):
        doc = item_list.with_items(
            {**doc, "work_items": current["work_items"]}, doc["work_items"], any_started=True
        )
    doc = tx.as_stored(kind, doc, current)
    if kind is TASK and {doc["status"], current["status"]} <= {PENDING, BLOCKED, IN_PROGRESS}:
        doc["status"] = current["status"]  # among these, it follows from the dependencies and the lease
    if text.same(kind.stable(doc), kind.stable(current)):
        return UNCHANGED
    if record.doc.get("version", 1) <= current["version"] and not _is_untouched(tx, record, current):
        return "it differs from the one here, which is no older and stays"
    if kind is TASK and (holder := leases.hold(current, tx.now)) and not tx.is_me(holder.agent_id):
        return f"it is held by {holder.agent_id}"
    adding.replace(kind, doc)
    return UPDATED


def _is_undated(record: Record) -> bool:
    """A task that was written by hand. One with a version is an export, which must come back as it was."""
    return record.kind is TASK and "version" not in record.doc


def _is_untouched(tx: Transaction, record: Record, current: Doc) -> bool:
    """Whether only imports have changed a task, so that an edited file may change it again."""
    if record.kind is not TASK or record.doc.get("version", current["version"]) < current["version"]:
        return False
    history.catch_up(tx.index, tx.repo, tx.commit)
    rows = history.entries(tx.index, current["task_id"], None)
    return all(row["op"] == "import" for row, certain in rows if certain)


def _store_files(tx: Transaction, batch: Batch) -> list[Doc]:
    skipped = []
    for path, data in batch.files.items():
        if path not in ROOT_FILES:
            attachments.add(tx, data)
        elif not tx.file(path)[1]:
            tx.put_file(path, data.decode())
        elif tx.file(path)[1] != codec.decode_file(path, data)[1]:
            skipped.append({"id": path, "reason": "this repository has its own, which stays"})
    return skipped
