"""`tur-adm purge`: checks the text, rewrites history, force-pushes it, and reports what it could not reach."""

from __future__ import annotations

import json
import os
from collections.abc import Iterator
from typing import TypedDict

from turgit import log, model, times
from turgit.errors import StoreError, SyncError, ValidationError
from turgit.git import FETCHED_REF
from turgit.model import FORMAT, FORMAT_FILE, ROOT_FILES, SET_ASIDE
from turgit.store import attachments, codec, history, limits, schema
from turgit.store.store import Store
from turgit.sync import record, remote_config, sync_and_join
from turgit.sync.engine import Engine
from turgit.sync.failures import RemoteUnreachable
from turgit.sync.purge import local_files, local_history, scrub
from turgit.sync.purge.rewrite import LONGER_HINT, Rewriter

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
    """The result of a purge."""

    dry_run: bool
    commits: int
    files: list[str]
    local_files: list[str]
    """The logs, prompts and records on this machine that held the text."""
    user_store_commits: int
    epoch: int
    remote: str | None
    not_reached: list[str]


def purge(store: Store, secret: str, dry_run: bool = False) -> Purged:
    """Replace a text in all of the state's history, first on the remote, and then in all local files."""
    rewriter = _checked_rewriter(store, secret)
    remote = remote_config.configured(store.repo)
    store.read(lambda view: None)  # refuses a state that this release can't read
    user_store, user_commits = _search_user_store(store, secret)  # a refusal must come before any change
    held = _scrub_local_files(store, rewriter, dry_run=True)
    other_refs = []
    if dry_run:
        tips = [store.tip()]
        if remote:
            tips.append(_try_fetch(Engine(store, remote)))
        for tip in filter(None, tips):
            rewriter.rewrite(tip, dry_run=True)
    elif remote is None:
        _purge_unshared(store, rewriter)
    elif remote.read_only:
        raise SyncError(f"this clone only reads from {remote.label}", "run the purge in one that may push")
    else:
        try:
            _purge_everywhere(Engine(store, remote), rewriter)
            other_refs = _delete_mirrored_copies(Engine(store, remote))
        except RemoteUnreachable as error:
            raise sync_and_join.unreachable_error(remote, error) from None
    if not dry_run:
        _scrub_local_files(store, rewriter)  # a log may hold a text that history never did
        if user_store:
            _purge_unshared(user_store, _checked_rewriter(user_store, secret))
    return {
        "dry_run": dry_run,
        "commits": rewriter.commits,
        "files": sorted(rewriter.files),
        "local_files": held,
        "user_store_commits": user_commits,
        "epoch": store.read(lambda view: view.file(FORMAT_FILE)[1].get("epoch", 0)),
        "remote": remote.label if remote else None,
        "not_reached": [
            *other_refs,
            *(_NOT_REACHED_IF_SHARED if remote else ["other clones"]),
            *_NOT_REACHED,
        ],
    }


def _purge_unshared(store: Store, rewriter: Rewriter) -> None:
    local_history.replace_history(store, rewriter, lambda head: _commit_purge_record(store, rewriter, head))
    local_history.delete_old_history(store, None)


def _search_user_store(store: Store, secret: str) -> tuple[Store | None, int]:
    """Return the user's store if it can be read, and how many of its commits a purge would change."""
    try:
        user_store = store.context.user_store(False)
        tip = user_store.tip() if user_store else None
        if not (user_store and tip):
            return None, 0
        user_store.read(lambda view: None)
        rewriter = _checked_rewriter(user_store, secret)
        rewriter.rewrite(tip, dry_run=True)
    except StoreError as error:
        store.context.warn(f"the user's store can't be searched ({error.message}); see: tur doctor")
        return None, 0
    return user_store, rewriter.commits


def _scrub_local_files(store: Store, rewriter: Rewriter, dry_run: bool = False) -> list[str]:
    paths = local_files.scrub_logs(store.local, rewriter.scrubber, dry_run)
    paths += local_files.scrub_records(store.local, rewriter.scrubber, dry_run)
    return sorted(os.path.relpath(path, store.local.folder) for path in paths)


