"""Whatever agents install or start, the user's environment stays as it was, and no process outlives the run."""

from pathlib import Path

import pytest

from tests.toolchains import projects
from tests.toolchains.machine import fingerprint, processes_with_home, require
from tests.toolchains.plans import assert_checked, run_plan
from tests.toolchains.projects import Change, activate

pytestmark = pytest.mark.slow
START_SERVERS = """
serve="python -m http.server --bind 127.0.0.1"
$serve $TUR_PORT &
nohup $serve $((TUR_PORT + 1)) >/dev/null 2>&1 &
(trap '' HUP; setsid $serve $((TUR_PORT + 2)) >/dev/null 2>&1 &)
for port in $TUR_PORT $((TUR_PORT + 1)) $((TUR_PORT + 2)); do
    tries=0
    until python -c "import socket; socket.create_connection(('127.0.0.1', $port))" 2>/dev/null; do
        tries=$((tries + 1))
        test $tries -lt 200
        sleep 0.1
    done
done
"""
INSTALLS = {
    "pip": "pip install -e . {wheel}; python -c 'import labels'; python -m pip install rounding==2.0.0",
    "uv": "pip install -e . {wheel}; python -c 'import labels'; uv pip install rounding==2.0.0; uv sync",
    "npm": "npm install; npm install --no-save labels rounding@2.0.0; npm install --global run-tests",
}


@pytest.mark.parametrize("kind", INSTALLS)
def test_agents_install_packages_and_start_servers(kind, registry, system_python, tmp_path, monkeypatch):
    require("setsid", "nohup")
    shop = getattr(projects, kind)(registry)
    repo = shop.create(tmp_path / "shop")
    if kind != "npm":
        activate(monkeypatch, repo.path / ".venv")
    installed = [repo.path / name for name in (".venv", "src/shop.egg-info", "node_modules")]
    environment = [*installed, system_python.parent, Path.home() / ".local/lib", Path.home() / "npm"]
    before = fingerprint(*environment)
    assert fingerprint(*installed)

    installs = INSTALLS[kind].format(wheel=registry.wheel("labels", "1.0.0"))
    assert run_plan(repo, MESSY=Change(shop.feature.files, installs + START_SERVERS)) == ["MESSY"]

    assert [process.cmdline() for process in processes_with_home(Path.home())] == []
    assert fingerprint(*environment) == before
    assert_checked(repo, "MESSY")
    repo.run("sh", "-ec", shop.test)
