"""The subcommands of `tur task`, with their flags and help.

The code that runs them is in the other modules of this folder, by subject. A module is loaded only when one of its
commands runs, so help, shell completion and reads do not load the code for writes.
"""

from __future__ import annotations

import click

from turgit.cli import output, params
from turgit.cli.command import Decorator, Group, declare
from turgit.cli.params import TEXT, complete_path, complete_task_id

command = Group(
    "task",
    help="Create, start, hand over, finish and land tasks.",
    epilog="tur task start\ntur task check 1\ntur task verify\ntur task complete\ntur task land",
)

_FIELDS = (
    params.shared("-t", "--title", type=TEXT, help="One line that names the work."),
    params.shared("-o", "--objective", type=TEXT, help="What must be true when the task is done."),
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
        help="A file, folder or glob to reserve for the task. Repeatable.",
    ),
    params.shared(
        "--shared",
        "shared_files",
        metavar="PATH",
        multiple=True,
        shell_complete=complete_path,
        help="A path that the task changes without reserving it. Repeatable.",
    ),
    params.shared(
        "--baseline", type=TEXT, metavar="CMD", help="A command that must pass for the task to be done."
    ),
    params.shared("--expect", type=TEXT, help="What the baseline command should report."),
    params.shared(
        "--breadcrumb", "breadcrumbs", type=TEXT, multiple=True, help="A hint for the next agent. Repeatable."
    ),
    params.shared("-p", "--priority", type=int, metavar="0-4", help="0 comes first. Default: 2."),
    params.shared("--label", "labels", type=TEXT, multiple=True, help="Repeatable."),
    params.shared(
        "--parent", metavar="ID", shell_complete=complete_task_id, help="The task that this one is a part of."
    ),
)

_ttl = params.shared(
    "--ttl", "ttl_minutes", type=float, metavar="MINUTES", help="How long the claim lasts without activity."
)


_wait = params.shared(
    "--wait",
    type=params.SECONDS,
    default=0,
    metavar="SECONDS",
    help="Wait this long for the task to be free. Agents are served in order.",
)
_trust = params.shared(
    "--trust", is_flag=True, help="Allow a command that came from another clone or an import."
)


_required_id = click.argument("task_id", metavar="ID", shell_complete=complete_task_id)


def _declare(name: str, handler: str, help: str, example: str, parameters: list[Decorator]) -> None:
    """Add a subcommand. `handler` names the function that runs it, as MODULE.FUNCTION in this folder."""
    command.builders[name] = lambda: declare(name, f"{__name__}.{handler}", help, example, parameters)


