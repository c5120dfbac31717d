"""What turgit must know about a harness. The defaults are Claude Code's ways, which the others mostly follow.

This module is loaded after every tool call, so it imports next to nothing.
"""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence

TYPE_CHECKING = False
if TYPE_CHECKING:
    from turgit.model.kind import Doc

# turgit's hooks. The manual says when each one fires, and what it does.
START, SUBAGENT, COMPACT, END, STATUS = "start", "subagent", "compact", "end", "status"
EDIT, SHELL, MCP = "edit", "shell", "mcp"
DELIVER, PROMPT, STOP, LIMIT = "deliver", "prompt", "stop", "limit"
REBRIEF = "rebrief"
"""An earlier name of `deliver` and `prompt`."""


class Event:
    """One of a harness's events, and the hook that it fires."""

    def __init__(
        self, hook: str, name: str, matcher: str = "", former_matcher: str = "", former_hook: str = ""
    ) -> None:
        self.hook = hook
        self.name = name
        self.matcher = matcher
        """The tools that it is for. Empty for all of them."""
        self.former_matcher = former_matcher
        self.former_hook = former_hook
        """These two are what an earlier release wrote instead. They still work, and `tur setup` replaces them."""


class Harness:
    name: str
    title: str

    # How to recognise it.

    programs: tuple[str, ...]
    """What its process is called."""
    session_variables: tuple[str, ...] = ()
    pid_variable = ""
    other_variables: tuple[str, ...] = ()
    """Further variables that only its own shell has."""

    def is_marked(self, env: Mapping[str, str]) -> bool:
        return any(map(env.get, (*self.session_variables, self.pid_variable, *self.other_variables)))

    # Its files.

    hooks_file: str
    events: Sequence[Event]
    hooks_format: int | None = None
    """The `version` that its hooks file must state."""
    plugin = ""
    """For a harness without a hooks format: the file in `hooks/` that becomes its `hooks_file`."""
    server_file = ""
    server_settings: Mapping[str, int] = {}
    """Settings that the server needs at the top level of that file."""
    has_status_line = False

    def command(self, hook: str = "") -> str:
        """`git-tur`, since another package has a `tur` too."""
        return f"git-tur hook run {self.name} {hook}"

    def hook_entry(self, event: Event, command: str, seconds: int) -> Doc:
        """What goes into the hooks file for one event, apart from the matcher."""
        return {"hooks": [{"type": "command", "command": command, "timeout": seconds}]}

    def server_entry(self, safe_tools: Sequence[str]) -> Doc:
        """What goes into the server file. `safe_tools` write the state, and run no command."""
        return {"type": "stdio", "command": "tur-mcp", "args": ["--harness", self.name]}

    def has_hook(self, hook: str) -> bool:
        return any(event.hook == hook for event in self.events)

    @property
    def announces_subagents(self) -> bool:
        return self.has_hook(SUBAGENT)

    def is_set_up(self, worktree: str | None, hook: str = "") -> bool:
        """Whether the project's files call this hook, or by default any of ours."""
        hook = "" if self.plugin else hook
        try:
            with open(os.path.join(worktree or os.devnull, self.hooks_file), "rb") as file:
                return self.command(hook).encode() in file.read().replace(b"\0", b"")  # UTF-16 too
        except OSError:
            return False

    def advice(self, git_folders: Sequence[str]) -> list[str]:
        """What the user has to do after `tur setup`."""
        return []

    # What it does around git and the server.

    prompts_first = False
    """A session's first prompt fires its hook before the session's start does."""
    turns_git_hooks_off = False
    """Its shell does, so the `shell` hook turns turgit's gates back on."""
    extra_arguments: tuple[str, ...] = ()
    """Arguments that it offers the model on every MCP tool, and then passes on to the server."""

    def session_of_call(self, meta: Doc) -> str | None:
        """The session that an MCP call comes from, where the request's `_meta` tells."""
        return None

    # Reading its payloads.

    borrowed_by: tuple[str, ...] = ()
    """Other harnesses that also run the hooks in its file."""
    session_fields: tuple[str, ...] = ("session_id",)
    subagent_field = ""
    """The field that only a subagent's payloads have. Empty if they can't be told from its parent's."""

    def sent(self, payload: Doc, env: Mapping[str, str]) -> bool:
        """Whether it is the one that fired a hook from another harness's file."""
        return False

    def folders(self, payload: Doc) -> list[str]:
        """Where the agent works, the likeliest place first."""
        return strings(payload.get("cwd"))

    def session(self, payload: Doc) -> str | None:
        """The conversation's id. A subagent has its parent's."""
        return first_id(*map(payload.get, self.session_fields))

    def subagent(self, payload: Doc) -> str | None:
        return first_id(payload.get(self.subagent_field))

    def ends_subagent(self, payload: Doc) -> bool:
        """Whether the tool that has just run was a subagent, in a harness that has no `subagent_field`."""
        return False

    def arguments(self, payload: Doc) -> Doc:
        """What the model gave the tool that is about to run."""
        return as_object(payload.get("tool_input"))

    shell_tool = "Bash"
    reading_tools: tuple[str, ...] = ()
    """Its tools that are known to change no file. So are turgit's own, or they take their own snapshots."""
    server_prefix = "mcp__tur__"

    def tool(self, payload: Doc) -> str:
        """The name of the tool that a hook fired for."""
        return first_id(payload.get("tool_name")) or ""

    def shell_command(self, payload: Doc) -> str:
        """What its shell is about to run, or has just run. Empty for any other tool."""
        command = self.arguments(payload).get("command")
        return command if isinstance(command, str) and self.tool(payload) in (self.shell_tool, "") else ""

    def shell_folder(self, payload: Doc) -> str:
        """Where that runs, if not in the session's folder."""
        return next(iter(strings(self.arguments(payload).get("workdir"))), "")

    def hit_limit(self, payload: Doc) -> bool:
        """Whether it has stopped because the account may use the model no more for now."""
        return False

    def edited(self, payload: Doc) -> list[str]:
        """The files that a tool is about to change."""
        return strings(self.arguments(payload).get("file_path"))

    def calls_our_server(self, payload: Doc) -> bool:
        """For a harness that may fire the `mcp` hook for other tools too."""
        return True

    def owes_briefing(self, payload: Doc) -> bool:
        """Whether this compaction must be made up for, since no event will mark its end."""
        return False

    def may_hold_back(self, payload: Doc) -> bool:
        """False if a hook has held this stop back already."""
        return not payload.get("stop_hook_active")

    # Answering. No answer allows a tool, since that would skip the user's own prompt.

    warns_before_tool = True
    """Whether a hook that lets a tool run can also put words into the model's context."""

    def tell(self, hook: str, words: str, payload: Doc) -> Doc:
        """Put words into the model's context."""
        names = [event.name for event in self.events if event.hook == hook]
        fired = payload.get("hook_event_name")
        name = fired if fired in names else names[0]
        return {"hookSpecificOutput": {"hookEventName": name, "additionalContext": words}}

    def deny(self, reason: str, payload: Doc) -> Doc:
        verdict = {"permissionDecision": "deny", "permissionDecisionReason": reason}
        return {"hookSpecificOutput": {"hookEventName": "PreToolUse", **verdict}}

    def with_arguments(self, arguments: Doc) -> Doc:
        """Have the tool run with these arguments instead."""
        return {"hookSpecificOutput": {"hookEventName": "PreToolUse", "updatedInput": arguments}}

    def hold_back(self, reason: str) -> Doc:
        """Keep the agent from stopping, and tell it why."""
        return {"decision": "block", "reason": reason}


def as_object(value: object) -> Doc:
    return value if isinstance(value, dict) else {}


def first_id(*values: object) -> str | None:
    return next((each[:200] for each in strings(*values)), None)


def strings(*values: object) -> list[str]:
    """Those of a payload's values that can be a name or a path."""
    return [value for value in values if isinstance(value, str) and value and _is_nameable(value)]


def _is_nameable(value: str) -> bool:
    try:
        return b"\0" not in os.fsencode(value) and len(value) < 32768
    except UnicodeEncodeError:
        return False
