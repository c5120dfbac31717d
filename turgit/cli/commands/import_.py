"""The `tur import` command."""

from __future__ import annotations

import contextlib
import gc
import sys
import time
from collections.abc import Callable, Iterator

import click

from turgit import text
from turgit.cli import import_formats
from turgit.cli.command import Call, Output, define
from turgit.errors import UsageError
from turgit.exchange import import_limits, importer
from turgit.exchange.batch import CREATED, STDIN, UNCHANGED
from turgit.landing.pull_requests import remote
from turgit.model.task import PENDING
from turgit.plans import analysis
from turgit.store import settings

_MAX_REMARKS = 30
_MAX_TASKS = 30


@define(
    "import",
    "tur import plan.md --dry-run\ntur import plan.md --trust\ntur import . --from beads\ntur import --issues agent",
)
@click.argument("path", type=click.Path(readable=False, allow_dash=True), required=False)
@click.option(
    "--issues", metavar="LABEL", help="Instead of PATH, import the forge's open issues that have this label."
)
@click.option(
    "--from",
    "format_name",
    type=click.Choice(import_formats.NAMES, case_sensitive=False),
    help="The source's format. Default: detected.",
)
@click.option(
    "--prefix",
    metavar="NAME",
    help="A prefix for generic ids such as 1.2 and T012. Default: from the file's path.",
)
@click.option("--trust", is_flag=True, help="Allow the source's baseline commands to run in this clone.")
@click.option(
    "--dry-run", is_flag=True, help="Show every task as it would be, check the plan, and store nothing."
)
def command(
    call: Call,
    path: str | None,
    issues: str | None,
    format_name: str | None,
    prefix: str | None,
    trust: bool,
    dry_run: bool,
) -> Output:
    """Create tasks from a plan, an export or another tracker. Safe to repeat.

    PATH is a plan in Markdown or YAML, the output of `gh issue list --json`, or a file from Beads, Backlog.md, Task
    Master, Tur or turgit. PATH may also be that tool's folder, the project's root, or - for stdin.
    """
    if (path is None) == (issues is None) or (issues is not None and format_name):
        raise UsageError(
            "import takes either PATH, or --issues LABEL without --from", "for example: tur import plan.md"
        )
    gc.disable()  # an import keeps all of its objects until it ends, so collecting would only cost time
    masks = call.run(settings.read, key="secrets.mask")["value"]
    with _progress("Reading") as step:
        if path is None:
            source = _issues_as_json(call, issues or "")
            batch = import_formats.read_text(source, "the forge's issues", "github", masks, step, prefix)
        elif path != "-":
            batch = import_formats.read(path, format_name, masks, step, prefix)
        elif sys.stdin is None:
            raise UsageError("there is no stdin to read", "name a file")
        else:
            source = import_limits.read_stream(sys.stdin.buffer, STDIN)
            batch = import_formats.read_text(source, STDIN, format_name, masks, step, prefix)
    total = len(batch.plan.steps if batch.plan else batch.records)
    with _progress("Checking" if dry_run else "Storing", total) as step:
        report = call.run(importer.store, batch, dry_run, step, trust)
    if not dry_run:
        return Output(report, lambda: _plain(report))
    shared = call.run(settings.read, key="claims.shared")["value"]
    found = analysis.analyse(report["tasks"], shared, is_plan=batch.plan is not None)
    return Output({**report, "analysis": found}, lambda: [*_plain(report), *analysis.describe(found)])


def _issues_as_json(call: Call, label: str) -> str:
    """Return the forge's open issues with a label. Those whose author lacks write access are marked as proposed."""
    forge = call.run(remote.connect)
    found = forge.issues(label)
    for issue in found:
        if not forge.can_write((issue["author"] or {}).get("login")):
            issue["proposed"] = True
    return text.compact(found)


