"""Reads a worktree's files, committed or not, and caches what git says about them."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Callable, Iterator, Sequence
from contextvars import ContextVar
from typing import Any, NamedTuple, TypeVar, cast

from turgit import log, text
from turgit.errors import NotARepositoryError
from turgit.git import Repo, Result, fast_import, path_patterns, without_repository

T = TypeVar("T")
_STATUS = ("status", "--porcelain=v2", "-z", "--no-renames", "--untracked-files=all")


class Change(NamedTuple):
    """A path that differs from HEAD."""

    path: str
    base: str | None
    """Its blob at HEAD."""
    is_submodule: bool = False
    mode: str | None = None
    """As git sees it in the worktree. None if it is untracked or gone."""
    base_mode: str | None = None

    @property
    def is_tracked(self) -> bool:
        """Whether the path is in HEAD or in the index."""
        return bool(self.base or self.mode)


class _Cache:
    """git's answers, and the `git status` processes that are still to give theirs."""

    def __init__(self) -> None:
        self.answers: dict[object, Any] = {}
        self.pending: dict[object, Callable[[], Result]] = {}
        self.processes = contextlib.ExitStack()


_cache: ContextVar[_Cache | None] = ContextVar("working_tree_cache", default=None)


@contextlib.contextmanager
def caching() -> Iterator[None]:
    """Cache git's answers about worktrees inside the block. Code that edits files there must call `clear_cache`."""
    if _cache.get():
        yield
        return
    cache = _Cache()
    token = _cache.set(cache)
    try:
        with cache.processes:
            yield
    finally:
        _cache.reset(token)


def start_status(repo: Repo, targets: Sequence[str] = ()) -> None:
    """Inside `caching`, start the `git status` that `uncommitted` will need for these targets, in the background."""
    cache = _cache.get()
    scope = _scope(targets)
    if cache and repo.worktree and not (has_status(repo.worktree) or has_status(repo.worktree, scope)):
        wait = cache.processes.enter_context(repo.started(*_STATUS, *scope))
        cache.pending["status", repo.worktree, *scope] = wait


@contextlib.contextmanager
def prefetching_status(repo: Repo) -> Iterator[None]:
    """Cache like `caching`, and start `git status` in the background while the caller does other things."""
    with caching():
        start_status(repo)
        yield


def has_status(worktree: str, scope: Sequence[str] = ()) -> bool:
    """Return whether the `git status` of a whole worktree, or of a scope, is cached or is running in the background."""
    cache = _cache.get()
    question = ("status", worktree, *scope)
    return cache is not None and (question in cache.answers or question in cache.pending)


def _known_status(worktree: str, scope: Sequence[str] = ()) -> Result:
    """Return a `git status` for which `has_status` is true, after waiting for it if need be."""
    question = ("status", worktree, *scope)
    return cached(question, lambda: cast(_Cache, _cache.get()).pending.pop(question)())


def untracked_in_status(worktree: str) -> list[str]:
    """Return the untracked files of a worktree for which `has_status` is true."""
    return [line[2:] for line in _known_status(worktree).fields() if line.startswith("? ")]


def clear_cache() -> None:
    """Clear the cached answers after files were edited."""
    cache = _cache.get()
    if cache:
        cache.answers.clear()
        cache.pending.clear()
        cache.processes.close()


def cached(question: object, answer: Callable[[], T]) -> T:
    """Return the result of `answer`, cached under the key `question` while inside `caching`."""
    cache = _cache.get()
    if cache is None:
        return answer()
    if question not in cache.answers:
        cache.answers[question] = answer()
    return cast(T, cache.answers[question])


def root(repo: Repo) -> str:
    """Return the worktree's root, or raise if the repository is bare."""
    if repo.worktree is None:
        raise NotARepositoryError("this needs a worktree, and the repository is bare", "run it in a worktree")
    return repo.worktree


