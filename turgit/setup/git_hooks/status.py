"""Works out whether git will really run each of turgit's hooks, by following the route that git would take."""

from __future__ import annotations

import os
import re
from typing import NamedTuple, TypedDict

from turgit import git_folder, harnesses
from turgit.git import Repo, working_tree
from turgit.harnesses.base import SHELL
from turgit.setup.git_hooks import config_route, disk, lefthook, line_route, shims
from turgit.setup.git_hooks.layout import DISPLACED_SUFFIX, HOOKS, Layout

_INSTALL_HINT = "run: tur hook install"


class HookStatus(TypedDict):
    """One row of `tur hook list`. `problem` and `hint` are set if the hook won't fire."""

    hook: str
    installed: bool
    fires: bool
    via: str | None
    path: str | None
    problem: str | None
    hint: str | None


class Route(NamedTuple):
    """One way in which git can reach a hook of turgit's."""

    via: str
    path: str  # the file that calls the gate
    shim: str | None = None  # None if the user wrote the call


class Fault(NamedTuple):
    """Why a hook won't fire, and how to fix that."""

    problem: str
    hint: str


def inspect(repo: Repo) -> list[HookStatus]:
    """Return for each hook whether git will run it in this worktree. Nothing is written."""
    return [describe(hook, *found) for hook, found in zip(HOOKS, _best_routes(repo), strict=True)]


def _best_routes(repo: Repo) -> list[tuple[Route | None, Fault | None]]:
    """Return the best route to each hook and its fault, cached inside `working_tree.caching`."""

    def find() -> list[tuple[Route | None, Fault | None]]:
        layout = Layout(repo)
        return [_best_route(layout, hook) for hook in HOOKS]

    return working_tree.cached(("hook routes", repo.git_dir), find)


def older_programs(repo: Repo) -> dict[str, str]:
    """Return each older installation of `git-tur` that the hooks run, with its version."""
    routes = [route for route, _ in _best_routes(repo)]
    search_path = repo.env.get("PATH", "")
    programs = {shims.program_of(route.shim, search_path) for route in routes if route and route.shim}
    versions = {program: shims.older_version(program) for program in programs if program}
    return {program: version for program, version in versions.items() if version}


def describe(hook: str, route: Route | None, fault: Fault | None) -> HookStatus:
    """Return the status of a hook that has this route and this fault."""
    return {
        "hook": hook,
        "installed": route is not None,
        "fires": fault is None,
        "via": route.via if route else None,
        "path": route.path if route else None,
        "problem": fault.problem if fault else None,
        "hint": fault.hint if fault else None,
    }


def _best_route(layout: Layout, hook: str) -> tuple[Route | None, Fault | None]:
    """Return the first route to the hook that works, or else the first one with its fault."""
    found = (_route_in_config(layout, hook), _route_in_script(layout, hook), find_user_call(layout, hook))
    checked = [(route, _fault(layout, hook, route)) for route in found if route]
    if not checked:
        return _explain_missing(layout, hook)
    return min(checked, key=lambda pair: pair[1] is not None)


def find_user_call(layout: Layout, hook: str) -> Route | None:
    """Return the user's own call to the hook, in a script or a hook manager's config, if there is one."""
    slot = layout.slot(hook)
    worktree = layout.repo.worktree
    script = os.path.join(layout.folder + DISPLACED_SUFFIX, hook) if shims.is_ours(slot) else slot
    places = []
    if layout.husky or disk.is_executable(script):
        places.append(Route(_via(layout, hook), script))
    if worktree and layout.is_pre_commit_script(hook):
        places.append(Route("pre-commit", os.path.join(worktree, ".pre-commit-config.yaml")))
    if worktree and lefthook.is_script(slot):
        places += [Route("lefthook", os.path.join(worktree, name)) for name in lefthook.configs(worktree)]
    return next((route for route in places if calls_gate(route.path, hook)), None)


def calls_gate(path: str, hook: str) -> bool:
    """Return whether a script or a hook manager's config runs turgit's hook directly."""
    call = re.compile(rf"""(\btur["']? hook run |\bid:\s*["']?tur-){hook}(?![\w-])""")
    return any(map(call.search, disk.uncommented_lines(path)))


def _route_in_config(layout: Layout, hook: str) -> Route | None:
    shim = config_route.shim_path(layout, hook)
    if config_route.is_set(layout, hook) and os.path.isfile(shim):
        return Route("config", os.path.join(layout.repo.common_dir, "config"), shim)
    return None


