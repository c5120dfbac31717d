"""`tur hook run HARNESS HOOK`. Whatever goes wrong, it exits 0: to a harness, a failure means "block the tool".

It runs after every tool call, so each hook's code, and even that for errors, is loaded only when it is needed.
"""

from __future__ import annotations

import json
import sys
from collections.abc import Sequence
from importlib import import_module

from turgit import harnesses
from turgit.harnesses import base
from turgit.hooks.harness.firing import Firing

TYPE_CHECKING = False
if TYPE_CHECKING:
    from turgit.model.kind import Doc

HOOKS = {
    base.START: ("session", "start"),
    base.SUBAGENT: ("session", "start_subagent"),
    base.EDIT: ("edit_gate", "judge"),
    base.SHELL: ("shell_gate", "judge"),
    base.MCP: ("server_folder", "pass_on"),
    base.DELIVER: ("after_tool", "look"),
    base.PROMPT: ("after_tool", "look"),
    base.REBRIEF: ("after_tool", "look"),
    base.STOP: ("delivery", "hold_back"),
    base.LIMIT: ("session", "offer_tasks"),
    base.COMPACT: ("compaction", "checkpoint"),
    base.END: ("session", "seal"),
    base.STATUS: ("status_line", "line"),
}


def main(harness: str, args: Sequence[str]) -> int:
    try:
        if answer := _answer(harness, args[0] if args else ""):
            # JSON goes out as ASCII, which no shell in between can garble.
            print(answer if isinstance(answer, str) else json.dumps(answer))
    except Exception as error:
        from turgit import failure

        problem = failure.as_tur_error(error)
        failure.say(f"tur: {problem.message} ({problem.hint})")
    return 0


def _answer(name: str, hook: str) -> Doc | str | None:
    payload = _payload() if hook in HOOKS else None
    if payload is None:
        from turgit.errors import UsageError, ValidationError

        if hook not in HOOKS:
            raise UsageError(f"name a hook: {', '.join(HOOKS)}")
        raise ValidationError(
            "the hook's input is not a JSON object", "a harness runs this command, and sends it one"
        )
    module, function = HOOKS[hook]
    firing = Firing(harnesses.load(name), hook, payload)
    # The edit gate and the status line also serve a user who wires them up by hand.
    if hook in (base.EDIT, base.STATUS):
        from turgit import git

        git.find_repository_early(firing.folder)
    elif not firing.harness.has_hook(firing.hook):
        return None
    answer: Doc | str | None = getattr(import_module(f"turgit.hooks.harness.{module}"), function)(firing)
    return answer


def _payload() -> Doc | None:
    data = b"" if sys.stdin is None or sys.stdin.isatty() else sys.stdin.buffer.read()
    try:
        # A stray byte in a file's content must not hide the file's name from the gate.
        payload = json.loads(data.decode(json.detect_encoding(data), "surrogateescape"), strict=False)
    except (ValueError, RecursionError):
        return None
    return payload if isinstance(payload, dict) else None
