"""The state at one commit, as an operation sees it."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from enum import IntEnum
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, TypeVar, cast, overload

from turgit import text
from turgit.errors import KeyNotFoundError, StoreError
from turgit.git import Repo
from turgit.model import CONFIG_FILE, ROOT_FILES
from turgit.model.kind import AnyKind, D, Doc, Kind, Q, at
from turgit.store import schema
from turgit.store.index import Index
from turgit.store.local import Local

if TYPE_CHECKING:
    from turgit.model import settings as keys
    from turgit.store.objects import Objects

T = TypeVar("T")
Role = Literal["worker", "reviewer", "planner"]


class Assignment(NamedTuple):
    """What a runner started an agent for."""

    agent_id: str
    role: Role
    task_id: str | None
    """The task that it works on or reviews. A planner has none."""


class Reach(IntEnum):
    """How soon other clones must hear of a write, once state is shared."""

    LATER = 0
    """With the next sync."""
    SOON = 1
    """With a short sync that may fail."""
    AROUND = 2
    """Like `SOON`, and with a short pull before the write."""
    FIRST = 3
    """The remote must accept the write before it counts."""


class Caller(NamedTuple):
    """The agent that runs an operation, and how that was determined."""

    id: str
    resolved_by: str
    harness: str | None = None
    person: bool = False
    """The caller is a person who commits this agent's work."""
    harness_at_work: bool = False
    """That agent has a harness, whose leases the person's activity must not keep alive."""
    guessed_among: tuple[str, ...] = ()
    """The agents at work here, if the caller could have been any of them and so got an id of its own."""
    parent: str | None = None
    """For a subagent that is an agent of its own: the one that started it."""
    own_id: str | None = None
    """For a subagent that still works as its parent: the id that it gets with a task of its own."""
    is_at_work: Callable[[str], bool] = lambda agent_id: False
    """Whether another agent's harness runs in this clone, and has done something lately."""
    in_charge: bool = False
    """A person who steers from the panel. They may change or pass on any agent's task, and its holder is told."""
    assignment: Assignment | None = None
    """Set only for the processes of a runner's agent, and not for the runner when it acts on that agent's behalf."""

    @property
    def is_named(self) -> bool:
        """Whether the caller gave its id with a flag or a variable, so that it was not inferred."""
        return self.resolved_by in ("flag", "environment")


class Context(NamedTuple):
    """What an operation needs from outside the store. Tests replace it to replay a race or an expiry."""

    clock: Callable[[], float]
    random_bytes: Callable[[int], bytes]
    identify: Callable[[View], Caller]
    warn: Callable[[str], None]
    session_of: Callable[[View], str | None]
    user_store: Callable[[bool], Any] = lambda create: None
    """The `Store` for what spans projects. None if there is none, and it is not to be created."""
    is_shared: Callable[[], bool] = lambda: False


