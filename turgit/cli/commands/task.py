"""`tur task`. Each command imports what it runs, so that a read doesn't pay for the code of the writes."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, cast

import click

from turgit import text
from turgit.cli import output, params
from turgit.cli.command import Call, Group, Output, define
from turgit.cli.params import TEXT, F, complete_path, complete_task_id
from turgit.model.kind import Doc
from turgit.model.task import UNLANDED, Task
from turgit.store.operation import Operation
from turgit.tasks import describe

if TYPE_CHECKING:
    from turgit.model.results import Forecast, Landed

command = Group(
    "task",
    help="Create, start, hand over, finish and land tasks.",
    epilog="tur task start\ntur task check 1\ntur task verify\ntur task complete\ntur task land",
)

_FIELDS = (
    params.shared("-t", "--title", type=TEXT, help="One line that names the work."),
    params.shared("-o", "--objective", type=TEXT, help="What is true once it is done."),
    params.shared(
        "-i", "--item", "work_items", type=TEXT, multiple=True, help="A step of the checklist. Repeatable."
    ),
    params.shared(
        "-d",
        "--depends-on",
        metavar="ID",
        multiple=True,
        shell_complete=complete_task_id,
        help="A task that must finish first. Repeatable.",
    ),
    params.shared(
        "--target",
        "target_files",
        metavar="PATH",
        multiple=True,
        shell_complete=complete_path,
        help="A file, folder or glob that it claims. Repeatable.",
    ),
    params.shared(
        "--shared",
        "shared_files",
        metavar="PATH",
        multiple=True,
        shell_complete=complete_path,
        help="One that it will change without locking it. Repeatable.",
    ),
    params.shared("--baseline", type=TEXT, metavar="CMD", help="The command that proves it done."),
    params.shared("--expect", type=TEXT, help="What that command should report."),
    params.shared(
        "--breadcrumb", "breadcrumbs", type=TEXT, multiple=True, help="A clue for the next agent. Repeatable."
    ),
    params.shared("-p", "--priority", type=int, metavar="0-4", help="0 comes first. Default: 2."),
    params.shared("--label", "labels", type=TEXT, multiple=True, help="Repeatable."),
    params.shared(
        "--parent", metavar="ID", shell_complete=complete_task_id, help="The task that it is a part of."
    ),
)

_ttl = params.shared(
    "--ttl", "ttl_minutes", type=float, metavar="MINUTES", help="How long the lease lives without activity."
)


_wait = params.shared(
    "--wait",
    type=params.SECONDS,
    default=0,
    metavar="SECONDS",
    help="Wait this long for it, first come first served.",
)
_trust = params.shared(
    "--trust", is_flag=True, help="Allow a command that came from another clone or an import."
)


def _fields(function: F) -> F:
    for flag in reversed(_FIELDS):
        function = flag(function)
    return function


def _brief(call: Call, operation: Operation[..., Task], given: Doc) -> Output:
    task = call.run(operation, **given)
    return Output(task, describe.line(task, call.now))


@define("create", 'tur task create AUTH-13 -t "Expire old sessions" -d AUTH-12 --target src/auth/', command)
@params.task_id
@_fields
def create(call: Call, **given: Any) -> Output:
    """Add a pending task. With no ID, one is made up."""
    from turgit.tasks import edit

    return _brief(call, edit.create, given)


@define(
    "claim",
    'tur task claim AUTH-12 -t "Rotate refresh tokens" -i "Add the reuse check" --target src/auth/',
    command,
)
@params.task_id
@_fields
@_ttl
@_wait
@click.option(
    "--apply",
    is_flag=True,
    help="Restore the last holder's uncommitted work, unless that would overwrite anything.",
)
@params.force
@params.if_version
def claim(call: Call, **given: Any) -> Output:
    """Take the lease on a task and its files.

    A task that is new and has a title is created. With no ID it goes by the branch's name. Claiming again renews.
    """
    from turgit.tasks.claims import claims

    return _brief(call, claims.claim_or_wait, given)


@define("next", "tur task next --claim", command)
@click.option("--claim", is_flag=True, help="Claim it in the same step.")
@click.option("--label", help="Only a task with this label.")
@_ttl
@_wait
def next_(call: Call, **given: Any) -> Output:
    """Show the best task that is ready to be claimed."""
    from turgit.tasks import queries

    task = call.run(queries.next_or_claim, **given)
    return Output(task, lambda: output.in_full(task, call.now) if task else _none_ready(call, given["label"]))


def _none_ready(call: Call, label: str | None) -> list[str]:
    from turgit.tasks import readiness

    return ["No task is ready.", *(f"  {line}" for line in call.run(readiness.in_the_way, label))]


@define(
    "update", 'tur task update --target tests/auth/ --breadcrumb "The clock fixture hides the bug."', command
)
@params.task_id
@_fields
@click.option("--remove-target", "remove_targets", metavar="PATH", multiple=True, help="Repeatable.")
@click.option("--remove-dependency", "remove_dependencies", metavar="ID", multiple=True, help="Repeatable.")
@click.option("--remove-label", "remove_labels", multiple=True, help="Repeatable.")
@params.force
@params.if_version
def update(call: Call, **given: Any) -> Output:
    """Change a task. Lists are added to."""
    from turgit.tasks import edit

    return _brief(call, edit.update, given)


@define("check", 'tur task check 1 2 3\ntur task check "reuse check" --undone', command)
@click.argument("item", type=TEXT, nargs=-1, required=True)
@params.task_flag
@click.option("--done/--undone", default=True, help="Default: done.")
@params.force
@params.if_version
def check(call: Call, **given: Any) -> Output:
    """Check items off, each by its number or by a part of its title."""
    from turgit.tasks import items

    return _brief(call, items.check_several, {"items": given.pop("item"), **given})


@define("verify", "tur task verify", command)
@params.task_id
@_trust
@click.option("--timeout", type=params.SECONDS, metavar="SECONDS", help="Default: verify.timeout, 600.")
@params.force
@params.if_version
def verify(call: Call, **given: Any) -> Output:
    """Run the task's baseline, and record the result. Exit 1 if it fails."""
    from turgit.worktrees import baseline

    task = call.run(baseline.verify, **given)
    return Output(
        task, f"{task['task_id']}: the baseline {describe.baseline_result(task).removeprefix('last run ')}"
    )


