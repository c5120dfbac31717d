"""Go modules. Go keeps dependencies and build results in caches that are keyed by content, so they are shared."""

from __future__ import annotations

import os

from turgit.toolchains.files import Files
from turgit.toolchains.project import Machine, Project


class GoProject(Project):
    name = "Go"

    def test_command(self) -> str | None:
        # -v names each test. -count=1 turns off cached results, which ignore servers and databases.
        return "go test -v -count=1 ./..."

    def install_command(self) -> str | None:
        if "vendor/modules.txt" in self.files:
            return None
        return "go mod download"

    def dependency_files(self) -> list[str]:
        return self.files.named("go.mod", "go.sum", "go.work", "go.work.sum")

    def redirect_global_installs(self, folder: str, env: dict[str, str]) -> None:
        env["GOBIN"] = os.path.join(folder, "bin")


def detect(files: Files, machine: Machine) -> list[Project]:
    """Return every module, since `./...` does not enter a nested one."""
    folders = [each for each in files.project_folders("go.mod") if files.under(each).matching(r".*\.go")]
    return [GoProject(folder, files, machine) for folder in folders]