@contextlib.contextmanager
def _progress(label: str, total: int = 0) -> Iterator[Callable[[int], None]]:
    """Yield a function that adds to a counter on the terminal. The counter is erased at the end."""
    if sys.stderr is None or not sys.stderr.isatty():
        yield lambda count: None
        return
    done, next_draw, line = 0, 0.0, ""

    def step(count: int) -> None:
        nonlocal done, next_draw, line
        done += count
        if time.monotonic() >= next_draw:
            next_draw = time.monotonic() + 0.1
            line = f"{label} {min(done, total):,} of {total:,}" if total else f"{label} {done:,}"
            click.echo(f"\r{line}", nl=False, err=True)

    try:
        yield step
    finally:
        click.echo(f"\r{' ' * len(line)}\r", nl=False, err=True)


def _plain(report: importer.ImportReport) -> Iterator[str]:
    amounts = {kind: text.plural(count, kind) for kind, count in report["counts"].items()}
    if "task" in amounts:
        amounts["task"] = analysis.describe_count(
            report["counts"]["task"], analysis.count_headings(report["tasks"])
        )
    counts = ", ".join(amounts.values()) or "nothing"
    outcome = f"{report['created']} new, {report['updated']} updated, {report['unchanged']} unchanged"
    if report["skipped"]:
        outcome += f", {len(report['skipped'])} skipped"
    yield f"{'Would import' if report['dry_run'] else 'Imported'} {counts} from {report['format']}: {outcome}."
    if report["in_user_store"]:
        yield f"In your own store, since they span projects: {report['in_user_store']}."
    if report["dry_run"]:
        yield from _outline(report["tasks"], report)
    else:
        changed = [each for each in report["tasks"] if each["outcome"] != UNCHANGED]
        yield from _outline(changed[:_MAX_TASKS], report)
        if len(changed) > _MAX_TASKS:
            yield f"And {len(changed) - _MAX_TASKS} more tasks, which --json lists."
    if report["trusted"]:
        yield f"{'Would trust' if report['dry_run'] else 'Trusted'} {text.plural(len(report['trusted']), 'baseline')}."
    elif report["untrusted"]:
        waiting = text.plural(len(report["untrusted"]), "baseline")
        yield f"{waiting} can't run here yet. If the source's commands are safe, import it with --trust."
    yield from analysis.describe_protected(report["protected"])
    lines = [f"Skipped {each['id']}: {each['reason']}" for each in report["skipped"]] + report["warnings"]
    yield from (text.one_line(line, 400) for line in lines[:_MAX_REMARKS])
    if len(lines) > _MAX_REMARKS:
        yield f"And {len(lines) - _MAX_REMARKS} more remarks, which --json lists."


def _outline(tasks: list[importer.TaskSummary], report: importer.ImportReport) -> Iterator[str]:
    """Yield the lines for each task, indented under its parent if the parent comes just before it."""
    ancestors: list[str] = []
    is_all_new = report["updated"] + report["unchanged"] == 0
    for task in tasks:
        ancestors = ancestors[: ancestors.index(task["parent"]) + 1] if task["parent"] in ancestors else []
        indent = "  " * (min(len(ancestors), 8) + 1)
        facts = []
        if not is_all_new:
            facts.append("new" if task["outcome"] == CREATED else task["outcome"])
        if task["status"] != PENDING:
            facts.append(task["status"])
        if task["deferred"]:
            facts.append("deferred")
        if task["items"]:
            facts.append(text.plural(task["items"], "item"))
        suffix = f" ({', '.join(facts)})" if facts else ""
        yield f"{indent}{task['task_id']}  {text.one_line(task['title'])}{suffix}"
        fields = {
            "parent": None if ancestors else task["parent"],
            "after": ", ".join(task["depends_on"]),
            "files": ", ".join(task["target_files"]),
            "shared": ", ".join(task["shared_files"]),
            "baseline": task["baseline"],
        }
        for name, value in fields.items():
            if value:
                yield f"{indent}    {name}: {value}".replace("\n", f"\n{indent}      ")
        ancestors.append(task["task_id"])
