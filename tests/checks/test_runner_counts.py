import os
import re
import shutil

import pytest

from turgit.checks import process, test_counts, test_ids

_HOME = os.path.expanduser("~")  # read before the scratch one is set, since cargo finds its toolchain there
_RUSTUP = os.environ.get("RUSTUP_HOME", os.path.join(_HOME, ".rustup"))
PYTHON = """import unittest
class T(unittest.TestCase):
    def test_a(self): print("7 passed in 1.0s")
    def test_b(self): pass
    def test_c(self): self.fail()
    @unittest.skip("no")
    def test_d(self): pass
"""
NODE = """const test = require("node:test");
test("a", () => {}); test("b", () => {}); test("c", () => { throw 1 }); test("d", {skip: true}, () => {});
"""
SUBTESTS = PYTHON.replace(
    "self.fail()", "\n        for n in range(3):\n            with self.subTest(n=n): self.fail()"
)
TIME_OUT = NODE.replace(
    "() => { throw 1 }", "{timeout: 20}, () => new Promise((done) => setTimeout(done, 300))"
)
RUST = """#[test] fn a() {} #[test] fn b() {} #[test] fn c() { panic!() } #[test] #[ignore] fn d() {}"""
CRATE = '[package]\nname = "t"\nversion = "0.1.0"\nedition = "2021"\n[lib]\npath = "lib.rs"\n'


@pytest.mark.slow
@pytest.mark.parametrize(
    "command, files",
    [
        ("pytest --color=yes -s", {"test_it.py": PYTHON}),
        ("pytest -q", {"test_it.py": PYTHON}),
        ("python -m unittest", {"test_it.py": PYTHON}),
        ("python -m unittest", {"test_it.py": SUBTESTS}),
        ("node --test --test-reporter=tap", {"it.test.js": TIME_OUT}),
        ("node --test --test-reporter=tap", {"it.test.js": NODE}),
        ("node --test --test-reporter=spec", {"it.test.js": NODE}),
        ("cargo test --offline", {"Cargo.toml": CRATE, "lib.rs": RUST}),
    ],
    ids=["pytest", "pytest -q", "unittest", "subtests", "node time-out", "node tap", "node spec", "cargo"],
)
def test_real_runs(tmp_path, command, files):
    if not shutil.which(program := command.split()[0]):
        pytest.skip(f"{program} is not installed")
    for name, content in files.items():
        (tmp_path / name).write_text(content)
    env = {**os.environ, "RUSTUP_HOME": _RUSTUP, "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    ran = process.run(command, str(tmp_path), env, process.Limits(300))
    assert ran.exit_code != 0
    assert test_counts.read(ran.output) == {"passed": 2, "failed": 1, "skipped": 1}, ran.output
    (name,) = test_ids.failing(ran.output)
    assert re.search(r"(^|_)c\b", name), name


@pytest.mark.parametrize(
    "summary",
    [
        "Test Suites: 1 failed, 1 total\nTests:       1 failed, 1 skipped, 2 passed, 4 total\nTime: 1 s",
        " Test Files  1 failed (1)\n      Tests  1 failed | 2 passed | 1 skipped (4)",
        "  2 passing (5ms)\n  1 pending\n  1 failing",
        "Failed!  - Failed:     1, Passed:     2, Skipped:     1, Total:     4, Duration: 9 ms",
        "[INFO] Tests run: 1, Failures: 0\n[ERROR] Tests run: 4, Failures: 1, Errors: 0, Skipped: 1",
        "[INFO] Tests run: 2, Failures: 0, Errors: 0, Skipped: 0, Time elapsed: 0.1 s -- in a.ATest\n"
        "[INFO] Tests run: 2, Failures: 0, Errors: 0, Skipped: 0\n"
        "[ERROR] Tests run: 2, Failures: 1, Errors: 0, Skipped: 1",
        "  1 failed\n    [chromium] cart.spec.ts:3:5 adds a line\n  1 skipped\n  2 passed (3.1s)",
        "FAILURES!\nTests: 4, Assertions: 9, Failures: 1, Skipped: 1.",
        "4 examples, 1 failure, 1 pending",
        "4 runs, 9 assertions, 1 failures, 0 errors, 1 skips",
        "--- PASS: TestA (0.00s)\n--- PASS: TestB (0.00s)\n--- FAIL: TestC (0.00s)\n--- SKIP: TestD (0.00s)",
        "=== 1 failed, 2 passed, 1 skipped, 3 xfailed, 2 warnings in 65.10s (0:01:05) ===",
    ],
    ids=[
        "jest",
        "vitest",
        "mocha",
        "dotnet",
        "maven",
        "maven modules",
        "playwright",
        "phpunit",
        "rspec",
        "minitest",
        "go",
        "pytest",
    ],
)
def test_summaries_as_other_runners_word_them(summary):
    assert test_counts.read(summary) == {"passed": 2, "failed": 1, "skipped": 1}


def test_output_without_a_summary_has_no_counts():
    assert test_counts.read("built 3 targets in 2.0s\n" + "9" * 100_000) == {}
