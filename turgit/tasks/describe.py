"""Tasks in words, for the briefing, the hooks and the command line alike."""

from __future__ import annotations

from turgit import text, times
from turgit.model.task import (
    IN_PROGRESS,
    LANDED,
    EarlierWork,
    Item,
    Landing,
    Run,
    Task,
    baseline_of,
    gaps_of,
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
    items = task["work_items"]
    return f"{sum(item['done'] for item in items)}/{len(items)}" if items else ""


def holder(task: Task, now: float) -> str:
    """Who has the task, and for how long."""
    found = leases.holder(task, now)
    if found is None:
        return ""
    return _HOLDERS[found["how"]].format(
        who=found["agent_id"], left=times.span(found.get("until", now) - now)
    )


def line(task: Task, now: float, width: int = 80) -> str:
    done = progress(task)
    work = landing_of(task)
    state = work and ("landed unchecked" if gaps_of(work) else work["state"])
    facts = ", ".join(filter(None, (task["status"], state, holder(task, now), done and f"{done} done")))
    return f"{task['task_id']} {text.one_line(task['title'], width)} ({facts})"


def item(entry: Item) -> str:
    mark = "x" if entry["done"] else ">" if entry["status"] == IN_PROGRESS else " "
    return f"[{mark}] {entry['id']}. {entry['title']}"


def run(result: Run) -> str:
    counts = ", ".join(f"{count} {name}" for name, count in result.get("counts", {}).items())
    verdict = "timed out" if result.get("timed_out") else "passed" if result["exit_code"] == 0 else "failed"
    return f"{verdict} (exit {result['exit_code']}{counts and '; '}{counts})"


def baseline_result(task: Task) -> str:
    if last := baseline_of(task).get("last_run"):
        return f"last run {run(last)}" + ", but that is stale: its files have changed since" * bool(
            baseline_of(task).get("stale")
        )
    code = baseline_of(task).get("last_run_exit_code")
    return "never run" if code is None else f"last exit code {code}"


def earlier_work(work: EarlierWork) -> str:
    facts = [f"{work['agent_id']} worked on {work['branch'] or 'a detached HEAD'}"]
    facts += (
        [f"{text.plural(len(work['commits']), 'commit')}, the last {work['commits'][0]}"]
        if work["commits"]
        else []
    )
    facts += [f"uncommitted: {text.some(work['uncommitted'], 10)}"] if work["uncommitted"] else []
    return "; ".join(facts)


def landing(work: Landing) -> str:
    if work["state"] == LANDED:
        where = f"landed in {(work['commit'] or work['head'])[:10]}"
        return f"{where}, unchecked" if gaps_of(work) else where
    review = work["review"] and f"; {work['review']['verdict']} by {work['review']['by']}"
    state = f"unlanded ({work['stage']})" if work.get("stage") else "unlanded"
    return f"{state}, at {work['head'][:10]} on {work['branch'] or 'no branch'}{review or ''}"


def landing_checks(work: Landing) -> list[str]:
    """Return a line for each check that ran before a task landed."""
    return [
        f"{'passed' if each['passed'] else 'failed'} in {times.span(each['seconds'])}: {each['command']}"
        for each in work.get("checks", [])
    ]
