"""`tur setup`: wires a harness up, in files that a team can commit."""

from __future__ import annotations

import os
import shutil
from importlib.util import find_spec

from turgit import harnesses
from turgit.errors import NotARepositoryError, UsageError
from turgit.harnesses.base import Harness
from turgit.model.kind import Doc
from turgit.runtime.workspace import Workspace
from turgit.setup.harness import files, instructions, wiring

AGENTS_MD = "agents-md"
TARGETS = (*sorted(harnesses.NAMES), AGENTS_MD)


def run(ws: Workspace, target: str, remove: bool = False, status_line: bool = False) -> Doc:
    """Add turgit to a harness's files, or take it out. If one of them can't be parsed, none is written."""
    root = ws.repo.worktree
    if root is None:
        raise NotARepositoryError("there is no worktree here to set up", "run it inside a checkout")
    harness = None if target == AGENTS_MD else harnesses.load(target)
    if status_line and not (harness and harness.has_status_line):
        able = next(each for each in harnesses.load_all() if each.has_status_line)
        raise UsageError(f"the status line is for {able.title}", f"tur setup {able.name} --status-line")
    edits = wiring.edits(harness, root, remove, status_line, ws.warn) if harness else instructions.edits()
    changes = files.apply(root, edits, remove, ws.store.local)
    notes = _next_steps(ws, harness) if harness and not remove else []
    return {"target": target, "removed": remove, "files": changes, "notes": notes}


def outdated(harness: Harness, root: str) -> list[str]:
    """The files that `tur setup` would change."""
    return files.would_change(root, wiring.edits(harness, root, False, False, lambda warning: None))


def missing_programs() -> list[str]:
    return [program for program in ("git-tur", "tur-mcp") if not shutil.which(program)]


def _next_steps(ws: Workspace, harness: Harness) -> list[str]:
    if missing := missing_programs():
        ws.warn(f"the harness won't find {' or '.join(missing)} unless you add turgit's commands to the PATH")
    if find_spec("mcp") is None:
        ws.warn('tur-mcp needs the mcp extra, e.g. in turgit\'s checkout: pip install ".[mcp]"')
    git_folders = [each.replace(os.sep, "/") for each in dict.fromkeys((ws.repo.common_dir, ws.repo.git_dir))]
    notes = [f"Restart {harness.title}, and let it trust this project's server and hooks."]
    notes += harness.advice(git_folders)
    if not ws.store.local.read("init"):
        notes.append("Install the commit gate too: tur init")
    return notes