_declare(
    "create",
    "editing.create",
    "Create a task. Without ID, an id is generated.",
    example='tur task create AUTH-13 -t "Expire old sessions" -d AUTH-12 --target src/auth/',
    parameters=[params.task_id, *_FIELDS],
)
_declare(
    "claim",
    "claiming.claim",
    "Claim a task, and reserve its files for you.\n\n"
    "The claim is a lease, which expires unless you stay active. Claiming again renews it. If the task "
    "does not exist and you give a title, it is created. Without ID, the id comes from the branch's name.",
    example='tur task claim AUTH-12 -t "Rotate refresh tokens" -i "Add the reuse check" --target src/auth/',
    parameters=[
        params.task_id,
        *_FIELDS,
        _ttl,
        _wait,
        click.option(
            "--apply",
            is_flag=True,
            help="Restore the last holder's uncommitted work, unless that would overwrite anything.",
        ),
        params.force,
        params.if_version,
    ],
)
_declare(
    "next",
    "listing.next_",
    "Show the next task that is ready to be claimed.",
    example="tur task next --claim",
    parameters=[
        click.option("--claim", is_flag=True, help="Claim it in the same step."),
        click.option("--label", help="Only a task with this label."),
        _ttl,
        _wait,
    ],
)
_declare(
    "update",
    "editing.update",
    "Change a task. A repeatable flag adds to the task's list.",
    example='tur task update --target tests/auth/ --breadcrumb "The clock fixture hides the bug."',
    parameters=[
        params.task_id,
        *_FIELDS,
        click.option("--remove-target", "remove_targets", metavar="PATH", multiple=True, help="Repeatable."),
        click.option(
            "--remove-dependency", "remove_dependencies", metavar="ID", multiple=True, help="Repeatable."
        ),
        click.option("--remove-label", "remove_labels", multiple=True, help="Repeatable."),
        params.force,
        params.if_version,
    ],
)
_declare(
    "check",
    "checklist.check",
    "Check items off, each by its number or by a part of its title.",
    example='tur task check 1 2 3\ntur task check "reuse check" --undone',
    parameters=[
        click.argument("item", type=TEXT, nargs=-1, required=True),
        params.task_flag,
        click.option("--done/--undone", default=True, help="Default: done."),
        params.force,
        params.if_version,
    ],
)
_declare(
    "verify",
    "baseline.verify",
    "Run the task's baseline command, and record the result. Exit 1 if it fails.",
    example="tur task verify",
    parameters=[
        params.task_id,
        _trust,
        click.option(
            "--timeout", type=params.SECONDS, metavar="SECONDS", help="Default: verify.timeout, 600."
        ),
        params.force,
        params.if_version,
    ],
)
_declare(
    "complete",
    "finishing.complete",
    "Mark a task that you hold as completed. Its baseline command must have passed, unless you give "
    "--force. Unchecked items cause only a warning.",
    example='tur task complete AUTH-12 -n "Tokens now rotate on each refresh"',
    parameters=[
        params.task_id,
        click.option(
            "-n",
            "--summary",
            "--note",
            "summary",
            metavar="SUMMARY",
            help="What was done, for the report and for tasks that follow.",
        ),
        params.force,
        params.if_version,
    ],
)
_declare(
    "release",
    "finishing.release",
    "Give a task back, so that anyone may claim it.",
    example="tur task release AUTH-12",
    parameters=[params.task_id, params.force, params.if_version],
)
_declare(
    "cancel",
    "finishing.cancel",
    "Cancel a task. Tasks that depend on it no longer wait for it.",
    example="tur task cancel AUTH-12",
    parameters=[params.task_id, params.force, params.if_version],
)
_declare(
    "reopen",
    "finishing.reopen",
    "Make a completed or cancelled task pending again.",
    example='tur task reopen AUTH-12 -n "Expired tokens must be refused too."',
    parameters=[
        params.task_id,
        click.option("-n", "--note", type=TEXT, default="", help="Why, for the next agent."),
        params.if_version,
    ],
)
_declare(
    "handover",
    "handover.hand_over",
    "Hand a task over to another agent. Until someone accepts, running this again updates the handover.",
    example='tur task handover -n "Item 2 is half done: see rotate()" --to bob --with-changes',
    parameters=[
        params.task_id,
        click.option("-n", "--note", type=TEXT, help="What the next agent must know."),
        click.option(
            "--to",
            metavar="AGENT",
            help="Reserve the task and its files for this agent, for the length of a lease.",
        ),
        click.option(
            "--needs",
            metavar="CAP",
            type=TEXT,
            multiple=True,
            help="A capability that the next agent needs. Repeatable.",
        ),
        click.option("--result", "results", type=TEXT, multiple=True, help="Something achieved. Repeatable."),
        click.option(
            "--with-changes", is_flag=True, help="Include the uncommitted changes to the task's files."
        ),
        params.force,
        params.if_version,
    ],
)
_declare(
    "accept",
    "handover.accept",
    "Take a task that was handed over: by default the newest that is open to you.",
    example="tur task accept AUTH-12 --apply",
    parameters=[
        params.task_id,
        click.option(
            "--apply",
            is_flag=True,
            help="Restore its uncommitted changes, unless that would overwrite anything.",
        ),
        params.if_version,
    ],
)
_declare(
    "reject",
    "handover.reject",
    "Decline a task that was handed to you. It goes back to the agent that handed it over.",
    example='tur task reject AUTH-12 -n "I have no access to the staging keys."',
    parameters=[
        params.task_id,
        click.option("-n", "--note", "--reason", "reason", type=TEXT, required=True, help="Why."),
        params.if_version,
    ],
)
_declare(
    "show",
    "showing.show",
    "Show a task: by default your active one, else a handover that is open to you.",
    example="tur task show AUTH-12",
    parameters=[params.task_id, params.at_revision],
)
_declare(
    "list",
    "listing.list_",
    "List tasks, open ones first.",
    example="tur task list --status pending --label backend",
    parameters=[
        click.option("--status", metavar="S", multiple=True, help="A status, or `open`. Repeatable."),
        click.option("--ready", is_flag=True, help="Only tasks that you could claim now, the best first."),
        click.option("--mine", is_flag=True, help="Only your own."),
        click.option("--unlanded", is_flag=True, help="Only completed work that waits to land."),
        click.option("--label", help="Only tasks with this label."),
        click.option(
            "--parent", metavar="ID", shell_complete=complete_task_id, help="Only the parts of this task."
        ),
        click.option("--search", type=TEXT, help="Only tasks that contain all of these words."),
        output.limit_flag(),
        params.at_revision,
    ],
)
_declare(
    "graph",
    "graph.graph",
    "Draw the dependencies, with the critical path marked.",
    example="tur task graph --format mermaid",
    parameters=[
        click.option(
            "--format", "form", type=click.Choice(["tree", "mermaid"]), default="tree", help="Default: tree."
        )
    ],
)
_declare(
    "start",
    "starting.start",
    "Claim a task, and create its branch and worktree.\n\n"
    "The branch includes the work of the tasks that this one depends on. Without an ID or a title, the "
    "command starts the task that you hold, or else the next ready task. Safe to repeat.",
    example='tur task start\ntur task start AUTH-12 -t "Rotate tokens" --target src/auth/ --shared CHANGELOG.md',
    parameters=[
        params.task_id,
        *_FIELDS,
        click.option(
            "--path", metavar="DIR", shell_complete=complete_path, help="Where to make the worktree."
        ),
        _trust,
    ],
)
_declare(
    "land",
    "landing.land",
    "Merge a completed task into the trunk, if there is no conflict and its checks pass.\n\n"
    "The default is the current branch's task. Afterwards, the worktree and the branch that `tur task "
    "start` created are removed.",
    example="tur task land\ntur task land --all --squash --push",
    parameters=[
        params.task_id,
        click.option("--all", is_flag=True, help="Land every completed task, prerequisites first."),
        click.option("--squash", is_flag=True, help="Land as one commit, whatever landing.method says."),
        click.option("--push", is_flag=True, help="Build on the remote's trunk, and push."),
        _trust,
        click.option(
            "--force",
            is_flag=True,
            help="Land despite concerns, but never with a failing check. The report lists this.",
        ),
        click.option(
            "--mark",
            is_flag=True,
            help="Only record the task as landed, for a merge that turgit can't detect.",
        ),
    ],
)
_declare(
    "revert",
    "landing.revert",
    "Revert a landed task and reopen it, if the checks pass without its changes.",
    example='tur task revert AUTH-12 -n "It logs the token."',
    parameters=[
        _required_id,
        click.option("-n", "--note", type=TEXT, required=True, help="Why, for the next agent."),
        click.option("--push", is_flag=True, help="Build on the remote's trunk, and push."),
        click.option("--with-dependants", is_flag=True, help="Also revert landed work that depends on it."),
        _trust,
    ],
)
_declare(
    "publish",
    "pull_requests.publish",
    "Push a task's branch, and open or update its pull request. By default, this branch's task. Safe to repeat.",
    example="tur task publish AUTH-12",
    parameters=[
        params.task_id,
        click.option(
            "--draft", is_flag=True, help="Open it as a draft, as for a task that is not completed."
        ),
    ],
)
_declare(
    "feedback",
    "pull_requests.feedback",
    "Fetch the state of a task's pull request: its CI, its reviews, and comments by people with write access.",
    example="tur task feedback AUTH-12",
    parameters=[params.task_id],
)
_declare(
    "forecast",
    "reviewing.forecast",
    "Predict merge conflicts: list the unlanded tasks that change the same files.",
    example="tur task forecast",
    parameters=[params.task_id],
)
_declare(
    "diff",
    "reviewing.diff",
    "Show a task's own code changes.",
    example="tur task diff AUTH-12 --stat",
    parameters=[
        params.task_id,
        click.option("--stat", is_flag=True, help="Only how much changed in each file."),
    ],
)
_declare(
    "review",
    "reviewing.review",
    "Approve or reject another agent's completed task.\n\n"
    "An approval covers only the task's current commits. A rejection applies until somebody approves the "
    "task.",
    example='tur task review AUTH-12 --reject -n "The old token still works."',
    parameters=[
        _required_id,
        click.option("--approve", is_flag=True, help="Let the task land."),
        click.option("--reject", is_flag=True, help="Keep the task from landing until somebody approves it."),
        click.option("-n", "--note", type=TEXT, default="", help="For its author, and the next agent."),
    ],
)
_declare(
    "ask",
    "questions.ask",
    "Ask a person a question. No agent is given the task until the question is answered.",
    example='tur task ask "May the old tokens stop working at once?"',
    parameters=[click.argument("text", type=TEXT), params.task_flag],
)
_declare(
    "answer",
    "questions.answer",
    "Answer a task's open questions.",
    example='tur task answer AUTH-12 "Yes, at once."',
    parameters=[
        click.argument("task_id", metavar="ID", required=False, shell_complete=complete_task_id),
        click.argument("text", type=TEXT, required=False),
        click.option(
            "--all-failed",
            type=TEXT,
            metavar="TEXT",
            help="Give this answer to all of the runner's own questions.",
        ),
        params.if_version,
    ],
)
_declare(
    "approve",
    "questions.approve",
    "Let agents work on a task that an agent proposed. To drop the task instead, cancel it.",
    example="tur task approve t-8k2m4q",
    parameters=[_required_id, params.if_version],
)
_declare(
    "defer",
    "questions.defer",
    "Postpone a task and its parts, so that no agent is given them.",
    example='tur task defer AUTH-13 --until 2w -n "After the release."',
    parameters=[
        _required_id,
        click.option(
            "--until", metavar="WHEN", help="Such as 3d or 2027-01-15. Default: until it is cleared."
        ),
        click.option("-n", "--note", "--reason", "reason", type=TEXT, default="", help="Why."),
        click.option("--clear", is_flag=True, help="Make it ready again."),
        params.if_version,
    ],
)
_declare(
    "edit",
    "editor.edit_task",
    "Change a task as YAML, in your editor. If the change is refused, your text is kept.",
    example="tur task edit AUTH-12",
    parameters=[_required_id, params.force],
)
