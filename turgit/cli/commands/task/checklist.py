"""`tur task check`."""

from __future__ import annotations

from typing import Any

from turgit.cli.command import Call, Output
from turgit.cli.commands.task import display
from turgit.tasks import items


def check(call: Call, item: tuple[str, ...], **options: Any) -> Output:
    """Mark checklist items as done or not done."""
    return display.summary(call, call.run(items.check_several, items=item, **options))
