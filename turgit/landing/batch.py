"""Merges the waiting tasks one after another, without touching a checkout or moving a branch."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, NamedTuple, Unpack

from turgit import text
from turgit.errors import EvidenceError, LandingError
from turgit.git import merging, path_patterns
from turgit.landing import commits, foreign_commits, queue, review
from turgit.landing.checker import Check, Source
from turgit.landing.queue import Outcome, OutcomeKind, Request
from turgit.model.landing import LANDED, UNLANDED, Landing
from turgit.model.task import (
    COMPLETED,
    TASK,
    Task,
    baseline_of,
    completion_of,
    given_baseline,
    landing_of,
    with_landing,
)
from turgit.store.operation import query
from turgit.store.view import View
from turgit.tasks.commits import fetching, landing_state, on_trunk, own_commits
from turgit.tasks.dependencies import epics
from turgit.worktrees import settings
from turgit.worktrees.settings import GIT_TIMEOUT_SECONDS

if TYPE_CHECKING:
    from turgit.errors import Details
    from turgit.landing.withdrawn_work import Separator
    from turgit.model.review import Concern

EARLIER_BASELINES = 20


class Entry(NamedTuple):
    """One task of a batch."""

    task: Task
    work: Landing
    commit: str
    """What the trunk becomes if it takes this task, and those before it in the batch."""
    baselines: list[Check]
    builds_on: list[str]
    """The tasks before it in the batch that it needs."""
    concerns: Sequence[Concern] = ()
    """Those that the merge itself has raised."""
    left_out: str | None = None
    """What its branch has, and does not land with it."""

    @property
    def task_id(self) -> str:
        return self.task["task_id"]


@dataclass
class Batch:
    trunk: str
    entries: list[Entry] = field(default_factory=list)
    refused: dict[str, Outcome] = field(default_factory=dict)
    already_landed: list[Entry] = field(default_factory=list)
    """Tasks whose work the trunk has, each with the commit that brought it in."""

    @property
    def tip(self) -> str:
        return self.entries[-1].commit if self.entries else self.trunk


class _Others(NamedTuple):
    """The commits of other tasks on a task's branch."""

    commits: list[own_commits.Commit]
    own: set[str]
    """If there are any, the commits that are known to be the task's own."""


class _Merge(NamedTuple):
    """The commit that adds a task to the batch, with the facts about it that `Entry` keeps."""

    commit: str
    concerns: Sequence[Concern] = ()
    left_out: str | None = None


class _Refusal(Exception):
    """A task can't join the batch."""

    def __init__(self, kind: OutcomeKind, message: str, hint: str, **details: Unpack[Details]) -> None:
        self.outcome: Outcome = {"kind": kind, "message": message, "hint": hint, "details": details}


@query
def build(view: View, requests: Mapping[str, Request], trunk: str, only: str | None = None) -> Batch:
    """Merge as many of the requested tasks as fit in a batch, each after the work that it builds on.

    A task that is neither merged nor refused waits for the next batch. With `only`, the batch has just that task
    and the work that it builds on.
    """
    builder = _Builder(view, requests, trunk)
    for task_id, request in requests.items():
        has_room = len(builder.batch.entries) < view.setting("landing.batch")
        if only in (None, task_id) and (has_room or not queue.is_held(request)):
            builder.add(task_id)
    return builder.batch


def landed_in(view: View, files: list[str]) -> list[Task]:
    """Return the landed tasks that changed any of these files, the latest first."""
    unrecorded = view.once("newly landed", lambda: _newly_landed(view))
    tasks = [each for each in unrecorded if set(landing_state.files_of(each)) & set(files)]
    for name in files:
        tasks += landing_state.current(view, view.find(TASK, landed_file=name, reverse=True, limit=200))
    found = {each["task_id"]: each for each in tasks if _is_landed(each)}
    return sorted(found.values(), key=lambda task: completion_of(task).get("at", ""), reverse=True)


def _newly_landed(view: View) -> list[Task]:
    """Return the tasks that git shows as landed, although no write has recorded that yet."""
    return list(filter(_is_landed, landing_state.current(view, view.find(TASK, landing=UNLANDED))))


def _is_landed(task: Task) -> bool:
    work = landing_of(task)
    return work is not None and work["state"] == LANDED


