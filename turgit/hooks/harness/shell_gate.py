"""The hook before a shell command. An ordinary command passes without loading the store."""

from __future__ import annotations

from turgit import log
from turgit.harnesses.base import JsonObject
from turgit.hooks.harness import discard_gate, git_gates, shell_text, tool_start
from turgit.hooks.harness.call import HookCall


def check_command(call: HookCall) -> JsonObject | None:
    """Deny a command that would discard another agent's work, and turn the git gates on if they are off."""
    if shell_text.only_reads(call.shell_command):
        log.debug("shell: passed, since the command only reads")
        return None
    answer = None
    if shell_text.may_discard(call.shell_command) or shell_text.may_skip_push_gate(call.shell_command):
        is_denied, answer = discard_gate.check(call)
        if is_denied:
            return answer
    else:
        log.debug("shell: passed, since the command discards no work")
    tool_start.mark(call)
    if call.harness.turns_git_hooks_off and "git" in call.shell_command:
        return git_gates.turn_gates_on(call) or answer
    return answer
