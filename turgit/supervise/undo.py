"""`tur undo`. Every operation is one commit, so reversing it needs no code for each kind."""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple, cast

from turgit import log, model, text
from turgit.errors import (
    DependencyError,
    InvalidTransitionError,
    KeyNotFoundError,
    NotAllowedError,
    NotHolderError,
)
from turgit.model import FORMAT_FILE, KINDS, ROOT_FILES
from turgit.model.kind import AnyKind, Doc, at
from turgit.model.task import TASK, Task, landing_of
from turgit.model.team import AGENT, MESSAGE, SESSION
from turgit.store import codec, diff, history, revisions, yaml_files
from turgit.store.operation import Reach, WorkspaceProtocol, history_query, procedure, write
from turgit.store.transaction import Transaction
from turgit.store.view import View
from turgit.supervise.reverse_merge import Reverser
from turgit.tasks import transitions
from turgit.tasks.claims import acquire, leases
from turgit.tasks.dependencies import dependencies
from turgit.team import messages

if TYPE_CHECKING:
    from turgit.model.results import LogRow, Undone

# Hooks, the runner and other commands run these as a side effect, so they never count as the caller's last operation.
_AUTOMATIC = (
    "agent.context",
    "agent.heartbeat",
    "attempt.",
    "draft",
    "janitor.clean",
    "note.checkpoint",
    "run.state",
    "session.wake",
    "sync",
    "task.mend",
    "task.wait",
)
_IRREVERSIBLE = ("init", "purge", "sync")


class _Change(NamedTuple):
    """One document before the operation, after the operation, and now."""

    kind: AnyKind
    before: Doc | None
    after: Doc | None
    now: Doc | None

    @property
    def id(self) -> str:
        """Return the document's id."""
        return self.kind.id_of(self.after or self.before or {})


@procedure
def undo(ws: WorkspaceProtocol, *, commit: str | None = None, dry_run: bool = False) -> Undone:
    """Reverse an operation, by default your last, as a new commit. It never touches code."""
    return ws.run(_reverse, ws.run(_find_operation, commit), dry_run)


@history_query
def _find_operation(view: View, commit: str | None) -> LogRow:
    """Return the log row of the commit, or by default of the caller's last operation. Refuse one that can't be
    undone.
    """
    if commit is None:
        own = (row for row, _ in history.entries(view.index, None, view.me))
        row = next((each for each in own if not each["op"].startswith(_AUTOMATIC)), None)
    else:
        wanted = revisions.resolve(view.repo, commit)
        row = next(
            (each for each, _ in history.entries(view.index, None, None) if each["commit"] == wanted), None
        )
    if row is None:
        message = (
            f"{commit} is no operation of this state" if commit else f"{view.me} has done nothing to undo"
        )
        raise KeyNotFoundError(message, "name a commit of: tur log")
    if view.caller.assignment and not view.is_me(row["agent_id"]):
        raise NotAllowedError(
            f"{view.me} is a runner's agent, and may not undo what {row['agent_id']} did",
            'if it was a mistake, say so: tur task ask "QUESTION"',
        )
    if row["op"].startswith(_IRREVERSIBLE):
        raise InvalidTransitionError(
            f"can't undo {row['commit'][:10]}: it is a {row['op']}", "name another commit of: tur log"
        )
    return row


