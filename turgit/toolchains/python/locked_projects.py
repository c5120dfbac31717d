"""Projects that uv or Poetry installs from a lock file, into a virtualenv of their own."""

from __future__ import annotations

from collections.abc import Mapping

from turgit.toolchains.files import table
from turgit.toolchains.python import manifest, venvs
from turgit.toolchains.python.project import PythonProject


class UvProject(PythonProject):
    name = "uv"

    def install_command(self) -> str | None:
        # --locked also refuses a lock file that was made with another index, so it is used only to name a stale one.
        words = ["uv", "sync", "--locked" if self._is_lock_stale() else "--frozen"]
        if "workspace" in table(self.manifest.pyproject, "tool", "uv"):
            words.append("--all-packages")
        words += [f"--extra={name}" for name in self.manifest.test_extras()]
        words += [
            f"--group={name}" for name in self.manifest.test_names(self.manifest.groups) if name != "dev"
        ]
        if self._lacks_pytest("uv.lock"):
            words += ["&&", "uv", "pip", "install", "pytest"]
        return " ".join(words)

    def _is_lock_stale(self) -> bool:
        """Return whether pyproject.toml requires other packages or versions than uv.lock was made for."""
        packages = self.files.toml("uv.lock").get("package", [])
        own = [each for each in packages if table(each).get("name") == self.manifest.name]
        if not own or "dependencies" in self.manifest.project.get("dynamic", ()):
            return False
        metadata = table(own[0], "metadata")
        if _differ(
            self.manifest.package_requirements(self.manifest.extras), metadata.get("requires-dist", [])
        ):
            return True
        if "dev-dependencies" in table(self.manifest.pyproject, "tool", "uv"):
            return False  # uv adds those to the group `dev`
        groups = table(metadata, "requires-dev")
        return any(
            _differ(self.manifest.group(name), groups.get(venvs.canonical(name), []))
            for name in self.manifest.groups
        )


def _differ(declared: list[str], locked: list[dict[str, str]]) -> bool:
    """Return whether requirements name other packages or versions than their record in uv.lock."""
    from packaging.specifiers import SpecifierSet  # slow to import

    versions = {
        (venvs.canonical(each.name), each.specifier) for each in map(manifest.parse, declared) if each
    }
    pinned = {(each["name"], SpecifierSet(each["specifier"])) for each in locked if "specifier" in each}
    return {name for name, _ in versions} != {each["name"] for each in locked} or not pinned <= versions


class PoetryProject(PythonProject):
    name = "Poetry"
    venv_name = ".venv"

    def install_command(self) -> str | None:
        poetry = table(self.manifest.pyproject, "tool", "poetry")
        extras = self.manifest.test_names([*self.manifest.extras, *table(poetry, "extras")])
        groups = [name for name in ("test", "tests", "dev") if table(poetry, "group", name).get("optional")]
        words = ["poetry", "install", "--no-interaction"]
        words += [f"--extras={name}" for name in extras] + [f"--with={name}" for name in groups]
        if self._lacks_pytest("poetry.lock"):
            words += ["&&", "poetry", "run", "pip", "install", "pytest"]
        if "poetry.lock" not in self.files:
            words += ["&&", "rm", "-f", "poetry.lock"]
        return " ".join(words)

    def install_variables(self, root: str, env: Mapping[str, str]) -> dict[str, str]:
        # Poetry installs into an activated environment if it sees one, and otherwise makes its own.
        variables = {
            name: value for name, value in env.items() if name not in ("VIRTUAL_ENV", "CONDA_PREFIX")
        }
        return variables | {"POETRY_VIRTUALENVS_CREATE": "true", "POETRY_VIRTUALENVS_IN_PROJECT": "true"}
