"""Keep out of a node's memory what its libraries import and never use."""

import importlib
import sys
from types import ModuleType
from typing import Any


def defer_unused() -> None:
    """Together they take 5 MB."""
    _defer("urllib.request")  # paho needs it only behind a proxy
    _defer("uuid")  # and this only for WebSockets
    # Blinka's offer to install packages, which is switched off anyway.
    _defer("adafruit_blinka.platform_dependencies", install_missing_platform_dependencies=_nothing)


def _defer(name: str, **known: Any) -> None:
    """The module is loaded only once something else in it is asked for.

    importlib's LazyLoader will not do: an `import` statement is enough to set that off.
    """
    stand_in = ModuleType(name)

    def load(attribute: str) -> Any:
        if attribute.startswith("__"):
            raise AttributeError(attribute)
        if sys.modules[name] is stand_in:
            del sys.modules[name]
        return getattr(importlib.import_module(name), attribute)

    vars(stand_in).update(known, __getattr__=load)
    parent, _, child = name.rpartition(".")
    if sys.modules.setdefault(name, stand_in) is stand_in and parent in sys.modules:
        setattr(sys.modules[parent], child, stand_in)


def _nothing(*_: Any) -> None:
    pass
