"""Rust packages and workspaces."""

from __future__ import annotations

import glob
import os

from turgit.toolchains.files import Files, outermost
from turgit.toolchains.project import Machine, Project

_CONFIG_FILES = (".cargo/config.toml", ".cargo/config")


class CargoProject(Project):
    name = "Cargo"

    def test_command(self) -> str | None:
        return "cargo test --workspace --no-fail-fast"

    def install_command(self) -> str | None:
        # Without a lock file, fetching would write one. The first build fetches what it needs.
        return "cargo fetch --locked" if "Cargo.lock" in self.files else None

    def dependency_files(self) -> list[str]:
        return self.files.named("Cargo.toml", "Cargo.lock", *_CONFIG_FILES)

    def build_caches(self) -> list[str]:
        return ["target"]

    def clear_caches(self, root: str) -> None:
        """Delete the finished programs, which may no longer have a source. Cargo links them again."""
        for pattern in ("*/*", "*/examples/*"):
            for name in glob.glob(pattern, root_dir=self.path(root, "target")):
                path = self.path(root, "target", name)
                if os.path.isfile(path):
                    os.unlink(path)

    def activate(self, root: str, env: dict[str, str]) -> None:
        # Cargo goes by file times, so checkouts that share a target folder would test each other's builds.
        if any("target-dir" in self.files.text(name) for name in _CONFIG_FILES):
            env.pop("CARGO_TARGET_DIR", None)
        else:
            env["CARGO_TARGET_DIR"] = self.path(root, "target")

    def redirect_global_installs(self, folder: str, env: dict[str, str]) -> None:
        env["CARGO_INSTALL_ROOT"] = folder


def detect(files: Files, machine: Machine) -> list[Project]:
    return [CargoProject(folder, files, machine) for folder in outermost(files.project_folders("Cargo.toml"))]
