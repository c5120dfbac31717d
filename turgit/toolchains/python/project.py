"""What all Python projects have in common, whichever tool installs them."""

from __future__ import annotations

import contextlib
import os
import re
import shlex
import shutil
from functools import cached_property

from turgit.toolchains.project import Project, checkout_containing, prepend_to_path
from turgit.toolchains.python import overlay, venvs
from turgit.toolchains.python.manifest import Manifest
from turgit.toolchains.python.venvs import Package

_MAKES_A_VENV = r"-m +venv\b|\bvirtualenv\b|\buv +(venv|sync)\b|\bpoetry +(install|sync)\b"
# These would send pip's installs somewhere else than the worktree's virtualenv.
_FOREIGN_VARIABLES = ("PYTHONHOME", "PIP_TARGET", "PIP_PREFIX", "PIP_USER", "PIP_PYTHON", "UV_SYSTEM_PYTHON")


class PythonProject(Project):
    """A project that gets a virtualenv in its folder of each worktree."""

    programs = ("uv", "uvx", "poetry")
    caches = ("__pycache__/", "*.egg-info/", ".pytest_cache/", ".mypy_cache/", ".ruff_cache/", ".hypothesis/")

    @cached_property
    def manifest(self) -> Manifest:
        return Manifest(self.files)

    @cached_property
    def venv_name(self) -> str:
        """Return the name that the user's own virtualenv has, since their commands may mention it."""
        return venvs.name_in(self.path(self.machine.main_checkout)) or ".venv"

    def venv(self, root: str) -> str:
        return self.path(root, self.venv_name)

    def test_command(self) -> str | None:
        return self.manifest.test_command

    def install_builds(self) -> bool:
        return self.manifest.generates_files()

    def dependency_files(self) -> list[str]:
        names = (
            "pyproject.toml",
            "setup.py",
            "setup.cfg",
            "uv.lock",
            "uv.toml",
            "poetry.lock",
            ".python-version",
        )
        return [*self.files.named(*names), *self.manifest.requirements_files]

    def copied_sources(self, root: str) -> list[str]:
        sources = [each.source for each in self._own_packages(root).values() if not each.is_editable]
        inside = [each for each in sources if each and checkout_containing(each, [root])]
        return [os.path.relpath(each, root).replace(os.sep, "/") for each in inside]

    def dependency_folders(self) -> list[str]:
        return [self.venv_name]

    def build_output(self) -> list[str]:
        return [".tox/", ".nox/", ".coverage", "htmlcov/"]

    def isolate(self, root: str, setup: str | None) -> None:
        if setup and not re.search(_MAKES_A_VENV, setup):
            self._make_overlay(root)

    def finish_install(self, root: str) -> None:
        self._make_overlay(root)  # so that even after a failed install, nothing reaches the user's packages
        self._add_pip(root)

    def clear_caches(self, root: str) -> None:
        mirror = os.path.join(self._bytecode_folder(), os.path.splitdrive(root)[1].lstrip(os.sep))
        shutil.rmtree(mirror, ignore_errors=True)

    def activate(self, root: str, env: dict[str, str]) -> None:
        venv = self.venv(root)
        # A script of another virtualenv would import that one's packages, and its checkout's code.
        entries = env.get("PATH", os.defpath).split(os.pathsep)
        env["PATH"] = os.pathsep.join(
            each for each in entries if not venvs.is_venv(os.path.dirname(each.rstrip(os.sep)))
        )
        prepend_to_path(env, venvs.scripts_folder(venv))
        env["VIRTUAL_ENV"] = venv
        env["UV_PROJECT_ENVIRONMENT"] = venv
        for name in _FOREIGN_VARIABLES:
            env.pop(name, None)
        if overlay.parent_of(venv):
            env["PYTHONPYCACHEPREFIX"] = self._bytecode_folder()  # or imports would write into the parent

    def _bytecode_folder(self) -> str:
        return os.path.join(self.machine.cache_folder, "bytecode")

    def _own_packages(self, root: str) -> dict[str, Package]:
        """Return the packages that are installed in the worktree's virtualenv itself."""
        site = venvs.site_packages(self.venv(root))
        return venvs.packages_in([site] if site else [])

    def _users_python(self) -> str | None:
        return overlay.users_python(self.machine, self.path(self.machine.main_checkout))

    def _make_overlay(self, root: str) -> None:
        """Make the overlay, unless the worktree has a virtualenv already."""
        venv = self.venv(root)
        python = self._users_python()
        if python and not venvs.is_venv(venv):
            self._link(root, overlay.create(venv, python, self.machine))

    def _link(self, root: str, parent: overlay.Parent, removed: set[str] | None = None) -> None:
        """Link the overlay to its parent, without the removed packages and stale copies of the project's code."""
        packages = venvs.packages_in(parent.site_folders)
        sources = list(self.machine.checkouts)
        installed = packages.get(self.manifest.name or "")
        if installed and installed.is_editable and installed.source and not self.folder:
            sources.append(installed.source)  # it may be another clone
        hidden = [
            each for name, each in packages.items() if name in (removed or ()) or self._is_stale_copy(each)
        ]
        overlay.link(self.venv(root), parent, root, sources, hidden)

    def _is_stale_copy(self, package: Package) -> bool:
        """Return whether a package of the parent holds a copy of code that is in this repository."""
        if package.is_editable or package.info_folder.endswith(".egg-info"):
            return False
        if package.name == self.manifest.name:
            return True
        return bool(package.source and checkout_containing(package.source, self.machine.checkouts))

    def _add_pip(self, root: str) -> None:
        """Give a virtualenv without pip a `pip` command, or the next one on the PATH would install elsewhere."""
        venv = self.venv(root)
        outer_pip = shutil.which("pip", path=self.machine.env.get("PATH"))
        if not outer_pip or not venvs.is_venv(venv) or checkout_containing(outer_pip, [venv]):
            return
        command = shlex.join([outer_pip, "--python", venvs.interpreter(venv)])
        for name in ("pip", "pip3"):
            path = os.path.join(venvs.scripts_folder(venv), name)
            with contextlib.suppress(FileExistsError), open(path, "x", encoding="utf-8") as script:
                script.write(f'#!/bin/sh\nexec {command} "$@"\n')
                os.chmod(path, 0o755)

    def _lacks_pytest(self, lock_file: str) -> bool:
        return self.manifest.uses_pytest and 'name = "pytest"' not in self.files.text(lock_file)
