"""Every test runs with a scratch HOME, its own git config, and no harness variables."""

import os
import sys

import pytest
from hypothesis import HealthCheck, settings

from tests.installs import LAST_RELEASE, Release
from tests.support import Project
from turgit import harnesses

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")

FOREIGN = (
    "GIT_",
    "TUR_",
    "XDG_",
    "HUSKY",
    "LEFTHOOK",
    *harnesses.PREFIXES,
)


RAM_DISK = "/dev/shm"


def pytest_configure(config):
    """The quick tests take a third less time on a RAM disk. The slow ones stay on the real disk."""
    if "not slow" in config.option.markexpr and sys.platform == "linux" and os.access(RAM_DISK, os.W_OK):
        disk = os.statvfs(RAM_DISK)
        if disk.f_bavail * disk.f_frsize > 2**30 and not disk.f_flag & os.ST_NOEXEC:
            os.environ.setdefault("PYTEST_DEBUG_TEMPROOT", RAM_DISK)


@pytest.fixture(autouse=True)
def isolated(tmp_path, monkeypatch):
    home = tmp_path / "home"
    home.mkdir()
    (home / ".gitconfig").write_text(
        "[user]\nname = Tester\nemail = tester@example.invalid\n"
        "[init]\ndefaultBranch = main\n[gc]\nauto = 0\n[maintenance]\nauto = false\n"
    )
    for name in list(os.environ):
        if name.startswith(FOREIGN):
            monkeypatch.delenv(name)
    monkeypatch.delenv("PYTHONDONTWRITEBYTECODE", raising=False)  # compiling would double each command's time
    monkeypatch.delenv("PYTEST_ADDOPTS", raising=False)  # some tasks' baselines run pytest too
    monkeypatch.setenv("HOME", str(home))
    monkeypatch.setenv("USERPROFILE", str(home))
    monkeypatch.setenv("TUR_HOME", str(home / "tur"))
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")
    monkeypatch.setenv("GIT_CEILING_DIRECTORIES", str(tmp_path))
    monkeypatch.setenv("GIT_EDITOR", "true")
    monkeypatch.setenv("PATH", os.path.dirname(sys.executable) + os.pathsep + os.environ["PATH"])
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def without_coverage(monkeypatch):
    """For a test that lists what its processes import, or that keeps them from writing files."""
    monkeypatch.delenv("COVERAGE_PROCESS_CONFIG", raising=False)


@pytest.fixture
def project(tmp_path, tmp_path_factory):
    """A repository with one commit, and no turgit state yet."""
    Project.template = (
        Project.template or Project.create(tmp_path_factory.mktemp("template") / "project").path
    )
    return Project.create(tmp_path / "project")


@pytest.fixture(scope="session")
def release(tmp_path_factory):
    return Release(tmp_path_factory.mktemp("release"))


@pytest.fixture(scope="session")
def last_release(tmp_path_factory):
    return Release(tmp_path_factory.mktemp("last-release"), LAST_RELEASE)
