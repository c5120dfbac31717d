"""Turns a range of real commits into a plan, and works out how fast any system could land that plan.

Each first-parent commit is a task that names the files of its diff, and comes after the last earlier task that changed
each of those files. It is then tested with nothing but its prerequisites. If that fails and the upstream commit passes,
the earlier tasks that it needs are found by bisection and added. If the upstream commit fails too, it is joined with
the next one.
"""

import bisect
import math
from dataclasses import dataclass, field
from functools import partial

from tests.bench.scratch import BrokenRun


@dataclass
class Change:
    id: str
    title: str
    parent: str
    commit: str
    files: dict[str, str]
    """For each changed path, its mode and object id afterwards. The mode of a deleted file is zero."""
    after: list[str] = field(default_factory=list)


@dataclass
class Plan:
    base: str
    changes: list[Change]
    joined: int = 0
    """How many commits were joined with the next one, because their tests fail or they change nothing."""
    hidden_dependencies: int = 0
    """How many dependencies the tests showed, between tasks that share no file."""
    names_files: bool = True

    @property
    def tip(self):
        return self.changes[-1].commit

    def with_prerequisites(self, task_ids):
        """Return the changes with these ids and all that they need, in the order of history."""
        needed = set(task_ids)
        for change in reversed(self.changes):
            if change.id in needed:
                needed.update(change.after)
        return [change for change in self.changes if change.id in needed]

    def concurrent_with(self, change):
        """Return the changes that may land either before or after this one."""
        earlier = self.with_prerequisites([change.id])
        return [
            each
            for each in self.changes
            if each not in earlier and change not in self.with_prerequisites([each.id])
        ]

    def longest_chain(self):
        depths = {}
        for change in self.changes:
            depths[change.id] = 1 + max((depths[each] for each in change.after), default=0)
        return max(depths.values())

    def lower_bound(self, agents, agent_seconds, check_seconds):
        """Return the time before which no system can finish.

        The agents need one turn for each task of the longest chain, and at least their share of all tasks. One
        check must follow the last turn. Nothing else takes time, and no task waits for another's check.
        """
        turns = max(self.longest_chain(), math.ceil(len(self.changes) / agents))
        return turns * agent_seconds + check_seconds

    def as_tasks(self):
        """Return the plan as `tur import` reads it."""
        return [
            {"id": each.id, "title": each.title, "after": each.after}
            | ({"files": list(each.files)} if self.names_files else {})
            for each in self.changes
        ]


def derive(bench, base, tip):
    """Return the plan for the commits from `base` to `tip`. The tests must pass on both."""
    commits = bench.repo.git("rev-list", "--first-parent", "--reverse", f"{base}..{tip}").split()
    if not commits or bench.repo.git("rev-parse", f"{commits[0]}^").strip() != base:
        raise BrokenRun(f"{base[:10]} is not an earlier first-parent ancestor of {tip[:10]}")
    for commit in (base, tip):
        if not bench.passes(commit):
            output = bench.result(commit).output[-2000:]
            raise BrokenRun(f"the tests fail on {commit[:10]}, so choose another range:\n{output}")

    plan = Plan(base, [])
    parent = base
    last_to_change = {}
    for commit in commits:
        files = _changed_files(bench.repo, parent, commit)
        title = bench.repo.git("log", "-1", "--format=%s", commit).strip()[:100]
        change = Change(f"R-{len(plan.changes) + 1}", title or commit, parent, commit, files)
        change.after = list(dict.fromkeys(last_to_change[path] for path in files if path in last_to_change))
        if not (files and (_passes_with(bench, plan, change, 0) or bench.passes(commit))):
            plan.joined += 1
            continue
        _add_hidden_dependencies(bench, plan, change)
        plan.changes.append(change)
        last_to_change |= dict.fromkeys(files, change.id)
        parent = commit
    if not plan.changes:
        raise BrokenRun("the range changes no file")
    return plan


def _changed_files(repo, parent, commit):
    fields = repo.git("diff-tree", "-r", "-z", "--no-renames", parent, commit).split("\0")[:-1]
    files = {}
    for record, path in zip(fields[::2], fields[1::2], strict=True):
        _, mode, _, object_id, _ = record.split()
        files[path] = f"{mode} {object_id}"
    return files


def _passes_with(bench, plan, change, count):
    """Return whether the tests pass with a new change, the plan's first `count` changes, and what those need."""
    earlier = plan.with_prerequisites([*change.after, *(each.id for each in plan.changes[:count])])
    return bench.passes(bench.tree_with(plan.base, [*earlier, change]))


def _add_hidden_dependencies(bench, plan, change):
    """Add prerequisites to a new change until it passes the tests with those alone."""
    passes_with = partial(_passes_with, bench, plan, change)
    enough = len(plan.changes)  # with every earlier change it is the upstream commit, which passes
    while not passes_with(0):
        enough = bisect.bisect_left(range(enough), True, lo=1, key=passes_with) - 1
        change.after.append(plan.changes[enough].id)
        plan.hidden_dependencies += 1
