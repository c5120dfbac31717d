"""Personas: the principles and protocols in an agent's briefing, and which persona is active."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING, cast

from turgit import text, tokens
from turgit.errors import KeyNotFoundError, ValidationError
from turgit.memory import stores
from turgit.model import PERSONA_FILE
from turgit.model.kind import Json
from turgit.model.memory import PERSONA, Constitution, Memory
from turgit.store import codec, limits, yaml_files
from turgit.store.local import Record
from turgit.store.operation import query, write
from turgit.store.transaction import Transaction
from turgit.store.view import View
from turgit.team import sessions

if TYPE_CHECKING:
    from turgit.model.results import ShownPersona

PROJECT, USER, BUILT_IN = "project", "user", "built-in"
_CHOICE: Record[dict[str, str]] = Record("persona")  # the `name` that was chosen for this clone
# Where YAML needs plain spaces, but text copied from a web page may have no-break ones.
_YAML_SPACING = re.compile(r"^[\xa0 -]*(?:\w+:\xa0+)?", re.MULTILINE)
_FENCED = re.compile(r"```\w*\r?\n(.*\n)```", re.DOTALL)
_CLAIM_FIRST = "Claim a task and its files before you edit."
_SLEEP_LAST = "Hand over before your context ends, then sleep."
_KEEP_RECORDS = "Check items off. Note decisions: tur note TEXT."
DONE_BY_A_RUNNER = (_CLAIM_FIRST, _KEEP_RECORDS, _SLEEP_LAST)
"""The built-in principles that a runner's agent is not shown, since the runner does that or its prompt says it."""
DEFAULT: Constitution = {
    "name": "default",
    "aleph": "Leave the work so that any agent could take it up.",
    "principles": [
        _CLAIM_FIRST,
        _KEEP_RECORDS,
        "Call work done only when its tests pass.",
        _SLEEP_LAST,
    ],
    "protocols": ["Search earlier lessons: tur recall WORDS. Keep a lesson: tur learn TEXT."],
}


def id_of(name: str) -> str:
    """Return the id for a persona's name: a slug, or a hash if the name is not ASCII."""
    plain = re.sub(r"[^a-z0-9._-]+", "-", name.casefold()).strip("-")
    if name.isascii() and plain:
        return plain[:128]
    return "persona-" + text.hex_digest(name.casefold().encode("utf-8", "replace"))[:12]


def can_see_memory(name: str, memory: Memory) -> bool:
    """Return whether the named persona may see the memory. A persona's memories are private to it."""
    return not memory["persona"] or memory["persona"] == id_of(name)


def _shown(content: Json, where: str, source: str | None) -> ShownPersona:
    defaults = {"version": "1", "aleph": "", "principles": [], "protocols": []}
    return cast("ShownPersona", {**defaults, **content}) | {"store": where, "yaml": source}


def _all_personas(view: View) -> list[ShownPersona]:
    """Return every persona, in the order of precedence."""
    source, content = view.file(PERSONA_FILE)
    users = stores.in_user_store(view, lambda user: user.find(PERSONA)) or []
    return [
        *([_shown(content, PROJECT, source)] if content else []),
        *(_shown(each["content"], USER, each["yaml"]) for each in users if each["is_default"]),
        _shown(DEFAULT, BUILT_IN, None),
        *(_shown(each["content"], PROJECT, each["yaml"]) for each in view.scan(PERSONA)),
        *(_shown(each["content"], USER, each["yaml"]) for each in users if not each["is_default"]),
    ]


def _find(known: list[ShownPersona], name: str | None) -> ShownPersona | None:
    return next((each for each in known if name and id_of(each["name"]) == id_of(name)), None)


def _active(view: View, known: list[ShownPersona]) -> ShownPersona:
    """Return the session's persona, else this clone's choice, else the first that is known."""
    session = sessions.current(view)
    session_choice = session.get("persona") if session else None
    return _find(known, session_choice) or _find(known, view.local.read(_CHOICE).get("name")) or known[0]


@query
def get(view: View, name: str | None = None) -> ShownPersona:
    """Return the named persona, else the session's, this clone's, the project's, the user's or the built-in one."""
    known = _all_personas(view)
    persona = _active(view, known) if name is None else _find(known, name)
    if persona is None:
        names = text.list_first([each["name"] for each in known], 10)
        raise KeyNotFoundError(f"there is no persona {text.one_line(name or '', 60)}", f"there are: {names}")
    return persona


@query
def list_personas(view: View) -> list[ShownPersona]:
    """Return every persona, with the active one marked."""
    known = _all_personas(view)
    active = _active(view, known)
    return [{**each, "active": each is active} for each in known]


def as_yaml(persona: ShownPersona) -> str:
    """Return the persona's YAML source, or generate one for the built-in persona."""
    content = {name: value for name, value in persona.items() if name not in ("store", "yaml")}
    return persona["yaml"] or yaml_files.dump(content)