@define("complete", "tur task complete AUTH-12", command)
@params.task_id
@params.force
@params.if_version
def complete(call: Call, **given: Any) -> Output:
    """Finish a task that you hold. Its baseline must have passed, unless you --force it. Open items only warn."""
    from turgit.tasks import finish

    task = call.run(finish.complete, **given)
    line = describe.line(task, call.now)
    if (work := task.get("landing")) and work["state"] == UNLANDED:
        line += f"\nTo merge it into the trunk: tur task land {task['task_id']}"
    return Output(task, line.splitlines)


@define("release", "tur task release AUTH-12", command)
@params.task_id
@params.force
@params.if_version
def release(call: Call, **given: Any) -> Output:
    """Give a task back, so that anyone may claim it."""
    from turgit.tasks import finish

    return _brief(call, finish.release, given)


@define("cancel", "tur task cancel AUTH-12", command)
@params.task_id
@params.force
@params.if_version
def cancel(call: Call, **given: Any) -> Output:
    """Drop a task. It no longer blocks others."""
    from turgit.tasks import finish

    return _brief(call, finish.cancel, given)


@define("reopen", "tur task reopen AUTH-12", command)
@params.task_id
@params.if_version
def reopen(call: Call, **given: Any) -> Output:
    """Make a completed or cancelled task pending again."""
    from turgit.tasks import finish

    return _brief(call, finish.reopen, given)


@define(
    "handover", 'tur task handover -n "Item 2 is half done: see rotate()" --to bob --with-changes', command
)
@params.task_id
@click.option("-n", "--note", type=TEXT, help="What the next agent must know.")
@click.option(
    "--to", metavar="AGENT", help="Keep the task and its files for this agent, for one lease's length."
)
@click.option(
    "--needs", metavar="CAP", type=TEXT, multiple=True, help="A capability that it takes. Repeatable."
)
@click.option("--result", "results", type=TEXT, multiple=True, help="Something achieved. Repeatable.")
@click.option("--with-changes", is_flag=True, help="Carry the uncommitted work in its targets.")
@params.force
@params.if_version
def hand_over(call: Call, **given: Any) -> Output:
    """Pass a task on. Until someone accepts, running it again amends the packet."""
    from turgit.tasks.handover import handover

    task = call.run(handover.hand_over, **given)
    lines = [describe.line(task, call.now)]
    if given["with_changes"] and (changes := task["handover"] and task["handover"].get("changes")):
        lines.append(f"Carried: {text.some(changes['taken'], 20)}")
    return Output(task, lambda: lines)


