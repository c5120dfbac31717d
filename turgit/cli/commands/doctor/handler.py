"""Runs `tur doctor`."""

from __future__ import annotations

from collections.abc import Iterator

from turgit.cli.command import Call, Output
from turgit.cli.style import Styled
from turgit.setup import doctor


def run(call: Call, fix: bool) -> Output:
    """Run the checks, and print a line for each."""
    report = doctor.doctor(call.ws, fix)

    def plain() -> Iterator[str]:
        yield from (f"fixed    {line}" for line in report["fixed"])
        for check in report["checks"]:
            verdict = ("ok       ", "green") if check["ok"] else ("PROBLEM  ", "red")
            yield Styled(verdict, (f"{check['name']}: {check['detail']}", None))
            if check["hint"]:
                yield f"         to mend it: {check['hint']}"

    return Output(report, plain)
