"""Reads what a Python project declares: its requirements, its packaging and its test runner."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterable, Mapping
from functools import cached_property
from typing import TYPE_CHECKING

from turgit.toolchains.files import Files, strings, table
from turgit.toolchains.python.venvs import Package, canonical

if TYPE_CHECKING:
    from packaging.requirements import Requirement

NAMES = ("pyproject.toml", "setup.py", "setup.cfg", "requirements.txt", "Pipfile", "pytest.ini", "tox.ini")
TEST_FILE = r"(?=.*test)(.*/)?(test_[^/]*|[^/]*_test|tests)\.py"
# A `test.py` is often a script, so it counts only with tests that are unmistakable.
_SUITE = r"(?m)^(class \w+\([\w.]*TestCase\):|(async )?def test_\w+\(\)|import pytest\b)"
_REQUIREMENTS_FILE = (
    r"[^/]*(requirements|constraints)[^/]*\.(txt|in)|requirements/.*|tests?/requirements.*\.txt"
)
_TEST_GROUPS = ("test", "tests", "testing")
_BUILD_TOOLS = ("setuptools", "setuptools_scm", "hatch", "flit", "poetry", "pdm", "maturin", "scikit-build")
_GENERATES_FILES = r"write_to|version[-_]file|maturin|scikit.build|mesonpy|ext.modules|cythonize|cffi_modules"
# The report of passing tests lets two failing runs be compared, and so does going on after a failure.
_PYTEST = "python -m pytest -rpfE --maxfail=0 --continue-on-collection-errors"


def single_file_suites(files: Files) -> list[str]:
    """Return the top-level `test.py` and `tests.py` that hold tests. pytest does not look for these names."""
    return [path for path in files.named("test.py", "tests.py") if re.search(_SUITE, files.text(path))]


class Manifest:
    def __init__(self, files: Files) -> None:
        self.files = files
        self.pyproject = files.toml("pyproject.toml")
        self.project = table(self.pyproject, "project")
        self.extras = table(self.project, "optional-dependencies")
        self.groups = table(self.pyproject, "dependency-groups")
        self._packaging_text = "\n".join(map(files.text, ("pyproject.toml", "setup.py", "setup.cfg")))

    @cached_property
    def name(self) -> str | None:
        """Return the package's name, if the project is one."""
        declared = self.project.get("name") or table(self.pyproject, "tool", "poetry").get("name")
        if isinstance(declared, str):
            return canonical(declared)
        setup = self.files.text("setup.py") + self.files.text("setup.cfg")
        found = re.search(r"""\bname *= *["']?([\w.-]+)""", setup)
        return canonical(found[1]) if found else None

    def packaging(self) -> object:
        """Return the settings that decide how the package is built, in a form that can be compared."""
        tools = [table(self.pyproject, "tool", name) for name in _BUILD_TOOLS]
        build_system = table(self.pyproject, "build-system")
        return [self.project, build_system, tools, self.files.text("setup.py"), self.files.text("setup.cfg")]

    def generates_files(self) -> bool:
        """Return whether installing the package writes a version file or compiles an extension."""
        return bool(re.search(_GENERATES_FILES, self._packaging_text))

    def must_be_installed(self) -> bool:
        """Return whether tests can import the package only once it is installed."""
        has_src_layout = bool(self.files.matching(r"src/.*\.py")) and "src/__init__.py" not in self.files
        pytest_settings = self._packaging_text + self.files.text("pytest.ini")
        return bool(self.name) and has_src_layout and "pythonpath" not in pytest_settings

    @cached_property
    def requirements_files(self) -> list[str]:
        return self.files.matching(_REQUIREMENTS_FILE)

    def test_names(self, names: Iterable[str]) -> list[str]:
        """Return those of these extras or groups that the tests need."""
        everything = [*self.extras, *self.groups]
        has_test_group = any(name in _TEST_GROUPS for name in everything)
        return [name for name in names if name in (_TEST_GROUPS if has_test_group else ("dev",))]

    def test_extras(self) -> list[str]:
        """Return the extras that the tests need, also where setup.py or setup.cfg declares them."""
        if self.project:
            return self.test_names(self.extras)
        return [name for name in _TEST_GROUPS if re.search(rf"\b{name}['\"]? *[:=]", self._packaging_text)]

    def test_requirements_files(self) -> list[str]:
        """Return the requirements files that the code and its tests need."""
        usable = [
            path for path in self.requirements_files if path.endswith(".txt") and "constraints" not in path
        ]
        runtime = [path for path in usable if path in ("requirements.txt", "requirements/base.txt")]
        for_tests = [path for path in usable if "test" in path]
        for_development = [path for path in usable if re.search(r"(\b|_)dev", path)]
        return runtime + (for_tests or for_development)[:1]

    def lines_of(self, path: str, seen: tuple[str, ...] = ()) -> list[str]:
        """Return the requirements and local paths in a requirements file, and in the files that it includes."""
        lines = []
        for line in self.files.text(path).replace("\\\n", " ").split("\n"):
            line = re.split(r"(?:^|\s)#|\s--", line)[0].strip()
            included = re.fullmatch(r"(?:-r|--requirement)[ =]*(.+)", line)
            if included and path not in seen:
                other = posixpath.normpath(posixpath.join(posixpath.dirname(path), included[1]))
                lines += self.lines_of(other, (*seen, path))
            elif line.startswith(("-e", "--editable")):
                lines.append(re.sub(r"^(-e|--editable)[ =]*", "", line))
            elif line and not line.startswith("-"):
                lines.append(line)
        return lines

    def group(self, name: str, seen: tuple[str, ...] = ()) -> list[str]:
        """Return the requirements of a dependency group, and of the groups that it includes."""
        entries = self.groups.get(name)
        if not isinstance(entries, list) or name in seen:
            return []
        requirements = strings(entries)
        for entry in entries:
            requirements += self.group(str(table(entry).get("include-group")), (*seen, name))
        return requirements

    def package_requirements(self, extras: Iterable[str]) -> list[str]:
        """Return what pyproject.toml requires for the package and these extras."""
        requirements = strings(self.project.get("dependencies"))
        for extra in extras:
            requirements += strings(self.extras.get(extra))
        return requirements

    def test_requirements(self) -> list[str]:
        """Return the requirements of a fresh install for running the tests."""
        requirements = self.package_requirements(self.test_extras())
        for name in self.test_names(self.groups):
            requirements += self.group(name)
        for path in self.test_requirements_files():
            requirements += self.lines_of(path)
        return requirements

    def all_requirements(self) -> list[str]:
        """Return every requirement that the project's files declare, for any purpose."""
        requirements = self.package_requirements(self.extras)
        for name in self.groups:
            requirements += self.group(name)
        for path in self.requirements_files:
            requirements += self.lines_of(path)
        return requirements

    @cached_property
    def test_command(self) -> str | None:
        """Return the command of the test runner that the project uses, or None if it has no tests."""
        tests = [*single_file_suites(self.files), *self.files.matching(TEST_FILE)]
        settings = self._packaging_text + "".join(map(self.files.text, ("tox.ini", *self.requirements_files)))
        if not tests and "python_files" not in settings + self.files.text("pytest.ini"):
            return None
        if "pytest" in settings or self.files.named("conftest.py", "pytest.ini"):
            return self._pytest_command(tests, settings)
        if any(
            re.search(r"(?m)^(def test|class Test\w*:|import pytest)", self.files.text(each))
            for each in tests[:20]
        ):
            return self._pytest_command(tests, settings)
        if "manage.py" in self.files:
            return "python manage.py test -v 2"
        for folder in ("tests", "test"):
            if f"{folder}/__init__.py" not in self.files and self.files.matching(rf"{folder}/test.*\.py"):
                return f"python -m unittest discover -v -s {folder}"
        return "python -m unittest discover -v"

    def _pytest_command(self, tests: list[str], settings: str) -> str:
        """Return pytest's command, which also collects a single-file suite unless the project says what to collect."""
        suites = single_file_suites(self.files)
        if not suites or re.search("python_files|testpaths", settings + self.files.text("pytest.ini")):
            return _PYTEST
        if set(tests) == set(suites):
            return " ".join([_PYTEST, *suites])
        if any(posixpath.basename(path) in suites for path in self.files.matching(r".*/tests?\.py")):
            return _PYTEST  # the pattern would match that file too, which may be a script
        names = " ".join(suites)
        return f'{_PYTEST} -o "python_files=test_*.py *_test.py {names}"'

    @property
    def uses_pytest(self) -> bool:
        return (self.test_command or "").startswith(_PYTEST)