@define("accept", "tur task accept AUTH-12 --apply", command)
@params.task_id
@click.option(
    "--apply", is_flag=True, help="Restore its uncommitted changes, unless that would overwrite anything."
)
@params.if_version
def accept(call: Call, **given: Any) -> Output:
    """Take a task that was handed over: by default the newest that is open to you."""
    from turgit.tasks.handover import receive

    return _brief(call, receive.accept, given)


@define("reject", 'tur task reject AUTH-12 -n "I have no access to the staging keys."', command)
@params.task_id
@click.option("-n", "--note", "--reason", "reason", type=TEXT, required=True, help="Why.")
@params.if_version
def reject(call: Call, **given: Any) -> Output:
    """Decline a task that was handed to you. It goes back to its author."""
    from turgit.tasks.handover import receive

    return _brief(call, receive.reject, given)


@define("show", "tur task show AUTH-12", command)
@params.task_id
@params.at_revision
def show(call: Call, **given: Any) -> Output:
    """Show a task: by default your active one, else a handover that is open to you."""
    from turgit.tasks import queries

    task = call.run(queries.show, **given)
    if task is None:
        return Output(None, "No active task. To take one: tur task next --claim")

    def plain() -> Iterator[str]:
        from turgit.team import notes

        yield from output.in_full(task, call.time_of(given["at"]))
        for child in call.run(queries.list_tasks, parent=task["task_id"], at=given["at"]):
            yield output.labelled("Part", describe.line(child, call.time_of(given["at"])))
        for note in call.run(notes.of_task, task["task_id"], at=given["at"])[0]:
            yield output.labelled(f"Note by {note['sender']} ({note['id']})", note["content"])
        yield from (f"Commit: {line}" for line in queries.code_commits(call.ws.repo, task, 50))

    return Output(task, plain)


@define("list", "tur task list --status pending --label backend", command)
@click.option("--status", metavar="S", multiple=True, help="A status, or `open`. Repeatable.")
@click.option("--ready", is_flag=True, help="Only tasks that you could claim now, the best first.")
@click.option("--mine", is_flag=True, help="Only your own.")
@click.option("--unlanded", is_flag=True, help="Only completed work that waits to land.")
@click.option("--label", help="Only tasks with this label.")
@click.option("--parent", metavar="ID", shell_complete=complete_task_id, help="Only the parts of this task.")
@click.option("--search", type=TEXT, help="Only tasks that hold all of these words.")
@output.limit_flag()
@params.at_revision
def list_(call: Call, **given: Any) -> Output:
    """List tasks, open ones first."""
    from turgit.tasks import queries

    return output.paged(
        call,
        given.pop("limit"),
        lambda n: call.run(queries.list_tasks, limit=n, **given),
        lambda tasks: output.listing(tasks, call.time_of(given["at"])),
        "No tasks.",
        "For more, use --limit N, a filter, or --json.",
    )


@define("graph", "tur task graph --format mermaid", command)
@click.option(
    "--format", "form", type=click.Choice(["tree", "mermaid"]), default="tree", help="Default: tree."
)
def graph(call: Call, **given: Any) -> Output:
    """Draw the dependencies, with the critical path marked."""
    from turgit.tasks.dependencies import dependency_graph

    found = call.run(dependency_graph.graph)
    if given["form"] == "mermaid":
        return Output(found, lambda: output.mermaid(found))
    return Output(found, lambda: output.tree(found) if found["nodes"] else ["No open tasks."])


@define(
    "start",
    'tur task start\ntur task start AUTH-12 -t "Rotate tokens" --target src/auth/ --shared CHANGELOG.md',
    command,
)
@params.task_id
@_fields
@click.option("--path", metavar="DIR", shell_complete=complete_path, help="Where to make the worktree.")
@_trust
def start(call: Call, **given: Any) -> Output:
    """Claim a task, and give it a branch and a worktree with the work that it needs.

    With no ID or title it takes the task that you hold, else the best ready one. Safe to repeat.
    """
    from turgit.worktrees import records, start

    task = call.run(start.start, **given)
    if task is None:
        return Output(None, lambda: _none_ready(call, None))
    lines = list(output.in_full(task, call.now))
    if records.get(call.ws.store.local, task["worktree"]).get("needs_exec"):
        lines.append("To run a command with the worktree's own dependencies: tur exec -- COMMAND")
    return Output(task, lambda: [*lines, f"Work in: {task['worktree']}"])


