"""Projects that are built or tested with make."""

from __future__ import annotations

import re

from turgit.toolchains.files import Files, outermost
from turgit.toolchains.project import Machine, Project

_MAKEFILES = ("GNUmakefile", "makefile", "Makefile")
_PROGRAM_RULE = r"(?m)^(\w[\w./-]*) *:(?!=).*(?:\.(?:o|c|cc|cpp|cxx)\b|\$[({]\w*OBJ)"


class MakeProject(Project):
    name = "make"
    wraps_other_tools = True

    @property
    def _makefile(self) -> str:
        return next(self.files.text(name) for name in _MAKEFILES if name in self.files)

    def build_command(self) -> str | None:
        # Only in a C or C++ project is the default target known to be a build.
        return "make" if self.build_output() else None

    def test_command(self) -> str | None:
        targets = " ".join(re.findall(r"(?m)^([\w -]+)::?(?!=)", self._makefile)).split()
        return next((f"make {name}" for name in ("test", "check", "tests") if name in targets), None)

    def build_output(self) -> list[str]:
        if not self.files.matching(r".*\.(c|cc|cpp|cxx)"):
            return []
        programs = self.in_repository(re.findall(_PROGRAM_RULE, self._makefile))
        return ["*.o", *(f"/{path}" for path in programs)]


def detect(files: Files, machine: Machine) -> list[Project]:
    projects = [
        MakeProject(folder, files, machine) for folder in outermost(files.project_folders(*_MAKEFILES))
    ]
    return [each for each in projects if each.check_steps()]
