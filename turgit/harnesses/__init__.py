"""The programs that run coding agents. Each has one module here, and no other code knows one by name."""

from __future__ import annotations

from importlib import import_module

from turgit.harnesses.base import Harness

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
