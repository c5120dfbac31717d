"""The one line by which the report names a failed check."""

import subprocess
import sys

import pytest

from turgit.checks import test_ids
from turgit.runner import triage

TESTS = """
def test_good(): print("fine")
def test_bad(): helper()
def helper(): assert False
def test_without_fixture(missing): pass
"""
BANNER = "===== short test summary info ====="


@pytest.mark.slow
def test_pytests_failures_are_named_even_if_its_summary_lists_only_passes(tmp_path):
    (tmp_path / "test_it.py").write_text(TESTS)
    command = [sys.executable, "-m", "pytest", "-q", "-rpP", "--disable-plugin-autoload"]
    output = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True).stdout
    assert test_ids.failing(output) == ["test_without_fixture", "test_bad"]


@pytest.mark.parametrize(
    ("rest", "expected"),
    [
        (f"Failed: test_a, test_b\n{BANNER}\n2 failed in 0.5s", "test_a, test_b failed"),
        ("These don't fail on the trunk: t.py::new\nFAILED t.py::old", "t.py::new failed"),
        (f"E  assert 1 == 2\n{BANNER}\n=== 1 failed in 0.5s ===", "E  assert 1 == 2 / 1 failed in 0.5s"),
    ],
)
def test_the_gist_has_the_failing_tests_and_no_banner(rest, expected):
    assert triage.gist(f"A fails its check\n{rest}") == f"A fails its check: {expected}"
