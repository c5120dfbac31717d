"""`HookCall`: one call of a harness's hook, with what its payload says about the caller."""

from __future__ import annotations

import os
from functools import cached_property

from turgit import harnesses, log
from turgit.harnesses import base, instance
from turgit.harnesses.base import Harness, JsonObject
from turgit.hooks.harness import shell_text

TYPE_CHECKING = False
if TYPE_CHECKING:
    from turgit.harnesses.instance import Instance


class HookCall:
    """One call of a hook. `configured` is the harness whose file holds the hook, and `harness` the one that runs it."""

    def __init__(self, configured: Harness, hook: str, payload: JsonObject) -> None:
        self.hook = hook
        self.payload = payload
        self.configured = configured
        borrowers = map(harnesses.load, configured.borrowed_by)
        self.harness = next((each for each in borrowers if each.is_sender(payload, os.environ)), configured)
        self.session = self.harness.session(payload)
        self.subagent = self.harness.subagent(payload)
        self.shell_command = self.harness.shell_command(payload)
        log.debug("%s from %s, session %s, subagent %s", hook, self.harness.name, self.session, self.subagent)

    @cached_property
    def instance(self) -> Instance:
        """Return the running harness that made this call."""
        subagent = self.subagent
        if self.hook == base.SUBAGENT and not subagent:
            subagent = (
                "unnamed"  # the payload gives no id, but turgit must still learn that there is a subagent
            )
        return instance.find(self.harness, os.environ, self.session)._replace(
            subagent=subagent, is_main=subagent is None, delivers=self.hook in (base.DELIVER, base.PROMPT)
        )

    @cached_property
    def folder(self) -> str:
        """Return the agent's folder. Unlike the hook's own, it follows the agent into a worktree."""
        folders = self.harness.folders(self.payload) or [os.getcwd()]
        if len(folders) > 1 and not self.payload.get("cwd"):
            # In a workspace with several roots, a project's hook runs in that project's root.
            folders.sort(key=lambda folder: os.path.realpath(folder) != os.getcwd())
        return os.path.abspath(folders[0])

    @property
    def shell_folder(self) -> str:
        """Return the folder that the shell command starts in."""
        return os.path.join(self.folder, self.harness.shell_folder(self.payload))

    @property
    def caller_key(self) -> str:
        """Return a key that tells callers apart, without looking up which agent this is."""
        caller = self.session or str(os.getppid())
        return ascii((self.harness.name, caller, self.subagent, os.environ.get("TUR_AGENT_ID")))

    @cached_property
    def may_have_written(self) -> bool:
        """Return whether the hook follows a tool that may have changed files."""
        tool = self.harness.tool_name(self.payload)
        if self.hook != base.DELIVER or tool in self.harness.reading_tools:
            return False
        if tool.startswith(self.harness.server_prefix):
            return False  # those of turgit's tools that change files take their own snapshots
        if self.shell_command:
            return not shell_text.only_reads(self.shell_command)
        return bool(tool or self.harness.edited_files(self.payload))

    def is_duplicate(self, worktree: str | None) -> bool:
        """Return whether the harness runs this hook from another harness's file, and from its own as well."""
        return self.harness is not self.configured and self.harness.is_set_up(worktree, self.hook)

    def add_context(self, *paragraphs: str) -> JsonObject | None:
        """Return the answer that adds the paragraphs to the model's context, or None if all are empty."""
        text = "\n\n".join(filter(None, paragraphs))
        return self.harness.add_context(self.hook, text, self.payload) if text else None
