"""`tur doctor`."""

from __future__ import annotations

from collections.abc import Iterator

import click

from turgit.cli.command import Call, Output, define
from turgit.cli.style import Styled
from turgit.setup import doctor


@define("doctor", "tur doctor --fix")
@click.option("--fix", is_flag=True, help="Repair what can be repaired. No data is discarded.")
def command(call: Call, fix: bool) -> Output:
    """Check the hooks, your identity, the sync and the stored state."""
    report = doctor.doctor(call.ws, fix)

    def plain() -> Iterator[str]:
        yield from (f"fixed    {line}" for line in report["fixed"])
        for check in report["checks"]:
            verdict = ("ok       ", "green") if check["ok"] else ("PROBLEM  ", "red")
            if check["name"] == "project":  # these lines say what was detected, and judge nothing
                verdict = ("info     ", "cyan")
            yield Styled(verdict, (f"{check['name']}: {check['detail']}", None))
            if check["hint"]:
                yield f"         to fix it: {check['hint']}"

    return Output(report, plain)