@write("undo", Reach.SOON, work=False)
def _reverse(tx: Transaction, row: LogRow, dry_run: bool) -> Undone:
    """Take an operation's changes out of the current state, and return what that changed."""
    commit = row["commit"]
    objects = tx.objects()
    changed = []
    shown = []
    for path, *blobs in objects.changes(next(iter(objects.parents(commit)), None), commit):
        located = model.locate(path)
        if located:
            kind = located[0]
            before, after = (codec.decode_path(path, objects.blob(blob)) if blob else None for blob in blobs)
            if not text.json_equal(_without_volatile(kind, before), _without_volatile(kind, after)):
                changed.append(_Change(kind, before, after, tx.get(*located)))
        elif path in ROOT_FILES and path != FORMAT_FILE:
            shown.append(_reverse_file(tx, path, *(objects.blob(blob) if blob else None for blob in blobs)))
    # Side effects stay, unless they are all that the operation did.
    intended = [each for each in changed if not _is_side_effect(each, row["op"])]
    if intended or shown:
        changed = intended

    def holds_files(result: tuple[_Change, Doc | None]) -> bool:
        change, doc = result
        return change.kind is TASK and bool(doc and leases.hold(cast(Task, doc), tx.now))

    results = [(change, _reversed_document(change)) for change in changed]
    log.debug("undoing %s (%s) in %s documents", commit[:10], row["op"], len(results))
    tx.did(f"undoes {commit[:10]}: {row['summary']}", row["task_id"])
    # Leases end before others begin, so that a file is free for its earlier holder.
    for change, doc in sorted(results, key=holds_files):
        kind = change.kind
        if kind is TASK:
            _check_leases(tx, cast("Task | None", change.now), cast("Task | None", doc))
        _store_document(tx, change, doc)
        doc_id = kind.id_of(doc or change.now or change.after or change.before or {})
        shown.append((kind.name, doc_id, _without_volatile(kind, change.now), _without_volatile(kind, doc)))
    _check_links_and_settle(tx, [change.id for change in changed if change.kind is TASK])

    changes = list(diff.entries(shown))
    if not changes:
        hint = "if that was not the one, name a commit of: tur log"
        raise InvalidTransitionError(
            f"nothing is left to undo of {commit[:10]} ({row['summary']})", hint, commit=commit
        )
    if dry_run:
        tx.discard()
    return {
        "commit": commit,
        "op": row["op"],
        "summary": row["summary"],
        "dry_run": dry_run,
        "changes": changes,
    }


def _is_side_effect(change: _Change, op: str) -> bool:
    """Return whether `op` made a change only in passing, as when a write registers its agent."""
    kind = change.kind
    if kind is MESSAGE and change.before is None and at(change.after, "automatic"):
        return change.now != change.after  # a notice is withdrawn, unless it has been read
    if op.startswith(("session.", "agent.", "janitor.")):
        return False
    if kind is SESSION:  # a claim sets the session's mode
        return not op.startswith(("plan.", "note.retract"))
    return kind is AGENT


def _without_volatile(kind: AnyKind, doc: Doc | None) -> Doc | None:
    """Return the document without its version and heartbeats."""
    return kind.stable(doc) if doc else doc


def _reversed_document(change: _Change) -> Doc | None:
    """Return the current document with the change taken out, or None if the document must not exist."""
    kind = change.kind
    rule = kind.merge
    reverser = Reverser(f"{kind.name} {change.id}", (*rule.atomic, *rule.unit))
    before, after, now = (_without_volatile(kind, side) for side in change[1:])
    if not (before and after and now):
        return change.before if reverser.value("", before, after, now) else None

    def unit(side: Doc) -> list[object]:
        return [side.get(name) for name in rule.unit]

    if unit(before) != unit(after) and unit(now) not in (unit(before), unit(after)):
        raise reverser.conflict(rule.unit[0])
    if rule.numbered:  # no number is ever given out twice
        before[rule.numbered[1]] = after[rule.numbered[1]]
    doc: Doc = reverser.value("", before, after, now)
    # Put the heartbeats back: the current one, unless the object around it went back to its earlier value.
    for path in kind.volatile:
        parent, _, name = path.rpartition(".")
        source = change.now if not parent or at(doc, parent) == at(now, parent) else change.before
        heartbeat = at(source, path)
        if heartbeat and not parent:
            doc = doc | {name: heartbeat}
        elif heartbeat and at(doc, parent):
            doc = doc | {parent: at(doc, parent) | {name: heartbeat}}
    return doc | {"version": (change.now or {})["version"]}


