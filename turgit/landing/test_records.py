"""Remembers which tests passed on the trunk, so that a landing can compare with it and need not run it again.

The trunk is usually the commit that the last landing checked.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping
from typing import TypedDict

from turgit.checks.test_ids import TestRun
from turgit.git import Repo
from turgit.store.local import Local, Record


class _Tests(TypedDict):
    passed: dict[str, int]
    pass_count: int
    skip_count: int


class _Checked(TypedDict):
    commit: str
    by_command: dict[str, _Tests]


_BY_TREE: Record[dict[str, _Checked]] = Record("tests-that-passed", max_keys=6)


def remember(repo: Repo, local: Local, commit: str, runs: Mapping[str, TestRun]) -> None:
    """Store each command's run on a commit. Its record then counts as the newest, and so is kept longest."""
    tree = repo.tree_of(commit)
    with local.edit(_BY_TREE) as records:
        by_command = records.pop(tree)["by_command"] if tree in records else {}
        for command, run in runs.items():
            names = dict(run.passed) if run.has_ids else {}
            by_command[command] = {
                "passed": names,
                "pass_count": run.pass_count,
                "skip_count": run.skip_count,
            }
        if by_command:
            records[tree] = {"commit": commit, "by_command": by_command}


def recall(repo: Repo, local: Local, commit: str, command: str) -> tuple[str, TestRun] | None:
    """Return the remembered run of a command on this commit's tree, or else the newest on one of its ancestors.

    It comes with the commit that it was on.
    """
    tree = repo.tree_of(commit)
    records = local.read(_BY_TREE)
    for key in (tree, *reversed(records)):
        tests = records[key]["by_command"].get(command) if key in records else None
        if tests is None:
            continue
        checked = commit if key == tree else records[key]["commit"]
        if key == tree or repo.is_ancestor(checked, commit):
            passed = Counter(tests["passed"])
            return checked, TestRun(
                passed, Counter(), tests["pass_count"], 0, True, frozenset(), tests["skip_count"]
            )
    return None
