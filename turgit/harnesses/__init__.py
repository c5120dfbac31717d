"""The programs that run coding agents, such as Claude Code.

Each harness is one module, whose `HARNESS` is a subclass of `base.Harness`. It says how to recognise the harness,
which files configure it, how to read the payloads of its hooks, and how to answer them. No other code knows a
harness by name. `instance` finds the running harness that a process belongs to.
"""

from __future__ import annotations

from importlib import import_module

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping

    from turgit.harnesses.base import Harness
    from turgit.harnesses.instance import Instance

# A harness that is started by another inherits the outer one's variables. If the process tree doesn't show which is
# the inner one, the first in this list wins. Codex comes first, because its sandbox hides the processes.
NAMES = ("codex", "gemini", "cursor", "copilot", "opencode", "claude")
PREFIXES = tuple(map(str.upper, NAMES))
"""The environment variables of each harness start with its name."""


def load(name: str) -> Harness:
    """Return the harness with this name."""
    harness: Harness = import_module(f"turgit.harnesses.{name}").HARNESS
    return harness


def load_all() -> list[Harness]:
    """Return every supported harness."""
    return [load(name) for name in NAMES]


def detect(env: Mapping[str, str]) -> Instance | None:
    """Return the running harness whose shell has this environment, if there is one."""
    variables = " ".join(name for name in env if name.startswith(PREFIXES)).lower()
    if not variables:
        return None
    from turgit.harnesses import instance

    return instance.innermost([load(name) for name in NAMES if name in variables], env)
