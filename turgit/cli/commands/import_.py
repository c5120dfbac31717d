from __future__ import annotations

import contextlib
import gc
import sys
import time
from collections.abc import Callable, Iterator

import click

from turgit import text
from turgit.cli.command import Call, Output, define
from turgit.errors import UsageError
from turgit.exchange import bounds, formats, importer
from turgit.exchange.batch import CREATED, STDIN, UNCHANGED
from turgit.model.kind import Doc
from turgit.model.task import PENDING
from turgit.store import settings

_MOST_REMARKS = 30
_MOST_TASKS = 30


@define("import", "tur import plan.md --dry-run\ntur import plan.md --trust\ntur import . --from beads")
@click.argument("path", type=click.Path(readable=False, allow_dash=True))
@click.option(
    "--from",
    "wanted",
    type=click.Choice(formats.NAMES, case_sensitive=False),
    help="The source's format. Default: detected.",
)
@click.option(
    "--prefix",
    metavar="NAME",
    help="Goes before ids that every plan reuses, such as 1.2 and T012. Default: from the file's place.",
)
@click.option("--trust", is_flag=True, help="Allow the source's baseline commands to run in this clone.")
@click.option("--dry-run", is_flag=True, help="Show every task as it would be, and store nothing.")
def command(
    call: Call, path: str, wanted: str | None, prefix: str | None, trust: bool, dry_run: bool
) -> Output:
    """Import a plan, an export, or another tracker's tasks, in one commit. Safe to repeat.

    PATH is a plan in Markdown or YAML, the output of `gh issue list --json`, or a file of Beads, Backlog.md,
    Task Master, Tur or turgit. It may also be the tool's folder, the project's root, or - for stdin.
    """
    gc.disable()  # all that an import makes is in use until it ends, so a collection would only cost time
    masks = call.run(settings.read, key="secrets.mask")["value"]
    with _progress("Reading") as step:
        if path != "-":
            batch = formats.read(path, wanted, masks, step, prefix)
        elif sys.stdin is None:
            raise UsageError("there is no stdin to read", "name a file")
        else:
            source = bounds.read_stream(sys.stdin.buffer, STDIN)
            batch = formats.read_text(source, STDIN, wanted, masks, step, prefix)
    total = len(batch.plan.steps if batch.plan else batch.records)
    with _progress("Checking" if dry_run else "Storing", total) as step:
        report = call.run(importer.store, batch, dry_run, step, trust)
    return Output(report, lambda: _plain(report))


@contextlib.contextmanager
def _progress(doing: str, total: int = 0) -> Iterator[Callable[[int], None]]:
    """One line on a terminal, which is gone at the end."""
    if sys.stderr is None or not sys.stderr.isatty():
        yield lambda count: None
        return
    done, due, line = 0, 0.0, ""

    def step(count: int) -> None:
        nonlocal done, due, line
        done += count
        if time.monotonic() >= due:
            due = time.monotonic() + 0.1
            line = f"{doing} {min(done, total):,} of {total:,}" if total else f"{doing} {done:,}"
            click.echo(f"\r{line}", nl=False, err=True)

    try:
        yield step
    finally:
        click.echo(f"\r{' ' * len(line)}\r", nl=False, err=True)


def _plain(report: Doc) -> Iterator[str]:
    counts = ", ".join(text.plural(count, kind) for kind, count in report["counts"].items()) or "nothing"
    outcome = ", ".join(
        [f"{report['created']} new", f"{report['updated']} updated", f"{report['unchanged']} unchanged"]
        + [f"{len(report['skipped'])} skipped"] * bool(report["skipped"])
    )
    yield f"{'Would import' if report['dry_run'] else 'Imported'} {counts} from {report['format']}: {outcome}."
    if report["in_user_store"]:
        yield f"In your own store, since they span projects: {report['in_user_store']}."
    shown = [each for each in report["tasks"] if report["dry_run"] or each["outcome"] != UNCHANGED]
    yield from _outline(shown if report["dry_run"] else shown[:_MOST_TASKS], report)
    if len(shown) > _MOST_TASKS and not report["dry_run"]:
        yield f"And {len(shown) - _MOST_TASKS} more tasks, which --json lists."
    if report["trusted"]:
        yield f"{'Would trust' if report['dry_run'] else 'Trusted'} {text.plural(len(report['trusted']), 'baseline')}."
    elif report["untrusted"]:
        waiting = text.plural(len(report["untrusted"]), "baseline")
        yield f"{waiting} can't run here yet. If the source's commands are safe, import it with --trust."
    lines = [f"Skipped {each['id']}: {each['reason']}" for each in report["skipped"]] + report["warnings"]
    yield from (text.one_line(line, 400) for line in lines[:_MOST_REMARKS])
    if len(lines) > _MOST_REMARKS:
        yield f"And {len(lines) - _MOST_REMARKS} more remarks, which --json lists."


def _outline(tasks: list[importer.Understood], report: Doc) -> Iterator[str]:
    """Each task below its parent, where the source has them in that order."""
    above: list[str] = []
    is_all_new = report["updated"] + report["unchanged"] == 0
    for task in tasks:
        above = above[: above.index(task["parent"]) + 1] if task["parent"] in above else []
        indent = "  " * (min(len(above), 8) + 1)
        facts = (
            not is_all_new and ("new" if task["outcome"] == CREATED else task["outcome"]),
            task["status"] != PENDING and task["status"],
            task["deferred"] and "deferred",
            task["items"] and text.plural(task["items"], "item"),
        )
        said = ", ".join(str(each) for each in facts if each)
        yield f"{indent}{task['task_id']}  {text.one_line(task['title'])}{said and f' ({said})'}"
        fields = {
            "parent": None if above else task["parent"],
            "after": ", ".join(task["depends_on"]),
            "files": ", ".join(task["target_files"]),
            "shared": ", ".join(task["shared_files"]),
            "baseline": task["baseline"],
        }
        for name, value in fields.items():
            if value:
                yield f"{indent}    {name}: {value}".replace("\n", f"\n{indent}      ")
        above.append(task["task_id"])
