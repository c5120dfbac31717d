"""The interface of a harness. The defaults are those of Claude Code, which the others mostly follow.

This module is loaded after every tool call, so it must not import anything slow.
"""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence

JsonObject = dict[str, object]
"""A payload from a harness, an answer to it, or an entry in one of its files. The values are unchecked."""

# The names of turgit's hooks. The manual says when each one fires, and what it does.
START, SUBAGENT, COMPACT, END, STATUS = "start", "subagent", "compact", "end", "status"
EDIT, SHELL, MCP = "edit", "shell", "mcp"
DELIVER, PROMPT, STOP, LIMIT = "deliver", "prompt", "stop", "limit"
HOOKS = (START, SUBAGENT, EDIT, SHELL, MCP, DELIVER, PROMPT, STOP, LIMIT, COMPACT, END, STATUS)


class Event:
    """An event of a harness, and the turgit hook that it fires. `matcher` limits it to some tools."""

    def __init__(self, hook: str, name: str, matcher: str = "") -> None:
        self.hook = hook
        self.name = name
        self.matcher = matcher


class Harness:
    """How to recognise one harness, set it up, read its payloads and answer them."""

    name: str
    title: str
    headless_line = ""
    """The built-in shell line for `tur run --with NAME`. It reads the prompt from stdin."""

    # Recognising it.

    programs: tuple[str, ...]
    """The names that its process may have."""
    session_variables: tuple[str, ...] = ()
    pid_variable = ""
    other_variables: tuple[str, ...] = ()
    """Further environment variables that only its own shell has."""

    def has_variables_in(self, env: Mapping[str, str]) -> bool:
        """Return whether the environment has a variable that this harness sets."""
        return any(map(env.get, (*self.session_variables, self.pid_variable, *self.other_variables)))

    # Setting it up.

    hooks_file: str
    events: Sequence[Event]
    hooks_format: int | None = None
    """The `version` that its hooks file must state."""
    plugin = ""
    """For a harness without a hooks format: the file in `hooks/` that becomes its `hooks_file`."""
    server_file = ""
    shares_server_file = False
    """Another harness reads that file too, so the server must learn the harness's name from the MCP client."""
    server_settings: Mapping[str, int] = {}
    """Settings that the server needs at the top level of that file."""
    has_status_line = False
    advice = ""
    """What the user should know after `tur setup`."""

    def command(self, hook: str = "") -> str:
        """Return the command that runs a hook. It uses `git-tur`, because another package has a `tur` too."""
        return f"git-tur hook run {self.name} {hook}"

    def hook_entry(self, event: Event, command: str, timeout_seconds: int) -> JsonObject:
        """Return the hooks file's entry for one event, without the matcher."""
        return {"hooks": [{"type": "command", "command": command, "timeout": timeout_seconds}]}

    def server_entry(self, safe_tools: Sequence[str]) -> JsonObject:
        """Return the entry for turgit's MCP server. `safe_tools` write the state, but run no command."""
        args = [] if self.shares_server_file else ["--harness", self.name]
        return {"type": "stdio", "command": "tur-mcp", "args": args}

    def setup_notes(self, git_folders: Sequence[str]) -> list[str]:
        """Return the notes that `tur setup` prints for this harness."""
        return [self.advice] if self.advice else []

    def has_hook(self, hook: str) -> bool:
        """Return whether any event of this harness fires the hook."""
        return any(event.hook == hook for event in self.events)

    @property
    def announces_subagents(self) -> bool:
        """Return whether a hook fires when a subagent starts."""
        return self.has_hook(SUBAGENT)

    def is_set_up(self, worktree: str | None, hook: str = "") -> bool:
        """Return whether the worktree's hooks file calls this hook, or by default any of turgit's."""
        command = self.command() if self.plugin else self.command(hook)
        try:
            with open(os.path.join(worktree or os.devnull, self.hooks_file), "rb") as file:
                return command.encode() in file.read().replace(b"\0", b"")  # this also works for UTF-16
        except OSError:
            return False

    # How it treats git and the MCP server.

    prompts_first = False
    """The hook for a session's first prompt fires before the hook for the session's start."""
    turns_git_hooks_off = False
    """Its shell disables git's hooks, so the `shell` hook has to turn turgit's gates back on."""
    extra_arguments: tuple[str, ...] = ()
    """Arguments that it offers the model on every MCP tool, and then passes on to the server."""

    def session_of_call(self, meta: JsonObject) -> str | None:
        """Return the session that an MCP call comes from, if the request's `_meta` names it."""
        return None

    # Reading its payloads.

    borrowed_by: tuple[str, ...] = ()
    """Other harnesses that also run the hooks in its file."""
    session_fields: tuple[str, ...] = ("session_id",)
    subagent_field = ""
    """The field that only a subagent's payloads have. Empty if they look like those of its parent."""
    shell_tools: tuple[str, ...] = ("Bash", "")
    """The names of its shell tool. With "", a payload that names no tool counts too."""
    shell_folder_argument = "workdir"
    path_arguments: tuple[str, ...] = ("file_path",)
    reading_tools: tuple[str, ...] = ()
    """Its tools that are known to change no file."""
    server_prefix = "mcp__tur__"
    """How the names of turgit's MCP tools start."""

    def is_sender(self, payload: JsonObject, env: Mapping[str, str]) -> bool:
        """Return whether this harness sent the payload, to a hook in another harness's file."""
        return False

    def folders(self, payload: JsonObject) -> list[str]:
        """Return the folders where the agent may be working, the most likely first."""
        return strings(payload.get("cwd"))

    def session(self, payload: JsonObject) -> str | None:
        """Return the conversation's id. A subagent has the id of its parent."""
        return first_id(*map(payload.get, self.session_fields))

    def subagent(self, payload: JsonObject) -> str | None:
        """Return the subagent's id, if the payload comes from a subagent."""
        return first_id(payload.get(self.subagent_field))

    def ends_subagent(self, payload: JsonObject) -> bool:
        """Return whether the tool that just ran was a subagent. Only needed without a `subagent_field`."""
        return False

    def tool_name(self, payload: JsonObject) -> str:
        """Return the name of the tool that the hook fired for, or an empty string."""
        return first_id(payload.get("tool_name")) or ""

    def arguments(self, payload: JsonObject) -> JsonObject:
        """Return the arguments that the model gave the tool."""
        return as_object(payload.get("tool_input"))

    def shell_command(self, payload: JsonObject) -> str:
        """Return the shell tool's command, or an empty string for any other tool."""
        command = self.arguments(payload).get("command")
        if isinstance(command, str) and self.tool_name(payload) in self.shell_tools:
            return command
        return ""

    def shell_folder(self, payload: JsonObject) -> str:
        """Return the folder that the shell command runs in, or an empty string for the session's folder."""
        return first_string(self.arguments(payload).get(self.shell_folder_argument))

    def edited_files(self, payload: JsonObject) -> list[str]:
        """Return the files that an edit tool changes."""
        return strings(*map(self.arguments(payload).get, self.path_arguments))

    def calls_our_server(self, payload: JsonObject) -> bool:
        """Return whether the tool is one of turgit's. Some harnesses fire the `mcp` hook for others too."""
        return True

    def hit_usage_limit(self, payload: JsonObject) -> bool:
        """Return whether the agent stopped because its account reached a usage limit."""
        return False

    def needs_deferred_briefing(self, payload: JsonObject) -> bool:
        """Return whether a later hook must give the briefing, because no event marks this compaction's end."""
        return False

    def may_block_stop(self, payload: JsonObject) -> bool:
        """Return whether the agent may be kept from stopping, which is allowed once for each stop."""
        return not payload.get("stop_hook_active")

    # Answering. There is no answer for "allow", since that would skip the user's own permission prompt.

    warns_before_tool = True
    """A hook that lets a tool run can also add text to the model's context."""

    def add_context(self, hook: str, text: str, payload: JsonObject) -> JsonObject:
        """Return the answer that adds text to the model's context."""
        names = [event.name for event in self.events if event.hook == hook]
        name = payload.get("hook_event_name")
        if name not in names:
            name = names[0]
        return {"hookSpecificOutput": {"hookEventName": name, "additionalContext": text}}

    def deny(self, reason: str, payload: JsonObject) -> JsonObject:
        """Return the answer that keeps the tool from running."""
        verdict = {"permissionDecision": "deny", "permissionDecisionReason": reason}
        return {"hookSpecificOutput": {"hookEventName": "PreToolUse", **verdict}}

    def replace_arguments(self, arguments: JsonObject) -> JsonObject:
        """Return the answer that runs the tool with these arguments instead."""
        return {"hookSpecificOutput": {"hookEventName": "PreToolUse", "updatedInput": arguments}}

    def block_stop(self, reason: str) -> JsonObject:
        """Return the answer that keeps the agent from stopping, and tells it why."""
        return {"decision": "block", "reason": reason}


def as_object(value: object) -> JsonObject:
    """Return the value if it is a JSON object, and otherwise an empty one."""
    return value if isinstance(value, dict) else {}


def strings(*values: object) -> list[str]:
    """Return those values that are non-empty strings and usable as a name or a path."""
    return [value for value in values if isinstance(value, str) and value and _is_usable_as_path(value)]


def first_string(*values: object) -> str:
    """Return the first value that is usable as a name or a path, or an empty string."""
    return next(iter(strings(*values)), "")


def first_id(*values: object) -> str | None:
    """Return the first value that is a usable string, cut to the length of an id."""
    return first_string(*values)[:200] or None


def _is_usable_as_path(value: str) -> bool:
    try:
        return b"\0" not in os.fsencode(value) and len(value) < 32768
    except UnicodeEncodeError:
        return False
