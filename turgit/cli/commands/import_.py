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
from turgit.exchange import formats, importer
from turgit.model.kind import Doc
from turgit.store import limits, settings

_MOST_REMARKS = 30


@define("import", "tur import . --dry-run\ntur import .beads/issues.jsonl --from beads")
@click.argument("path", type=click.Path(readable=False, allow_dash=True))
@click.option(
    "--from",
    "wanted",
    type=click.Choice(formats.NAMES, case_sensitive=False),
    help="The source's format. Default: detected.",
)
@click.option("--dry-run", is_flag=True, help="Report what would happen, and store nothing.")
def command(call: Call, path: str, wanted: str | None, dry_run: bool) -> Output:
    """Import an export, or another tracker's tasks, in one commit. Safe to repeat.

    PATH is a file of Beads, Backlog.md, Task Master, Tur or turgit, the tool's folder, or the project's root.
    """
    gc.disable()  # all that an import makes is in use until it ends, so a collection would only cost time
    masks = call.run(settings.read, key="secrets.mask")["value"]
    with _progress("Reading") as step:
        if path != "-":
            batch = formats.read(path, wanted, masks, step)
        elif sys.stdin is None:
            raise UsageError("there is no stdin to read", "name a file")
        else:
            batch = formats.read_text(
                limits.read_stream(sys.stdin.buffer, "stdin"), "stdin", wanted, masks, step
            )
    with _progress("Checking" if dry_run else "Storing", len(batch.records)) as step:
        report = call.run(importer.store, batch, dry_run, step)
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
    lines = [f"Skipped {each['id']}: {each['reason']}" for each in report["skipped"]] + report["warnings"]
    yield from (text.one_line(line, 400) for line in lines[:_MOST_REMARKS])
    if len(lines) > _MOST_REMARKS:
        yield f"And {len(lines) - _MOST_REMARKS} more remarks, which --json lists."
