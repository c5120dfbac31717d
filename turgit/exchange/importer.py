"""Stores a batch in one commit, or nothing at all. Importing the same batch again changes nothing."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import replace
from itertools import islice
from typing import Any, ParamSpec, TypedDict, TypeVar

from turgit import log, text
from turgit.errors import TurError
from turgit.exchange import task_rules
from turgit.exchange.batch import CREATED, FIX_HINT, UNCHANGED, UPDATED, Batch, Progress, Record, Skipped
from turgit.exchange.trackers import reimport
from turgit.exchange.writer import Writer
from turgit.memory import stores
from turgit.model import KINDS, ROOT_FILES
from turgit.model.memory import MEMORY, Memory
from turgit.model.task import BLOCKED, CLOSED, IN_PROGRESS, PENDING, TASK, Task, baseline_of
from turgit.privacy import secrets
from turgit.store import attachments, codec, history
from turgit.store import trust as trusted
from turgit.store.operation import write
from turgit.store.transaction import Transaction
from turgit.tasks import concerns, items
from turgit.tasks.claims import leases

P = ParamSpec("P")
T = TypeVar("T")
_CHUNK = 500


class TaskSummary(TypedDict):
    """The main fields of a task after the import."""

    task_id: str
    outcome: str
    title: str
    status: str
    priority: int
    parent: str | None
    depends_on: list[str]
    target_files: list[str]
    shared_files: list[str]
    baseline: str | None
    items: int
    deferred: bool


_STORED = (CREATED, UPDATED, UNCHANGED)
"""The outcomes of a record that was not skipped. Any other outcome is the reason for skipping it."""


class ImportReport(TypedDict):
    """The result of `tur import`."""

    format: str
    dry_run: bool
    created: int
    updated: int
    unchanged: int
    counts: dict[str, int]
    in_user_store: int
    skipped: list[Skipped]
    warnings: list[str]
    tasks: list[TaskSummary]
    trusted: list[str]
    untrusted: list[str]
    protected: dict[str, list[str]]
    """For each open task that lists protected files, those files. It may change them without an approval."""


@write("import", work=False)
def store(
    tx: Transaction,
    batch: Batch,
    dry_run: bool = False,
    progress: Progress = lambda count: None,
    trust: bool = False,
) -> ImportReport:
    """Store what is new, and what is newer than the document here. Work done here is never overwritten."""
    # A write may be retried, so it must not change the batch that it was given.
    batch = replace(batch, warnings=list(batch.warnings), skipped=list(batch.skipped), progress=progress)
    if batch.plan:
        batch = batch.plan.build_tasks(tx, batch)
    tx.did(f"imports {text.plural(len(batch.records), 'document')} ({batch.format})")
    held_before = {each.task["task_id"] for each in leases.guards(tx)}
    project_records = task_rules.match_link_case(
        tx, [each for each in batch.records if not each.spans_projects]
    )
    writer = Writer(tx)
    outcomes = _store_records(writer, batch, task_rules.block_new_dependants(tx, project_records))
    _store_files(tx, batch)
    batch.warnings += task_rules.restore(writer, held_before, batch.is_from_other_tool)

    summaries = []
    protected = {}
    baselines = []  # from the source, not from the stored tasks, which another clone may have changed
    for record, outcome in zip(project_records, outcomes, strict=True):
        if record.kind is TASK and outcome in _STORED:
            task = writer.current_task(record.id)
            summaries.append(_summarize(task, outcome))
            permitted = [] if task["status"] in CLOSED else concerns.permitted_protected_files(tx, task)
            if permitted:
                protected[task["task_id"]] = permitted
            baselines.append(record.of(TASK).get("verification_baseline") or {})
    commands = list(dict.fromkeys(filter(None, (each.get("command") for each in baselines))))
    if trust and commands:
        trusted.grant(tx, *commands)

    # The user's store commits at once, so it comes last, when nothing else can fail.
    user_records = [record for record in batch.records if record.spans_projects]
    user_outcomes = _store_for_user(tx, batch, user_records, dry_run)
    outcomes += user_outcomes
    counts: Counter[str] = Counter()
    for record, outcome in zip((*project_records, *user_records), outcomes, strict=True):
        if outcome in _STORED:
            counts[record.kind.name] += 1
        else:
            log.debug("import skips %s: %s", record.id, outcome)
            batch.skip(record.id, outcome)
    if dry_run:
        tx.discard()
    return {
        "format": batch.format,
        "dry_run": dry_run,
        "created": outcomes.count(CREATED),
        "updated": outcomes.count(UPDATED),
        "unchanged": outcomes.count(UNCHANGED),
        "counts": dict(counts),
        "in_user_store": sum(outcome in _STORED for outcome in user_outcomes),
        "skipped": batch.skipped,
        "warnings": batch.warnings,
        "tasks": summaries,
        "trusted": commands if trust else [],
        "untrusted": [] if trust else trusted.untrusted(tx.local, commands),
        "protected": protected,
    }


def _summarize(task: Task, outcome: str) -> TaskSummary:
    return {
        "task_id": task["task_id"],
        "outcome": outcome,
        "title": task["title"],
        "status": task["status"],
        "priority": task["priority"],
        "parent": task["parent"],
        "depends_on": task["depends_on"],
        "target_files": task["target_files"],
        "shared_files": task["shared_files"],
        "baseline": baseline_of(task).get("command"),
        "items": len(task["work_items"]),
        "deferred": bool(task.get("deferred")),
    }


def _store_records(writer: Writer, batch: Batch, records: Iterable[Record]) -> list[str]:
    """Store the records, and return the outcome of each."""
    renamed = reimport.find_renamed(writer.tx, batch.records) if batch.format == "backlog" else {}
    outcomes: list[str] = []
    pending = iter(records)
    while chunk := list(islice(pending, _CHUNK)):
        decided = {}
        for n, record in enumerate(chunk):
            if renamed and record.id in renamed:
                decided[n] = reimport.cancel_renamed(writer, renamed[record.id], record.id, batch.warnings)
        new = _new_tasks(writer, {n: each for n, each in enumerate(chunk) if not decided.get(n)})
        _add(writer, batch, list(new.values()))
        decided |= dict.fromkeys(new, CREATED)
        for n, record in enumerate(chunk):
            outcomes.append(decided.get(n) or _at_source(record, _store_one, writer, batch, record))
            batch.progress(1)
    return outcomes


def _at_source(record: Record, step: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
    """Run a step of storing a record. An error names the record's file and line."""
    try:
        return step(*args, **kwargs)
    except TurError as error:
        message = error.message
        if not message.startswith(record.where):
            message = f"{record.where}: {message}"
        raise type(error)(message, FIX_HINT) from None


