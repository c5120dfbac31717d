"""`tur demo`."""

from __future__ import annotations

from turgit.cli.command import Call, Output, define, show
from turgit.cli.style import Styled
from turgit.setup.demo import story


@define("demo", "tur demo")
def command(call: Call) -> Output | None:
    """Watch three scripted agents take a plan to the trunk.

    The demo runs real commands and real tests in a temporary repository. It needs no model and no network, and it
    does not read or change your configuration.
    """
    if call.as_json:
        steps = story.run(lambda step: None, lambda line: None)
        return Output([step._asdict() for step in steps], "")
    story.run(_show_step, lambda line: show([line]))
    show(["", "The temporary repository is gone now. In your own, start with: tur init"])
    return None


def _show_step(step: story.Step) -> None:
    if step.story:
        show(["", *(Styled((f"# {line}", "cyan")) for line in step.story.splitlines())])
    show([Styled((f"{step.who}$ ", "dim"), (step.command, "bold"))])
