"""The briefing's lists of tasks other than the active one."""

from __future__ import annotations

from itertools import islice

from turgit import text, times
from turgit.model.task import (
    PENDING,
    TASK,
    Task,
    author_of,
    completion_of,
    landing_of,
    open_handover,
)
from turgit.session.briefing.layout import LONG_LIST, SHORT_LIST, Entry, Section, inline, quoted
from turgit.store.view import View
from turgit.tasks import describe, lookup, readiness
from turgit.tasks.claims import leases
from turgit.tasks.commits import landing_state


def other_work(view: View, active: Task | None) -> Section:
    """Return the section with handovers offered to the caller, and its other held or expired tasks."""
    lapsed = list(lookup.lapsed(view))
    tasks = {task["task_id"]: task for task in (*lookup.offered(view), *leases.held_tasks(view), *lapsed)}
    lost = {task["task_id"] for task in lapsed}
    if active:
        tasks.pop(active["task_id"], None)
    entries = []
    for task in islice(tasks.values(), LONG_LIST):
        label = f"- {text.printable(describe.line(task, view.now, 60))}"
        missing = lookup.missing_capabilities(view, task)
        if missing:
            label += f" needs {text.printable(text.one_line(', '.join(missing), 60))}"
        elif leases.hold(task, view.now) and task["task_id"] in lost:
            label += " was yours, and another agent has it now"
        packet = open_handover(task)
        note = packet.get("note") if packet else None
        entries.append(quoted(label, note, "handovers") if note else Entry(label, "other_tasks"))
    return Section(
        "## HANDOVERS AND YOUR OTHER TASKS", entries, 300, ("other_tasks", len(tasks) - len(entries))
    )


def unlanded_work(view: View) -> Section:
    """Return the section with tasks that wait to land. The caller's come first, with any landing error."""
    tasks = sorted(landing_state.unlanded(view), key=lambda task: not view.is_me(author_of(task)))
    entries = []
    for task in tasks[:SHORT_LIST]:
        work = landing_of(task)
        assert work is not None
        label = text.printable(f"- {task['task_id']} by {author_of(task)}: {describe.landing(work)}")
        if work["error"] and view.is_me(author_of(task)):
            entries.append(quoted(label, work["error"], "unlanded"))
        else:
            entries.append(Entry(label, "unlanded"))
    return Section(
        "## WAITING TO LAND (tur task land ID)", entries, 200, ("unlanded", len(tasks) - len(entries))
    )


def finished(view: View) -> Section:
    """Return the section with what the caller completed today and yesterday, so it won't redo that work."""
    days = (times.stamp(view.now - age * times.DAY)[:10] for age in range(2))
    found = [
        task for day in days for task in view.scan(TASK, completed_on=day, finished_by=view.me, limit=200)
    ]
    found.sort(key=lambda task: completion_of(task).get("at", ""), reverse=True)
    entries = [
        inline(f"- {task['task_id']} ", task["title"], "finished_tasks", 60) for task in found[:SHORT_LIST]
    ]
    return Section("## YOU HAVE FINISHED", entries, 100, ("finished_tasks", len(found) - len(entries)))


def others_claims(view: View) -> Section:
    """Return the section with other agents' claims and their files."""
    others = [hold for hold in leases.holds(view) if not view.is_me(hold.agent_id)]
    entries = []
    for hold in others[:LONG_LIST]:
        files = ", ".join(hold.task["target_files"]) or "no files"
        entries.append(inline(f"- {hold.describe(view.now)}: ", files, "claims", 100))
    return Section("## CLAIMED BY OTHERS", entries, 200, ("claims", len(others) - len(entries)))


def ready_work(view: View, active: Task | None) -> Section:
    """Return the section with the first tasks that are ready to claim, and how to take one."""
    pending = (task for task in readiness.ready_tasks(view) if task["status"] == PENDING)
    tasks = list(islice((task for task in pending if task != active), SHORT_LIST))
    entries = [
        inline(f"- {task['task_id']} (P{task['priority']}) ", task["title"], "pending_tasks", 80)
        for task in tasks
    ]
    if active is None:
        how = "tur task claim ID --title TEXT --target PATH"
        if tasks:
            how = "tur task start, or tur task next --claim"
        entries.insert(0, Entry(f"You hold no task. To take one: {how}"))
    more = 0
    if len(tasks) == SHORT_LIST:
        more = view.count(TASK, status=PENDING) - SHORT_LIST
        if active and active["status"] == PENDING:
            more -= 1
    return Section("## READY WORK", entries, 150, ("pending_tasks", more))


def pull_request(task: Task) -> Section:
    """Return the failed CI and the comments that the task's next commits have to deal with."""
    published = task.get("pull_request")
    entries = []
    if published and published["state"] != "merged":
        for label, body in describe.feedback(published):
            entries.append(quoted(label, body, "feedback", 400))
            if label == "CI failed:" and entries[-1].full:  # the end of a log says the most
                name = text.one_line(body.partition("\n")[0], 100)
                short = quoted(label, f"{name}\n…{body[-400:]}", width=1000)
                entries[-1] = entries[-1]._replace(text=short.text)
    return Section(
        "## FEEDBACK ON ITS PULL REQUEST (deal with it in new commits on the same branch)", entries, 700
    )