@define("land", "tur task land\ntur task land --all --squash --push", command)
@params.task_id
@click.option("--all", is_flag=True, help="Every task that waits, prerequisites first.")
@click.option("--squash", is_flag=True, help="As one commit, whatever landing.method says.")
@click.option("--push", is_flag=True, help="Build on the remote's trunk, and push.")
@_trust
@click.option("--mark", is_flag=True, help="Only record it as landed, where git can't tell.")
def land(call: Call, **given: Any) -> Output:
    """Merge a completed task into the trunk, if it merges and its checks pass. By default, this branch's task.

    The worktree and the branch that `start` made for it are then removed.
    """
    from turgit.landing import land

    done = call.run(land.land, **given)
    if given["all"]:
        return Output(
            done, f"Landed {', '.join(cast('Landed', done)['landed']) or 'nothing: no task waits'}."
        )
    return Output(done, describe.line(cast(Task, done), call.now))


@define("forecast", "tur task forecast", command)
@params.task_id
def forecast(call: Call, **given: Any) -> Output:
    """Show which unfinished and unlanded work changes the same files, and where git can't merge it."""
    from turgit.landing import forecast

    def row(each: Forecast) -> list[str]:
        return [
            each["task_id"],
            each["other"] or "the trunk",
            text.some(each["conflicts"], 3) or "none",
            text.some(each["files"]),
        ]

    found = call.run(forecast.forecast, **given)
    return output.tabled(
        found, "TASK, WITH, CONFLICTS, BOTH CHANGED", row, "No two pieces of work change the same file."
    )


@define("diff", "tur task diff AUTH-12 --stat", command)
@params.task_id
@click.option("--stat", is_flag=True, help="Only how much changed in each file.")
def diff(call: Call, **given: Any) -> Output:
    """Show a task's own code changes."""
    from turgit.landing import review

    found = call.run(review.diff, **given)
    return Output(found, found["diff"].removesuffix("\n").replace("\r\n", "\n") or "No changes.")


@define("review", 'tur task review AUTH-12 --reject -n "The old token still works."', command)
@click.argument("task_id", metavar="ID", shell_complete=complete_task_id)
@click.option("--approve", is_flag=True, help="It may land.")
@click.option("--reject", is_flag=True, help="It may not land as it is.")
@click.option("-n", "--note", type=TEXT, default="", help="For its author.")
def review(call: Call, **given: Any) -> Output:
    """Give a verdict on the present commits of another agent's completed task. New commits void it."""
    from turgit.landing import review

    return _brief(call, review.review, given)


@define("ask", 'tur task ask "May the old tokens stop working at once?"', command)
@click.argument("text", type=TEXT)
@params.task_flag
def ask(call: Call, **given: Any) -> Output:
    """Put a question to a person. Until it is answered, the task is not handed out."""
    from turgit.tasks import questions

    task = call.run(questions.ask, **given)
    return Output(task, f"Asked about {task['task_id']}. The answer will come as a message.")


@define("answer", 'tur task answer AUTH-12 "Yes, at once."', command)
@click.argument("task_id", metavar="ID", shell_complete=complete_task_id)
@click.argument("text", type=TEXT)
@params.if_version
def answer(call: Call, **given: Any) -> Output:
    """Answer a task's open questions."""
    from turgit.tasks import questions

    return _brief(call, questions.answer, given)


@define("defer", 'tur task defer AUTH-13 --until 2w -n "After the release."', command)
@click.argument("task_id", metavar="ID", shell_complete=complete_task_id)
@click.option("--until", metavar="WHEN", help="Such as 3d or 2027-01-15. Default: until it is cleared.")
@click.option("-n", "--note", "--reason", "reason", type=TEXT, default="", help="Why.")
@click.option("--clear", is_flag=True, help="Make it ready again.")
@params.if_version
def defer(call: Call, **given: Any) -> Output:
    """Keep a task, and its parts, out of the ready work."""
    from turgit.tasks import questions

    return _brief(call, questions.defer, given)


@define("edit", "tur task edit AUTH-12", command)
@click.argument("task_id", metavar="ID", shell_complete=complete_task_id)
@params.force
def edit_(call: Call, task_id: str, force: bool) -> Output:
    """Change a task as YAML, in your editor. If the change is refused, your text is kept."""
    from turgit.cli import editor

    task = editor.edit_task(call, task_id, force)
    return Output(task, describe.line(task, call.now))
