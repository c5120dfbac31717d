"""Projects that pip installs: only what the overlay lacks is installed into it."""

from __future__ import annotations

import contextlib
import glob
import os
import re
import shlex
from collections.abc import Mapping
from functools import cached_property

from turgit.git import Repo, without_repository
from turgit.toolchains.files import Files, table
from turgit.toolchains.project import moved_to
from turgit.toolchains.python import manifest, overlay, venvs
from turgit.toolchains.python.manifest import Manifest
from turgit.toolchains.python.project import PythonProject
from turgit.toolchains.python.venvs import Package

_ALWAYS_VISIBLE = ("pip", "setuptools", "wheel", "pytest")


class PipProject(PythonProject):
    name = "pip"

    def isolate(self, root: str, setup: str | None) -> None:
        super().isolate(root, setup or "pip")

    def outside_state(self, root: str) -> str:
        parent = overlay.parent_of(self.venv(root))
        packages = venvs.packages_in(parent.site_folders if parent else [])
        return repr([self._users_python(), sorted(each.info_folder for each in packages.values())])

    def install_command(self) -> str | None:
        arguments = self._package_arguments() if self.manifest.name else []
        for path in self.manifest.test_requirements_files():
            arguments += ["-r", path]
        return _pip_install(arguments + self._group_requirements())

    def needed_install(self, root: str) -> str | None:
        parent = overlay.parent_of(self.venv(root))
        if parent is None:
            return self.install_command()
        inherited = venvs.packages_in(parent.site_folders)
        stale = [each for each in inherited.values() if self._is_stale_copy(each)]
        visible = {name: each for name, each in inherited.items() if each not in stale} | self._own_packages(
            root
        )

        def missing(lines: list[str]) -> list[str]:
            return [line for line in lines if not self._is_satisfied(line, visible, parent.version, root)]

        arguments = missing(self._group_requirements())
        missing_for_package = missing(self.manifest.package_requirements(self.manifest.test_extras()))
        if self._needs_package_install(inherited, bool(missing_for_package)):
            arguments += self._package_arguments()
        else:
            arguments += missing_for_package
        for path in self.manifest.test_requirements_files():
            if missing(self.manifest.lines_of(path)):
                arguments += ["-r", path]
        for package in stale:
            source = moved_to(root, package.source or "", self.machine.checkouts)
            if package.name != self.manifest.name and package.name not in self._removed(root, parent):
                arguments += (
                    [source] if os.path.exists(source) and not self._is_in_a_file(source, root) else []
                )
        if self.manifest.uses_pytest and "pytest" not in visible:
            arguments.append("pytest")
        command = _pip_install(arguments)
        if command and "pip" not in visible:
            return f"python -m ensurepip --default-pip && {command}"
        return command

    def finish_install(self, root: str) -> None:
        super().finish_install(root)
        parent = overlay.parent_of(self.venv(root))
        if parent:
            self._link(root, parent, self._removed(root, parent))

    def _package_arguments(self) -> list[str]:
        extras = ",".join(self.manifest.test_extras())
        return ["-e", f".[{extras}]" if extras else "."]

    def _group_requirements(self) -> list[str]:
        groups = self.manifest.test_names(self.manifest.groups)
        return [line for name in groups for line in self.manifest.group(name)]

    @cached_property
    def _main_manifest(self) -> Manifest:
        """Return the manifest in the main checkout, which is the one that the user's Python was set up for."""
        main = Repo(self.machine.main_checkout, without_repository(self.machine.env))
        return Manifest(Files.of_checkout(main).under(self.folder))

    def _needs_package_install(self, inherited: Mapping[str, Package], lacks_requirements: bool) -> bool:
        """Return whether the project itself has to be installed, since the parent's install won't do."""
        if self.manifest.name is None:
            return False
        installed = inherited.get(self.manifest.name)
        if installed is None:
            # An install by `setup.py develop` has its metadata in the main checkout.
            if glob.glob("*.egg-info", root_dir=self.path(self.machine.main_checkout)):
                return True
            return self.manifest.must_be_installed() and not self._is_on_a_path(inherited)
        if lacks_requirements or self._is_stale_copy(installed) or self.manifest.generates_files():
            return True
        if self.manifest.packaging() != self._main_manifest.packaging():
            return True
        from packaging.utils import canonicalize_version  # slow to import

        # The trunk may have moved on since the user installed it.
        scripts = {each.name for each in installed.distribution.entry_points}
        has_new_scripts = not table(self.manifest.project, "scripts").keys() <= scripts
        version = str(self.manifest.project.get("version", installed.version))
        return has_new_scripts or canonicalize_version(version) != canonicalize_version(installed.version)

    def _is_on_a_path(self, inherited: Mapping[str, Package]) -> bool:
        """Return whether the parent has the project as an editable install, under a name that we could not read."""
        folder = self.path(self.machine.main_checkout)
        return any(each.is_editable and each.source == folder for each in inherited.values())

    def _local_path(self, line: str, root: str) -> str | None:
        """Return the path that a line of a requirements file names, if it names one."""
        path = re.sub(r"^file:(//)?|\[.*\]$", "", line)
        return None if manifest.parse(line) or "://" in path else self.path(root, path)

    def _is_in_a_file(self, source: str, root: str) -> bool:
        """Return whether a requirements file installs this local path."""
        files = self.manifest.test_requirements_files()
        return any(
            self._local_path(line, root) == source for path in files for line in self.manifest.lines_of(path)
        )

    def _installed_from(self, path: str, packages: Mapping[str, Package], root: str) -> list[str]:
        """Return the names of the packages that came from this path, in any checkout."""
        checkouts = self.machine.checkouts
        return [
            name for name, each in packages.items() if moved_to(root, each.source or "", checkouts) == path
        ]

    def _is_satisfied(
        self, line: str, packages: Mapping[str, Package], python_version: str, root: str
    ) -> bool:
        requirement = manifest.parse(line)
        if requirement is None:
            path = self._local_path(line, root)
            return bool(path and self._installed_from(path, packages, root))
        if not manifest.applies(requirement, python_version):
            return True
        package = packages.get(venvs.canonical(requirement.name))
        if package is None or (requirement.url and requirement.url != package.url):
            return False
        if (
            requirement.extras
            and manifest.with_dependencies([line], packages, python_version) - packages.keys()
        ):
            return False
        return requirement.specifier.contains(package.version, prereleases=True)

    def _removed(self, root: str, parent: overlay.Parent) -> set[str]:
        """Return the parent's packages that the project once declared, and that nothing needs any longer."""
        inherited = venvs.packages_in(parent.site_folders)
        packages = inherited | self._own_packages(root)
        name = self.manifest.name or ""

        def declared_by(source: Manifest, installed: Package | None, only_for_tests: bool) -> list[str]:
            lines = source.test_requirements() if only_for_tests else source.all_requirements()
            for line in (installed and installed.distribution.requires) or []:
                if not only_for_tests or not re.search(r"extra *== *.(?!test)", line):
                    lines.append(line.partition(";")[0])
            paths = filter(None, (self._local_path(line, root) for line in lines))
            return lines + [each for path in paths for each in self._installed_from(path, packages, root)]

        is_static = bool(self.manifest.project) and "dependencies" not in self.manifest.project.get(
            "dynamic", ()
        )
        removed: set[str] = set()
        # A requirement that moved to an optional extra is still declared, but a fresh install no longer has it.
        for only_for_tests in (False, True):
            now = declared_by(self.manifest, None if is_static else packages.get(name), only_for_tests)
            before = declared_by(self._main_manifest, inherited.get(name), only_for_tests)
            ever = self._remember_declared(before, "required" if only_for_tests else "declared")
            if not ever <= manifest.with_dependencies(now, {}, parent.version):
                candidates = manifest.with_dependencies(ever, packages, parent.version)
                # What the user installed beside the project's requirements stays, with its own dependencies.
                tools = [each for each in packages if each not in candidates and each != name]
                needed = manifest.with_dependencies(
                    [*now, *tools, *_ALWAYS_VISIBLE], packages, parent.version
                )
                removed |= candidates - needed - {name}
        return removed

    def _remember_declared(self, lines: list[str], kind: str) -> set[str]:
        """Add these requirements to the names that this project has declared in this clone, and return them all.

        The user's Python keeps a package after its removal has landed, when no file mentions it any more.
        """
        path = os.path.join(self.machine.cache_folder, f"{kind}-{self.folder.replace('/', '-')}.txt")
        names = {venvs.canonical(each.name) for each in map(manifest.parse, lines) if each}
        with contextlib.suppress(OSError):  # `.git` may be read-only
            os.makedirs(self.machine.cache_folder, exist_ok=True)
            with open(path, "a+", encoding="utf-8") as file:
                file.seek(0)
                known = set(file.read().split())
                file.writelines(f"{name}\n" for name in sorted(names - known))
            names |= known
        return names


def _pip_install(arguments: list[str]) -> str | None:
    if not arguments:
        return None
    # Without the flag, an old pip keeps the package's metadata among the sources, where a clean deletes it.
    return shlex.join(["python", "-m", "pip", "install", "--use-pep517", *arguments])
