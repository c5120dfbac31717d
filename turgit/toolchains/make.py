"""Projects that are built or tested with make."""

from __future__ import annotations

import re

from turgit.toolchains.files import Files, outermost
from turgit.toolchains.project import Machine, Project

_MAKEFILES = ("GNUmakefile", "makefile", "Makefile")


class MakeProject(Project):
    name = "make"
    wraps_other_tools = True

    def test_commands(self) -> list[str]:
        makefile = next(self.files.text(name) for name in _MAKEFILES if name in self.files)
        rules = re.findall(r"(?m)^([\w -]+)::?(?!=)", makefile)
        targets = " ".join(rules).split()
        tests = [f"make {name}" for name in ("test", "check", "tests") if name in targets][:1]
        # Only in a C or C++ project is the default target known to be a build.
        if not self.build_output():
            return tests
        if not tests:
            return ["make"]
        return [f"make && {tests[0]}", tests[0]]

    def build_output(self) -> list[str]:
        return ["*.o"] if self.files.matching(r".*\.(c|cc|cpp|cxx)") else []


def detect(files: Files, machine: Machine) -> list[Project]:
    projects = [
        MakeProject(folder, files, machine) for folder in outermost(files.project_folders(*_MAKEFILES))
    ]
    return [each for each in projects if each.test_commands()]
