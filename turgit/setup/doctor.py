"""`tur doctor`: checks git, the state, the hooks, the harnesses and the sync, and repairs what it can."""

from __future__ import annotations

import os
import shutil
from collections.abc import Iterator
from typing import TYPE_CHECKING, TypedDict

from turgit import git, harnesses, log
from turgit.errors import StoreError, TurError
from turgit.git import working_tree
from turgit.harnesses import base
from turgit.harnesses.base import Harness
from turgit.runtime.workspace import Workspace
from turgit.setup import harness as harness_setup
from turgit.setup import init
from turgit.setup.git_hooks import installer, shims, status
from turgit.setup.git_hooks.status import HookStatus
from turgit.store import repair
from turgit.store.local import INIT
from turgit.supervise import old_files, verify
from turgit.sync import clock_skew, record, sync_and_join, sync_status
from turgit.tasks.dependencies import dependencies
from turgit.team import agents
from turgit.version import __version__
from turgit.worktrees import detection

if TYPE_CHECKING:
    from turgit.model.results import SyncStatus, Whoami

_CHOSEN_ID = "the id that turgit has chosen for you here, as it does for people and agents alike"
_ID_SOURCES = {
    "flag": "which you gave with --agent-id",
    "environment": "which TUR_AGENT_ID or a runner has set",
    "branch": "the agent that holds this branch's task",
    "parent": "the agent that started you",
    "worktree": "the agent that last worked here",
}


class Check(TypedDict):
    """One line of the report. Only a failed check has a hint."""

    name: str
    ok: bool
    detail: str
    hint: str | None


class Report(TypedDict):
    """All that `tur doctor` found and fixed."""

    ok: bool
    checks: list[Check]
    fixed: list[str]
    agent: Whoami | None
    hooks: list[HookStatus]
    sync: SyncStatus | None


def _check(name: str, ok: bool, detail: str, hint: str | None = None) -> Check:
    return {"name": name, "ok": ok, "detail": detail, "hint": None if ok else hint}


def doctor(ws: Workspace, fix: bool = False) -> Report:
    """Report what works and what doesn't. With `fix`, first repair what can be repaired."""
    fixed = _repair(ws) if fix else []
    checks = [*_check_git(ws), *_check_state(ws)]
    checks += [_check("old files", False, problem) for problem in old_files.secure(ws.repo, ws.store.local)]
    with working_tree.caching():
        hooks = init.inspect_hooks(ws.repo)
        older = status.older_programs(ws.repo)
    problems = init.hook_problems(hooks)
    checks += [_check("hooks", False, problem) for problem in problems]
    for program, version in older.items():
        checks.append(
            _check("hooks", False, f"they run the older turgit {version}: {program}", "tur hook install")
        )
    if not (problems or older):
        checks.append(_check("hooks", True, "git runs all of them"))
    if ws.repo.worktree:
        checks += _check_tools(ws, ws.repo.worktree, hooks)
    agent = sync = None
    with log.ignoring(StoreError):  # the check of the state has reported it
        agent = ws.run(agents.whoami)
        source = _ID_SOURCES.get(
            agent["resolved_by"],
            _CHOSEN_ID,
        )
        checks.append(_check("identity", True, f"your actions are recorded as {agent['id']}, {source}"))
        detected = detection.describe(ws.run(detection.on_trunk))
        checks += [_check("project", True, line) for line in detected]
        sync = ws.run(sync_status.status)
        checks += _check_sync(ws, sync)
    ok = all(check["ok"] for check in checks)
    return {"ok": ok, "checks": checks, "fixed": fixed, "agent": agent, "hooks": hooks, "sync": sync}


def _check_git(ws: Workspace) -> Iterator[Check]:
    """Check that git is new enough, and that the git folder is writable."""
    versions = f"git {'.'.join(map(str, git.version()))}, turgit {__version__}"
    yield _check("git", git.version() >= git.OLDEST_VERSION, versions, "upgrade git")
    writable = all(os.access(os.path.join(ws.repo.common_dir, name), os.W_OK) for name in ("objects", "refs"))
    detail = f"{ws.repo.common_dir} is {'writable' if writable else 'read-only'}"
    hint = "allow writes to it; in a sandbox, add it to the writable folders"
    yield _check("git folder", writable, detail, hint)


def _check_state(ws: Workspace) -> list[Check]:
    """Check that every stored document is readable and valid."""
    try:
        damage, broken, documents = verify.find_problems(ws.store)
    except TurError as error:
        return [_check("state", False, error.message, error.hint)]
    if damage or broken:
        return [_check("state", False, each.message, each.remedy) for each in (damage + broken)[:20]]
    return [_check("state", True, f"{documents} documents, all sound" if ws.store.tip() else "none yet")]


