"""Node projects, installed with npm, pnpm or yarn."""

from __future__ import annotations

import fnmatch
import graphlib
import os
import posixpath
import re
import shlex
import shutil
from collections.abc import Mapping
from functools import cached_property
from typing import Any

from turgit.toolchains.files import Files, outermost, strings, table
from turgit.toolchains.project import Machine, Project, prepend_to_path

_MANIFEST = "package.json"
_LOCK_FILES = {
    "pnpm-lock.yaml": "pnpm",
    "yarn.lock": "yarn",
    "package-lock.json": "npm",
    "npm-shrinkwrap.json": "npm",
}
_SETTINGS_FILES = ("pnpm-workspace.yaml", ".npmrc", ".yarnrc", ".yarnrc.yml", ".pnpmfile.cjs")
_INSTALL_SCRIPTS = ("preinstall", "install", "postinstall", "prepare")
_PLACEHOLDER = r"""(\s*(echo( +("[^"]*"|'[^']*'|[^&;|"'\s]+))*|exit \d+|true|false|:)\s*(&&|;|$))*"""
_BUILDS_NOTHING = r"(npx +)?(husky( install)?|lefthook install|simple-git-hooks|patch-package|only-allow \w+)"
# Hook managers install themselves during an install, and would change the hooks of the whole repository.
_NO_HOOK_INSTALLS = {"HUSKY": "0", "LEFTHOOK": "0", "SKIP_INSTALL_SIMPLE_GIT_HOOKS": "1", "CI": "true"}