def _reverse_file(tx: Transaction, path: str, old: bytes | None, new: bytes | None) -> diff.Sides:
    """Take the change from `old` to `new` out of a settings file, and return both sides for the diff."""
    source, now = tx.file(path)
    before, after = (codec.decode_file(path, data)[1] if data else {} for data in (old, new))
    # A missing group of settings counts as empty, so that later additions to it stay.
    filled: Doc = {name: {} for name, value in after.items() if isinstance(value, dict)} | before
    wanted = {
        name: value for name, value in Reverser(path).value("", filled, after, now).items() if value != {}
    }
    if not wanted and path != model.CONFIG_FILE:
        tx.index.set_file(path, None)
        tx.put_bytes(path, None)
    elif old and source.encode() == new:
        tx.put_file(path, old.decode())
    else:
        tx.put_file(path, yaml_files.edited(source, path, wanted))
    return path.partition(".")[0], path, now, wanted


def _store_document(tx: Transaction, change: _Change, doc: Doc | None) -> None:
    """Store the reversed document, or delete the current one if `doc` is None."""
    if doc:
        tx.put(change.kind, doc, keep_version=change.now is None)
    elif change.now:
        tx.delete(change.kind, change.now)
        if change.kind.tombstone:
            tombstone = {
                "id": change.kind.id_of(change.now),
                "forgotten_by": tx.me,
                "forgotten_at": tx.stamp,
                "reason": "undone",
            }
            tx.put(KINDS[change.kind.tombstone], tombstone)


def _check_leases(tx: Transaction, now: Task | None, wanted: Task | None) -> None:
    """Refuse to change a task from `now` to `wanted` if that takes files from another agent. Notify its holder."""
    hold_now = leases.hold(now, tx.now) if now else None
    hold_after = leases.hold(wanted, tx.now) if wanted else None
    if now and hold_now and not tx.is_me(hold_now.agent_id):
        task_id = now["task_id"]
        keeps_holder = hold_after and hold_after.agent_id == hold_now.agent_id
        keeps_files = wanted and set(now["target_files"]) <= set(wanted["target_files"])
        if not (keeps_holder and keeps_files):
            raise NotHolderError(
                f"that would take {task_id}, or some of its files, from {hold_now.describe(tx.now)}",
                f"if you mean to end its lease: tur task release {task_id} --force",
                **hold_now.details,
            )
        message = f"{tx.me} undid a change to your task {task_id}. See: tur task show"
        messages.notify(tx, hold_now.agent_id, message, task_id)
    elif wanted and hold_after and not tx.is_me(hold_after.agent_id):
        message = f"{tx.me} undid a change, so {wanted['task_id']} is yours again. See: tur task show"
        messages.notify(tx, hold_after.agent_id, message, wanted["task_id"])
    if now and wanted and landing_of(now) != landing_of(wanted):
        tx.warn(f"the code of {now['task_id']} stays where it is")
    if not (wanted and hold_after):
        return
    if (
        now
        and hold_now
        and wanted["target_files"] == now["target_files"]
        and wanted["status"] == now["status"]
    ):
        return
    acquire.require_free_files(tx, transitions.with_derived_status(tx, wanted))


def _check_links_and_settle(tx: Transaction, task_ids: list[str]) -> None:
    """Recompute the tasks' statuses. Refuse an undo that leaves a dead link or a cycle, or ends another agent's
    lease.
    """
    for task_id in (each for each in task_ids if tx.get(TASK, each) is None):
        referring = (*tx.find(TASK, depends_on=task_id), *tx.find(TASK, parent=task_id))
        others = [each["task_id"] for each in referring]
        if others:
            message = f"that would remove {task_id}, which {text.list_first(others)} now refers to"
            raise DependencyError(message, f"cancel it instead: tur task cancel {task_id}", task_id=task_id)
    for field in dependencies.LINKS:
        chain = dependencies.cycle(tx, task_ids, field)
        if chain:
            raise DependencyError(
                f"that would make a cycle: {' -> '.join(chain)}", "drop one of these links first", cycle=chain
            )
    held = {each.task["task_id"]: each for each in leases.holds(tx) if not tx.is_me(each.agent_id)}
    dependencies.update_blocked(tx, task_ids)
    lost = sorted(held.keys() - {each.task["task_id"] for each in leases.holds(tx)})
    if lost:
        message = (
            f"that would unblock {lost[0]}, whose files are taken, "
            f"and so end the lease of {held[lost[0]].agent_id}"
        )
        raise NotHolderError(message, "wait until those files are free", **held[lost[0]].details)