def locate(repo: Repo, path: str) -> str | None:
    """Return a stored path's place on disk. None if a symlink or a file is in the way, since git sees nothing
    there.
    """
    folder = root(repo)
    *folders, name = path.split("/")
    for part in folders:
        folder = os.path.join(folder, part)
        if os.path.islink(folder) or os.path.isfile(folder):
            return None
    return os.path.join(folder, name)


def _is_litter(path: str) -> bool:
    """Return whether a path is Python bytecode, which tests leave behind in a project that forgot to ignore it."""
    return "__pycache__/" in path


def uncommitted(repo: Repo, targets: Sequence[str] = ()) -> list[Change]:
    """Return every path that differs from HEAD, including untracked ones but never ignored ones.

    With `targets`, paths outside them may be left out.
    """
    scope = () if has_status(root(repo)) else _scope(targets)
    return cached(("uncommitted", root(repo), *scope), lambda: _uncommitted(repo, scope))


def _scope(targets: Sequence[str]) -> tuple[str, ...]:
    """Return the pathspec arguments that limit git to the targets' folders. Empty means the whole worktree."""
    folders = sorted({path_patterns.pathspec(path_patterns.folder_of(each)) for each in targets})
    return ("--", *folders) if 0 < len(folders) < 50 and ":/" not in folders else ()


def _uncommitted(repo: Repo, scope: Sequence[str]) -> list[Change]:
    found: dict[str, Change] = {}
    unstaged, untracked = set(), set()
    if has_status(root(repo), scope):
        listing = _known_status(root(repo), scope)
    else:
        listing = cached(("status", root(repo), *scope), lambda: repo.run(*_STATUS, *scope))
    for line in listing.required().fields():
        if line.startswith("? ") and not _is_litter(line):
            path = line[2:]
            found.setdefault(path, Change(path, None, path.endswith("/")))
            untracked.add(path)
        elif line.startswith(("1 ", "u ")):
            change = _parse_status_line(line)
            found[change.path] = change
            if line[2:4] == "D.":
                unstaged.add(change.path)
    # A file that left the index, is still there, and yet is not listed as new, is ignored now.
    for path in unstaged - untracked:
        full = locate(repo, path)
        if full and os.path.isfile(full):
            del found[path]
    return [found[path] for path in sorted(found)]


def _parse_status_line(line: str) -> Change:
    """Parse a changed ("1") or unmerged ("u") entry of `git status --porcelain=v2`."""
    if line.startswith("1"):
        _, _, submodule, base_mode, _, mode, base, _, path = line.split(" ", 8)
    else:
        _, _, submodule, _, base_mode, _, mode, _, base, _, path = line.split(" ", 10)
    # git writes zeros for a side that doesn't exist.
    base_blob = base if base.strip("0") else None
    return Change(path, base_blob, submodule.startswith("S"), mode if mode.strip("0") else None, base_mode)


def blob_ids(repo: Repo, names: Sequence[str], store: bool = False) -> dict[str, str]:
    """Return the blob id of each of these files that exists, as it is now. With `store`, write the blobs too."""
    found = {}
    plain = []
    for name in names:
        full = locate(repo, name)
        if full is None:
            continue
        if os.path.islink(full):
            data = os.fsencode(os.readlink(full))
            found[name] = repo.blob_id(data)
        elif os.path.isfile(full):
            plain.append(name)
    if plain:
        listing = b"".join(fast_import.quoted(name) + b"\n" for name in plain)
        flags = ["-w"] if store else []
        hashed = repo.must("hash-object", *flags, "--stdin-paths", stdin=listing)
        found.update(zip(plain, hashed.text.split(), strict=True))
    return found


def contents(repo: Repo, targets: Sequence[str]) -> tuple[dict[str, str], set[str]]:
    """Return the blob id of each file in the targets, or with none in the worktree, and the set that git tracks."""
    return cached(("contents", root(repo), *targets), lambda: _contents(repo, targets))


