"""Every test runs with a scratch HOME, its own git config, and no harness variables."""

import gc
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
RAM_NEEDED = {"not real and not slow": 2**30, "slow": 4 * 2**30}
"""The selections of tests that run on a RAM disk, and the free bytes that each needs there."""

LONGEST = (
    "tests/runner/test_chaos.py",
    "tests/toolchains/",
    "tests/model/test_types.py",
    "tests/landing/test_races_and_kills.py",
    "tests/forges/test_workflows.py",
)

# Otherwise each worker of each run would rewrite and compile every test's assertions again.
sys.dont_write_bytecode = False
# At the default threshold, a worker would walk through its large heap many times a second.
gc.set_threshold(50_000)


def pytest_configure(config):
    """Put the scratch folders on a RAM disk, where writing the state takes a third less time."""
    needed = RAM_NEEDED.get(config.option.markexpr)
    if needed and sys.platform == "linux" and os.access(RAM_DISK, os.W_OK):
        disk = os.statvfs(RAM_DISK)
        if disk.f_bavail * disk.f_frsize > needed and not disk.f_flag & os.ST_NOEXEC:
            os.environ.setdefault("PYTEST_DEBUG_TEMPROOT", RAM_DISK)


@pytest.hookimpl(wrapper=True)
def pytest_xdist_auto_num_workers(config):
    """Add a worker to use the time in which others wait. A real harness keeps a core busy by itself."""
    cores = yield
    return cores if config.option.markexpr == "real" else cores + 1


def pytest_collection_modifyitems(items):
    """Start the longest tests first, so that no worker is left alone with one at the end."""
    items.sort(key=lambda item: not item.nodeid.startswith(LONGEST))


def pytest_collection_finish():
    """The modules and the collected tests stay to the end, so the garbage collector can skip them."""
    gc.freeze()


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
