"""The flags and help of `tur demo`. `handler` runs it."""

from __future__ import annotations

from turgit.cli.command import declare

command = declare(
    "demo",
    f"{__name__}.handler.run",
    "Watch three agents take a plan to the trunk, in a temporary repository. Every command really runs.",
    example="tur demo",
    parameters=[],
)
