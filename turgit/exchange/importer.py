"""Stores a batch: all of it in one commit, or none of it. Doing so again changes nothing."""

from __future__ import annotations

import hashlib
import json
from collections import Counter
from collections.abc import Callable, Iterable
from typing import TypedDict

from turgit import text
from turgit.errors import TurError
from turgit.exchange import promotions, task_rules
from turgit.exchange.batch import CREATED, MEND_HINT, UNCHANGED, UPDATED, Batch, Record
from turgit.exchange.task_rules import Adding
from turgit.memory import stores
from turgit.model import KINDS, ROOT_FILES
from turgit.model.kind import Doc
from turgit.model.memory import MEMORY, Memory
from turgit.model.task import BLOCKED, CANCELLED, CLOSED, IN_PROGRESS, PENDING, TASK, Task, baseline_of
from turgit.store import attachments, codec
from turgit.store import trust as trusted
from turgit.store.operation import write
from turgit.store.transaction import Transaction
from turgit.tasks.claims import leases


class Understood(TypedDict):
    """A task as it is after the import, in short."""

    task_id: str
    outcome: str
    title: str
    status: str
    parent: str | None
    depends_on: list[str]
    target_files: list[str]
    shared_files: list[str]
    baseline: str | None
    items: int
    deferred: bool


@write("import", work=False)
def store(
    tx: Transaction,
    batch: Batch,
    dry_run: bool = False,
    progress: Callable[[int], None] = lambda count: None,
    trust: bool = False,
) -> Doc:
    """Store what is new, and what is newer than the document here. Work done here is never overwritten."""
    if batch.plan:
        from turgit.exchange.plans import resolving

        batch = resolving.resolved(tx, batch, batch.plan)
    tx.did(f"imports {text.plural(len(batch.records), 'document')} ({batch.format})")
    warnings = list(batch.warnings)
    former = promotions.former_selves(tx, batch.records) if batch.format == "backlog" else {}
    outcomes: Counter[str] = Counter()
    counts: Counter[str] = Counter()
    skipped = list(batch.skipped)
    held_before = {each.task["task_id"] for each in leases.guards(tx)}

    def store_all(home: Adding, records: Iterable[Record]) -> list[str]:
        found = []
        for record in records:
            old = former.get(record.id) if former else None
            refusal = _retire(home, old, record.id, warnings) if old else None
            found.append(refusal or _store_one(home, batch, record, warnings))
            progress(1)
        return found

    def store_for_user(user: Transaction) -> list[str]:
        user.did(f"imports {text.plural(len(spanning), 'document')} ({batch.format})")
        found = store_all(Adding(user), spanning)
        if dry_run:
            user.discard()
        return found

    own = task_rules.with_links_respelled(tx, [each for each in batch.records if not each.spans_projects])
    spanning = [record for record in batch.records if record.spans_projects]
    adding = Adding(tx)
    results = store_all(adding, task_rules.blocked_in_advance(tx, own))
    skipped += _store_files(tx, batch)
    warnings += task_rules.restore(adding, held_before, batch.is_foreign)
    tasks = [
        (record.of(TASK), outcome)
        for record, outcome in zip(own, results, strict=True)
        if record.kind is TASK and outcome in (CREATED, UPDATED, UNCHANGED)
    ]
    # The source's own commands, and never those of the tasks here, which another clone may have changed.
    baselines = (task.get("verification_baseline") or {} for task, _ in tasks)
    commands = list(dict.fromkeys(filter(None, (each.get("command") for each in baselines))))
    if trust and commands:
        trusted.grant(tx, *commands)
    understood = [_understood(adding.as_it_is(task["task_id"]), outcome) for task, outcome in tasks]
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
            skipped.append({"id": record.id, "reason": outcome})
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
        "tasks": understood,
        "trusted": commands if trust else [],
        "untrusted": [] if trust else trusted.lacking(tx.local, commands),
    }


def _understood(task: Task, outcome: str) -> Understood:
    return {
        "task_id": task["task_id"],
        "outcome": outcome,
        "title": task["title"],
        "status": task["status"],
        "parent": task["parent"],
        "depends_on": task["depends_on"],
        "target_files": task["target_files"],
        "shared_files": task["shared_files"],
        "baseline": baseline_of(task).get("command"),
        "items": len(task["work_items"]),
        "deferred": bool(task.get("deferred")),
    }


def _store_one(adding: Adding, batch: Batch, record: Record, warnings: list[str]) -> str:
    """What became of it, or why it was skipped. An error names the record's file and line."""
    tx = adding.tx
    try:
        if batch.plan:
            from turgit.exchange.plans import updating

            return updating.store(adding, record.of(TASK), warnings)
        if batch.is_foreign and record.kind is TASK:
            return _store_foreign_task(adding, record.of(TASK), batch.format)
        if batch.is_foreign and record.kind is MEMORY and (known := tx.get(MEMORY, record.id)):
            return _renew_memory(tx, known, record.of(MEMORY))
        return _store_by_version(adding, record)
    except TurError as error:
        message = (
            error.message if error.message.startswith(record.where) else f"{record.where}: {error.message}"
        )
        raise type(error)(message, MEND_HINT) from None


