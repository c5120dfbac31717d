"""Python projects.

A project with a lock file for uv or Poetry gets a virtualenv of its own from that tool. Any other gets an
`overlay`: a thin virtualenv that borrows the packages of the user's Python, but imports the worktree's code.
pip then installs into the overlay only what the worktree's `manifest` asks for and the user's Python lacks.
"""

from __future__ import annotations

from turgit.toolchains.files import Files, outermost, table
from turgit.toolchains.project import Machine, Project
from turgit.toolchains.python import locked_projects, manifest, pip_project, venvs


def detect(files: Files, machine: Machine) -> list[Project]:
    """Return the Python projects, each with the installer that it uses."""
    folders = outermost(files.project_folders(*manifest.NAMES))
    if not folders and files.has_ending(".py"):
        has_venv = venvs.activated(machine.env) or venvs.name_in(machine.main_checkout)
        has_tests = files.matching(manifest.TEST_FILE) or manifest.single_file_suites(files)
        folders = [""] if has_venv or has_tests else []
    return [
        _project(folder, files, machine)
        for folder in folders
        if files.under(folder).has_ending(".py", ".pyx")
    ]


def _project(folder: str, files: Files, machine: Machine) -> Project:
    own = files.under(folder)
    # Many contributors to a uv project use pip, so the tool has to be installed too.
    if "uv.lock" in own and machine.has("uv"):
        return locked_projects.UvProject(folder, files, machine)
    uses_poetry = "poetry.lock" in own or table(own.toml("pyproject.toml"), "tool", "poetry")
    if uses_poetry and machine.has("poetry"):
        return locked_projects.PoetryProject(folder, files, machine)
    return pip_project.PipProject(folder, files, machine)
