"""Formats tasks as text, for the briefing, the hooks and the command line."""

from __future__ import annotations

import re

from turgit import text, times
from turgit.model.landing import LANDED, Landing, gaps_of, is_approved
from turgit.model.pull_request import Feedback, PullSummary
from turgit.model.task import (
    IN_PROGRESS,
    RUNNER_NOTE,
    EarlierWork,
    Handover,
    Item,
    Run,
    Task,
    baseline_of,
    landing_of,
)
from turgit.tasks.claims import leases

_HOLDERS = {
    "holds": "{who}, {left} left",
    "kept": "kept for {who}, {left} left",
    "expired": "{who}, lease expired",
    "did": "{who}",
    "offers": "from {who}",
    "had": "last held by {who}, lease ended",
}


def progress(task: Task) -> str:
    """Return the checked and total items as "2/5", or "" if there are none."""
    items = task["work_items"]
    return f"{sum(item['done'] for item in items)}/{len(items)}" if items else ""


def holder(task: Task, now: float) -> str:
    """Describe who holds the task and for how long, or return "" if nobody has held it."""
    found = leases.holder(task, now)
    if found is None:
        return ""
    return _HOLDERS[found["how"]].format(
        who=found["agent_id"], left=times.span(found.get("until", now) - now)
    )


def line(task: Task, now: float, width: int = 80) -> str:
    """Return one line with the task's id, title, status, holder and progress."""
    done = progress(task)
    work = landing_of(task)
    state: str = work["state"] if work else ""
    if work and gaps_of(work):
        state = "landed unchecked"
    facts = ", ".join(filter(None, (task["status"], state, holder(task, now), done and f"{done} done")))
    return f"{task['task_id']} {text.one_line(task['title'], width)} ({facts})"


def item(entry: Item) -> str:
    """Format a checklist item as "[x] 1. Title". A started item is marked with ">"."""
    mark = ">" if entry["status"] == IN_PROGRESS else " "
    if entry["done"]:
        mark = "x"
    return f"[{mark}] {entry['id']}. {entry['title']}"


def run(result: Run) -> str:
    """Describe a baseline run, as in "failed (exit 1; 2 failed, 3 passed)"."""
    verdict = "passed" if result["exit_code"] == 0 else "failed"
    if result.get("timed_out"):
        verdict = "timed out"
    details = f"exit {result['exit_code']}"
    if result.get("counts"):
        details += "; " + ", ".join(f"{count} {name}" for name, count in result["counts"].items())
    return f"{verdict} ({details})"


def baseline_result(task: Task) -> str:
    """Describe the last run of the task's baseline, and whether it is stale."""
    baseline = baseline_of(task)
    last = baseline.get("last_run")
    if last:
        stale = ", but that is stale: its files have changed since" if baseline.get("stale") else ""
        return f"last run {run(last)}{stale}"
    code = baseline.get("last_run_exit_code")
    return "never run" if code is None else f"last exit code {code}"


def name(agent_id: str) -> str:
    """Return what to call the owner of an id, so that a person is not taken for an agent."""
    is_unnamed = re.fullmatch(
        r"agent-[0-9a-f]{6}", agent_id
    )  # the id of a caller with no harness and no name
    return f"somebody in a shell ({agent_id})" if is_unnamed else agent_id


def handover_note(packet: Handover) -> tuple[str, str]:
    """Return a label that says who wrote a handover's note, and the note."""
    note = packet.get("note", "")
    if note.startswith(RUNNER_NOTE):
        return f"The runner's note on the attempt of {packet['from']}:", note.removeprefix(RUNNER_NOTE)
    return f"Handover note from {packet['from']}:", note


def earlier_work(work: EarlierWork) -> str:
    """Describe an earlier holder's branch, commits and uncommitted files."""
    facts = [f"{work['agent_id']} worked on {work['branch'] or 'a detached HEAD'}"]
    if work["commits"]:
        facts.append(f"{text.plural(len(work['commits']), 'commit')}, the last {work['commits'][0]}")
    if work["uncommitted"]:
        facts.append(f"uncommitted: {text.list_first(work['uncommitted'], 10)}")
    return "; ".join(facts)


def landing(work: Landing) -> str:
    """Describe where a completed task has landed, or else its stage, branch and review."""
    if work["state"] == LANDED:
        where = f"landed in {(work['commit'] or work['head'])[:10]}"
        return f"{where}, unchecked" if gaps_of(work) else where
    if "reverted_by" in work:
        return (
            f"landed in {(work['commit'] or work['head'])[:10]}, and reverted in {work['reverted_by'][:10]}"
        )
    review = work["review"] and f"; {work['review']['verdict']} by {work['review']['by']}"
    state = f"unlanded ({work['stage']})" if work.get("stage") else "unlanded"
    if "taken_off" in work:
        state += ", since it was taken off the trunk"
    return f"{state}, at {work['head'][:10]} on {work['branch'] or 'no branch'}{review or ''}"


def pull_request(pull: PullSummary) -> str:
    """Describe a pull request's state, CI and review."""
    facts = (f"#{pull['number']} is {pull['state']}", pull["ci"] and f"CI {pull['ci']}", pull["review"])
    return ", ".join(filter(None, facts)).replace("_", " ")


def feedback(found: Feedback) -> list[tuple[str, str]]:
    """Return a label and a text for each CI failure and comment. The text is from the forge, and must be quoted."""
    entries = []
    for failure in found["failures"]:
        facts = (failure["name"], failure["summary"], failure["url"], failure["log"])
        entries.append(("CI failed:", "\n".join(filter(None, facts))))
    for comment in found["comments"]:
        verb = "requests changes" if comment["requests_changes"] else "comments"
        place = ":".join(str(each) for each in (comment["path"], comment["line"]) if each)
        label = f"{comment['author']} {verb}{place and f' on {place}'}:"
        entries.append((text.printable(text.one_line(label, 300)), comment["body"] or "(no text)"))
    return entries


def landing_checks(work: Landing) -> list[str]:
    """Return a line for each check that ran before a task landed."""
    return [
        f"{'passed' if each['passed'] else 'failed'} in {times.span(each['seconds'])}: {each['command']}"
        for each in work.get("checks", [])
    ]


def concerns(work: Landing) -> list[str]:
    """Return a line for each concern, and below it one for each test that it names."""
    lines = []
    for each in work.get("concerns", []):
        state = ""
        if each["blocks"] and is_approved(each, work):
            state = " (approved)"
        elif each["blocks"]:
            state = " (forced)" if work["state"] == LANDED else " (needs an approval)"
        lines.append(f"{each['kind']}{state}: {each['summary']}")
        lines += [f"  fails: {name}" for name in each.get("failing", [])]
        lines += [f"  removed or skipped: {name}" for name in each.get("removed", [])]
    return lines
