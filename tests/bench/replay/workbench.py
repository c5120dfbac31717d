"""A clone in which any tree can be built and tested, before the replays begin."""

import contextlib
import hashlib
import json
import subprocess
import tempfile
import time
from typing import NamedTuple

import psutil

from tests.bench.scratch import BrokenRun

NO_SETUP = "true"


class TestRun(NamedTuple):
    passed: bool
    output: str
    seconds: float
    timed_out: bool = False


def clone(scratch, name, source, commit):
    """Return a clone with no remote, whose branch `main` is at a commit. It keeps the objects of later commits."""
    repo = scratch.folder(name)
    repo.git("clone", "-q", "--no-checkout", "--no-tags", source, ".")
    repo.git("remote", "remove", "origin")
    repo.git("checkout", "-q", "--detach", commit)
    for branch in repo.git("for-each-ref", "--format=%(refname)", "refs/heads").split():
        repo.git("update-ref", "-d", branch)
    repo.git("checkout", "-qb", "main")
    return repo


class Workbench:
    def __init__(self, repo, test, setup, cache):
        """`cache` is a folder that keeps the result for each tree, so that another replay need not repeat it."""
        self.repo = repo
        self.test = test
        self.setup = setup
        self._cache = cache
        cache.mkdir(parents=True, exist_ok=True)

    def files(self, commit):
        return self.repo.git("ls-tree", "-r", "-z", "--name-only", commit).split("\0")[:-1]

    def read(self, commit, path):
        """Return a file's text, or an empty string if the commit lacks it."""
        try:
            return self.repo.git("cat-file", "blob", f"{commit}:{path}")
        except BrokenRun:
            return ""

    def tree_with(self, base, changes):
        """Return the tree of `base` with the files of these changes, in their order."""
        self.repo.git("read-tree", base)
        entries = "".join(f"{entry}\t{path}\0" for each in changes for path, entry in each.files.items())
        self.repo.git("update-index", "-z", "--index-info", stdin=entries)
        return self.repo.git("write-tree").strip()

    def tree_after(self, tree, edit):
        """Return what a tree becomes when `edit` is called on a checkout of it."""
        self._check_out(tree)
        edit(self.repo.path)
        self.repo.git("add", "-A")
        return self.repo.git("write-tree").strip()

    def passes(self, tree, timeout=None):
        """Return whether the tests pass on a tree. A failure is confirmed by a second run."""
        return self.result(tree, timeout).passed or self.result(tree, timeout, is_retry=True).passed

    def result(self, tree, timeout=None, is_retry=False):
        """Return the result of the tests on a tree, from the cache if they have run on it before."""
        tree = self.repo.git("rev-parse", f"{tree}^{{tree}}").strip()
        key = hashlib.sha256(repr([tree, self.test, self.setup]).encode()).hexdigest()
        path = self._cache / f"{key[:32]}{'-retry' if is_retry else ''}.json"
        if not path.exists():
            path.write_text(json.dumps(self.run(tree, timeout)))
        return TestRun(*json.loads(path.read_text()))

    def run(self, tree, timeout=None):
        """Set up a clean checkout of a tree and run the tests. The time leaves out the set-up."""
        self._check_out(tree)
        setup = self._shell(self.setup, None)
        return self._shell(self.test, timeout) if setup.passed else setup

    def _check_out(self, tree):
        self.repo.git("read-tree", "--reset", "-u", tree)
        self.repo.git("clean", "-ffdxq")

    def _shell(self, command, timeout):
        with tempfile.TemporaryFile("w+", encoding="utf-8", errors="replace") as output:
            began = time.perf_counter()
            process = psutil.Popen(
                ["sh", "-c", command],
                cwd=self.repo.path,
                env=self.repo.env,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
            )
            try:
                code = process.wait(timeout)
            except psutil.TimeoutExpired:
                code = None
                for each in (*process.children(recursive=True), process):
                    with contextlib.suppress(psutil.NoSuchProcess):
                        each.kill()
                process.wait()
            seconds = time.perf_counter() - began
            output.seek(0)
            return TestRun(code == 0, output.read(), seconds, timed_out=code is None)
