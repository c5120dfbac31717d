"""Turns the verdict of a gate before a tool into the harness's answer, and logs it."""

from __future__ import annotations

from turgit import log, text
from turgit.errors import TurError
from turgit.harnesses.base import JsonObject
from turgit.hooks.harness import records, workspaces
from turgit.hooks.harness.call import HookCall


def deny(call: HookCall, refusal: TurError) -> JsonObject:
    """Return the answer that stops the tool, with the error's message and hint."""
    log.debug("%s: refused: %s", call.hook, refusal.message)
    return call.harness.deny(text.printable(f"{refusal.message}\nhint: {refusal.hint}"), call.payload)


def allow(call: HookCall, warnings: list[str]) -> JsonObject | None:
    """Return the answer that shows the warnings. If the harness takes none before a tool, hold them for later."""
    log.debug("%s: passed, with %s warnings", call.hook, len(warnings))
    if call.harness.warns_before_tool:
        return call.add_context(format_warnings(warnings))
    ws = workspaces.open_with_state(call) if warnings else None
    if ws:
        records.hold_warnings(call, ws.store.local, warnings)
    return None


def format_warnings(warnings: list[str]) -> str:
    """Return the warnings as lines of text for the model."""
    return text.printable("\n".join(f"tur: {warning}" for warning in warnings))
