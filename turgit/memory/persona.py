"""Personas: the constitution that an agent wakes with."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING, Any, cast

from turgit import text, tokens
from turgit.errors import KeyNotFoundError, ValidationError
from turgit.memory import stores
from turgit.model import PERSONA_FILE
from turgit.model.kind import Json
from turgit.model.memory import PERSONA, Constitution, Memory
from turgit.store import codec, limits
from turgit.store.operation import query, write
from turgit.store.transaction import Transaction
from turgit.store.view import View
from turgit.team import sessions

if TYPE_CHECKING:
    from turgit.model.results import ShownPersona

PROJECT, USER, BUILT_IN = "project", "user", "built-in"
_CHOICE = "persona"
# Where YAML needs a space, and a page may have a no-break one.
_SPACING = re.compile(r"^[\xa0 -]*(?:\w+:\xa0+)?", re.MULTILINE)
_FENCED = re.compile(r"```\w*\r?\n(.*\n)```", re.DOTALL)
DEFAULT: Constitution = {
    "name": "default",
    "aleph": "Leave the work so that any agent could take it up.",
    "principles": [
        "Claim a task and its files before you edit.",
        "Check items off and write notes as you go.",
        "Call work done only when its tests pass.",
        "Hand over before your context ends, then sleep.",
    ],
    "protocols": ['Ask before you guess: tur recall "your question". Keep a lesson: tur learn TEXT.'],
}


def id_of(name: str) -> str:
    plain = re.sub(r"[^a-z0-9._-]+", "-", name.casefold()).strip("-")
    if name.isascii() and plain:
        return plain[:128]
    import hashlib

    return "persona-" + hashlib.sha256(name.casefold().encode("utf-8", "replace")).hexdigest()[:12]


def may_see(name: str, memory: Memory) -> bool:
    """A persona's memories are its own."""
    return not memory["persona"] or memory["persona"] == id_of(name)


def _shown(content: Json, where: str, source: str | None) -> ShownPersona:
    defaults = {"version": "1", "aleph": "", "principles": [], "protocols": []}
    return cast("ShownPersona", {**defaults, **content}) | {"store": where, "yaml": source}


def _known(view: View) -> list[ShownPersona]:
    """Every persona, in the order in which one is picked when none is named."""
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


def _picked(view: View, known: list[ShownPersona]) -> ShownPersona:
    session = sessions.current(view)
    wishes = (session and session.get("persona"), view.local.read(_CHOICE).get("name"))
    return next(filter(None, (_find(known, name) for name in wishes)), known[0])


@query
def get(view: View, name: str | None = None) -> ShownPersona:
    """The persona named, else the session's, this clone's, the project's, the user's, or the built-in one."""
    known = _known(view)
    persona = _picked(view, known) if name is None else _find(known, name)
    if persona is None:
        names = text.some([each["name"] for each in known], 10)
        raise KeyNotFoundError(f"there is no persona {text.one_line(name or '', 60)}", f"there are: {names}")
    return persona


@query
def list_personas(view: View) -> list[ShownPersona]:
    known = _known(view)
    active = _picked(view, known)
    return [{**each, "active": each is active} for each in known]


def as_yaml(persona: ShownPersona) -> str:
    from turgit.store import yaml_files

    return str(
        persona["yaml"] or yaml_files.dump({k: v for k, v in persona.items() if k not in ("store", "yaml")})
    )


def rule_text(rule: Any) -> str:
    """A principle or protocol on one line. It may be text, or a mapping with a name and details."""
    if not isinstance(rule, dict):
        return "; ".join(map(rule_text, rule)) if isinstance(rule, list) else str(rule)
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
    """Start a persona from the built-in one."""
    from turgit.store import yaml_files

    name = name or (USER if for_user else PROJECT)
    existing = _find([each for each in _known(tx) if each["store"] == (USER if for_user else PROJECT)], name)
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
    return existing or store(tx, yaml_files.dump(content), "the persona", for_user)


@write("persona.import", work=False)
def store(tx: Transaction, source: str, origin: str, for_user: bool = False) -> ShownPersona:
    """Make a YAML file the project's persona, or keep it in the user's store."""
    limits.check(source, origin, limits.DOCUMENT)
    if fenced := _FENCED.fullmatch(source.strip()):  # as copied from a chat or a page
        source = fenced[1]
    source = _SPACING.sub(lambda found: found[0].replace("\xa0", " "), source)
    source, checked = codec.decode_file(PERSONA_FILE, tx.masked(source).encode(), origin)
    content = cast(Constitution, checked)
    _warn_if_long(tx, content)
    if for_user:
        stores.change_user_store(tx, "persona.import", lambda user: shelve(user, source, content))
        return _shown(content, USER, source)
    old_source, old = cast(tuple[str, Constitution], tx.file(PERSONA_FILE))
    tx.did(f"makes {content['name']} the project's persona")
    if old and id_of(old["name"]) != id_of(content["name"]):
        shelve(tx, old_source, old)
    if shelved := tx.get(PERSONA, id_of(content["name"])):
        tx.delete(PERSONA, shelved)
    tx.put_file(PERSONA_FILE, source)
    tx.afterwards.append(lambda: tx.local.write(_CHOICE, {}))
    return _shown(content, PROJECT, source)


def _warn_if_long(view: View, content: Constitution) -> None:
    cost = sum(tokens.estimate(rule_text(rule)) + 2 for rule in content.get("principles", []))
    if cost > (budget := view.setting("budget.tokens")) / 2:
        view.warn(
            f"its principles take {cost} of a briefing's {budget} tokens, and are never cut, so wake may fail. "
            "Move some to protocols, or raise budget.tokens"
        )


def shelve(tx: Transaction, source: str, content: Constitution) -> None:
    persona_id = id_of(content["name"])
    tx.did(f"keeps persona {content['name']}")
    old = tx.get(PERSONA, persona_id) or PERSONA.blank
    tx.put(PERSONA, old | {"id": persona_id, "yaml": source, "content": content})


@write("persona.set", work=False)
def choose(tx: Transaction, name: str, for_user: bool = False) -> ShownPersona:
    """Pick a persona. One of the user's is picked for this clone alone, so that it never reaches a remote."""
    persona = get(tx, name)
    if for_user:
        persona = _find([each for each in _known(tx) if each["store"] != PROJECT], name) or persona
        if persona["store"] == PROJECT:
            raise ValidationError(
                f"{name} belongs to this project", "export it, and import that with --global"
            )
        stores.change_user_store(tx, "persona.set", lambda user: _make_default(user, persona["name"]))
        if (active := get(tx))["name"] != persona["name"]:
            tx.warn(
                f"here agents still wake as {active['name']}; to change that too, run it without --global"
            )
    elif persona["store"] == PROJECT:
        store(tx, as_yaml(persona), PERSONA_FILE)
    else:
        tx.afterwards.append(lambda: tx.local.write(_CHOICE, {"name": persona["name"]}))
    return persona


def _make_default(user: Transaction, name: str) -> None:
    user.did(f"makes {name} the default persona")
    for each in user.find(PERSONA):
        user.put(PERSONA, each | {"is_default": each["id"] == id_of(name)})
