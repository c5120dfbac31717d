"""`tur setup`: adds turgit to a harness's files, or to AGENTS.md, in a form that a team can commit.

A change to one file is an `Edit`: a pair of functions on its text, which add and remove turgit's entries. `entries`
and `agents_md` build the edits, with `json_text` and `toml_server` to keep the user's formatting. `edits` applies
them to all files or to none, and `originals` lets `--remove` restore the exact bytes.
"""

from __future__ import annotations

import os
import shutil
from importlib.util import find_spec
from typing import TypedDict

from turgit import harnesses
from turgit.errors import NotARepositoryError, UsageError
from turgit.harnesses.base import Harness
from turgit.runtime.workspace import Workspace
from turgit.setup.harness import agents_md, edits, entries
from turgit.store.local import INIT

AGENTS_MD = "agents-md"
TARGETS = (*sorted(harnesses.NAMES), AGENTS_MD)


class SetupResult(TypedDict):
    """What `tur setup` did, and what the user has to do next."""

    target: str
    removed: bool
    files: list[edits.FileResult]
    notes: list[str]


def run(ws: Workspace, target: str, remove: bool = False, status_line: bool = False) -> SetupResult:
    """Add turgit to a harness's files, or take it out. If one of them can't be parsed, none is written."""
    root = ws.repo.worktree
    if root is None:
        raise NotARepositoryError("there is no worktree here to set up", "run it inside a checkout")
    harness = None if target == AGENTS_MD else harnesses.load(target)
    if status_line and not (harness and harness.has_status_line):
        supported = next(each for each in harnesses.load_all() if each.has_status_line)
        raise UsageError(
            f"the status line is for {supported.title}", f"tur setup {supported.name} --status-line"
        )
    planned = entries.edits(harness, root, remove, status_line, ws.warn) if harness else agents_md.edits()
    files = edits.apply(root, planned, remove, ws.store.local)
    notes = _next_steps(ws, harness) if harness and not remove else []
    return {"target": target, "removed": remove, "files": files, "notes": notes}


def outdated(harness: Harness, root: str) -> list[str]:
    """Return the harness's files that `tur setup` would change."""
    planned = entries.edits(harness, root, remove=False, status_line=False, warn=lambda warning: None)
    return [edit.name for edit, text in edits.read_texts(root, planned) if edit.add(text) != text]


def outdated_instructions(root: str) -> list[str]:
    """Return the files that have the section from `tur setup agents-md`, but not in its current wording."""
    texts = edits.read_texts(root, agents_md.edits())
    return [edit.name for edit, text in texts if edit.remove(text) != text and edit.add(text) != text]


def missing_programs() -> list[str]:
    """Return the commands that a harness needs and won't find on the PATH."""
    return [program for program in ("git-tur", "tur-mcp") if not shutil.which(program)]


def _next_steps(ws: Workspace, harness: Harness) -> list[str]:
    """Warn about what is not installed, and return the steps that the user has to take next."""
    missing = missing_programs()
    if missing:
        ws.warn(f"the harness won't find {' or '.join(missing)} unless you add turgit's commands to the PATH")
    if find_spec("mcp") is None:
        ws.warn('tur-mcp needs the mcp extra, e.g. in turgit\'s checkout: pip install ".[mcp]"')
    git_folders = [each.replace(os.sep, "/") for each in dict.fromkeys((ws.repo.common_dir, ws.repo.git_dir))]
    notes = [f"Restart {harness.title}, and let it trust this project's server and hooks."]
    notes += harness.setup_notes(git_folders)
    if not ws.store.local.read(INIT):
        notes.append("Install the commit gate too: tur init")
    return notes
