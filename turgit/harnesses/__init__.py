"""The programs that run coding agents. Each has one module here, and no other code knows one by name."""

from __future__ import annotations

from importlib import import_module

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping

    from turgit.harnesses.base import Harness
    from turgit.harnesses.instance import Instance

# A harness that another one starts inherits that one's variables. Where their processes don't show which is the
# inner one, the first of these names counts. So Codex, whose sandbox hides the processes, comes first.
NAMES = ("codex", "gemini", "cursor", "copilot", "opencode", "claude")
PREFIXES = tuple(map(str.upper, NAMES))
"""A harness's environment variables begin with its name. So one without any needs no closer look."""


def load(name: str) -> Harness:
    harness: Harness = import_module(f"turgit.harnesses.{name}").HARNESS
    return harness


def load_all() -> list[Harness]:
    return [load(name) for name in NAMES]


def detect(env: Mapping[str, str]) -> Instance | None:
    """The harness whose shell this is."""
    if not (clues := " ".join(name for name in env if name.startswith(PREFIXES)).lower()):
        return None
    from turgit.harnesses import instance

    return instance.innermost([load(name) for name in NAMES if name in clues], env)
