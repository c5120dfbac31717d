"""The layout of a virtualenv, and the packages that are installed in one."""

from __future__ import annotations

import glob
import json
import os
import re
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from importlib.metadata import Distribution

IS_WINDOWS = os.name == "nt"
_USUAL_NAMES = (".venv", "venv", "env", ".env")


def scripts_folder(venv: str) -> str:
    return os.path.join(venv, "Scripts" if IS_WINDOWS else "bin")


def interpreter(venv: str) -> str:
    return os.path.join(scripts_folder(venv), "python.exe" if IS_WINDOWS else "python")


def site_packages(venv: str) -> str | None:
    """Return the folder of a virtualenv's packages, or None if there is no virtualenv."""
    pattern = "Lib/site-packages" if IS_WINDOWS else "lib/*/site-packages"
    found = glob.glob(pattern, root_dir=venv)
    return os.path.join(venv, found[0]) if found else None


def is_venv(folder: str) -> bool:
    return os.path.isfile(os.path.join(folder, "pyvenv.cfg"))


def name_in(folder: str) -> str | None:
    """Return the name of the virtualenv in a project's folder, if it has one."""
    return next((name for name in _USUAL_NAMES if is_venv(os.path.join(folder, name))), None)


def activated(env: Mapping[str, str]) -> str | None:
    """Return the folder of the activated virtualenv or conda environment."""
    if env.get("VIRTUAL_ENV"):
        return env["VIRTUAL_ENV"]
    # conda activates its base environment in every shell, so that says nothing about this project.
    return env.get("CONDA_PREFIX") if env.get("CONDA_DEFAULT_ENV") != "base" else None


def canonical(name: str) -> str:
    """Normalise a package's name, as PEP 503 does."""
    return re.sub(r"[-_.]+", "-", name).lower()


class Package(NamedTuple):
    """An installed distribution."""

    name: str
    version: str
    info_folder: str

    @property
    def distribution(self) -> Distribution:
        from importlib.metadata import Distribution  # slow to import, and detecting a project needs none

        return Distribution.at(self.info_folder)

    def _direct_url(self) -> dict[str, object]:
        try:
            return dict(json.loads(self.distribution.read_text("direct_url.json") or "{}"))
        except ValueError:
            return {}

    @property
    def url(self) -> str | None:
        """Return where the package came from, if not from an index."""
        url = self._direct_url().get("url")
        return url if isinstance(url, str) else None

    @property
    def source(self) -> str | None:
        """Return the local folder or file that the package was installed from."""
        from urllib.parse import unquote, urlsplit  # slow to import

        parts = urlsplit(self.url or "")
        if parts.scheme != "file":
            return None
        return os.path.realpath(unquote(parts.path).removeprefix("/" if IS_WINDOWS else ""))

    @property
    def is_editable(self) -> bool:
        details = self._direct_url().get("dir_info")
        return isinstance(details, dict) and bool(details.get("editable"))

    def top_level_entries(self) -> set[str]:
        """Return the names in site-packages that hold the package's files."""
        record = self.distribution.read_text("RECORD") or ""
        names = {re.split("[/,]", line, maxsplit=1)[0] for line in record.splitlines()}
        return names - {"..", "__pycache__"} | {os.path.basename(self.info_folder)}


def packages_in(folders: Iterable[str]) -> dict[str, Package]:
    """Return the installed packages by name. As on `sys.path`, an earlier folder wins."""
    packages: dict[str, Package] = {}
    for folder in folders:
        for entry in glob.glob("*.*-info", root_dir=folder):
            name, _, rest = entry.rpartition(".")[0].partition("-")
            package = Package(canonical(name), rest.partition("-")[0], os.path.join(folder, entry))
            packages.setdefault(package.name, package)
    return packages