class NodeProject(Project):
    programs = ("node", "npm", "npx", "pnpm", "yarn")
    caches = ("node_modules/", ".turbo/", ".eslintcache", "*.tsbuildinfo")

    def __init__(self, folder: str, files: Files, machine: Machine) -> None:
        super().__init__(folder, files, machine)
        self.manifest = self.files.json(_MANIFEST)
        declared = str(self.manifest.get("packageManager")).partition("@")[0]
        by_lock_file = [manager for name, manager in _LOCK_FILES.items() if name in self.files]
        if declared in _LOCK_FILES.values():
            self.name = declared
        elif by_lock_file:
            self.name = by_lock_file[0]
        else:
            self.name = "pnpm" if "pnpm-workspace.yaml" in self.files else "npm"
        self.has_lock_file = self.name in by_lock_file

    @cached_property
    def workspaces(self) -> dict[str, dict[str, Any]]:
        """Return the manifest of each workspace, by its folder."""
        declared = self.manifest.get("workspaces")
        patterns = strings(declared) or strings(table(declared).get("packages"))
        if self.name == "pnpm":
            patterns = strings(self.files.yaml("pnpm-workspace.yaml").get("packages"))
        found = {}
        for path in self.files.named(_MANIFEST):
            folder = posixpath.dirname(path)
            if folder and any(_matches(folder, pattern) for pattern in patterns):
                found[folder] = self.files.json(path)
        return found

    def build_command(self) -> str | None:
        return self._script_command("build")

    def test_command(self) -> str | None:
        return self._script_command("test")

    def _script_command(self, script: str) -> str | None:
        """Return the command that runs a script of the root, or else of the workspaces that have it."""
        if _has_script(self.manifest, script):
            return f"{self.name} run {script}"
        folders = [folder for folder, each in self.workspaces.items() if _has_script(each, script)]
        if not folders:
            return None
        declaring = [folder for folder, each in self.workspaces.items() if script in table(each, "scripts")]
        if script == "build":  # npm and yarn ignore which workspace needs which
            folders = [folder for folder in self._build_order() if folder in folders]
        if self.name == "yarn":
            return " && ".join(f"yarn --cwd {shlex.quote(folder)} run {script}" for folder in folders)
        if self.name == "pnpm":
            # The default reporter puts the workspace's name before each line, which hides the tests' ids.
            placeholders = [shlex.quote(f"--filter=!./{each}") for each in declaring if each not in folders]
            flags = ["--recursive", "--no-bail", "--workspace-concurrency=1", *placeholders]
            return f"pnpm {' '.join(flags)} run {script}"
        if folders == declaring:
            return f"npm run {script} --workspaces --if-present"
        return shlex.join(["npm", "run", script, *(f"--workspace={folder}" for folder in folders)])

    def _build_order(self) -> list[str]:
        """Return the workspaces' folders, each after the workspaces that it depends on."""
        folder_of = {str(each.get("name")): folder for folder, each in self.workspaces.items()}
        needs = {}
        for folder, manifest in self.workspaces.items():
            names = [*table(manifest, "dependencies"), *table(manifest, "devDependencies")]
            needs[folder] = [folder_of[name] for name in names if name in folder_of]
        try:
            return list(graphlib.TopologicalSorter(needs).static_order())
        except graphlib.CycleError:
            return list(self.workspaces)

    def install_command(self) -> str | None:
        if self.name == "pnpm":
            return "pnpm install --frozen-lockfile" if self.has_lock_file else "pnpm install --no-lockfile"
        if self.name == "yarn" and "__metadata:" in self.files.text("yarn.lock"):
            return "yarn install --immutable"
        if self.name == "yarn":
            return "yarn install --frozen-lockfile" if self.has_lock_file else "yarn install --no-lockfile"
        install = "npm ci" if self.has_lock_file else "npm install --no-package-lock"
        return f"{install} --no-audit --no-fund"

    def install_builds(self) -> bool:
        for manifest in (self.manifest, *self.workspaces.values()):
            for name in _INSTALL_SCRIPTS:
                if _has_script(manifest, name) and not re.fullmatch(
                    _BUILDS_NOTHING, manifest["scripts"][name]
                ):
                    return True
        return False

    def dependency_files(self) -> list[str]:
        patches = self.files.matching(r"(\.yarn/)?patches/.*|.*\.prisma")
        return [*self.files.named(_MANIFEST, *_LOCK_FILES, *_SETTINGS_FILES), *patches]

    def copied_sources(self, root: str) -> list[str]:
        sources = []
        for path in self.files.named(_MANIFEST):
            for target in re.findall(r'"file:([^"]+)"', self.files.text(path)):
                sources.append(
                    posixpath.normpath(posixpath.join(self.folder, posixpath.dirname(path), target))
                )
        return sources

    def dependency_folders(self) -> list[str]:
        return [
            posixpath.join(posixpath.dirname(path), "node_modules") for path in self.files.named(_MANIFEST)
        ]

    def build_output(self) -> list[str]:
        return ["dist/", ".next/", "coverage/"] if self.build_command() else ["coverage/"]

    def clear_caches(self, root: str) -> None:
        for folder in self.dependency_folders():
            for cache in (".cache", ".tmp", ".vite", ".vite-temp", ".vitest"):
                shutil.rmtree(self.path(root, folder, cache), ignore_errors=True)

    def activate(self, root: str, env: dict[str, str]) -> None:
        prepend_to_path(env, self.path(root, "node_modules", ".bin"))

    def install_variables(self, root: str, env: Mapping[str, str]) -> dict[str, str]:
        # With NODE_ENV=production, the test runner would not be installed.
        return {name: value for name, value in env.items() if name != "NODE_ENV"} | _NO_HOOK_INSTALLS

    def redirect_global_installs(self, folder: str, env: dict[str, str]) -> None:
        if "NVM_DIR" not in env:  # nvm turns itself off in a shell that has this variable
            env["npm_config_prefix"] = os.path.join(folder, "bin") if os.name == "nt" else folder


def _has_script(manifest: dict[str, Any], name: str) -> bool:
    """Return whether the manifest has this script, and it does more than print a message."""
    script = table(manifest, "scripts").get(name)
    return isinstance(script, str) and not re.fullmatch(_PLACEHOLDER, script[:500])


def _matches(folder: str, pattern: str) -> bool:
    pattern = posixpath.normpath(pattern)
    return fnmatch.fnmatchcase(folder, pattern) and (
        "**" in pattern or folder.count("/") == pattern.count("/")
    )


def detect(files: Files, machine: Machine) -> list[Project]:
    """Return the outermost packages, and nested ones that have a lock file of their own."""
    folders = files.project_folders(_MANIFEST)
    locked = [each for each in files.project_folders(*_LOCK_FILES) if each in folders]
    return [NodeProject(folder, files, machine) for folder in sorted({*outermost(folders), *locked})]
