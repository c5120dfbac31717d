"""One firing of a hook: who fired it, where, and with what. The store is loaded only when a hook asks for it."""

from __future__ import annotations

import os
from functools import cached_property

from turgit import harnesses
from turgit.harnesses import base
from turgit.harnesses.base import Harness

TYPE_CHECKING = False
if TYPE_CHECKING:
    from turgit.harnesses.instance import Instance
    from turgit.model.kind import Doc
    from turgit.runtime.workspace import Workspace


class Firing:
    def __init__(self, configured: Harness, hook: str, payload: Doc) -> None:
        self.hook = next((event.hook for event in configured.events if event.former_hook == hook), hook)
        self._delivers = hook in (base.DELIVER, base.PROMPT)
        self.payload = payload
        self.configured = configured
        """The harness whose file holds the hook. `harness` is the one that runs it."""
        borrowers = map(harnesses.load, configured.borrowed_by)
        self.harness = next((each for each in borrowers if each.sent(payload, os.environ)), configured)
        self.session = self.harness.session(payload)
        self.subagent = self.harness.subagent(payload)

    @cached_property
    def instance(self) -> Instance:
        from turgit.harnesses import instance

        # Where the payload that starts a subagent gives it no id, the record must still learn that there is one.
        subagent = self.subagent or ("unnamed" if self.hook == base.SUBAGENT else None)
        return instance.find(self.harness, os.environ, self.session)._replace(
            subagent=subagent, is_main=subagent is None, delivers=self._delivers
        )

    @cached_property
    def folder(self) -> str:
        """The payload's folder follows the agent into a worktree, which our own does not."""
        folders = self.harness.folders(self.payload) or [os.getcwd()]
        if len(folders) > 1 and not self.payload.get("cwd"):
            # Of a workspace's several roots, a project's hook runs in its own.
            folders.sort(key=lambda folder: os.path.realpath(folder) != os.getcwd())
        return os.path.abspath(folders[0])

    def is_left_to_its_own(self, worktree: str | None) -> bool:
        """Whether the hook is in another harness's file, and the sender has the same one in its own."""
        return self.harness is not self.configured and self.harness.is_set_up(worktree, self.hook)

    def workspace(self, elsewhere: str | None = None) -> Workspace | None:
        """Where the agent is, or another worktree that it reaches into. None outside a repository."""
        if not os.path.isdir(folder := elsewhere or self.folder):
            return None
        from turgit import git

        git.find_repository_early(folder)
        from turgit.errors import NotARepositoryError
        from turgit.runtime.workspace import Workspace

        instance = self.instance._replace(is_main=False) if elsewhere else self.instance
        try:
            return Workspace(folder, harness=instance)
        except NotARepositoryError:
            return None

    def with_state(self, elsewhere: str | None = None) -> Workspace | None:
        """None also where turgit is not in use."""
        ws = self.workspace(elsewhere)
        return ws if ws and ws.store.tip() else None

    @property
    def run_id(self) -> str:
        """Tells this run of a session from an earlier one."""
        return f"{self.instance.pid} {self.session}"

    @property
    def caller_key(self) -> str:
        """Tells callers apart without asking who they are."""
        caller = self.session or str(os.getppid())
        return ascii((self.harness.name, caller, self.subagent, os.environ.get("TUR_AGENT_ID")))

    @cached_property
    def may_have_written(self) -> bool:
        """Whether the hook follows a tool that may have changed files."""
        harness, tool = self.harness, self.harness.tool(self.payload)
        if (
            self.hook != base.DELIVER
            or tool in harness.reading_tools
            or tool.startswith(harness.server_prefix)
        ):
            return False
        if command := harness.shell_command(self.payload):
            from turgit.hooks.harness import shell_text

            return not shell_text.only_reads(command)
        return bool(tool or harness.edited(self.payload))

    def tell(self, *paragraphs: str) -> Doc | None:
        words = "\n\n".join(filter(None, paragraphs))
        return self.harness.tell(self.hook, words, self.payload) if words else None
