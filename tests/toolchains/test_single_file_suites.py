"""The detected command runs a suite in a top-level `test.py` or `tests.py`, and never a script of that name."""

import shlex
import subprocess
import sys

import pytest

from turgit.toolchains.files import Files
from turgit.toolchains.python.manifest import Manifest

CASE = "import unittest\nclass Prices(unittest.TestCase):\n    def test_total(self):\n        self.fail()\n"
FUNCTION = "def test_total():\n    assert False\n"


@pytest.fixture
def machine():
    """These tests install nothing, so they do without the registry and the copy of Python."""


def command_for(files):
    return Manifest(Files(files, lambda path: files[path].encode())).test_command


@pytest.mark.slow
@pytest.mark.parametrize(
    "files",
    [
        {"test.py": CASE},
        {"test.py": CASE, "tox.ini": "[testenv]\ncommands = pytest test.py\n"},
        {"tests.py": FUNCTION},
        {"test.py": FUNCTION, "test_tax.py": "def test_tax():\n    pass\n"},
    ],
)
def test_the_suite_runs(tmp_path, files):
    for name, content in files.items():
        (tmp_path / name).write_text(content)
    arguments = [sys.executable, *shlex.split(command_for(files))[1:]]
    result = subprocess.run(arguments, cwd=tmp_path, capture_output=True, text=True, check=False)
    assert result.returncode == 1 and "test_total" in result.stdout + result.stderr


def test_a_script_is_no_suite():
    script = "def test_model(model, data):\n    print(model(data))\n"
    assert command_for({"test.py": script, "requirements.txt": "pytest"}) is None
    assert "test.py" not in command_for(
        {"test.py": FUNCTION, "tools/test.py": script, "test_tax.py": FUNCTION}
    )
