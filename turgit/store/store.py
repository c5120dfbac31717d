"""Runs a query or a write against the state, with retries and a fallback for a broken index."""

from __future__ import annotations

import sqlite3
import sys
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Generic, TypeVar

from turgit import log
from turgit.errors import DamagedObject, StoreError
from turgit.git import STATE_REF, Repo
from turgit.model import FORMAT, FORMAT_FILE
from turgit.store import codec, commits, history, index_file, index_pool, ref, schema, transaction
from turgit.store.index import Index
from turgit.store.index_update import catch_up
from turgit.store.local import LOCK_TIMEOUT_SECONDS, Local
from turgit.store.view import Context, View

if TYPE_CHECKING:
    from turgit.store.objects import Objects
    from turgit.store.transaction import Transaction

R = TypeVar("R")
_MAX_ATTEMPTS = 200


class Written(Generic[R]):
    """The outcome of a transaction whose follow-up steps have not run yet."""

    def __init__(self, result: R, tx: Transaction, held_back: str | None) -> None:
        self.result = result
        self.tx = tx
        self.held_back = held_back
        """The commit, if the ref has yet to move to it."""

    def finish(self) -> R:
        """Run the follow-up steps, pass on the warnings, and return the result. Call it once the commit stands."""
        for step in self.tx.afterwards:
            step()
        for warning in self.tx.warnings:
            self.tx.context.warn(warning)
        return self.result


