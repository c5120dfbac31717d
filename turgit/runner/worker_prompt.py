"""The prompt of a runner's worker: the task's briefing, and then the instructions that apply to this task."""

from __future__ import annotations

from collections.abc import Iterator

from turgit import times, tokens
from turgit.landing import checker
from turgit.model.results import Started
from turgit.model.task import baseline_of
from turgit.runner.context import Orders
from turgit.runtime.workspace import Workspace
from turgit.session import wake
from turgit.store.operation import query
from turgit.tasks import describe, reviews, summaries

_OPENING = """\
## YOUR JOB
Do the task {task_id}, here in its worktree. Nobody is watching. `tur` is the command line of the tool that tracks
these tasks. Leave merging, and all other tasks, to others."""


def build(there: Workspace, task: Started, orders: Orders, is_installed: bool) -> str:
    """Wake the worker, and return its prompt. `is_installed` says whether dependencies were installed for it."""
    budget = None
    feedback = describe.feedback(task["pull_request"]) if "pull_request" in task else []
    rejection = reviews.own_rejection(task)
    if rejection:
        feedback.append(("", rejection["note"]))
    if feedback:  # it must arrive whole, since it counts as answered afterwards
        extra = sum(2 * tokens.estimate(label + body) + body.count("\n") + 10 for label, body in feedback)
        budget = there.run(query(lambda view: view.setting("budget.tokens"))) + extra
    lines = [*_while_working(there, task, is_installed), *_finishing(task, orders)]
    job = "\n- ".join([_OPENING.format(task_id=task["task_id"]), *lines])
    return f"{wake.wake_and_clean(there, budget, is_prompt=True)['briefing']}\n\n{job}\n"


def _while_working(there: Workspace, task: Started, is_installed: bool) -> Iterator[str]:
    if is_installed:
        yield "The project's dependencies are installed here."
    if task["target_files"]:
        yield 'The "Files" above are reserved for you. Change another only if the task needs it, and say why.'
    if task["shared_files"]:
        yield 'Other tasks edit the "Shared files" too, so only add your own lines there.'
    yield "If you start a server, use the port in $TUR_PORT, which no other task has."
    if any(not item["done"] for item in task["work_items"]):
        yield "Check off each item by its number when it is done: tur task check 1 2"
    yield 'Note decisions that a later agent should know: tur note "what, and why"'
    checks = there.run(checker.project_checks, there.repo.head) if there.repo.head else []
    if checks:
        yield f"The project's tests must pass: {'; '.join(f'`{each.command}`' for each in checks)}"
    else:
        yield "No test command is known for the project. If it has tests, run them before you complete."


def _finishing(task: Started, orders: Orders) -> Iterator[str]:
    verify = "tur task verify && " if baseline_of(task).get("command") else ""
    about = "Say what the task as a whole has added or changed."
    if summaries.kept(task):
        about = "It is added to the earlier summary above, so say what you changed, and what no longer holds."
    yield "Delete any build output that `git status` shows, and don't commit it. Leave nothing else uncommitted."
    yield (
        f'Commit your work on this branch. Then: {verify}tur task complete -n "your summary"\n'
        f"  Later tasks and a person read the summary. {about}"
    )
    if orders.reviewers:
        yield "Another agent then reviews your change against the task and the plan's rules."
    if orders.timeout_seconds:
        yield f"You will be stopped after {times.span(orders.timeout_seconds)}, so commit as you go."
    yield f'If it is too large: tur task create -t "a part" --parent {task["task_id"]}, for each part, and then stop.'
    yield 'If you can\'t finish: tur task handover -n "what is done, and what is next"'
    yield 'If only a person can decide: tur task ask "your question", and then stop.'
