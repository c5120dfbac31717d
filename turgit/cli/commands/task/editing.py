"""`tur task create` and `update`."""

from __future__ import annotations

from turgit.cli.commands.task import display
from turgit.tasks import edit

create = display.summarized(edit.create)
update = display.summarized(edit.update)
