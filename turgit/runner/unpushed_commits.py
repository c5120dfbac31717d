"""Tells a person, before a run that pushes, which of their commits its agents will not get."""

from __future__ import annotations

import shlex
from collections.abc import Sequence

from turgit import harnesses, text
from turgit.errors import UsageError
from turgit.git import Repo
from turgit.harnesses.headless import STREAMS
from turgit.runner.agents import Agent
from turgit.store.operation import query
from turgit.store.view import View
from turgit.supervise import catch_up
from turgit.tasks.commits import own_commits
from turgit.worktrees import task_branch


@query
def check(view: View, agents: Sequence[Agent]) -> str | None:
    """Return a warning if tasks will start without commits of the local trunk.

    Raise if those commits set up the harness of one of the agents, which would then work without turgit's hooks.
    """
    repo = view.repo
    refs = own_commits.branches(view)
    trunk = refs.require_trunk()
    ours, theirs = refs.local(trunk), refs.on_remote(trunk)
    if not ours or not theirs or ours == theirs:
        return None
    start = task_branch.trunk_with_landed_work(view, will_push=True)
    count = len(repo.run("rev-list", ours, f"^{start}", "--").text.split())
    if not count:
        return None
    push = shlex.join(("git", "push", refs.remote or "origin", trunk))
    if not repo.is_ancestor(theirs, ours):
        push = f"{catch_up.command(refs)} && {push}"
    problem = (
        f"the local {trunk} has {text.plural(count, 'unpushed commit')} that agents won't see, "
        f"because tasks start from {refs.remote}/{trunk}"
    )
    missing = sorted(_set_up_files(repo, ours, agents) - _set_up_files(repo, start, agents))
    if missing:
        raise UsageError(
            f"{problem}. They need turgit's set-up in {text.list_first(missing)}",
            f"push first, and then run again: {push}",
        )
    return f"Warning: {problem}. Landings won't update your {trunk} either. To push it: {push}"


def _set_up_files(repo: Repo, commit: str, agents: Sequence[Agent]) -> set[str]:
    """Return the files of the agents' harnesses that have turgit's hooks or MCP server in a commit."""
    used = [name for name, stream in STREAMS.items() if any(each.stream is stream for each in agents)]
    return {
        path
        for harness in map(harnesses.load, used)
        for path, mark in ((harness.hooks_file, harness.command()), (harness.server_file, "tur-mcp"))
        if path and mark in repo.run("cat-file", "blob", f"{commit}:{path}").text
    }
