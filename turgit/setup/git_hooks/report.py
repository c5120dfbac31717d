"""Works out whether git will really run one gate, by following the way that git would take."""

from __future__ import annotations

import os
import re
from typing import Any, NamedTuple

from turgit import harnesses
from turgit.harnesses.base import SHELL
from turgit.setup.git_hooks import config, disk, lefthook, lines, shims
from turgit.setup.git_hooks.layout import KEPT, Layout

INSTALL = "run: tur hook install"


class Wire(NamedTuple):
    via: str
    path: str  # the file that calls the gate
    shim: str | None = None  # none where the user wrote the call


class Fault(NamedTuple):
    problem: str
    hint: str


def describe(layout: Layout, hook: str) -> dict[str, Any]:
    wires = [*filter(None, (_in_config(layout, hook), _in_slot(layout, hook), by_user(layout, hook)))]
    judged = [(wire, _fault(layout, hook, wire)) for wire in wires]
    wire, fault = min(judged, key=lambda pair: pair[1] is not None) if judged else _missing(layout, hook)
    return {
        "hook": hook,
        "installed": wire is not None,
        "fires": fault is None,
        "via": wire.via if wire else None,
        "path": wire.path if wire else None,
        "problem": fault.problem if fault else None,
        "hint": fault.hint if fault else None,
    }


def by_user(layout: Layout, hook: str) -> Wire | None:
    """A call to the gate that the user put in a script or a manager's config. Ours would be a second."""
    slot, worktree = layout.slot(hook), layout.repo.worktree
    script = os.path.join(layout.folder + KEPT, hook) if shims.is_ours(slot) else slot
    places = [Wire(_via(layout, hook), script)] if layout.husky or disk.is_executable(script) else []
    if worktree and layout.has_pre_commit(hook):
        places.append(Wire("pre-commit", os.path.join(worktree, ".pre-commit-config.yaml")))
    if worktree and lefthook.is_script(slot):
        places += [Wire("lefthook", os.path.join(worktree, name)) for name in lefthook.configs(worktree)]
    return next((wire for wire in places if calls_gate(wire.path, hook)), None)


def calls_gate(path: str, hook: str) -> bool:
    call = re.compile(rf"""(\btur["']? hook run |\bid:\s*["']?tur-){hook}(?![\w-])""")
    return any(map(call.search, lines.commands_in(path)))


def _in_config(layout: Layout, hook: str) -> Wire | None:
    shim = config.script(layout, hook)
    if config.is_set(layout, hook) and os.path.isfile(shim):
        return Wire("config", os.path.join(layout.repo.common_dir, "config"), shim)
    return None


def _in_slot(layout: Layout, hook: str) -> Wire | None:
    slot, shim = layout.slot(hook), lines.script(layout, hook)
    if shims.is_ours(slot):
        return Wire(_via(layout, hook), slot, slot)
    if os.path.isfile(shim) and (lines.is_in(slot, hook) or lefthook.sources_ours(slot, hook)):
        return Wire(_via(layout, hook), slot, shim)
    return None


def _via(layout: Layout, hook: str) -> str:
    slot = layout.slot(hook)
    if layout.husky:
        return "husky"
    if lefthook.is_script(slot):
        return "lefthook"
    return "file" if slot == layout.entry(hook) else "pre-commit"


def _fault(layout: Layout, hook: str, wire: Wire) -> Fault | None:
    env = layout.repo.env
    if wire.via == "config":
        if not layout.runs_config_hooks:
            return Fault("it is in git's config, where only git 2.54 and later look for hooks", INSTALL)
        if key := config.disabled_by(layout, hook):
            return Fault(f"git config {key} turns it off", f"run: git config {key} true")
    elif layout.overridden and (fault := _turned_off(layout)):
        return fault
    elif wire.via == "husky":
        if not disk.is_executable(layout.entry(hook)):
            hint = "run here: npx husky && tur hook install (git 2.54 and later need only the second)"
            return Fault(f"husky is not set up in this worktree: no hooks in {layout.folder}", hint)
        if env.get("HUSKY") == "0":
            return Fault("HUSKY=0 turns husky's hooks off", "unset HUSKY")
    elif wire.shim and not disk.is_executable(wire.path):
        return Fault(f"{wire.path} is not executable", INSTALL if wire.shim == wire.path else "chmod +x it")
    elif wire.via == "lefthook" and env.get("LEFTHOOK") == "0" and not lines.is_in(wire.path, hook):
        return Fault("LEFTHOOK=0 turns lefthook's hooks off", "unset LEFTHOOK")
    if wire.shim and not shims.finds_program(wire.shim, env.get("PATH", "")):
        return Fault("git-tur is neither where the hook expects it nor on the PATH", INSTALL)
    return None


def _turned_off(layout: Layout) -> Fault | None:
    """None in the shell of a harness whose own hook turns the gates back on."""
    for harness in harnesses.load_all():
        if harness.turns_git_hooks_off and harness.is_marked(layout.repo.env):
            if harness.is_set_up(layout.repo.worktree, SHELL):
                return None
            return Fault(
                f"the shell of {harness.title} turns git's hooks off", f"run: tur setup {harness.name}"
            )
    return Fault("a GIT_CONFIG_* variable sets core.hooksPath in this shell", "unset it")


def _missing(layout: Layout, hook: str) -> tuple[Wire | None, Fault]:
    """Why nothing on git's way leads to the gate."""
    slot = layout.slot(hook)
    stranded = os.path.join(layout.default_folder, hook)
    wire = Wire("file", stranded, stranded) if shims.is_ours(stranded) else None
    if not layout.private and not layout.runs_config_hooks:
        # The same words for every hook, so that six faults with one cause read as one.
        each, call = layout.slot("NAME"), 'git tur hook run NAME "$@" || exit'
        mend = f"upgrade git to 2.54 and run `tur hook install`, or have each {each} run: {call}"
        if not layout.in_worktree:
            return wire, Fault(
                f"git runs the hooks in {layout.folder}, which other repositories may share", mend
            )
        if obstacle := lines.obstacle(slot, layout.husky):
            return wire, Fault(f"{slot} {obstacle}, so turgit can't add its line", mend)
        if layout.husky and (fault := _fault(layout, hook, Wire("husky", slot))):
            return wire, fault
        if not can_hold_hooks(layout):
            hint = "make core.hooksPath an absolute path, or unset it; then run: tur hook install"
            return wire, Fault(f"core.hooksPath leads through a file in this worktree: {layout.folder}", hint)
    if wire:
        return wire, Fault(f"core.hooksPath sends git to {layout.folder}, past our hook", INSTALL)
    if os.path.isdir(layout.home) and os.path.exists(slot):
        return None, Fault(f"{slot} doesn't run the gate; another tool may have replaced ours", INSTALL)
    return None, Fault("it is not installed", INSTALL)


def can_hold_hooks(layout: Layout) -> bool:
    """False for `core.hooksPath=.git/hooks` in a linked worktree, where `.git` is a file."""
    folder = layout.folder
    while not os.path.lexists(folder):
        folder = os.path.dirname(folder)
    return os.path.isdir(folder)
