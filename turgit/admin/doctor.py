"""`tur doctor`."""

from __future__ import annotations

import contextlib
import os

from turgit import __version__, git
from turgit.admin import init
from turgit.errors import StoreError, TurError
from turgit.hooks import install
from turgit.kinds import Doc
from turgit.lifecycle import verify
from turgit.lifecycle.workspace import Workspace
from turgit.store import repair
from turgit.swarm import agents
from turgit.sync import manual
from turgit.sync import status as sync_status
from turgit.tasks import rules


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
        _check("hooks", True, "all of them fire")
    ]
    agent = sync = None
    with contextlib.suppress(StoreError):  # reported above
        agent = ws.run(agents.whoami)
        checks.append(_check("identity", True, f"you are {agent['id']} (by {agent['resolved_by']})"))
        sync = ws.run(sync_status.status)
        settled = not (sync["unsynced"] or sync["last_error"])
        checks.append(_check("sync", settled, sync_status.describe(sync), "tur sync"))
    return {
        "ok": all(each["ok"] for each in checks),
        "checks": checks,
        "fixed": fixed,
        "agent": agent,
        "hooks": hooks,
        "sync": sync,
    }


def _state(ws: Workspace) -> list[Doc]:
    try:
        damage, broken, documents = verify.inspect(ws.store)
    except TurError as error:
        return [_check("state", False, error.message, error.hint)]
    if damage or broken:
        return [_check("state", False, each.message, each.remedy) for each in (damage + broken)[:20]]
    return [_check("state", True, f"{documents} documents, all sound" if ws.store.tip() else "none yet")]


def _fix(ws: Workspace) -> list[str]:
    fixed = repair.repair(ws.store, lambda: manual.refetch(ws.store)) + ws.run(rules.mend)
    if user := ws.user_store():
        fixed += [f"in the user's store: {line}" for line in repair.repair(user)]
    before = install.inspect(ws.repo)
    wanted = ws.store.local.read("init").get("hooks", True) and ws.store.tip() and ws.repo.worktree
    if wanted and not all(hook["fires"] for hook in before) and install.install(ws.repo) != before:
        fixed.append("installed the hooks")
    return fixed
