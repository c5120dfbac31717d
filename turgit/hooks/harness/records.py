"""The local records in which one hook leaves something for a later one."""

from __future__ import annotations

import time

from turgit.hooks.harness import quick_check
from turgit.hooks.harness.call import HookCall
from turgit.store.local import Local, Record

# For each caller: its folder, the time, the index tags of its inbox, and their summary.
_INBOX_CACHE: Record[dict[str, tuple[str, float, list[str], str]]] = Record(
    quick_check.CACHE_NAME, max_keys=100
)
_STARTED: Record[dict[str, bool]] = Record("started", max_keys=100)
_PENDING_BRIEFINGS: Record[dict[str, bool]] = Record("compacted", max_keys=50)
_HELD_WARNINGS: Record[dict[str, list[str]]] = Record("held_warnings", max_keys=100)
_MAX_HELD_WARNINGS = 10


def cache_inbox(call: HookCall, local: Local, tags: list[str], summary: str) -> None:
    """Cache the summary of the caller's inbox, for `quick_check`."""
    with local.edit(_INBOX_CACHE) as cache:
        cache.pop(call.caller_key, None)
        cache[call.caller_key] = (call.folder, time.time(), tags, summary)


def clear_inbox_cache(local: Local, only: HookCall | None = None) -> None:
    """Make the next hook after a tool run in full, for one caller or for all."""
    with local.edit(_INBOX_CACHE) as cache:
        if only:
            cache.pop(only.caller_key, None)
        else:
            cache.clear()


def mark_started(call: HookCall, local: Local) -> None:
    """Record that the start hook has run for this session, in this process of the harness."""
    with local.edit(_STARTED) as started:
        started[f"{call.instance.pid} {call.session}"] = True


def has_started(call: HookCall, local: Local) -> bool:
    """Return whether the start hook has run for this session, in this process of the harness."""
    return f"{call.instance.pid} {call.session}" in local.read(_STARTED)


def request_briefing(call: HookCall, local: Local) -> None:
    """Have the next hook after a tool or a prompt give the caller a new briefing."""
    with local.edit(_PENDING_BRIEFINGS) as pending:
        pending[_conversation_key(call)] = True
    clear_inbox_cache(local)


def pop_pending_briefing(call: HookCall, local: Local) -> bool:
    """Return whether a briefing was requested, and clear the request. Of parallel hooks, only one gets True."""
    key = _conversation_key(call)
    if key not in local.read(_PENDING_BRIEFINGS):
        return False
    with local.edit(_PENDING_BRIEFINGS) as pending:
        return bool(pending.pop(key, None))


def _conversation_key(call: HookCall) -> str:
    return f"{call.harness.name} {call.subagent or call.session or call.instance.pid}"


def hold_warnings(call: HookCall, local: Local, warnings: list[str]) -> None:
    """Keep a gate's warnings for the hook after the tool."""
    with local.edit(_HELD_WARNINGS) as held:
        merged = dict.fromkeys([*held.get(call.caller_key, []), *warnings])
        held[call.caller_key] = list(merged)[-_MAX_HELD_WARNINGS:]


def pop_held_warnings(call: HookCall, local: Local) -> list[str]:
    """Return and forget the warnings that were held for this caller."""
    if call.harness.warns_before_tool or call.caller_key not in local.read(_HELD_WARNINGS):
        return []
    with local.edit(_HELD_WARNINGS) as held:
        return list(held.pop(call.caller_key, []))