def _renew_memory(tx: Transaction, known: Memory, memory: Memory) -> str:
    """Its id says that it is the same, and all that can become of a memory is that another replaces it."""
    if known["superseded_by"] or known["supersedes"] or not memory["superseded_by"]:
        return UNCHANGED
    tx.put(MEMORY, known | {"superseded_by": memory["superseded_by"]})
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
    doc = current | record.doc
    doc = _edited_task(tx, doc, current) if kind is TASK else tx.as_stored(kind, doc, current)
    if text.same(kind.stable(doc), kind.stable(current)):
        return UNCHANGED
    if record.doc.get("version", 1) <= current["version"] and not _is_untouched(tx, record, current):
        return "it differs from the one here, which is no older and stays"
    if kind is TASK and (holder := leases.hold(current, tx.now)) and not tx.is_me(holder.agent_id):
        return f"it is held by {holder.agent_id}"
    adding.replace(kind, doc)
    return UPDATED


def _edited_task(tx: Transaction, task: Task, current: Task) -> Task:
    if any("id" not in item for item in task["work_items"]):
        from turgit.tasks import items  # slow to load, and seldom needed

        task = items.with_items(
            task | {"work_items": current["work_items"]}, task["work_items"], any_started=True
        )
    task = tx.as_stored(TASK, task, current)
    if {task["status"], current["status"]} <= {PENDING, BLOCKED, IN_PROGRESS}:
        task["status"] = current["status"]  # among these, it follows from the dependencies and the lease
    return task


def _is_undated(record: Record) -> bool:
    """A task that was written by hand. One with a version is an export, which must come back as it was."""
    return record.kind is TASK and "version" not in record.doc


def _is_untouched(tx: Transaction, record: Record, current: Task) -> bool:
    """Whether only imports have changed a task, so that an edited file may change it again."""
    if record.kind is not TASK or record.of(TASK).get("version", current["version"]) < current["version"]:
        return False
    from turgit.store import history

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


# Stores a task of another tracker, which has no version to tell which side changed.
#
# So the task carries a digest of what the import wrote. If the source gives another digest, the source changed;
# if the task does, it was worked on here. That holds in every clone, and after an export.


_SORTED = json.JSONEncoder(sort_keys=True, check_circular=False)
_LEFT_OUT = ("version", "imported", "created_at", "task_id")


def _digest(task: Task) -> str:
    fields = {name: value for name, value in task.items() if name not in _LEFT_OUT}
    for name in ("shared_files", "landing"):  # the digests of earlier releases lack these
        if not fields[name]:
            del fields[name]
    if deferral := task.get("deferred"):  # less who imported it, and when
        fields["deferred"] = [deferral.get("until"), deferral.get("reason")]
    if task["status"] not in CLOSED:
        del fields["status"]  # it follows from other tasks, so a change is nobody's work on this one
    return hashlib.sha256(_SORTED.encode(fields).encode()).hexdigest()[:16]


def _store_foreign_task(adding: Adding, given: Task, tracker: str) -> str:
    """What became of it, or why it was skipped. Its reader has masked it."""
    tx = adding.tx
    current = tx.get(TASK, given["task_id"])
    task = codec.checked(TASK, {"created_at": (current and current.get("created_at")) or tx.stamp, **given})
    task["imported"] = {"from": tracker, "digest": _digest(task)}
    if deferral := task.get("deferred"):
        task["deferred"] = deferral | {"by": tx.me, "at": tx.stamp}
    if current is None:
        adding.add(TASK, task, is_masked=True)
        return CREATED
    if current.get("imported") == task["imported"]:
        return UNCHANGED
    if current.get("imported", {}).get("from") != tracker:
        return "another task here has that id, and stays"
    addresses = {str(url) for each in (current, task) if (url := each.get("source", {}).get("url"))}
    if tracker == "github" and len(addresses) > 1:
        return "an issue of another repository has that id here; give these their own with --prefix"
    if current["imported"].get("digest") != _digest(current):
        return "it changed in the source, and was also worked on here; the one here stays"
    if current["status"] not in CLOSED and task["status"] not in CLOSED:
        task["status"] = current["status"]  # so that its unblocking is noticed
    adding.replace(TASK, task)
    return UPDATED


def _retire(adding: Adding, old: Task, new_id: str, warnings: list[str]) -> str | None:
    """Cancel a task that has another id in its source now. If work was done on it, why the new id is skipped."""
    if old["imported"].get("digest") != _digest(old):
        return None if adding.tx.get(TASK, new_id) else f"it is {old['task_id']} here, which was worked on"
    task = old | {
        "status": CANCELLED,
        "context_breadcrumbs": [*old["context_breadcrumbs"], f"It is {new_id} now."],
    }
    # It still counts as untouched, since the source may give its id to another task.
    adding.replace(TASK, task | {"imported": old["imported"] | {"digest": _digest(task)}})
    warnings.append(f"{old['task_id']} is {new_id} in the source now, so it is cancelled here")
    return None