def _new_tasks(writer: Writer, records: dict[int, Record]) -> dict[int, Record]:
    """Return the records of the tasks that are not stored yet. Of several with one id, only the first is new."""
    found = {}
    seen = set()
    for n, record in records.items():
        task_id = record.of(TASK).get("task_id")
        if record.kind is TASK and isinstance(task_id, str) and task_id.lower() not in seen:
            seen.add(task_id.lower())
            if not _at_source(record, writer.has_task, task_id):
                found[n] = record
    return found


def _add(writer: Writer, batch: Batch, records: list[Record]) -> None:
    """Add new documents of one kind. Each stage runs for all of them before the next, which is a third faster."""
    docs = [_at_source(each, _as_new, writer.tx, batch, each) for each in records]
    encoded = [
        _at_source(each, codec.encode_within_limits, each.kind, doc)
        for each, doc in zip(records, docs, strict=True)
    ]
    if records:
        writer.add(records[0].kind, docs, encoded)


def _as_new(tx: Transaction, batch: Batch, record: Record) -> Any:
    """Return a new document as it is to be stored: fitting its schema, and masked unless its reader has done that."""
    if batch.plan:
        return codec.completed(TASK, record.doc, valid=record.valid_fields)
    if batch.is_from_other_tool and record.kind is TASK:
        return reimport.as_imported(tx, record.of(TASK), batch.format)
    given = record.doc
    if record.kind is TASK and "version" not in given:  # written by hand; an export must come back as it was
        given = {"created_at": tx.stamp, **given}
    doc = codec.checked(record.kind, given, record.where)
    return tx.as_stored(record.kind, doc, None) if secrets.may_contain_secret(text.compact(doc)) else doc


