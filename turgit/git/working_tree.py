"""What is in the worktree, committed or not. It is only read here."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Callable, Iterator, Sequence
from contextvars import ContextVar
from typing import Any, NamedTuple, TypeVar, cast

from turgit.errors import NotARepositoryError
from turgit.git import Repo, path_patterns, trees, without_repository

T = TypeVar("T")
_STATUS = ("status", "--porcelain=v2", "-z", "--no-renames", "--untracked-files=all")


class Change(NamedTuple):
    path: str
    base: str | None
    """Its blob at HEAD."""
    is_submodule: bool = False
    mode: str | None = None
    """As git sees it in the worktree. None if it is untracked or gone."""
    base_mode: str | None = None

    @property
    def is_tracked(self) -> bool:
        return bool(self.base or self.mode)


_looks: ContextVar[dict[object, Any] | None] = ContextVar("looks", default=None)


@contextlib.contextmanager
def one_look() -> Iterator[None]:
    """Inside this, each question about a worktree is put to git once. So nothing inside may change its files."""
    token = _looks.set({} if _looks.get() is None else _looks.get())
    try:
        yield
    finally:
        _looks.reset(token)


@contextlib.contextmanager
def looking_ahead(repo: Repo) -> Iterator[None]:
    """The same, and git begins to list the uncommitted files at once, while the caller does other things."""
    with one_look(), contextlib.ExitStack() as stack:
        looks = _looks.get()
        if looks is not None and repo.worktree and ("uncommitted", repo.worktree) not in looks:
            looks["begun", repo.worktree] = stack.enter_context(repo.started(*_STATUS))
            stack.callback(looks.pop, ("begun", repo.worktree), None)
        yield


def forget_looks() -> None:
    """For what does change a worktree's files."""
    (_looks.get() or {}).clear()


def remembered(question: object, answer: Callable[[], T]) -> T:
    looks = _looks.get()
    if looks is None:
        return answer()
    if question not in looks:
        looks[question] = answer()
    return cast(T, looks[question])


def root(repo: Repo) -> str:
    if repo.worktree is None:
        raise NotARepositoryError("this needs a worktree, and the repository is bare", "run it in a worktree")
    return repo.worktree


def locate(repo: Repo, path: str) -> str | None:
    """Where a path lies on disk. None behind a link or a file, since git sees nothing there."""
    folder = root(repo)
    *folders, name = path.split("/")
    for part in folders:
        folder = os.path.join(folder, part)
        if os.path.islink(folder) or os.path.isfile(folder):
            return None
    return os.path.join(folder, name)


def _is_litter(path: str) -> bool:
    """What running the tests leaves behind, in a project that forgot to ignore it."""
    return "__pycache__/" in path


def uncommitted(repo: Repo, targets: Sequence[str] = ()) -> list[Change]:
    """Every path that differs from HEAD, new ones too, but never an ignored one.

    With `targets`, those that lie elsewhere may be missing.
    """
    scope = () if ("uncommitted", root(repo)) in (_looks.get() or ()) else _scope(targets)
    return remembered(("uncommitted", root(repo), *scope), lambda: _uncommitted(repo, scope))


def _scope(targets: Sequence[str]) -> tuple[str, ...]:
    """The arguments that spare git the folders in which no target lies. With no targets, it looks everywhere."""
    folders = sorted({path_patterns.pathspec(path_patterns.folder_of(each)) for each in targets})
    return ("--", *folders) if 0 < len(folders) < 50 and ":/" not in folders else ()


def _uncommitted(repo: Repo, scope: Sequence[str]) -> list[Change]:
    found: dict[str, Change] = {}
    unstaged, untracked = set(), set()
    begun = None if scope else (_looks.get() or {}).pop(("begun", repo.worktree), None)
    listing = begun() if begun else repo.run(*_STATUS, *scope)
    for line in listing.required().fields():
        if line.startswith("? ") and not _is_litter(line):
            path = line[2:]
            found.setdefault(path, Change(path, None, path.endswith("/")))
            untracked.add(path)
        elif line.startswith(("1 ", "u ")):
            fields = line.split(" ", 8 if line[0] == "1" else 10)
            base = fields[6 if line[0] == "1" else 8]
            mode = fields[5 if line[0] == "1" else 6]
            found[fields[-1]] = Change(
                fields[-1],
                base if base.strip("0") else None,
                fields[2].startswith("S"),
                mode if mode.strip("0") else None,
                fields[3 if line[0] == "1" else 4],
            )
            if fields[1] == "D.":
                unstaged.add(fields[-1])
    # A file that left the index, is still there, and yet is not listed as new, is ignored now.
    for path in unstaged - untracked:
        if (full := locate(repo, path)) and os.path.isfile(full):
            del found[path]
    return [found[path] for path in sorted(found)]


