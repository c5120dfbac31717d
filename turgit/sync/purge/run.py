"""`tur-adm purge`."""

from __future__ import annotations

import json
import os
from collections.abc import Iterator
from typing import Any, TypedDict

from turgit import model, times
from turgit.errors import StoreError, SyncError, ValidationError
from turgit.model import FORMAT_FILE, ROOT_FILES, SET_ASIDE
from turgit.store import attachments, codec, history, limits, schema
from turgit.store.store import Store
from turgit.sync import manual, record
from turgit.sync import remote as remotes
from turgit.sync.engine import Engine
from turgit.sync.failures import OutOfReach
from turgit.sync.purge import epochs, local_files, scrub
from turgit.sync.purge.rewrite import LONGER_HINT, Rewriter

_FORMAT = 2
"""Earlier releases stop at it, and so can't publish the text again."""
_NOT_REACHED = [
    "objects that nothing refers to any more, until `git gc --prune=now` has run in each clone",
    "your code and its history, and the local snapshots of it (see: tur snapshot list)",
    "a harness's own transcripts, exports, backups and your shell's history",
]
_NOT_REACHED_IF_SHARED = [
    "the host's own copies, such as old objects, caches and forks: ask the host to remove those",
    "clones that never sync again, and those on an earlier release until they upgrade",
]


class Purged(TypedDict):
    dry_run: bool
    commits: int
    files: list[str]
    local_files: list[str]
    """The logs, prompts and records on this machine that held the text."""
    user_store_commits: int
    epoch: int
    remote: str | None
    not_reached: list[str]


def purge(store: Store, words: str, dry_run: bool = False) -> Purged:
    """Replace a text in all of the state's history, first on the remote, and then in all local files."""
    rewriter, remote = _rewriter(store, words), remotes.configured(store.repo)
    store.read(lambda view: None)  # refuses a state that this release can't read
    own_store, own_commits = _search_user_store(store, words)  # a refusal must come before any change
    held = _scrub_local_files(store, rewriter, dry_run=True)
    if dry_run:
        for tip in filter(None, (store.tip(), remote and _peek(Engine(store, remote)))):
            rewriter.rewrite(tip, dry_run=True)
    elif remote is None:
        _purge_unshared(store, rewriter)
    elif remote.read_only:
        raise SyncError(f"this clone only reads from {remote.label}", "run the purge in one that may push")
    else:
        try:
            _purge_everywhere(Engine(store, remote), rewriter)
        except OutOfReach as error:
            raise manual.out_of_reach(remote, error) from None
    if not dry_run:
        _scrub_local_files(store, rewriter)  # a log may hold a text that history never did
        if own_store:
            _purge_unshared(own_store, _rewriter(own_store, words))
    return {
        "dry_run": dry_run,
        "commits": rewriter.commits,
        "files": sorted(rewriter.files),
        "local_files": held,
        "user_store_commits": own_commits,
        "epoch": store.read(lambda view: view.file(FORMAT_FILE)[1].get("epoch", 0)),
        "remote": remote.label if remote else None,
        "not_reached": [*(_NOT_REACHED_IF_SHARED if remote else ["other clones"]), *_NOT_REACHED],
    }


def _purge_unshared(store: Store, rewriter: Rewriter) -> None:
    epochs.replace_history(store, rewriter, lambda head: _with_record(store, rewriter, head))
    epochs.forget(store, None)


def _search_user_store(store: Store, words: str) -> tuple[Store | None, int]:
    """Return the user's store if it can be read, and how many of its commits a purge would change."""
    try:
        own_store = store.context.user_store(False)
        tip = own_store and own_store.tip()
        if not (own_store and tip):
            return None, 0
        own_store.read(lambda view: None)
        rewriter = _rewriter(own_store, words)
        rewriter.rewrite(tip, dry_run=True)
    except StoreError as error:
        store.context.warn(f"the user's store can't be searched ({error.message}); see: tur doctor")
        return None, 0
    return own_store, rewriter.commits