def _store_for_user(tx: Transaction, batch: Batch, records: list[Record], dry_run: bool) -> list[str]:
    """Store the records in the user's store, in a commit of its own, and return the outcome of each."""
    if not records:
        return []
    if dry_run and not tx.context.user_store(False):  # a dry run must not create the store
        for record in records:
            codec.checked(record.kind, record.doc, record.where)
        return [CREATED] * len(records)

    def change(user_tx: Transaction) -> list[str]:
        """Store the records in the user's transaction."""
        user_tx.did(f"imports {text.plural(len(records), 'document')} ({batch.format})")
        outcomes = _store_records(Writer(user_tx), batch, records)
        if dry_run:
            user_tx.discard()
        return outcomes

    return stores.change_user_store(tx, "import", change)


def _store_one(writer: Writer, batch: Batch, record: Record) -> str:
    """Store a record by the rules of its format, and return the outcome."""
    tx = writer.tx
    kind = record.kind
    doc_id = record.doc.get(kind.id_field)
    current = tx.get(kind, doc_id) if isinstance(doc_id, str) else None
    if current is None:
        if kind.tombstone and isinstance(doc_id, str) and tx.get(KINDS[kind.tombstone], doc_id):
            return "it was forgotten here"
        _add(writer, batch, [record])
        return CREATED
    if batch.plan:
        return batch.plan.update_task(writer, record.of(TASK), current, batch.warnings)
    if batch.is_from_other_tool and kind is TASK:
        return reimport.update_task(writer, record.of(TASK), current, batch.format)
    if batch.is_from_other_tool and kind is MEMORY:
        return _update_memory(tx, current, record.of(MEMORY))
    return _update_by_version(writer, record, current)


def _update_memory(tx: Transaction, stored: Memory, memory: Memory) -> str:
    """Mark a stored memory as superseded if the imported one is, and return the outcome. Nothing else can differ."""
    if stored["superseded_by"] or stored["supersedes"] or not memory["superseded_by"]:
        return UNCHANGED
    tx.put(MEMORY, stored | {"superseded_by": memory["superseded_by"]})
    return UPDATED


def _update_by_version(writer: Writer, record: Record, current: Any) -> str:
    """Replace the stored document if it has a lower version. Return the outcome."""
    tx = writer.tx
    kind = record.kind
    codec.checked(kind, record.doc, record.where)
    doc = current | record.doc
    doc = _normalize_edited_task(tx, doc, current) if kind is TASK else tx.as_stored(kind, doc, current)
    if text.json_equal(kind.stable(doc), kind.stable(current)):
        return UNCHANGED
    if record.doc.get("version", 1) <= current["version"] and not _only_imports_changed(tx, record, current):
        return "it differs from the one here, which is no older and stays"
    holder = leases.hold(current, tx.now) if kind is TASK else None
    if holder and not tx.is_me(holder.agent_id):
        return f"it is held by {holder.agent_id}"
    writer.replace(kind, doc)
    return UPDATED


def _normalize_edited_task(tx: Transaction, task: Task, current: Task) -> Task:
    """Return an edited task as it would be stored: with numbered items, and with the derived status of `current`."""
    if any("id" not in item for item in task["work_items"]):
        task = items.with_items(
            task | {"work_items": current["work_items"]}, task["work_items"], any_started=True
        )
    task = tx.as_stored(TASK, task, current)
    if {task["status"], current["status"]} <= {PENDING, BLOCKED, IN_PROGRESS}:
        task["status"] = current["status"]  # among these, it follows from the dependencies and the lease
    return task


def _only_imports_changed(tx: Transaction, record: Record, current: Task) -> bool:
    """Return whether only imports have changed the stored task, so that an edited file may overwrite it."""
    if record.kind is not TASK or record.of(TASK).get("version", current["version"]) < current["version"]:
        return False

    history.catch_up(tx.index, tx.repo, tx.commit)
    rows = history.entries(tx.index, current["task_id"], None)
    return all(row["op"] == "import" for row, certain in rows if certain)


def _store_files(tx: Transaction, batch: Batch) -> None:
    """Store the batch's attachments, and those of its settings files that the state does not have."""
    for path, data in batch.files.items():
        if path not in ROOT_FILES:
            attachments.add(tx, data)
        elif not tx.file(path)[1]:
            tx.put_file(path, data.decode())
        elif tx.file(path)[1] != codec.decode_file(path, data)[1]:
            batch.skip(path, "this repository has its own, which stays")
