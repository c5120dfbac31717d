"""What turgit detects on the trunk. A task can't change its own check, since its branch is not read."""

from __future__ import annotations

from typing import TYPE_CHECKING

from turgit.git import Repo
from turgit.git.branches import Branches
from turgit.store.local import Local
from turgit.store.operation import query
from turgit.store.view import View
from turgit.toolchains import registry
from turgit.toolchains.files import Files
from turgit.toolchains.project import Project
from turgit.worktrees.environment import machine_of

if TYPE_CHECKING:
    from turgit.model.results import Detected


def projects_at(repo: Repo, local: Local, commit: str) -> list[Project]:
    """Return the projects in a commit."""
    return registry.detect(Files.of_commit(repo, commit), machine_of(repo, local))


@query
def on_trunk(view: View) -> Detected:
    """Return the toolchains on the trunk, and the commands that will install and check a task."""
    refs = Branches(view.repo, view.setting("landing.trunk"))
    commit = refs.newest(refs.trunk)
    projects = projects_at(view.repo, view.local, commit) if commit else []
    installs: list[str] = []
    checks: list[str] = []
    for project in projects:
        installs += map(project.from_root, filter(None, [project.install_command()]))
        if project.check_steps():
            checks.append(project.from_root(" && ".join(project.check_steps())))
    return {
        "toolchains": [f"{each.name} in {each.folder}/" if each.folder else each.name for each in projects],
        "setup": _unless_set(view.setting("worktree.setup"), installs),
        "checks": _unless_set(view.setting("landing.check"), checks),
    }


def _unless_set(setting: str | None, detected: list[str]) -> list[str]:
    if setting is None:
        return detected
    return [] if setting.lower() == "none" else [setting]


def describe(detected: Detected) -> list[str]:
    """Return what was detected as lines for a person."""
    lines = [f"Toolchains: {', '.join(detected['toolchains']) or 'none detected'}."]
    lines += [f"Worktrees install with: {command}" for command in detected["setup"]]
    lines += [f"Landings are checked with: {command}" for command in detected["checks"]]
    if not detected["checks"]:
        lines.append(
            "No test command, so a task without a baseline lands unchecked. "
            "To set one: tur config write landing.check COMMAND"
        )
    return lines