def blob_ids(repo: Repo, names: Sequence[str], store: bool = False) -> dict[str, str]:
    """The ids that git would give these files as they are now. Those that don't exist are left out."""
    found, plain = {}, []
    for name in names:
        if (full := locate(repo, name)) is None:
            continue
        if os.path.islink(full):
            data = os.fsencode(os.readlink(full))
            found[name] = repo.blob_id(data)
        elif os.path.isfile(full):
            plain.append(name)
    if plain:
        listing = b"".join(trees.quoted(name) + b"\n" for name in plain)
        hashed = repo.must("hash-object", *["-w"] * store, "--stdin-paths", stdin=listing)
        found.update(zip(plain, hashed.text.split(), strict=True))
    return found


def contents(repo: Repo, targets: Sequence[str]) -> tuple[dict[str, str], set[str]]:
    """The blob id of each file in the targets, or with none in the worktree; and which of them git tracks."""
    return remembered(("contents", root(repo), *targets), lambda: _contents(repo, targets))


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
    """The project's own git knows nothing of a file in a submodule."""
    found: dict[str, str] = {}
    for target in targets:
        for folder, rest in ((target[:n], target[n + 1 :]) for n, each in enumerate(target) if each == "/"):
            if rest and os.path.lexists(os.path.join(repo.root, folder, ".git")):
                inner = Repo(os.path.join(repo.root, folder), without_repository(repo.env))
                found |= {f"{folder}/{path}": blob for path, blob in _contents(inner, [rest])[0].items()}
                break
    return found


def fingerprint(ids: dict[str, str]) -> str:
    """It depends on paths and content alone, so committing the files doesn't change it."""
    import hashlib

    listing = "".join(f"{blob} {path}\0" for path, blob in sorted(ids.items()))
    return hashlib.sha256(os.fsencode(listing)).hexdigest()[:32]


class Checkout(NamedTuple):
    path: str
    branch: str | None


def checkouts(repo: Repo) -> list[Checkout]:
    """The repository's worktrees, the first one first."""
    entries = repo.must("worktree", "list", "--porcelain", "-z").text.split("\0\0")
    facts = (dict(line.partition(" ")[::2] for line in entry.split("\0")) for entry in entries if entry)
    return [
        Checkout(
            os.path.realpath(each["worktree"]), each.get("branch", "").removeprefix("refs/heads/") or None
        )
        for each in facts
    ]


def other(repo: Repo, path: str | None) -> Repo | None:
    """Another worktree of the repository, or this one. None if it is gone."""
    if path == repo.worktree:
        return repo if path else None
    if not (path and os.path.lexists(os.path.join(path, ".git"))):
        return None
    with contextlib.suppress(NotARepositoryError):
        there = Repo(path, without_repository(repo.env))
        return there if there.common_dir == repo.common_dir else None
    return None


def of_branch(repo: Repo, branch: str | None) -> Repo | None:
    """The worktree in which a branch is checked out."""
    if branch == repo.branch:
        return other(repo, repo.worktree)
    return other(
        repo, next((each.path for each in checkouts(repo) if branch and each.branch == branch), None)
    )


def as_commit(repo: Repo, changed: Sequence[Change]) -> str:
    """The commit that `git commit` would make of these changes. Nothing points at it."""
    blobs = blob_ids(repo, [each.path for each in changed], store=True)
    entries: dict[str, trees.Entry] = {}
    for each in changed:
        full = os.path.join(root(repo), each.path)
        if each.path not in blobs:
            entries[each.path] = None
        elif os.path.islink(full):
            entries[each.path] = trees.LINK, os.fsencode(os.readlink(full))
        else:
            entries[each.path] = each.mode or trees.FILE, blobs[each.path]
    return trees.commit(repo, repo.head, entries) if entries else repo.head or "HEAD"
