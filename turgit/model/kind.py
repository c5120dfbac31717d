"""What a kind of document declares. The store, diff, sync, export and verify work from this alone."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, Generic, NamedTuple, ParamSpec, TypedDict, TypeVar, cast

from turgit import text

Doc = dict[str, Any]
"""JSON whose shape is not known, or not yet checked. A stored document has a type of its own."""
Json = Mapping[str, Any]
"""Any document, for code that only reads it and works on every kind alike."""

Document = TypedDict("Document", {"$schema": str, "version": int})

Tag = str | Sequence[str] | None
"""A document may have several values for one tag. A query gives one, or None to leave that tag out."""


class Tags(TypedDict, total=False):
    """What a query may ask for. Each kind adds its tags, whose values match in any case."""

    reverse: bool
    since: str
    """Only the documents that come after this in their kind's order."""
    limit: int | None


D = TypeVar("D", bound=Json)
Q = ParamSpec("Q")

DELIBERATE = 3
SCHEMA_BASE = "https://tur.dev/schemas/"


class Merge(NamedTuple):
    """How two edits of one document combine, where that is not simply field by field."""

    unit: tuple[str, ...] = ()
    """Fields that only make sense together: all come from one side."""
    weight: Callable[[Any, Any], int] = lambda base, side: DELIBERATE
    """Ranks one side's change to the unit. The higher wins. Losing a `DELIBERATE` one is a conflict."""
    numbered: tuple[str, str] | None = None
    """A list whose entries have a numeric `id`, and the field that holds the next free number."""
    identity: str | None = None
    """One id made in two clones is one document only if this field agrees. So is one entry of `numbered`."""
    atomic: tuple[str, ...] = ()
    """Fields whose insides are never mixed."""
    latest: tuple[str, ...] = ()
    """Fields where the greater value stands."""
    settled: Mapping[str, Callable[[Any, Any], Any]] = {}
    """Fields where a function of ours and theirs picks the value, and no conflict is recorded."""
    quiet: bool = False
    """Bookkeeping: the remote's value stands, and no conflict is recorded."""
    removal_wins: bool = False
    """Otherwise an edit on one side keeps a document that the other removed."""


class Kind(NamedTuple, Generic[D, Q]):
    """The declaration of one kind of document, with type `D` and the query parameters `Q`."""

    name: str
    """Also names its folder and its schema."""
    type: type[D]
    query: Callable[Q, Tags]
    """The class of its tags."""
    order: Callable[[D], str]
    tags: Callable[[D], Tags] = lambda doc: {}
    id_field: str = "id"
    defaults: Json = {}  # noqa: RUF012
    """For the fields that may be left out on input."""
    tidy: Callable[[D], D] = lambda doc: doc
    """Works out the fields that follow from others."""
    check: Callable[[D], str | None] = lambda doc: None
    """What is wrong with a document, where its schema can't tell."""
    words: Callable[[D], str] | None = None
    """The text that a search of the memories finds it by."""
    prose: Callable[[D], str] | None = None
    """The text that a search of past work finds it by. It is indexed more cheaply, since there is much more of it."""
    tombstone: str | None = None
    """The kind that must stand in for a removed one. Without that, the removal is damage."""
    volatile: tuple[str, ...] = ()
    """Dotted paths of heartbeats. A change to them is no new version, and shows in no diff."""
    verbatim: tuple[str, ...] = ()
    """Dotted paths where masking a secret would break the value, so that it is refused."""
    long: tuple[str, ...] = ()
    """Fields whose text may fill the whole document."""
    references: Mapping[str, str] = {}
    """Dotted paths that hold the ids of documents, and the kind of those. A rename follows them."""
    merge: Merge = Merge()
    in_trailers: bool = False
    """A commit's trailers name the documents of this kind that it changed, and the log finds it by them."""

    @property
    def blank(self) -> D:
        """An empty document to start from. The type checker checks the fields that `|` adds to it."""
        return cast(D, {})

    def fill(self, doc: Json) -> D:
        """Return a document with its defaults and derived fields filled in."""
        fresh = {
            name: value.copy() if type(value) in (list, dict) else value
            for name, value in self.defaults.items()
        }
        return self.tidy(cast(D, {**fresh, **doc}))

    @property
    def schema_file(self) -> str:
        """The name of its file in `schemas/`."""
        return f"{self.name}.v1.json"

    @property
    def schema_url(self) -> str:
        """The value of its documents' `$schema` field."""
        return SCHEMA_BASE + self.schema_file

    def id_of(self, doc: Json) -> str:
        """Return a document's id."""
        return str(doc[self.id_field])

    def path(self, doc_id: str) -> str:
        """Return the path in the state's tree of the document with this id."""
        shard = text.hex_digest(doc_id.lower().encode(), "sha1")[:2]
        return f"{self.name}/{shard}/{doc_id}.json"

    def stable(self, doc: Json) -> Doc:
        """Return a document without its version and heartbeats, for comparing."""
        left = {name: value for name, value in doc.items() if name != "version"}
        for path in self.volatile:
            left = _without(left, path.split("."))
        return left


AnyKind = Kind[Any, ...]


def _without(doc: Doc, path: list[str]) -> Doc:
    head, *rest = path
    if not rest:
        return {name: value for name, value in doc.items() if name != head}
    return {**doc, head: _without(doc[head], rest)} if isinstance(doc.get(head), dict) else doc


def at(doc: Json | None, path: str) -> Any:
    """Return the value at a dotted path, or None. The path is not type-checked, so avoid this for typed documents."""
    value: Any = doc
    for name in path.split("."):
        value = value.get(name) if isinstance(value, dict) else None
    return value