def rule_text(rule: object) -> str:
    """Return a principle or protocol as one line. It may be text, a list, or a mapping with a name."""
    if isinstance(rule, list):
        return "; ".join(map(rule_text, rule))
    if not isinstance(rule, dict):
        return str(rule)
    if "name" not in rule:
        return "; ".join(f"{name}: {rule_text(value)}" for name, value in rule.items())
    details = [
        rule_text(value) for name, value in rule.items() if name not in ("name", "avatar", "weight") and value
    ]
    return ": ".join(filter(None, (str(rule["name"]), "; ".join(details))))


@write("persona.init", work=False)
def create(
    tx: Transaction, name: str | None, aleph: str | None, principles: list[str], for_user: bool
) -> ShownPersona:
    """Create a persona with the built-in one's values as defaults, or return the existing one of that name."""
    where = USER if for_user else PROJECT
    name = name or where
    existing = _find([each for each in _all_personas(tx) if each["store"] == where], name)
    if existing and (aleph or principles):
        raise ValidationError(
            f"there is a persona {name} already", "export it, edit the file, and import that"
        )
    content = {
        "name": name,
        "version": "1",
        "aleph": aleph or DEFAULT["aleph"],
        "principles": principles or DEFAULT["principles"],
        "protocols": DEFAULT["protocols"],
    }
    return existing or import_yaml(tx, yaml_files.dump(content), "the persona", for_user)


@write("persona.import", work=False)
def import_yaml(tx: Transaction, source: str, origin: str, for_user: bool = False) -> ShownPersona:
    """Make a YAML file the project's persona, or keep it in the user's store."""
    limits.check(source, origin, limits.DOCUMENT)
    fenced = _FENCED.fullmatch(source.strip())
    if fenced:  # as copied from a chat or a page
        source = fenced[1]
    source = _YAML_SPACING.sub(lambda found: found[0].replace("\xa0", " "), source)
    source, checked = codec.decode_file(PERSONA_FILE, tx.masked(source).encode(), origin)
    content = cast(Constitution, checked)
    _warn_if_long(tx, content)
    if for_user:
        stores.change_user_store(tx, "persona.import", lambda user: _store_inactive(user, source, content))
        return _shown(content, USER, source)
    old_source, old = cast(tuple[str, Constitution], tx.file(PERSONA_FILE))
    tx.did(f"makes {content['name']} the project's persona")
    if old and id_of(old["name"]) != id_of(content["name"]):
        _store_inactive(tx, old_source, old)
    inactive_copy = tx.get(PERSONA, id_of(content["name"]))
    if inactive_copy:
        tx.delete(PERSONA, inactive_copy)
    tx.put_file(PERSONA_FILE, source)
    tx.afterwards.append(lambda: tx.local.write(_CHOICE, {}))
    return _shown(content, PROJECT, source)


def _warn_if_long(view: View, content: Constitution) -> None:
    cost = sum(tokens.estimate(rule_text(rule)) + 2 for rule in content.get("principles", []))
    budget = view.setting("budget.tokens")
    if cost > budget / 2:
        view.warn(
            f"its principles take {cost} of a briefing's {budget} tokens, and are never cut, so wake may fail. "
            "Move some to protocols, or raise budget.tokens"
        )


def _store_inactive(tx: Transaction, source: str, content: Constitution) -> None:
    """Keep a persona as a document, so that it can be chosen later."""
    persona_id = id_of(content["name"])
    tx.did(f"keeps persona {content['name']}")
    old = tx.get(PERSONA, persona_id) or PERSONA.blank
    tx.put(PERSONA, old | {"id": persona_id, "yaml": source, "content": content})


@write("persona.set", work=False)
def choose(tx: Transaction, name: str, for_user: bool = False) -> ShownPersona:
    """Make a persona the active one. One of the user's is chosen only locally, so it never reaches a remote."""
    persona = get(tx, name)
    if for_user:
        persona = _find([each for each in _all_personas(tx) if each["store"] != PROJECT], name) or persona
        if persona["store"] == PROJECT:
            raise ValidationError(
                f"{name} belongs to this project", "export it, and import that with --global"
            )
        stores.change_user_store(tx, "persona.set", lambda user: _make_default(user, persona["name"]))
        active = get(tx)
        if active["name"] != persona["name"]:
            tx.warn(
                f"here agents still wake as {active['name']}; to change that too, run it without --global"
            )
    elif persona["store"] == PROJECT:
        import_yaml(tx, as_yaml(persona), PERSONA_FILE)
    else:
        tx.afterwards.append(lambda: tx.local.write(_CHOICE, {"name": persona["name"]}))
    return persona


def _make_default(user: Transaction, name: str) -> None:
    user.did(f"makes {name} the default persona")
    for each in user.find(PERSONA):
        user.put(PERSONA, each | {"is_default": each["id"] == id_of(name)})
