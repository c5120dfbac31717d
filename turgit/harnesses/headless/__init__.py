"""Runs the harnesses without a terminal, and understands what they print.

Each harness has one module here, whose `STREAM` is a subclass of `base.Stream`. It
adds the flags for machine-readable output, and turns that output into the `events` that all share.
These modules are apart from the harnesses' own, so that no hook has to load them.
"""

from __future__ import annotations

from turgit.harnesses.headless import claude, codex, copilot, gemini, opencode
from turgit.harnesses.headless.base import Stream

STREAMS: dict[str, type[Stream]] = {
    module.STREAM.name: module.STREAM for module in (claude, codex, gemini, copilot, opencode)
}
