"""Tasks, claims, handovers and memory for coding agents. `open` gives the Python API.

What this module names is public, and so is `turgit.errors`. All other modules are internal.
"""

from turgit.version import __version__ as __version__

# Every command and hook imports this module first, so it loads nothing until it is asked to.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from os import PathLike

    from turgit import errors as errors
    from turgit.api import Turgit as Turgit
    from turgit.model.memory import Memory as Memory
    from turgit.model.task import Task as Task
    from turgit.model.team import Agent as Agent
    from turgit.model.team import Message as Message
    from turgit.model.team import Note as Note
else:
    from importlib import import_module

    _MODULES = {"Turgit": "api", "Task": "model.task", "Memory": "model.memory"}
    _MODULES |= dict.fromkeys(("Agent", "Message", "Note"), "model.team")

    def __getattr__(name: str) -> object:
        if name != "errors" and name not in _MODULES:
            raise AttributeError(f"module 'turgit' has no attribute {name!r}")
        module = import_module(f"turgit.{_MODULES.get(name, name)}")
        return module if name == "errors" else getattr(module, name)


def open(path: "str | PathLike[str]" = ".", agent_id: str | None = None) -> "Turgit":
    """Open the repository around a folder as one agent. Without an id, the caller is inferred as for a command."""
    from turgit.api import Turgit

    return Turgit(path, agent_id)
