"""Installs turgit outside the checkout. pip fetches what it needs from the index that it is set up for."""

import os
import shutil
import sys
import sysconfig
import venv
from pathlib import Path

import pytest

from tests.support import Project

RELEASE = "5d8ad1f"
LAST_RELEASE = "b579ebc"
ROOT = Path(__file__).resolve().parents[1]
# pip's settings and cache are in the real home, which is swapped out by the time a test runs.
PIP_HOME = {
    name: value for name, value in os.environ.items() if name.startswith(("HOME", "USERPROFILE", "XDG_"))
}


class Venv:
    def __init__(self, path):
        venv.create(path, symlinks=os.name != "nt")
        self.path = path
        paths = sysconfig.get_paths("venv", {"base": str(path), "platbase": str(path)})
        self.scripts, self.packages = Path(paths["scripts"]), Path(paths["purelib"])
        self.python = shutil.which("python", path=self.scripts)

    def install(self, *args):
        pip(Project(self.path), "--python", self.python, "install", "--no-compile", *args)

    def borrow_our_dependencies(self):
        """Python reads no .pth file in a folder that is added this way, so an editable turgit stays out."""
        borrowed = {sysconfig.get_path("purelib"), sysconfig.get_path("platlib")}
        (self.packages / "borrowed.pth").write_text("\n".join(borrowed))

    def install_beside_our_dependencies(self, source):
        """This needs no network."""
        self.borrow_our_dependencies()
        self.install("--no-deps", "--no-index", "--no-build-isolation", "--ignore-installed", source)

    def activate(self, monkeypatch):
        """Make ours the only turgit to be found."""
        others = [each for each in os.get_exec_path() if not shutil.which("git-tur", path=each)]
        git_folder = os.path.dirname(shutil.which("git"))
        monkeypatch.setenv("PATH", os.pathsep.join([str(self.scripts), *others, git_folder]))
        for name in ("PYTHONPATH", "PYTHONDONTWRITEBYTECODE"):
            monkeypatch.delenv(name, raising=False)
        found = Project(self.path).run(self.python, "-c", "import turgit; print(turgit.__file__)").stdout
        assert Path(found.strip()).resolve().is_relative_to(self.path.resolve())


def pip(where, *args):
    where.run(sys.executable, "-m", "pip", "--quiet", "--disable-pip-version-check", *args, env=PIP_HOME)


def lower_format(project):
    """Mark a state that today's code began as format 1, so that a released version opens it."""
    stream = (
        "commit refs/tur/state\ncommitter test <test@tur> now\ndata 7\nformat\n"
        'from refs/tur/state^0\nM 100644 inline format.json\ndata 14\n{"format": 1}\n'
    )
    project.git("fast-import", "--quiet", "--date-format=now", stdin=stream)


class Release(Venv):
    """The released commit, built from this repository's history."""

    def __init__(self, folder, commit=RELEASE):
        checkout, archive = Project(ROOT), folder / "turgit.tar"
        if checkout.git("cat-file", "-e", commit, code=None).returncode:
            pytest.skip(f"this clone lacks the released commit {commit}; run: git fetch --unshallow")
        checkout.git("archive", "--prefix=turgit/", "-o", archive, commit)
        super().__init__(folder / "venv")
        self.install_beside_our_dependencies(archive)

    @property
    def env(self):
        """With this, a command and all that it starts use the release."""
        return {"PATH": f"{self.scripts}{os.pathsep}{os.environ['PATH']}"}
