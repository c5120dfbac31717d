"""`tur task claim`."""

from __future__ import annotations

from turgit.cli.commands.task import display
from turgit.tasks.claims import claims

claim = display.summarized(claims.claim_or_wait)
