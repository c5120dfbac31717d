"""A harness hook ends, and blocks nothing, even if its input never does."""

import sys

import pytest

PRODUCER = """
import subprocess, sys
hook = subprocess.Popen(["git-tur", "hook", "run", "claude", "shell"], stdin=subprocess.PIPE, bufsize=0)
try:
    while sys.argv[1] == "flood":
        hook.stdin.write(b"y" * 65536)
except OSError:
    pass
sys.exit(hook.wait(60))
"""


@pytest.mark.slow
@pytest.mark.parametrize("manner", ["flood", "silence"])
def test_input_that_never_ends_blocks_no_tool(project, manner):
    done = project.run(sys.executable, "-c", PRODUCER, manner)
    assert done.stdout == "" and "not a JSON object" in done.stderr
