"""The `tur verify` command."""

from __future__ import annotations

import click

from turgit import text
from turgit.cli.command import Call, Output, define
from turgit.supervise import verify


@define("verify", "tur verify --strict")
@click.option(
    "--strict",
    is_flag=True,
    help="Validate every document, and count a broken rule, such as a dependency cycle, as damage.",
)
def command(call: Call, strict: bool) -> Output:
    """Check the stored state for damage. Exit 1 if there is any."""
    report = call.run(verify.verify, strict=strict)
    sound = f"The state is sound: {text.plural(report['documents'], 'document')}."
    return Output(report, sound if report["commit"] else "This repository has no state.")
