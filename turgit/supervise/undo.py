"""`tur undo`. Every operation is one commit, so reversing it needs no code for each kind."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, NamedTuple, cast

from turgit import model, text
from turgit.errors import (
    DependencyError,
    InvalidTransitionError,
    KeyNotFoundError,
    NotHolderError,
    VersionConflictError,
)
from turgit.model import FORMAT_FILE, KINDS, ROOT_FILES
from turgit.model.kind import AnyKind, Doc, at
from turgit.model.task import TASK, Task, landing_of
from turgit.model.team import AGENT, SESSION
from turgit.store import codec, diff, history, revisions
from turgit.store.operation import Reach, WorkspaceProtocol, history_query, procedure, write
from turgit.store.transaction import Transaction
from turgit.store.view import View
from turgit.tasks import transitions
from turgit.tasks.claims import acquire, leases
from turgit.tasks.dependencies import dependencies
from turgit.team import messages

if TYPE_CHECKING:
    from turgit.model.results import LogRow, Undone

# Hooks and other commands make these by the way, so none of them is what a caller thinks of as its last.
_UNASKED = (
    "agent.context",
    "agent.heartbeat",
    "janitor.clean",
    "note.checkpoint",
    "session.wake",
    "sync",
    "task.mend",
    "task.wait",
)
_NEVER = ("init", "purge", "sync")
_ABSENT: Any = object()


class _Step(NamedTuple):
    """One document: before the operation, as that left it, and now."""

    kind: AnyKind
    before: Doc | None
    after: Doc | None
    now: Doc | None


@procedure
def undo(ws: WorkspaceProtocol, *, commit: str | None = None, dry_run: bool = False) -> Undone:
    """Reverse an operation, by default your last, as a new commit. It never touches code."""
    return ws.run(_reverse, ws.run(_meant, commit), dry_run)


@history_query
def _meant(view: View, commit: str | None) -> LogRow:
    if commit is None:
        own = (row for row, _ in history.entries(view.index, None, view.me))
        row = next((each for each in own if not each["op"].startswith(_UNASKED)), None)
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
    if row["op"].startswith(_NEVER):
        raise InvalidTransitionError(
            f"can't undo {row['commit'][:10]}: it is a {row['op']}", "name another commit of: tur log"
        )
    return row


@write("undo", Reach.SOON, work=False)
def _reverse(tx: Transaction, row: LogRow, dry_run: bool) -> Undone:
    objects, commit = tx.objects(), row["commit"]
    steps, shown = [], []
    for path, *blobs in objects.changes(next(iter(objects.parents(commit)), None), commit):
        if found := model.locate(path):
            before, after = (codec.decode_path(path, objects.blob(blob)) if blob else None for blob in blobs)
            steps.append(_Step(found[0], before, after, tx.get(*found)))
        elif path in ROOT_FILES and path != FORMAT_FILE:
            shown += _reverse_file(tx, path, *(objects.blob(blob) if blob else None for blob in blobs))
    steps = [
        each
        for each in steps
        if not text.same(_stable(each.kind, each.before), _stable(each.kind, each.after))
    ]
    # Any write may register its agent, and a claim sets the session's mode. Those stay, unless they are all there is.
    if not row["op"].startswith(("session.", "agent.", "janitor.")):
        own = [
            each
            for each in steps
            if each.kind not in (AGENT, SESSION)
            or (each.kind is SESSION and row["op"].startswith(("plan.", "note.retract")))
        ]
        steps = own if own or shown else steps

    results = [(step, _reversed(step)) for step in steps]
    tx.did(f"undoes {commit[:10]}: {row['summary']}", row["task_id"])
    # Leases end before others begin, so that a file is free for its earlier holder.
    for step, doc in sorted(
        results,
        key=lambda each: each[0].kind is TASK and bool(each[1] and leases.hold(cast(Task, each[1]), tx.now)),
    ):
        if step.kind is TASK:
            _check_task(tx, cast("Task | None", step.now), cast("Task | None", doc))
        _store(tx, step, doc)
        known = doc or step.now or step.after or step.before or {}
        shown.append(
            (step.kind.name, step.kind.id_of(known), _stable(step.kind, step.now), _stable(step.kind, doc))
        )
    _keep_rules(tx, [TASK.id_of(step.after or step.before or {}) for step in steps if step.kind is TASK])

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


def _stable(kind: AnyKind, doc: Doc | None) -> Doc | None:
    return doc and kind.stable(doc)


def _same(first: Any, second: Any) -> bool:
    if first is _ABSENT or second is _ABSENT:
        return first is second
    return text.same(first, second)


class _Reverser(NamedTuple):
    """Takes one change back out of a value, and leaves later changes to its other parts."""

    name: str
    atomic: tuple[str, ...] = ()

    def conflict(self, field: str) -> VersionConflictError:
        what = f"the {field} of {self.name}" if field else self.name
        return VersionConflictError(
            f"{what} has changed again since", "undo the later operation first; see: tur log", field=field
        )

    def value(self, field: str, before: Any, after: Any, now: Any) -> Any:
        if _same(before, after) or _same(before, now):
            return now
        if _same(after, now):
            return before
        if (
            field not in self.atomic
            and isinstance(after, dict)
            and isinstance(now, dict)
            and isinstance(before, dict)
        ):
            return dict(self.fields(field, before, after, now))
        before = [] if before is _ABSENT else before
        if not all(isinstance(side, list) for side in (before, after, now)):
            raise self.conflict(field)
        if all(isinstance(entry, dict) and "id" in entry for side in (before, after, now) for entry in side):
            return [
                entry
                for _, entry in self.fields(
                    field, *({str(entry["id"]): entry for entry in side} for side in (before, after, now))
                )
            ]
        added, removed = (
            [each for each in after if each not in before],
            [each for each in before if each not in after],
        )
        if any(isinstance(each, dict) and each not in now for each in added):  # it was edited
            raise self.conflict(field)
        return [*(each for each in now if each not in added), *(each for each in removed if each not in now)]

    def fields(self, field: str, before: Doc, after: Doc, now: Doc) -> Iterator[tuple[str, Any]]:
        for name in {**now, **before}:
            sides = (side.get(name, _ABSENT) for side in (before, after, now))
            if (value := self.value(f"{field}.{name}".lstrip("."), *sides)) is not _ABSENT:
                yield name, value


def _reversed(step: _Step) -> Doc | None:
    kind, rule = step.kind, step.kind.merge
    reverser = _Reverser(
        f"{kind.name} {kind.id_of(step.after or step.before or {})}", (*rule.atomic, *rule.unit)
    )
    before, after, now = (_stable(kind, side) for side in step[1:])
    if not (before and after and now):
        return step.before if reverser.value("", before, after, now) else None

    def unit(side: Doc) -> list[Any]:
        return [side.get(name) for name in rule.unit]

    if unit(before) != unit(after) and unit(now) not in (unit(before), unit(after)):
        raise reverser.conflict(rule.unit[0])
    if rule.numbered:  # no number is ever given out twice
        before[rule.numbered[1]] = after[rule.numbered[1]]
    doc: Doc = reverser.value("", before, after, now)
    for path in kind.volatile:
        holder, _, name = path.rpartition(".")
        source = step.now if not holder or at(doc, holder) == at(now, holder) else step.before
        if (beat := at(source, path)) and (part := at(doc, holder) if holder else doc):
            doc = doc | ({holder: part | {name: beat}} if holder else {name: beat})
    return doc | {"version": (step.now or {})["version"]}


def _reverse_file(tx: Transaction, path: str, old: bytes | None, new: bytes | None) -> list[diff.Sides]:
    from turgit.store import yaml_files

    source, now = tx.file(path)
    before, after = (codec.decode_file(path, data)[1] if data else {} for data in (old, new))
    # A group of settings that was not there had none of them.
    filled: Doc = {name: {} for name, value in after.items() if isinstance(value, dict)} | before
    wanted = {
        name: value for name, value in _Reverser(path).value("", filled, after, now).items() if value != {}
    }
    if not wanted and path != model.CONFIG_FILE:
        tx.index.set_file(path, None)
        tx.put_bytes(path, None)
    else:
        tx.put_file(
            path, old.decode() if old and source.encode() == new else yaml_files.edited(source, path, wanted)
        )
    return [(path.partition(".")[0], path, now, wanted)]


def _store(tx: Transaction, step: _Step, doc: Doc | None) -> None:
    if doc:
        tx.put(step.kind, doc, keep_version=step.now is None)
    elif step.now:
        tx.delete(step.kind, step.now)
        if step.kind.tombstone:
            stone = {
                "id": step.kind.id_of(step.now),
                "forgotten_by": tx.me,
                "forgotten_at": tx.stamp,
                "reason": "undone",
            }
            tx.put(KINDS[step.kind.tombstone], stone)


def _check_task(tx: Transaction, now: Task | None, wanted: Task | None) -> None:
    kept = now and leases.hold(now, tx.now)
    if now and kept and not tx.is_me(kept.agent_id):
        task_id, stays = now["task_id"], wanted and leases.hold(wanted, tx.now)
        is_same_hold = (
            wanted
            and stays
            and stays.agent_id == kept.agent_id
            and set(now["target_files"]) <= set(wanted["target_files"])
        )
        if not is_same_hold:
            hint = f"if you mean to end its lease: tur task release {task_id} --force"
            raise NotHolderError(
                f"that would take {task_id}, or some of its files, from {kept.describe(tx.now)}",
                hint,
                **kept.details,
            )
        messages.notify(
            tx, kept.agent_id, f"{tx.me} undid a change to your task {task_id}. See: tur task show", task_id
        )
    if now and wanted and landing_of(now) != landing_of(wanted):
        tx.warn(f"the code of {now['task_id']} stays where it is")
    if (
        wanted
        and leases.hold(wanted, tx.now)
        and not (
            now
            and kept
            and wanted["target_files"] == now["target_files"]
            and wanted["status"] == now["status"]
        )
    ):
        acquire.require_free_files(tx, transitions.settled(tx, wanted))


def _keep_rules(tx: Transaction, task_ids: list[str]) -> None:
    for task_id in (each for each in task_ids if tx.get(TASK, each) is None):
        if others := [
            each["task_id"] for each in (*tx.find(TASK, depends_on=task_id), *tx.find(TASK, parent=task_id))
        ]:
            message = f"that would remove {task_id}, which {text.some(others)} now refers to"
            raise DependencyError(message, f"cancel it instead: tur task cancel {task_id}", task_id=task_id)
    for field in dependencies.LINKS:
        if chain := dependencies.cycle(tx, task_ids, field):
            raise DependencyError(
                f"that would make a cycle: {' -> '.join(chain)}", "drop one of these links first", cycle=chain
            )
    held = {each.task["task_id"]: each for each in leases.holds(tx) if not tx.is_me(each.agent_id)}
    dependencies.settle(tx, task_ids)
    if lost := sorted(held.keys() - {each.task["task_id"] for each in leases.holds(tx)}):
        message = (
            f"that would unblock {lost[0]}, whose files are taken, "
            f"and so end the lease of {held[lost[0]].agent_id}"
        )
        raise NotHolderError(message, "wait until those files are free", **held[lost[0]].details)