class Store:
    """The state of one repository."""

    def __init__(self, repo: Repo, context: Context) -> None:
        self.repo = repo
        self.context = context
        self.local = Local(repo.local_dir)
        self.patience = LOCK_TIMEOUT_SECONDS
        """How long it waits for this clone's other processes."""
        self._objects: Objects | None = None

    def tip(self) -> str | None:
        """Return the commit that holds the state, or None before the first write."""
        commit = ref.read(self.repo)
        if commit is None:
            ref.require_not_vanished(self.repo)
        return commit

    def objects(self) -> Objects:
        """Return the object database, loading dulwich on first use."""
        from turgit.store.objects import Objects

        self._objects = self._objects or Objects(self.repo)
        return self._objects

    def close(self) -> None:
        """Close the object database. It opens again when needed."""
        if self._objects:
            self._objects.close()
            self._objects = None

    def read(self, query: Callable[[View], R], at: str | None = None, with_history: bool = False) -> R:
        """Run a query on the current state, or on the commit `at`. `with_history` updates the history tables first."""

        def attempt(index: Index) -> R:
            index.begin(write=False)
            tip = self.tip()
            if index.meta("commit") != tip or (with_history and index.meta("history") != tip):
                index.db.rollback()
                tip = self._refresh(index, with_history)
                index.db.commit()
                index.begin(write=False)
                tip = index.meta("commit")  # a writer may have gone further since
            if at and at != tip:
                index.db.rollback()
                index.begin(write=True)
                self._move_index(index, at)  # never committed
            view = View(self.repo, index, at or tip, self.context, self.objects)
            if at:  # its leases are judged as they stood then
                view.now = self.objects().time(at)
                view.is_past = True
            _require_format(view)
            result = query(view)
            for warning in view.warnings:
                self.context.warn(warning)
            return result

        return self._with_index(attempt)

    def write(self, op: str, change: Callable[[Transaction], R]) -> R:
        """Run `change` and commit what it does. If another writer moves the ref first, it runs again on the new
        state.
        """
        return self.transact(op, change).finish()

    def is_ready_to_write(self) -> bool:
        """Return whether this process has imported the libraries that a write needs."""
        return "turgit.store.objects" in sys.modules

    def get_ready_to_write(self) -> None:
        """Import the libraries that a write needs. That is slow, so do it before taking a lock."""
        schema.validator_library()

        self.objects()

    def transact(
        self,
        op: str,
        change: Callable[[Transaction], R],
        *,
        hold_back: Callable[[Transaction], bool] = lambda tx: False,
        on: str | None = None,
    ) -> Written[R]:
        """Run `change` and commit it like `write`, but leave the follow-up steps to the caller.

        If `hold_back` returns true, the commit is written but the ref stays, so that a remote can accept it first.
        With `on`, the commit builds on that commit instead of the tip, and is always held back.
        """
        self.get_ready_to_write()

        def attempt(index: Index) -> Written[R]:
            for _ in range(_MAX_ATTEMPTS):
                tip = self._refresh(index)
                if on and on != tip:
                    self._move_index(index, on)  # never committed
                tx = transaction.Transaction(self.repo, index, on or tip, self.context, self.objects)
                _require_format(tx)
                result = change(tx)
                if not tx.changes and not tx.merged:
                    log.debug("%s changed nothing", op)
                    return Written(result, tx, None)
                _raise_format(tx)
                held = on is not None or hold_back(tx)
                commit = commits.commit(tx, op, held)
                if commit:
                    log.debug("%s wrote commit %s (held back: %s)", op, commit, held)
                    return Written(result, tx, commit if held else None)
                index.db.rollback()
            raise StoreError("the state kept changing under this command", "run it again")

        with self.local.lock("write", self.patience):
            return self._with_index(attempt)

    def advance(self, old: str | None, new: str) -> bool:
        """Move the ref to a descendant. Return False if it has left `old`, or `new` holds an invalid document."""

        def attempt(index: Index) -> bool:
            if self._refresh(index) != old:
                return False
            self._move_index(index, new)
            return not index.damage() and commits.publish(self.repo, index, old, new, "sync")

        with self.local.lock("write", self.patience):
            return self._with_index(attempt)

    def _refresh(self, index: Index, with_history: bool = False) -> str | None:
        """Update the index to the ref, leave a write transaction open on it, and return the ref's commit."""
        while True:
            index.begin(write=True)
            tip = self.tip()
            if index.meta("commit") == tip:
                break
            self._move_index(index, tip)
            index.db.commit()  # so that a refused operation doesn't throw this work away
        if with_history:
            history.catch_up(index, self.repo, tip)
        return tip

    def _move_index(self, index: Index, commit: str | None) -> None:
        """Make the index reflect a commit, or empty it for None."""
        if commit is None:
            index.clear()
            return
        catch_up(index, self.objects(), commit)

    def _with_index(self, attempt: Callable[[Index], R]) -> R:
        """Run `attempt` with the index. It is only a cache, so after a database error another one is tried."""
        failures: list[Exception] = []
        try:
            for open_index in self._indexes(failures):
                try:
                    index = open_index()
                except (sqlite3.Error, OSError) as error:
                    log.debug("can't open the index: %s", error)
                    failures.append(error)
                    continue
                try:
                    result = attempt(index)
                except BaseException as error:
                    index.close()  # the traceback may hold an unfinished query, so the connection can't be reused
                    if not isinstance(error, sqlite3.Error):
                        raise
                    log.debug("the index failed: %s", error)
                    failures.append(error)
                else:
                    index.release()
                    return result
        except DamagedObject as damage:
            raise damage.as_error() from damage
        except OSError as error:
            where = f" ({error.filename})" if error.filename else ""
            raise StoreError(
                f"can't use the git folder: {error.strerror or error}{where}", ref.WRITE_HINT
            ) from error
        finally:
            self.close()
        raise StoreError(f"can't build the index: {failures[-1]}") from failures[-1]

    def _indexes(self, failures: list[Exception]) -> Iterator[Callable[[], Index]]:
        """Yield ways to open an index: the file, a new file if that is corrupt, a copy in memory, an empty one."""
        yield lambda: index_pool.open_index(self.local, self.patience)
        if index_file.is_corruption(failures[-1]):
            log.debug("rebuilding the index, which is corrupt")
            index_file.remove(self.local)
            yield lambda: index_file.on_disk(self.local, self.patience)
        yield lambda: index_file.in_memory(copy_of=self.local)
        yield index_file.in_memory


def _require_format(view: View) -> None:
    content = view.file(FORMAT_FILE)[1]
    if view.commit and content.get("format") != FORMAT:
        codec.require_format(content or None, STATE_REF)


def _raise_format(tx: Transaction) -> None:
    """Mark the state as having this release's format, so that an older release asks to be upgraded."""
    content = tx.file(FORMAT_FILE)[1]
    if content.get("format") != FORMAT:
        tx.put_file(FORMAT_FILE, codec.encode(content | {"format": FORMAT}).decode())
