"""`tur doctor`."""

from __future__ import annotations

import contextlib
import os

from turgit import git, harnesses
from turgit.errors import StoreError, TurError
from turgit.harnesses import base
from turgit.harnesses.base import Harness
from turgit.model.kind import Doc
from turgit.runtime.workspace import Workspace
from turgit.setup import git_hooks, init
from turgit.store import repair
from turgit.supervise import verify
from turgit.sync import clocks, manual
from turgit.sync import record as sync_status
from turgit.tasks.dependencies import dependencies
from turgit.team import agents
from turgit.version import __version__
from turgit.worktrees import detection


def _check(name: str, ok: bool, detail: str, hint: str | None = None) -> Doc:
    return {"name": name, "ok": ok, "detail": detail, "hint": None if ok else hint}


def doctor(ws: Workspace, fix: bool = False) -> Doc:
    """Say what works and what doesn't. With `fix`, first mend what can be mended."""
    fixed = _fix(ws) if fix else []
    recent = git.version() >= git.OLDEST_VERSION
    writable = all(os.access(os.path.join(ws.repo.common_dir, name), os.W_OK) for name in ("objects", "refs"))
    checks = [
        _check(
            "git", recent, f"git {'.'.join(map(str, git.version()))}, turgit {__version__}", "upgrade git"
        ),
        _check(
            "git folder",
            writable,
            f"{ws.repo.common_dir} is {'writable' if writable else 'read-only'}",
            "allow writes to it; in a sandbox, add it to the writable folders",
        ),
        *_state(ws),
    ]
    hooks = init.inspect_hooks(ws.repo)
    problems = init.hook_problems(hooks)
    checks += [_check("hooks", False, problem) for problem in problems] or [
        _check("hooks", True, "git runs all of them")
    ]
    checks += _other_ways_in(ws, hooks)
    agent = sync = None
    with contextlib.suppress(StoreError):  # reported above
        agent = ws.run(agents.whoami)
        checks.append(_check("identity", True, f"you are {agent['id']} (by {agent['resolved_by']})"))
        detected = detection.describe(ws.run(detection.on_trunk))
        checks += [_check("project", True, line) for line in detected]
        sync = ws.run(sync_status.status)
        settled = not (sync["last_error"] or (sync["unsynced"] and not sync["read_only"]))
        remedy = ws.store.local.read(sync_status.NAME).get("hint") or (
            "tur sync" if sync["remote"] else sync_status.UNSHARED_ADVICE
        )
        checks.append(_check("sync", settled, sync_status.describe(sync), remedy))
        if doubt := clocks.doubt(ws.store):
            checks.append(_check("clock", False, doubt, clocks.ADVICE))
    return {
        "ok": all(each["ok"] for each in checks),
        "checks": checks,
        "fixed": fixed,
        "agent": agent,
        "hooks": hooks,
        "sync": sync,
    }


def _other_ways_in(ws: Workspace, hooks: list[Doc]) -> list[Doc]:
    """What is guarded in each tool that changes files here without plain git."""
    root = ws.repo.worktree
    if root is None:
        return []
    checks = [check for each in harnesses.load_all() if (check := _harness(ws, each, root, hooks))]
    if os.path.isdir(os.path.join(root, ".jj")):
        detail = "jj runs no git hooks, so its commits and pushes are unguarded, and get no trailers"
        hint = "run `tur guard PATH...` before a commit, and on the server: tur hook install --server"
        checks.append(_check("jj", False, detail, hint))
    return checks


def _harness(ws: Workspace, harness: Harness, root: str, hooks: list[Doc]) -> Doc | None:
    """None if there is no sign that it is used here."""
    name, mend = harness.name, f"tur setup {harness.name}"
    skips_gates = harness.turns_git_hooks_off and any(hook["via"] != "config" for hook in hooks)
    if not harness.is_set_up(root):
        has_files = os.path.exists(os.path.join(root, harness.hooks_file))
        if not (has_files or (ws.identity.harness and ws.identity.harness.name == name)):
            return None
        what = "edits, commits and pushes are" if skips_gates else "edits are"
        # Doing without the edit gate is a fair choice, as long as the commit gate stands.
        return _check(
            name, not skips_gates, f"not set up, so its {what} unguarded, and it gets no briefing", mend
        )
    from turgit.setup.harness import missing_programs, outdated

    try:
        due = outdated(harness, root)
    except TurError as error:
        return _check(name, False, error.message, f"mend the file, then: {mend}")
    if due:
        detail = f"{' and '.join(due)}: some of turgit's entries are missing or out of date"
        if skips_gates and not harness.is_set_up(root, base.SHELL):
            detail += ", and commits and pushes from its shell are unguarded"
        return _check(name, False, detail, mend)
    if missing := missing_programs():
        return _check(
            name, False, f"it won't find {' or '.join(missing)}", "add turgit's commands to the PATH"
        )
    detail = (
        "its edit tools are guarded"
        if harness.has_hook(base.EDIT)
        else "its edits are unguarded until a commit"
    )
    if skips_gates:
        detail += ", and so are git commands in its shell, but not those inside a script"
    return _check(name, True, f"set up; once it trusts this project, {detail}")


def _state(ws: Workspace) -> list[Doc]:
    try:
        damage, broken, documents = verify.inspect(ws.store)
    except TurError as error:
        return [_check("state", False, error.message, error.hint)]
    if damage or broken:
        return [_check("state", False, each.message, each.remedy) for each in (damage + broken)[:20]]
    return [_check("state", True, f"{documents} documents, all sound" if ws.store.tip() else "none yet")]


def _fix(ws: Workspace) -> list[str]:
    fixed = repair.repair(ws.store, lambda: manual.refetch(ws.store)) + ws.run(dependencies.mend)
    if user := ws.user_store():
        fixed += [f"in the user's store: {line}" for line in repair.repair(user)]
    before = git_hooks.inspect(ws.repo)
    wanted = ws.store.local.read("init").get("hooks", True) and ws.store.tip() and ws.repo.worktree
    if wanted and not all(hook["fires"] for hook in before) and git_hooks.install(ws.repo) != before:
        fixed.append("installed the hooks")
    return fixed