class _Builder:
    def __init__(self, view: View, requests: Mapping[str, Request], trunk: str) -> None:
        self.batch = Batch(trunk)
        self._view = view
        self._repo = view.repo
        self._refs = own_commits.branches(view)
        self._requests = requests
        self._visited: set[str] = set()
        self._unlanded = landing_state.unlanded(view)

    def add(self, task_id: str) -> None:
        """Merge a task into the batch, refuse it, or leave it for the next batch."""
        if task_id in self._visited or self._is_full():
            return
        self._visited.add(task_id)
        try:
            self._add(task_id)
        except _Refusal as refusal:
            self.batch.refused[task_id] = refusal.outcome
        except (LandingError, EvidenceError) as error:
            self.batch.refused[task_id] = queue.outcome_of(
                "faulty" if "check" in error.details else "blocked", error
            )

    def _is_full(self) -> bool:
        """Return whether the batch is full. Held tasks don't count, or a fix that builds on them would never fit."""
        waiting = [each for each in self.batch.entries if not queue.is_held(self._requests[each.task_id])]
        is_trial = any(self._requests[each.task_id].get("is_trial") for each in waiting)
        return len(waiting) >= self._view.setting("landing.batch") and not is_trial

    def _add(self, task_id: str) -> None:
        task, work = self._work_of(task_id)
        self._require_not_taken_off(task, work)
        arrived = self._arrived_by(task, work)
        if arrived:
            self.batch.already_landed.append(Entry(task, work, arrived, [], []))
            return
        obstacle = review.obstacle(self._view, task)
        if obstacle and not self._requests[task_id].get("is_trial"):
            self.batch.refused[task_id] = obstacle
            return

        not_on_trunk = foreign_commits.list_commits(
            self._repo, "--topo-order", work["head"], f"^{self.batch.trunk}"
        )
        builds_on = self._builds_on(task, set(not_on_trunk[1:]))
        for other in builds_on:
            if other in self._requests:
                self.add(other)
        merged = {entry.task_id for entry in (*self.batch.entries, *self.batch.already_landed)}
        missing = [other for other in builds_on if other not in merged]
        coming = [other for other in missing if other in self._requests and other not in self.batch.refused]
        if self._is_full() or (coming and self.batch.entries):
            return
        if missing:
            raise self._must_wait(task_id, missing)

        baselines = self._baselines(task, work)
        merge = self._merge(task, work, not_on_trunk)
        if merge is None:
            return
        commit = merge.commit
        if self._requests[task_id]["push"]:
            landed = [self.batch.tip, *(each.work["head"] for each in self.batch.entries)]
            foreign_commits.require_nothing_private(self._refs, task_id, work, landed, commit)
        self.batch.entries.append(
            Entry(task, work, commit, baselines, builds_on, merge.concerns, merge.left_out)
        )

    def _must_wait(self, task_id: str, others: list[str]) -> _Refusal:
        first = others[0]
        is_completed = any(each["task_id"] == first for each in self._unlanded)
        hint = f"tur task land {first}; or: tur task land --all"
        if not is_completed or first in self.batch.refused:
            hint = f"see what {first} needs: tur task show {first}"
        message = f"{task_id} builds on {text.list_first(others)}, {queue.MUST_LAND_FIRST}"
        return _Refusal("waiting", message, hint, other=first, waits_for=others)

    def _require_not_taken_off(self, task: Task, work: Landing) -> None:
        """Refuse work that somebody has taken off the trunk, and work that needs such work."""
        task_id = task["task_id"]
        reopen = f'to have it redone: tur task reopen {task_id} -n "WHY"'
        if "reverted_by" in work:
            revert = work["reverted_by"][:12]
            hint = f"{reopen}; to bring it back as it was: git revert {revert}"
            raise _Refusal("waiting", f"{task_id} was reverted in {revert}", hint)
        if "taken_off" in work:
            hint = f"{reopen}; to land it as it is: tur task land {task_id}"
            raise _Refusal("waiting", f"this work of {task_id} was taken off the trunk", hint)
        for other in landing_state.taken_off(self._view) if work["state"] == UNLANDED else ():
            if epics.needs(self._view, task, other):
                name = other["task_id"]
                message = f"{task_id} needs {name}, whose work was taken off the trunk"
                raise _Refusal("waiting", message, f"see: tur task show {name}", other=name)

    def _work_of(self, task_id: str) -> tuple[Task, Landing]:
        stored = self._view.get(TASK, task_id)
        if stored is None or stored["status"] != COMPLETED:
            status = stored["status"] if stored else "deleted"
            raise _Refusal(
                "waiting", f"{task_id} is {status} now, so it did not land", f"see: tur task show {task_id}"
            )
        (task,) = landing_state.current(self._view, [stored])
        work = landing_of(task) or landing_state.compute_landing(self._view, task)
        if work is None:
            branch = completion_of(task).get("branch") or "a branch"
            hint = f"commit its work on {branch}; if it has none, there is nothing to do"
            raise _Refusal("blocked", f"{task_id} has no commits of its own", hint)
        return with_landing(task, work), work

    def _arrived_by(self, task: Task, work: Landing) -> str | None:
        """Return the commit by which the trunk already has the work. Fetch the task's commits if they are missing."""
        repo = self._repo
        trunk = self.batch.trunk
        head = work["head"]
        if work["commit"] and (work.get("marked") or repo.is_ancestor(work["commit"], trunk)):
            return work["commit"]
        is_here = repo.commit_of(head)
        if is_here and not work["commit"] and trunk in self._refs.trunk_tips:
            return None  # `landing.current` has just looked for it
        if not is_here:
            fetching.fetch_commit(self._view, task, head, seconds=GIT_TIMEOUT_SECONDS)
        commit = on_trunk.find_landing_commit(self._view, task, work, [trunk])
        if commit or repo.commit_of(head):
            return commit
        task_id = task["task_id"]
        hint = (
            f"{fetching.how_to_get(task, work['branch'])}; if it has landed: tur task land {task_id} --mark"
        )
        raise _Refusal(
            "blocked", f"the commit {head[:10]} of {task_id} is not in this clone", hint, commit=head
        )

    def _builds_on(self, task: Task, below: set[str]) -> list[str]:
        """Return the unlanded tasks that this one depends on, or whose commits its branch holds."""
        found = []
        for other in self._unlanded:
            theirs = landing_of(other)
            # Work that a reset has dropped is left out instead: the branch began on it by chance.
            is_below = theirs and theirs["head"] in below and "taken_off" not in theirs
            if is_below or epics.needs(self._view, task, other):
                found.append(other["task_id"])
        needed = [each["task_id"] for each in landing_state.must_land_first(self._view, task)]
        return list(dict.fromkeys([*found, *needed]))

    def _merge(self, task: Task, work: Landing, not_on_trunk: list[str]) -> _Merge | None:
        """Return the commit that adds a task to the batch. None if it conflicts, perhaps with the batch itself."""
        repo = self._repo
        task_id = task["task_id"]
        head = work["head"]
        tip = self.batch.tip
        already_in = [
            each.work["head"] for each in self.batch.entries if each.work["head"] in not_on_trunk[1:]
        ]
        already_in += landing_state.squashed_ancestors(self._view, task, head, self.batch.trunk)
        foreign = foreign_commits.from_local_trunk(self._refs, work, [tip, *already_in])
        from_trunk = list(foreign)
        if foreign:
            self._require_prerequisites_pushed(task, not_on_trunk)
        others = self._work_of_others(task, work) if len(not_on_trunk) > 1 else _Others([], set())
        landed = [tip, *already_in]
        abandoned = []
        if others.commits:
            unlanded = set(foreign_commits.list_commits(repo, head, "--not", *landed, *foreign[:1]))
            abandoned = [each for each in others.commits if each.id in unlanded]
            foreign += [each.id for each in abandoned]
        left_out = foreign_commits.tips_of(repo, foreign)
        start = self._with_reverted_work(task, work)
        own = commits.listed(repo, head, [*landed, *left_out]) if others.commits or foreign else None
        if own is not None and others.own - {each.id for each in own}:
            # Some of its commits lie below another task's, so no merge can leave only those out.
            wanted = others.own | {each.id for each in own}
            own = [each for each in commits.listed(repo, head, [tip]) if each.id in wanted]
            merged = commits.replayed(repo, start, own)
            is_alone = False
        else:
            merged = merging.merge(
                repo, merging.with_extra_parents(repo, start, [*already_in, *left_out]), head
            )
            # A merge would put every commit below the head in the trunk's history, even those that are left out.
            is_alone = not foreign and all(self._has_landed(each.task_id) for each in others.commits)
        in_batch = {
            each.task_id: each.work["head"] for each in (*self.batch.entries, *self.batch.already_landed)
        }
        withdrawn = [
            (other, commit)
            for other, commit in landing_state.withdrawn_beneath(self._view, task)
            if in_batch.get(other["task_id"]) != commit
        ]
        separated = None
        doubts: list[Concern] = []
        if (withdrawn or (abandoned and merged.conflicts)) and not (from_trunk and merged.conflicts):
            is_alone = is_alone and not others.commits  # a task that has landed as a copy may hide such work
            parents = [*already_in, *foreign_commits.tips_of(repo, from_trunk)]
            separator = self._separator(start, withdrawn, abandoned)
            own = commits.listed(repo, head, landed) if own is None else own
            if not separator.is_clean(merged) or separator.is_in_any(own):
                ours = merging.with_extra_parents(repo, start, parents)
                separated = separator.separate(task_id, ours, head, others.own)
                merged = separated.merged
            doubts = separator.doubts(task_id, merged.tree)
        owners = (
            text.list_first(list(dict.fromkeys(other["task_id"] for other, _ in withdrawn))) or "another task"
        )
        if merged.conflicts and self.batch.entries:
            return None  # the task that it conflicts with may yet fail its checks
        if merged.conflicts and from_trunk:
            raise self._needs_foreign(task, work, foreign[0])
        if merged.conflicts:
            raise self._conflict(task, work, merged.conflicts, owners if separated else None)

        writer = commits.Writer(repo, task, self._view.me)
        method = self._requests[task_id]["method"]
        if separated:
            commit = writer.squash(merged.tree, tip, own or [])
            return _Merge(
                commit,
                [*separated.concerns, *doubts],
                None if separated.concerns else f"withdrawn code of {owners}",
            )
        if is_alone and method == "merge":
            return _Merge(writer.merge(merged.tree, tip, head), doubts)
        own = commits.listed(repo, head, landed) if own is None else own
        rebased = None if method == "squash" else writer.rebase(merged.tree, tip, own)
        if rebased is None and method == "rebase":
            self._view.warn(f"{task_id} lands as one commit, since its commits can't be replayed one by one")
        described = foreign_commits.describe(repo, foreign[0]) if foreign else None
        return _Merge(rebased or writer.squash(merged.tree, tip, own), doubts, described)

    def _separator(
        self, start: str, withdrawn: list[tuple[Task, str]], abandoned: list[own_commits.Commit]
    ) -> Separator:
        """Return what keeps this work and these commits of other tasks out of a merge into `start`."""
        from turgit.landing import withdrawn_work

        versions, missing = withdrawn_work.find(self._view, withdrawn, start)
        for each in abandoned:
            owner = self._view.get(TASK, each.task_id)
            if each.parents:
                name = owner["task_id"] if owner else each.task_id
                versions.append(withdrawn_work.Version(name, each.parents[0], each.id))
        return withdrawn_work.Separator(self._repo, start, versions, missing)

    def _work_of_others(self, task: Task, work: Landing) -> _Others:
        """Return the commits of other tasks that a branch would add to the batch's history."""
        listed = own_commits.attributed(self._view, task, work["head"], [self.batch.tip])
        own_id = task["task_id"].lower()
        found = [each for each in listed if each.task_id not in (own_id, "")]
        if found:
            # Among the task's own commits, a trailer that names no unlanded task is only a mistake.
            above_base = set(
                foreign_commits.list_commits(self._repo, work["head"], f"^{work.get('base', '')}")
            )
            found = [each for each in found if each.id not in above_base or self._is_unlanded(each.task_id)]
        landed_before = [
            each["head"] for each in task.get("reopenings", ()) if "commit" in each and "head" in each
        ]
        own = {each.id for each in listed if each.task_id == own_id and len(each.parents) == 1}
        if found and landed_before:
            own -= set(foreign_commits.list_commits(self._repo, *landed_before, f"^{self.batch.tip}"))
        return _Others(found, own if found else set())

    def _has_landed(self, task_id: str) -> bool:
        """Return whether a task is on the trunk, or in the batch."""
        task = self._view.get(TASK, task_id)
        is_in_batch = any(entry.task_id.lower() == task_id for entry in self.batch.entries)
        return is_in_batch or (task is not None and _is_landed(landing_state.current(self._view, [task])[0]))

    def _is_unlanded(self, task_id: str) -> bool:
        return self._view.get(TASK, task_id) is not None and not self._has_landed(task_id)

    def _with_reverted_work(self, task: Task, work: Landing) -> str:
        """Return the batch's last commit, with the task's reverted work put back if its branch still has that."""
        start = self.batch.tip
        for change in on_trunk.reverted_below(self._view, task, work["head"], self.batch.trunk):
            restored = merging.apply(self._repo, start, change.before, change.after)
            if restored.conflicts:
                raise self._conflict(task, work, restored.conflicts)
            start = merging.scratch_commit(self._repo, restored.tree, start)
        return start

    def _needs_foreign(self, task: Task, work: Landing, foreign: str) -> _Refusal:
        message = (
            f"{task['task_id']} builds on {foreign_commits.describe(self._repo, foreign)}, "
            "which is not its own work and is not on the trunk that it lands on"
        )
        hint = f"on {work['branch']}: git rebase --onto {self.batch.trunk[:12]} {foreign[:12]}"
        if self._repo.is_ancestor(foreign, f"refs/heads/{self._refs.trunk}"):  # and not dropped by a reset
            hint = f"push that commit first, or {hint}"
        return _Refusal("blocked", message, hint, commit=foreign)

    def _require_prerequisites_pushed(self, task: Task, not_on_trunk: list[str]) -> None:
        """Refuse a task whose prerequisite has landed only on the local trunk, and so would be left out."""
        for other in landing_state.current(self._view, own_commits.prerequisites(self._view, task)):
            theirs = landing_of(other)
            is_below = theirs and (theirs["head"] in not_on_trunk or theirs["commit"] in not_on_trunk)
            if (
                theirs
                and is_below
                and not on_trunk.find_landing_commit(self._view, other, theirs, [self.batch.tip])
            ):
                name = other["task_id"]
                message = f"{task['task_id']} builds on {name}, which has landed only in this clone"
                raise _Refusal("waiting", message, f"tur task land {name} --push", other=name)

    def _conflict(
        self, task: Task, work: Landing, files: list[str], withdrawn_of: str | None = None
    ) -> _Refusal:
        refs = self._refs
        newer = (
            each["task_id"]
            for each in landed_in(self._view, files)
            if self._is_missing_from(each, work["head"])
        )
        other = next(newer, None)
        source = refs.trunk if refs.local(refs.trunk) == self.batch.trunk else f"{refs.remote}/{refs.trunk}"
        hint = f"on {work['branch'] or 'its branch'}: git merge {source}, settle the conflict, commit, and land again"
        if withdrawn_of:
            hint += f". Keep only this task's own changes: the branch has withdrawn code of {withdrawn_of}"
        shared = [*self._view.setting("claims.shared"), *task["shared_files"]]
        if all(path_patterns.any_covers(shared, name) for name in files):
            hint += ". For a file that everyone adds lines to, `merge=union` in .gitattributes avoids this"
        partner = f"{other} on {refs.trunk}" if other else refs.trunk
        message = f"{task['task_id']} conflicts with {partner} in {text.list_first(files)}"
        return _Refusal("faulty", message, hint, files=files, other=other)

    def _is_missing_from(self, landed: Task, head: str) -> bool:
        work = landing_of(landed)
        assert work is not None
        return not any(
            commit and self._repo.is_ancestor(commit, head) for commit in (work["head"], work["commit"])
        )

    def _baselines(self, task: Task, work: Landing) -> list[Check]:
        """Return the task's baseline, and those of the latest landed tasks that changed the same files."""
        task_id = task["task_id"]
        checks = []
        for owner in (task, *landed_in(self._view, work["files"])[:EARLIER_BASELINES]):
            command = baseline_of(owner).get("command")
            if command:
                source = Source.OWN_BASELINE if owner is task else Source.EARLIER_BASELINE
                checks.append(Check(command, source, owner["task_id"]))
            given = given_baseline(owner)
            if given and given != command:
                source = Source.REPLACED_BASELINE if owner is task else Source.EARLIER_BASELINE
                checks.append(Check(given, source, owner["task_id"]))
        is_allowed = self._requests[task_id]["trust"]
        local = self._view.local
        retry_command = f"tur task land {task_id}"
        for check in checks:
            settings.require_trust(
                local, check.command, f"the baseline of {check.task_id}", is_allowed, retry_command
            )
        project_check = settings.command_setting(self._view, "landing.check")
        if project_check:
            settings.require_trust(local, project_check, "landing.check", is_allowed, retry_command)
        return checks
