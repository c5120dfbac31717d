"""Makes `from turgit.package import module` load that module only when one of its names is first used.

Start-up is most of a command's time, and a command uses about two thirds of the modules that it imports. Only the
`tur` process turns this on. `from turgit.package.module import name` still loads at once, as does any other library.
The standard `LazyLoader` would not do: before Python 3.12, two threads could see a half-loaded module.
"""

import builtins
import sys

_import_now = builtins.__import__
_waiting: list[str] = []


class _LazyModule:
    """Stands in for a module. From its first use on, it shares that module's variables."""

    def __init__(self, name: str) -> None:
        vars(self)["__name__"] = name

    def _load(self) -> object:
        name = vars(self)["__name__"]
        _import_now(name)
        object.__setattr__(self, "__dict__", vars(sys.modules[name]))
        return sys.modules[name]

    def __getattr__(self, name: str) -> object:
        return getattr(self._load(), name)

    def __setattr__(self, name: str, value: object) -> None:
        setattr(self._load(), name, value)


def _import_lazily(name, globals=None, locals=None, fromlist=(), level=0):  # type: ignore[no-untyped-def]
    if not fromlist or name.partition(".")[0] != "turgit":
        return _import_now(name, globals, locals, fromlist, level)
    _import_now(name)
    known = vars(sys.modules[name])
    for child in fromlist:
        if "__path__" in known and child not in known:
            known.setdefault(child, _LazyModule(f"{name}.{child}"))
            _waiting.append(f"{name}.{child}")
    return sys.modules[name]


def turn_on() -> None:
    """Import turgit's modules lazily from now on."""
    builtins.__import__ = _import_lazily


def load_all() -> None:
    """Load every module that is still waiting, and import as usual from now on.

    A command that runs for long calls this, since turgit may be upgraded or its folder removed in the meantime.
    """
    while _waiting:
        _import_now(_waiting.pop())
    builtins.__import__ = _import_now
