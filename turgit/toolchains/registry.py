"""The list of toolchains."""

from __future__ import annotations

from turgit.toolchains import cargo, go, make, node, python
from turgit.toolchains.files import Files
from turgit.toolchains.project import Machine, Project

_TOOLCHAINS = (python.detect, node.detect, cargo.detect, go.detect, make.detect)


def detect(files: Files, machine: Machine) -> list[Project]:
    """Return the projects among these files."""
    projects: list[Project] = []
    for toolchain in _TOOLCHAINS:
        projects += toolchain(files, machine)
    # A Makefile beside another toolchain's tests nearly always runs those same tests.
    tested = {each.folder for each in projects if not each.wraps_other_tools and each.test_command()}
    return [each for each in projects if not (each.wraps_other_tools and each.folder in tested)]
