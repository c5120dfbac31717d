"""Judges a replay by the trunk's own history and the agents' log. It reads none of turgit's records."""

from typing import NamedTuple

from tests.bench.scratch import BrokenRun

MOST_TIMES_THE_BOUND = 1.5


class Verdict(NamedTuple):
    seconds: float
    checks: int
    equals_upstream: bool
    wrongly_landed: list[str]
    """The tasks whose planted fault was in a commit that the trunk pointed to at any time."""
    wrongly_blamed: list[str]
    """The tasks whose sound work was sent back to an agent, or was held for a person."""
    person: int
    """How often work could not go on without a person."""
    notices: int
    """How many rows of the last report asked only to be read."""
    faults_not_met: int
    """The planted faults that never came into play, so that the replay proves nothing about them."""

    def misses(self, lower_bound=None):
        """Return the names of the missed targets. The time is judged only if a bound is given."""
        is_missed = {
            "final tree": not self.equals_upstream,
            "landed": self.wrongly_landed,
            "blamed": self.wrongly_blamed,
            "faults not met": self.faults_not_met,
            "time": lower_bound and self.seconds > MOST_TIMES_THE_BOUND * lower_bound,
        }
        return [name for name in is_missed if is_missed[name]]


def judge(stage, seconds):
    repo, faults = stage.repo, stage.faults
    final, upstream = repo.git("rev-parse", "main^{tree}", f"{stage.plan.tip}^{{tree}}").split()
    positions = set(repo.git("reflog", "--format=%H", "main", "--").split())
    positions.add(repo.git("rev-parse", "main").strip())
    checks = stage.events("check")
    met = sum(each["is_flaky"] for each in checks) + len(stage.events("limit began"))
    met += sum(bool(each["planted_commit"]) for each in stage.events("finished"))
    return Verdict(
        seconds=seconds,
        checks=len(checks),
        equals_upstream=final == upstream,
        wrongly_landed=[
            task_id
            for task_id, fault in faults.broken.items()
            if any(_has_fault(repo, commit, fault) for commit in positions)
        ],
        wrongly_blamed=wrongly_blamed(stage.events()),
        person=len(stage.events("person")),
        notices=len(stage.events("notice")),
        faults_not_met=len(faults.broken) + len(faults.flaky) + len(faults.limits) - met,
    )


def _has_fault(repo, commit, fault):
    try:
        return fault.broken_line in repo.git("cat-file", "blob", f"{commit}:{fault.path}").splitlines()
    except BrokenRun:
        return False


def wrongly_blamed(events):
    """Return the tasks that got another agent after their sound work, or whose sound work a person had to free."""
    sound, blamed = set(), {}
    for each in events:
        if each["event"] == "finished" and not each["planted_commit"]:
            sound.add(each["task"])
        elif (each["event"] == "started" and each["task"] in sound) or each.get("blames_sound_work"):
            blamed[each["task"]] = None
    return list(blamed)
