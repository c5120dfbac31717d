"""Gives each test a machine on which the real installers reach only the registry on loopback."""

import contextlib
import os
import shutil
import sys
from pathlib import Path

import psutil
import pytest

from tests.toolchains.machine import install_python, processes_with_home
from tests.toolchains.registry import Registry

RUSTUP_HOME = os.environ.get("RUSTUP_HOME") or str(Path.home() / ".rustup")
TOOL_SETTINGS = ("PIP_", "UV_", "POETRY_", "VIRTUAL_ENV", "CONDA_", "PYTHON", "NPM_", "YARN_", "CARGO_", "GO")
FROM_OUR_VENV = ("tur", "tur-adm", "git-tur", "uv", "poetry")


@pytest.fixture(scope="session")
def registry(tmp_path_factory):
    with contextlib.closing(Registry(tmp_path_factory.mktemp("registry"))) as running:
        yield running


@pytest.fixture(scope="session")
def system_python(tmp_path_factory, registry):
    """The `bin` folder of the Python that is on the PATH when no virtualenv is activated."""
    if os.name == "nt":
        pytest.skip("these projects are set up with POSIX commands")
    return install_python(tmp_path_factory.mktemp("python"), registry)


@pytest.fixture(autouse=True)
def machine(isolated, tmp_path, monkeypatch, registry, system_python):
    """Put turgit on the PATH as pipx would, without the packages of our own virtualenv."""
    home = tmp_path / "home"
    (home / "bin").mkdir()
    ours = os.path.dirname(sys.executable)
    for program in filter(None, (shutil.which(name, path=ours) for name in FROM_OUR_VENV)):
        (home / "bin" / os.path.basename(program)).symlink_to(program)
    others = [folder for folder in os.get_exec_path() if folder != ours]
    for name in list(os.environ):
        if name.upper().startswith(TOOL_SETTINGS):
            monkeypatch.delenv(name)
    variables = {
        "PATH": os.pathsep.join([str(home / "bin"), str(system_python), *others]),
        "no_proxy": "127.0.0.1",
        "PIP_CONFIG_FILE": os.devnull,
        "PIP_INDEX_URL": registry.python_url,
        "PIP_COMPILE": "0",  # compiling setuptools for each build would take most of the time
        "PIP_DISABLE_PIP_VERSION_CHECK": "1",
        "UV_DEFAULT_INDEX": registry.python_url,
        "UV_PYTHON_DOWNLOADS": "never",
        "POETRY_KEYRING_ENABLED": "false",
        "npm_config_registry": registry.node_url,
        "YARN_REGISTRY": registry.node_url,
        "YARN_DISABLE_SELF_UPDATE_CHECK": "true",
        "RUSTUP_HOME": RUSTUP_HOME,
        "CARGO_NET_OFFLINE": "true",
        "GOPROXY": "off",
    }
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    (home / ".npmrc").write_text(f"prefix={home / 'npm'}\naudit=false\nfund=false\nupdate-notifier=false\n")
    with open(home / ".gitconfig", "a") as config:
        config.write('[protocol "file"]\nallow = always\n')
    yield
    for process in processes_with_home(home):
        with contextlib.suppress(psutil.Error):
            process.kill()
