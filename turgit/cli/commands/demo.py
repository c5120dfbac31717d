"""`tur demo`."""

from __future__ import annotations

from turgit.cli.command import Call, Output, define, show
from turgit.cli.style import Styled
from turgit.setup import demo


@define("demo", "tur demo")
def command(call: Call) -> Output | None:
    """Watch three agents take a plan to the trunk, in a temporary repository. Every command really runs."""
    if call.as_json:
        return Output([step._asdict() for step in demo.run()], "")
    for step in demo.run():
        if step.story:
            show(["", Styled((f"# {step.story}", "cyan"))])
        show([Styled((f"{step.who}$ ", "dim"), (step.command, "bold")), *step.output.splitlines()])
    show(["", "That repository is gone now. In your own, start with: tur init"])
    return None