def parse(line: str) -> Requirement | None:
    """Return the requirement on a line, or None for a bare path or URL."""
    from packaging.requirements import InvalidRequirement, Requirement  # slow to import

    try:
        return None if line.endswith((".whl", ".tar.gz", ".zip")) and "@" not in line else Requirement(line)
    except InvalidRequirement:
        return None


def applies(requirement: Requirement, python_version: str, extras: Iterable[str] = ()) -> bool:
    """Return whether a requirement's marker holds for this Python, with any of these extras."""
    if requirement.marker is None:
        return True
    versions = {"python_full_version": python_version, "python_version": python_version.rpartition(".")[0]}
    return any(requirement.marker.evaluate(versions | {"extra": extra}) for extra in ("", *extras))


def with_dependencies(lines: Iterable[str], packages: Mapping[str, Package], python_version: str) -> set[str]:
    """Return the names of these requirements, and of everything that their installed packages require."""
    visited: set[tuple[str, frozenset[str]]] = set()
    pending = list(filter(None, map(parse, lines)))
    while pending:
        requirement = pending.pop()
        name = canonical(requirement.name)
        key = (name, frozenset(requirement.extras))
        if key in visited:
            continue
        visited.add(key)
        if name in packages:
            required = filter(None, map(parse, packages[name].distribution.requires or []))
            pending += [each for each in required if applies(each, python_version, requirement.extras)]
    return {name for name, _ in visited}