class View:
    """Read access to the documents and settings at one commit, for one caller at one moment."""

    def __init__(
        self, repo: Repo, index: Index, commit: str | None, context: Context, objects: Callable[[], Objects]
    ) -> None:
        self.repo = repo
        self.local = Local(repo.local_dir)
        self.index = index
        self.commit = commit
        self.now = context.clock()
        self.warnings: list[str] = []
        self.context = context
        self.objects = objects
        self.reach = Reach.LATER
        """How soon other clones must hear of what is changed here."""
        self.is_past = False
        self._cache: dict[str, object] = {}

    @cached_property
    def caller(self) -> Caller:
        """The caller, identified on first use."""
        return self.context.identify(self)

    @property
    def me(self) -> str:
        """The caller's agent id."""
        return self.caller.id

    def is_me(self, agent_id: str | None) -> bool:
        """Return whether an agent id is the caller's, in any letter case."""
        return agent_id is not None and agent_id.lower() == self.me.lower()

    @property
    def session_id(self) -> str | None:
        """The id of the caller's open session, or None."""
        return self.context.session_of(self)

    def once(self, key: str, compute: Callable[[], T]) -> T:
        """Return the result of `compute`, cached under `key` for the life of this view.

        A write that is retried gets a new view, so this suits what depends on the state. What git says about
        a worktree must outlive a view, and is cached by `working_tree.caching`.
        """
        if key not in self._cache:
            self._cache[key] = compute()
        return cast(T, self._cache[key])

    def warn(self, message: str) -> None:
        """Queue a warning. It is shown only at the end, since a write may run again after a lost swap."""
        if message not in self.warnings:
            self.warnings.append(message)

    def get(self, kind: Kind[D, ...], doc_id: str) -> D | None:
        """Return a document by its id in any letter case, or None. Raise if its file is damaged."""
        doc = self.index.get(kind, doc_id)
        if doc is None:
            for path, reason in self.damage(kind).items():
                if path.lower().endswith(f"/{doc_id.lower()}.json"):
                    raise StoreError(f"{kind.name} {doc_id} is damaged: {reason}")
        return doc

    def scan(self, kind: Kind[D, Q], /, *_: Q.args, **tags: Q.kwargs) -> Iterator[D]:
        """Yield the documents that have all these tags, in their kind's order.

        Name the rarest tag first. A later tag that begins with `not_` must be absent.
        """
        return self.index.scan(kind, tags)

    def find(self, kind: Kind[D, Q], /, *_: Q.args, **tags: Q.kwargs) -> list[D]:
        """Return the documents that `scan` yields, as a list."""
        return list(self.index.scan(kind, tags))

    def last(self, kind: Kind[D, Q], /, *_: Q.args, **tags: Q.kwargs) -> D | None:
        """Return the last document with these tags in its kind's order, or None."""
        return next(self.index.scan(kind, {**tags, "reverse": True}), None)

    def count(self, kind: Kind[D, Q], /, *_: Q.args, **tags: Q.kwargs) -> int:
        """Count the documents with these tags."""
        return self.index.count(kind, tags)

    def similar_ids(self, kind: AnyKind, doc_id: str) -> list[str]:
        """Return up to three existing ids that look like a misspelled one."""
        keys = text.closest(doc_id.lower()[:128], self.index.ids_near(kind, doc_id, 500), 3)
        return [kind.id_of(doc) for key in keys if (doc := self.get(kind, key))]

    def not_found(self, kind: AnyKind, doc_id: str, lister: str) -> KeyNotFoundError:
        """Return the error for a missing document. Its hint suggests a similar id, or else the command `lister`."""
        near = self.similar_ids(kind, doc_id)
        hint = f"did you mean {near[0]}?" if near else f"list them: {lister}"
        return KeyNotFoundError(f"there is no {kind.name} {text.one_line(doc_id, 130)}", hint, id=doc_id)

    def damage(self, kind: AnyKind | None = None) -> dict[str, str]:
        """Return the reason for each invalid file by its path, optionally only for one kind."""
        found = self.index.damage()
        return {path: why for path, why in found.items() if kind is None or path.startswith(f"{kind.name}/")}

    def file(self, path: str) -> tuple[str, Doc]:
        """Return the text and parsed content of a file at the tree's root. Both are empty if it is missing."""
        return self.index.file(path) or ("", {})

    @overload
    def setting(self, key: keys.TextKey) -> str: ...
    @overload
    def setting(self, key: keys.NumberKey) -> float: ...
    @overload
    def setting(self, key: keys.FlagKey) -> bool: ...
    @overload
    def setting(self, key: keys.ListKey) -> list[str]: ...
    @overload
    def setting(self, key: keys.OptionalTextKey) -> str | None: ...
    @overload
    def setting(self, key: keys.MethodKey) -> keys.LandingMethod: ...
    @overload
    def setting(self, key: keys.ForgeKey) -> keys.ForgeType | None: ...
    @overload
    def setting(self, key: keys.IntegerKey) -> int: ...
    @overload
    def setting(self, key: keys.DurationKey) -> str | float: ...
    def setting(self, key: str) -> object:
        """Return a setting's value, or its default."""
        return self.any_setting(key)

    def any_setting(self, key: str) -> object:
        """Return a setting whose key is known only at run time."""
        value = at(self._settings, key)
        if value is not None:
            return value
        group, name = key.split(".")
        return schema.load(ROOT_FILES[CONFIG_FILE])["properties"][group]["properties"][name]["default"]

    @cached_property
    def _settings(self) -> Doc:
        return self.file(CONFIG_FILE)[1]