def _contents(repo: Repo, targets: Sequence[str]) -> tuple[dict[str, str], set[str]]:
    matcher = path_patterns.Matcher((each, None) for each in targets)
    inner = _inside_submodules(repo, targets)
    scope = _scope(targets)

    def wanted(path: str) -> bool:
        # Litter is left out even when tracked, or `git add .` would make the evidence stale.
        return not _is_litter(path) and (not targets or bool(matcher.covering(path)))

    staged = (line.split("\t", 1) for line in repo.must("ls-files", "-z", "--stage", *scope).fields())
    ids = {path: facts.split()[1] for facts, path in staged if wanted(path)}
    tracked = set(ids)
    listed = repo.must("ls-files", "-z", "--modified", "--others", "--exclude-standard", *scope).fields()
    dirty = [path for path in dict.fromkeys(listed) if wanted(path)]
    for path in dirty:
        folder = os.path.join(root(repo), path)
        if path in tracked and not os.path.islink(folder) and os.path.lexists(os.path.join(folder, ".git")):
            # A submodule counts as the commit that it has checked out, which is what `git add` would record.
            ids[path] = Repo(folder, without_repository(repo.env)).head or ""
        else:
            ids.pop(path, None)
    return ids | blob_ids(repo, dirty) | inner, tracked


def _inside_submodules(repo: Repo, targets: Sequence[str]) -> dict[str, str]:
    """Return the blob ids for the targets that point into a submodule, whose files the outer git doesn't list."""
    found: dict[str, str] = {}
    for target in targets:
        for folder, rest in ((target[:n], target[n + 1 :]) for n, each in enumerate(target) if each == "/"):
            if rest and os.path.lexists(os.path.join(repo.root, folder, ".git")):
                inner = Repo(os.path.join(repo.root, folder), without_repository(repo.env))
                found |= {f"{folder}/{path}": blob for path, blob in _contents(inner, [rest])[0].items()}
                break
    return found


def fingerprint(ids: dict[str, str]) -> str:
    """Return a hash of paths and blob ids. Committing the files doesn't change it."""

    listing = "".join(f"{blob} {path}\0" for path, blob in sorted(ids.items()))
    return text.hex_digest(os.fsencode(listing))[:32]


class Checkout(NamedTuple):
    """A worktree and its branch."""

    path: str
    branch: str | None


def checkouts(repo: Repo) -> list[Checkout]:
    """Return the repository's worktrees, the main one first."""
    entries = repo.must("worktree", "list", "--porcelain", "-z").text.split("\0\0")
    facts = (dict(line.partition(" ")[::2] for line in entry.split("\0")) for entry in entries if entry)
    return [
        Checkout(
            os.path.realpath(each["worktree"]), each.get("branch", "").removeprefix("refs/heads/") or None
        )
        for each in facts
    ]


def open_worktree(repo: Repo, path: str | None) -> Repo | None:
    """Open the worktree of this repository at a path. None if it is gone, or belongs to another repository."""
    if path == repo.worktree:
        return repo if path else None
    if not (path and os.path.lexists(os.path.join(path, ".git"))):
        return None
    with log.ignoring(NotARepositoryError):
        there = repo.other_worktree(path)
        return there if there.common_dir == repo.common_dir else None
    return None


def open_for_branch(repo: Repo, branch: str | None) -> Repo | None:
    """Open the worktree in which a branch is checked out, or return None."""
    if branch == repo.branch:
        return open_worktree(repo, repo.worktree)
    return open_worktree(
        repo, next((each.path for each in checkouts(repo) if branch and each.branch == branch), None)
    )


def as_commit(repo: Repo, changed: Sequence[Change]) -> str:
    """Make an unreferenced commit of these changes on top of HEAD, and return its id."""
    blobs = blob_ids(repo, [each.path for each in changed], store=True)
    entries: dict[str, fast_import.Entry] = {}
    for each in changed:
        full = os.path.join(root(repo), each.path)
        if each.path not in blobs:
            entries[each.path] = None
        elif os.path.islink(full):
            entries[each.path] = fast_import.LINK, os.fsencode(os.readlink(full))
        else:
            entries[each.path] = each.mode or fast_import.FILE, blobs[each.path]
    return fast_import.commit(repo, repo.head, entries) if entries else repo.head or "HEAD"
