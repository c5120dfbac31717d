"""`host` is a repository on each forge in turn, and `clone` a project whose remote that is."""

import os
import shutil

import pytest

from tests.forges import gitea_server
from tests.forges.github_stand_in import GitHubHost
from tests.landing.conftest import shop as shop
from tests.landing.shop import Shop


def need(*programs):
    missing = [each for each in programs if not shutil.which(each)]
    if missing:
        pytest.skip(f"not on the PATH: {', '.join(missing)}")


@pytest.fixture(autouse=True)
def without_logins(isolated, monkeypatch):
    for name in list(os.environ):
        if name.startswith(("GH_", "GITHUB_", "GITEA_")) or name.lower().endswith("_proxy"):
            monkeypatch.delenv(name)


@pytest.fixture(scope="session")
def gitea_instance():
    need("gitea")
    with gitea_server.running() as server:
        yield server


@pytest.fixture
def gitea(gitea_instance, without_logins, monkeypatch):
    host = gitea_server.GiteaHost(gitea_instance)
    monkeypatch.setenv("GITEA_TOKEN", host.token)
    return host


@pytest.fixture
def github(without_logins, tmp_path, monkeypatch):
    need("gh", "npm")
    host = GitHubHost(tmp_path / "github.git")
    for name, value in host.variables.items():
        monkeypatch.setenv(name, value)
    yield host
    host.stop()
    assert host.violations == []


@pytest.fixture(params=["gitea", "github"])
def host(request):
    return request.getfixturevalue(request.param)


@pytest.fixture
def clone(project, host):
    project.git("remote", "add", "origin", host.url)
    project.git("push", "-qu", "origin", "main")
    project.tur("init", "--no-hooks")
    return Shop(project.path)
