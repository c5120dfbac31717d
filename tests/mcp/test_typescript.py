"""Most harnesses use the TypeScript SDK, which checks a server's messages by rules of its own."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest

pytestmark = pytest.mark.slow

USER_ENV = dict(os.environ)  # npm needs the user's own settings, which each test hides


@pytest.fixture
def script(tmp_path):
    npm = shutil.which("npm", path=USER_ENV["PATH"])
    if not npm:
        pytest.skip("npm is not installed")
    flags = ["--ignore-scripts", "--no-audit", "--no-fund", "--prefer-offline", "--fetch-retries=0"]
    command = [npm, "install", "--prefix", tmp_path, *flags, "@modelcontextprotocol/client@2"]
    try:
        subprocess.run(command, env=USER_ENV, capture_output=True, timeout=120, check=True)
    except subprocess.SubprocessError as error:
        pytest.skip(f"npm could not install the MCP client: {error}")
    return shutil.copy(Path(__file__).with_name("lifecycle.mjs"), tmp_path)


def test_the_whole_lifecycle(project, script):
    results = json.loads(project.run("node", script).stdout)
    assert set(results.pop("tools")) >= set(results)
    assert [name for name, result in results.items() if result.get("isError")] == ["show_task"]
    values = {name: result["structuredContent"] for name, result in results.items()}
    assert values["show_task"]["error_type"] == "TaskNotFoundError"
    assert values["complete_task"]["status"] == "completed"
    assert values["sleep"]["session_id"] == values["wake"]["session_id"]
    assert values["recall"]["result"][0]["content"] == "Tokens live for an hour."
