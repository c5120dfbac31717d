"""`tur hook run HARNESS HOOK`: reads the payload, runs one hook and prints its answer."""

from __future__ import annotations

import _thread  # built in, so it costs no start-up time, as `threading` would
import json
import sys
from collections.abc import Sequence
from importlib import import_module

from turgit import errors, failure, harnesses, log
from turgit.harnesses import base
from turgit.harnesses.base import JsonObject
from turgit.hooks.harness import quick_check
from turgit.hooks.harness.call import HookCall

# The module and the function of each hook.
HOOKS = {
    base.START: ("session_start", "start_session"),
    base.SUBAGENT: ("session_start", "start_subagent"),
    base.EDIT: ("edit_gate", "check_edit"),
    base.SHELL: ("shell_gate", "check_command"),
    base.MCP: ("mcp_folder", "add_cwd_argument"),
    base.DELIVER: ("after_tool", "after_tool_or_prompt"),
    base.PROMPT: ("after_tool", "after_tool_or_prompt"),
    base.STOP: ("after_tool", "before_stop"),
    base.LIMIT: ("session_end", "after_api_error"),
    base.COMPACT: ("compaction", "write_checkpoint"),
    base.END: ("session_end", "end_session"),
    base.STATUS: ("status_line", "status_line"),
}
_MAX_PAYLOAD_BYTES = 64 * 2**20
_PAYLOAD_SECONDS = 3


def run_harness_hook(harness: str, args: Sequence[str]) -> int:
    """Run a hook and print its answer. Always return 0, since a harness takes a failure to mean "block the tool"."""
    hook = args[0] if args else ""
    try:
        answer = _answer(harness, hook)
        if answer:
            # JSON goes out as ASCII, which no shell in between can garble.
            print(answer if isinstance(answer, str) else json.dumps(answer))
    except Exception as error:
        problem = failure.as_tur_error(error)
        log.debug("%s %s: failed, and blocks nothing", harness, hook)
        failure.say(f"tur: {problem.message} ({problem.hint})")
    return 0


def _answer(harness: str, hook: str) -> JsonObject | str | None:
    """Return the hook's answer to the payload on stdin."""
    payload = _read_payload() if hook else None
    if hook not in HOOKS or payload is None:
        raise _bad_call(harness, hook)
    call = HookCall(harnesses.load(harness), hook, payload)
    # The edit gate and the status line also serve a user who wires them up by hand.
    if hook not in (base.EDIT, base.STATUS) and not call.harness.has_hook(hook):
        log.debug("%s: skipped, since %s has no such hook", hook, call.harness.name)
        return None
    if hook in (base.DELIVER, base.PROMPT) and quick_check.has_nothing_to_do(call):
        log.debug("%s: skipped, since no file was written and no message is new", hook)
        return None
    module, function = HOOKS[hook]
    answer: JsonObject | str | None = getattr(import_module(f"turgit.hooks.harness.{module}"), function)(call)
    return answer


def _bad_call(harness: str, hook: str) -> Exception:
    """Return the error for a hook name that is missing or unknown, or else for a bad payload."""
    if not hook:
        return errors.UsageError(f"name a hook: {', '.join(HOOKS)}")
    if hook not in HOOKS:
        message = f"there is no hook named {hook}, only: {', '.join(HOOKS)}"
        return errors.UsageError(message, f"if an earlier release wrote this call, run: tur setup {harness}")
    return errors.ValidationError(
        "the hook's input is not a JSON object", "a harness runs this command, and sends it one"
    )


def _read_payload() -> JsonObject | None:
    """Return the JSON object on stdin, or None if there is none."""
    if sys.stdin is None or sys.stdin.isatty():
        return None
    data = _read_stdin()
    try:
        # A stray byte in a file's content must not hide the file's name from the gate.
        payload = json.loads(data.decode(json.detect_encoding(data), "surrogateescape"), strict=False)
    except (ValueError, RecursionError):
        return None
    return payload if isinstance(payload, dict) else None


def _read_stdin() -> bytes:
    """Return what arrives on stdin within the limits of size and time, so that endless input blocks no tool."""
    # Unbuffered, since Python aborts at its exit if a thread is still inside a buffered read.
    stream = getattr(sys.stdin.buffer, "raw", sys.stdin.buffer)
    data = bytearray()
    reading = _thread.allocate_lock()

    def read() -> None:
        try:
            while len(data) <= _MAX_PAYLOAD_BYTES:
                chunk = stream.read(65536)
                if not chunk:
                    break
                data.extend(chunk)
        except OSError as error:
            log.debug("stdin can't be read: %s", error)
        finally:
            reading.release()

    reading.acquire()
    _thread.start_new_thread(read, ())
    reading.acquire(timeout=_PAYLOAD_SECONDS)
    return bytes(data)