def _scrub_local_files(store: Store, rewriter: Rewriter, dry_run: bool = False) -> list[str]:
    paths = local_files.scrub_logs(store.local, rewriter.scrubber, dry_run)
    paths += local_files.scrub_records(store.local, rewriter.scrubber, dry_run)
    return sorted(os.path.relpath(path, store.local.folder) for path in paths)


def _rewriter(store: Store, words: str) -> Rewriter:
    limits.check(words, "the text to purge")
    if len(" ".join(words.split())) < scrub.SHORTEST:
        raise ValidationError(
            f"the text to purge must have at least {scrub.SHORTEST} characters", LONGER_HINT
        )
    rewriter = Rewriter(store.repo, [words], is_strict=True)
    if rewriter.scrubber.holds(_own_words()):
        raise ValidationError("that text is part of the state's own format, and can't be purged", LONGER_HINT)
    return rewriter


def _own_words() -> Iterator[str]:
    def field_names(part: Any) -> Iterator[str]:
        if isinstance(part, dict):
            yield from part.get("properties", ())
        for inner in part.values() if isinstance(part, dict) else part if isinstance(part, list) else ():
            yield from field_names(inner)

    yield history.Entry("", "", " ", [""], [""]).message()
    yield from (
        scrub.MARK,
        history.PROJECT_TRAILER,
        "@turgit.invalid",
        attachments.FOLDER,
        SET_ASIDE,
        *ROOT_FILES,
    )
    yield from (kind.schema_url for kind in model.KINDS.values())
    for name in (
        *(ROOT_FILES[path] for path in ROOT_FILES if path != FORMAT_FILE),
        *(kind.schema_file for kind in model.KINDS.values()),
    ):
        yield from field_names(schema.load(name))


def _peek(engine: Engine) -> str | None:
    try:
        return engine.remote.fetch(engine.patience)
    except (OutOfReach, SyncError) as error:
        engine.store.context.warn(f"only this clone was searched, and not {engine.remote.label} ({error})")
        return None


def _with_record(store: Store, rewriter: Rewriter, head: str) -> str:
    """A commit on top of the new history, which begins the next epoch."""
    me, now = store.read(lambda view: (rewriter.scrubber.text(view.me), view.now))
    objects = store.objects()
    earlier = json.loads(objects.blob(objects.find(head, FORMAT_FILE) or ""))
    purges = [*earlier.get("purges", []), {"at": times.stamp(now), "clues": rewriter.clues}]
    content = earlier | {"format": max(earlier["format"], _FORMAT), "epoch": len(purges), "purges": purges}
    entry = history.Entry("purge", me, None, [], [f"purge: {me} removes a text from all of history"])
    try:
        return objects.commit([head], {FORMAT_FILE: codec.encode(content)}, me, now, entry.message())
    finally:
        store.close()


def _purge_everywhere(engine: Engine, rewriter: Rewriter) -> None:
    """If the remote refuses, nothing has changed. Once it accepts, any later sync would finish the job here."""
    store = engine.store
    with engine.turn():
        engine.pull()
        while (tip := store.tip()) and (head := rewriter.rewrite(tip)) != tip:
            commit, engine.must_replace = _with_record(store, rewriter, head), True
            if engine.offer(commit):
                _take_over(engine, rewriter, commit)
                break
        else:
            if engine.must_replace:  # an earlier purge has yet to reach the remote
                engine.push()
        epochs.forget(store, engine.remote)
    engine.warn_of_conflicts()


def _take_over(engine: Engine, rewriter: Rewriter, accepted: str) -> None:
    store = engine.store
    epochs.note_unforgotten(store)
    if not store.repo.is_ancestor(accepted, store.tip() or accepted):  # else a fetch has done it already
        rewriter.is_strict = False  # what was written here meanwhile must follow, whatever it holds
        epochs.replace_history(store, rewriter)
        engine.integrate(accepted, is_own=True)
    store.read(record.pushed, accepted)
