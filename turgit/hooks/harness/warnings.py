"""Passes on the warnings of the gates that run before a tool. Some harnesses take them only after the tool."""

from __future__ import annotations

from turgit import text
from turgit.hooks.harness.firing import Firing
from turgit.model.kind import Doc
from turgit.runtime.workspace import Workspace

_RECORD = "held_warnings"
_MOST_CALLERS = 100
_MOST_WARNINGS = 10


def before_tool(firing: Firing, warnings: list[str]) -> Doc | None:
    """Return the answer that shows the warnings, or hold them for the hook after the tool."""
    if firing.harness.warns_before_tool:
        return firing.tell(text.printable("\n".join(f"tur: {each}" for each in warnings)))
    ws = firing.with_state() if warnings else None
    if ws:
        with ws.store.local.edit(_RECORD, _MOST_CALLERS) as held:
            merged = dict.fromkeys([*held.get(firing.caller_key, []), *warnings])
            held[firing.caller_key] = list(merged)[-_MOST_WARNINGS:]
    return None


def take_held(firing: Firing, ws: Workspace) -> list[str]:
    """Return and forget the warnings that were held for this caller."""
    if firing.harness.warns_before_tool or firing.caller_key not in ws.store.local.read(_RECORD):
        return []
    with ws.store.local.edit(_RECORD) as held:
        return list(held.pop(firing.caller_key, []))
