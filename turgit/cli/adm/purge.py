"""The `tur-adm purge` command."""

from __future__ import annotations

from collections.abc import Iterator

import click

from turgit import text
from turgit.cli import params
from turgit.cli.command import Call, Output, define
from turgit.sync.purge import run, scrub


@define("purge", "tur-adm purge hunter2-example --dry-run")
@click.argument("words", metavar="TEXT", type=params.TEXT)
@click.option("--dry-run", is_flag=True, help="Show where the text occurs, and change nothing.")
def command(call: Call, words: str, dry_run: bool) -> Output:
    """Remove a secret from the state's history, here and on the remote, and from the logs.

    With -, the text is read from stdin.
    """
    done = run.purge(call.ws.store, words.removesuffix("\r"), dry_run)

    def plain() -> Iterator[str]:
        verb = "Would replace" if dry_run else "Replaced"
        if done["commits"]:
            where = f"here and on {done['remote']}" if done["remote"] else "in this clone"
            counts = f"{text.plural(done['commits'], 'commit')} and {text.plural(len(done['files']), 'file')}"
            yield f"{verb} it with {scrub.MARK} in {counts}, {where}."
        else:
            yield "The state's history doesn't hold that text. Letter case counts."
        if done["files"]:
            yield f"  {text.list_first(done['files'], 10)}"
        if done["local_files"]:
            yield f"{verb} it in local files: {text.list_first(done['local_files'], 10)}"
        if done["user_store_commits"]:
            yield f"{verb} it in {text.plural(done['user_store_commits'], 'commit')} of your own store."
        if not (done["commits"] or done["local_files"] or done["user_store_commits"]):
            return
        yield "If it is a secret, change it all the same. A purge doesn't reach:"
        yield from (f"  - {each}" for each in done["not_reached"])

    return Output(done, plain)