def _checked_rewriter(store: Store, secret: str) -> Rewriter:
    """Return a rewriter for the text. Raise if the text is too short, or part of the state's format."""
    limits.check(secret, "the text to purge")
    if len(" ".join(secret.split())) < scrub.SHORTEST:
        raise ValidationError(
            f"the text to purge must have at least {scrub.SHORTEST} characters", LONGER_HINT
        )
    rewriter = Rewriter(store.repo, [secret], is_strict=True)
    if rewriter.scrubber.holds(_format_words()):
        raise ValidationError("that text is part of the state's own format, and can't be purged", LONGER_HINT)
    return rewriter


def _format_words() -> Iterator[str]:
    """Yield the strings that the state's format depends on, such as field names and trailers."""

    def field_names(part: object) -> Iterator[str]:
        if isinstance(part, dict):
            yield from part.get("properties", ())
            part = list(part.values())
        if isinstance(part, list):
            for inner in part:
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


def _try_fetch(engine: Engine) -> str | None:
    try:
        return engine.remote.fetch(engine.patience)
    except (RemoteUnreachable, SyncError) as error:
        engine.store.context.warn(f"only this clone was searched, and not {engine.remote.label} ({error})")
        return None


def _commit_purge_record(store: Store, rewriter: Rewriter, head: str) -> str:
    """Commit the purge's record on top of `head`, which starts the next epoch. Return that commit."""
    me, now = store.read(lambda view: (rewriter.scrubber.text(view.me), view.now))
    objects = store.objects()
    earlier = json.loads(objects.blob(objects.find(head, FORMAT_FILE) or ""))
    purges = [*earlier.get("purges", []), {"at": times.stamp(now), "clues": rewriter.clues}]
    content = earlier | {"format": FORMAT, "epoch": len(purges), "purges": purges}
    entry = history.Entry("purge", me, None, [], [f"purge: {me} removes a text from all of history"])
    try:
        return objects.commit([head], {FORMAT_FILE: codec.encode(content)}, me, now, entry.message())
    finally:
        store.close()


def _purge_everywhere(engine: Engine, rewriter: Rewriter) -> None:
    """Force-push the rewritten history, and then adopt it here.

    If the remote refuses, nothing has changed. Once it accepts, any later sync can finish the job in this
    clone.
    """
    store = engine.store
    with engine.lock():
        engine.pull()
        while (tip := store.tip()) and (head := rewriter.rewrite(tip)) != tip:
            commit = _commit_purge_record(store, rewriter, head)
            engine.must_replace = True
            log.debug("replacing the remote's history with %s", commit)
            if engine.offer(commit):
                _adopt_accepted(engine, rewriter, commit)
                break
        else:
            if engine.must_replace:  # an earlier purge has yet to reach the remote
                engine.push()
        local_history.delete_old_history(store, engine.remote)
    engine.warn_of_conflicts()


def _delete_mirrored_copies(engine: Engine) -> list[str]:
    """Delete the copies of the old history that `git push --mirror` has left on the remote.

    Return a line for each other ref of turgit's there. Those stay, since they may be another team's state.
    """
    remote = engine.remote
    patterns = ["refs/tur/*"]
    if remote.ref.startswith("refs/heads/"):
        patterns.append(f"refs/remotes/*/{remote.ref.removeprefix('refs/heads/')}")
    names = remote.other_refs(engine.patience, "--refs", *patterns)
    copies = [
        name
        for name in names
        if name == FETCHED_REF or name.startswith(("refs/tur/replaced/", "refs/remotes/"))
    ]
    failure = remote.delete_refs(copies, engine.patience) if copies else None
    if failure:
        raise SyncError(
            f"the state is purged, but {remote.label} keeps its old history in {', '.join(copies)}: {failure.reason}",
            "have that deleted on the server, and run the purge again",
        )
    return [
        f"{name} on {remote.label}; if nobody uses it: git push {remote.label} --delete {name}"
        for name in names
        if name not in copies
    ]


def _adopt_accepted(engine: Engine, rewriter: Rewriter, accepted: str) -> None:
    """Replace the local history with the purged one that the remote accepted."""
    store = engine.store
    local_history.mark_cleanup_pending(store)
    if not store.repo.is_ancestor(accepted, store.tip() or accepted):  # else a fetch has done it already
        rewriter.is_strict = False  # what was written here meanwhile must follow, whatever it holds
        local_history.replace_history(store, rewriter)
        engine.integrate(accepted, is_own=True)
    store.read(record.record_push, accepted)