def _route_in_script(layout: Layout, hook: str) -> Route | None:
    """Return the route through the hook's script, if that is a shim or sources one."""
    slot = layout.slot(hook)
    shim = line_route.shim_path(layout, hook)
    if shims.is_ours(slot):
        return Route(_via(layout, hook), slot, slot)
    if os.path.isfile(shim) and (line_route.has_line(slot, hook) or lefthook.sources_ours(slot, hook)):
        return Route(_via(layout, hook), slot, shim)
    return None


def _via(layout: Layout, hook: str) -> str:
    """Return the hook manager that runs the hook's script, or `file` if git runs it directly."""
    slot = layout.slot(hook)
    if layout.husky:
        return "husky"
    if lefthook.is_script(slot):
        return "lefthook"
    return "file" if slot == layout.entry(hook) else "pre-commit"


def _fault(layout: Layout, hook: str, route: Route) -> Fault | None:
    """Return why git won't reach the hook by this route, or None if it will."""
    env = layout.repo.env
    if route.via == "config":
        if not layout.runs_config_hooks:
            return Fault("it is in git's config, where only git 2.54 and later look for hooks", _INSTALL_HINT)
        key = config_route.disabled_by(layout, hook)
        if key:
            return Fault(f"git config {key} turns it off", f"run: git config {key} true")
    elif layout.overridden and (fault := _overridden_fault(layout)):
        return fault
    elif route.via == "husky":
        if not disk.is_executable(layout.entry(hook)):
            hint = "run here: npx husky && tur hook install (git 2.54 and later need only the second)"
            return Fault(f"husky is not set up in this worktree: no hooks in {layout.folder}", hint)
        if env.get("HUSKY") == "0":
            return Fault("HUSKY=0 turns husky's hooks off", "unset HUSKY")
    elif route.shim and not disk.is_executable(route.path):
        return Fault(
            f"{route.path} is not executable", _INSTALL_HINT if route.shim == route.path else "chmod +x it"
        )
    elif route.via == "lefthook" and env.get("LEFTHOOK") == "0" and not line_route.has_line(route.path, hook):
        return Fault("LEFTHOOK=0 turns lefthook's hooks off", "unset LEFTHOOK")
    if route.shim and not shims.program_of(route.shim, env.get("PATH", "")):
        return Fault("git-tur is neither where the hook expects it nor on the PATH", _INSTALL_HINT)
    return None


def _overridden_fault(layout: Layout) -> Fault | None:
    """Return the fault of a shell that overrides `core.hooksPath`, unless a harness hook turns the gates back on."""
    for harness in harnesses.load_all():
        if harness.turns_git_hooks_off and harness.has_variables_in(layout.repo.env):
            if harness.is_set_up(layout.repo.worktree, SHELL):
                return None
            return Fault(
                f"the shell of {harness.title} turns git's hooks off", f"run: tur setup {harness.name}"
            )
    return Fault("a GIT_CONFIG_* variable sets core.hooksPath in this shell", "unset it")


def _explain_missing(layout: Layout, hook: str) -> tuple[Route | None, Fault]:
    """Return why no route leads to the hook, along with any shim that git no longer reaches."""
    slot = layout.slot(hook)
    stranded = os.path.join(layout.default_folder, hook)
    route = Route("file", stranded, stranded) if shims.is_ours(stranded) else None
    if not layout.private and not layout.runs_config_hooks:
        # The same words for every hook, so that six faults with one cause read as one.
        call = 'git tur hook run NAME "$@" || exit'
        fix = (
            f"upgrade git to 2.54 and run `tur hook install`, or have each {layout.slot('NAME')} run: {call}"
        )
        if not layout.in_worktree:
            return route, Fault(
                f"git runs the hooks in {layout.folder}, which other repositories may share", fix
            )
        obstacle = line_route.obstacle(slot, layout.husky)
        if obstacle:
            return route, Fault(f"{slot} {obstacle}, so turgit can't add its line", fix)
        fault = _fault(layout, hook, Route("husky", slot)) if layout.husky else None
        if fault:
            return route, fault
        if not can_hold_hooks(layout):
            hint = "make core.hooksPath an absolute path, or unset it; then run: tur hook install"
            return route, Fault(
                f"core.hooksPath leads through a file in this worktree: {layout.folder}", hint
            )
    if route:
        return route, Fault(f"core.hooksPath sends git to {layout.folder}, past our hook", _INSTALL_HINT)
    if os.path.isdir(layout.shims_folder) and os.path.exists(slot):
        return None, Fault(f"{slot} doesn't run the gate; another tool may have replaced ours", _INSTALL_HINT)
    return None, Fault("it is not installed", _INSTALL_HINT)


def can_hold_hooks(layout: Layout) -> bool:
    """Return whether the hooks folder exists or can be made. In a linked worktree, `.git/hooks` can't."""
    return os.path.isdir(git_folder.nearest_existing(layout.folder))