def _check_sync(ws: Workspace, sync: SyncStatus) -> Iterator[Check]:
    """Check that the state has reached the remote, and that this machine's clock agrees with the others."""
    is_synced = not sync["last_error"] and (sync["read_only"] or not sync["unsynced"])
    default_hint = "tur sync" if sync["remote"] else record.UNSHARED_ADVICE
    hint = ws.store.local.read(record.RECORD).get("hint") or default_hint
    yield _check("sync", is_synced, sync_status.describe(sync), hint)
    clock_problem = clock_skew.describe_skew(ws.store)
    if clock_problem:
        yield _check("clock", False, clock_problem, clock_skew.ADVICE)


def _check_tools(ws: Workspace, root: str, hooks: list[HookStatus]) -> Iterator[Check]:
    """Check each harness that is used in this worktree, the section in AGENTS.md, and jj."""
    for harness in harnesses.load_all():
        is_caller = ws.identity.harness and ws.identity.harness.name == harness.name
        if is_caller or os.path.exists(os.path.join(root, harness.hooks_file)):
            yield _check_harness(harness, root, hooks)
    if os.path.exists(os.path.join(root, "AGENTS.md")):
        yield from _check_agents_md(root)
    if os.path.isdir(os.path.join(root, ".jj")):
        detail = "jj runs no git hooks, so its commits and pushes are unguarded, and get no trailers"
        hint = "run `tur guard PATH...` before a commit, and on the server: tur hook install --server"
        yield _check("jj", False, detail, hint)


def _check_agents_md(root: str) -> Iterator[Check]:
    """Yield a failed check if the section from `tur setup agents-md` is there, but out of date."""

    with log.ignoring(TurError):  # the file is the user's, and no hook depends on it
        outdated = harness_setup.outdated_instructions(root)
        if outdated:
            detail = f"{' and '.join(outdated)}: turgit's section is out of date"
            yield _check("agents-md", False, detail, "tur setup agents-md")


def _check_harness(harness: Harness, root: str, hooks: list[HookStatus]) -> Check:
    """Check that a harness's files are up to date, and say what is guarded in it."""
    name = harness.name
    setup = f"tur setup {name}"
    skips_gates = harness.turns_git_hooks_off and any(hook["via"] != "config" for hook in hooks)
    if not harness.is_set_up(root):
        what = "edits, commits and pushes are" if skips_gates else "edits are"
        # Doing without the edit gate is a fair choice, as long as the commit gate runs.
        return _check(
            name, not skips_gates, f"not set up, so its {what} unguarded, and it gets no briefing", setup
        )
    try:
        outdated = harness_setup.outdated(harness, root)
    except TurError as error:
        return _check(name, False, error.message, f"mend the file, then: {setup}")
    if outdated:
        detail = f"{' and '.join(outdated)}: some of turgit's entries are missing or out of date"
        if skips_gates and not harness.is_set_up(root, base.SHELL):
            detail += ", and commits and pushes from its shell are unguarded"
        return _check(name, False, detail, setup)
    missing = " or ".join(harness_setup.missing_programs())
    if missing:
        return _check(name, False, f"it won't find {missing}", "add turgit's commands to the PATH")
    program = shutil.which("git-tur")
    version = program and shims.older_version(program)
    if version:
        detail = f"its hooks run the older turgit {version}: {program}"
        return _check(name, False, detail, "uninstall that one, or put this one before it on the PATH")
    detail = "its edits are unguarded until a commit"
    if harness.has_hook(base.EDIT):
        detail = "its edit tools are guarded"
    if skips_gates:
        detail += ", and so are git commands in its shell, but not those inside a script"
    state = "set up"
    if harness.headless_line and not shutil.which(name):  # it may still be used through an editor
        state += f", but `{name}` is not on the PATH, so `tur run --with {name}` can't start it"
    return _check(name, True, f"{state}; once it trusts this project, {detail}")


def _repair(ws: Workspace) -> list[str]:
    """Repair the project's and the user's store, and reinstall missing hooks. Return a line for each repair."""
    fixed = repair.repair(ws.store, lambda: sync_and_join.refetch(ws.store)) + ws.run(dependencies.repair)
    user_store = ws.user_store()
    if user_store:
        fixed += [f"in the user's store: {line}" for line in repair.repair(user_store)]
    before = status.inspect(ws.repo)
    wants_hooks = ws.store.local.read(INIT).get("hooks", True) and ws.store.tip() and ws.repo.worktree
    if wants_hooks and status.older_programs(ws.repo):
        installer.install(ws.repo)
        fixed.append("pointed the hooks at this installation")
    elif wants_hooks and not all(hook["fires"] for hook in before) and installer.install(ws.repo) != before:
        fixed.append("installed the hooks")
    return fixed
