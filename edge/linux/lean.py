"""A quick start in little memory. This changes the whole process, so only the command uses it."""

import gc
import sys
import threading
from contextlib import suppress
from importlib.util import find_spec, module_from_spec
from typing import Any, Literal

_STARTING_SECONDS = 2.0


class _NeverRaisedError(Exception):
    pass


def pause_collector() -> None:
    """Imports make many objects and little garbage, so a search for it would find nothing."""
    gc.disable()
    timer = threading.Timer(_STARTING_SECONDS, gc.enable)
    timer.daemon = True
    timer.start()


def defer_unused() -> None:
    """Put off the modules that the node's libraries import and do not use."""
    defer("traceback")  # logging needs it only for an exception
    defer("ipaddress")  # urllib.parse only for an IPv6 address
    defer("urllib.request")  # paho only behind a proxy
    defer("uuid")  # and this only for WebSockets
    # Without TLS, paho only names these in `except`.
    defer("ssl", SSLWantReadError=_NeverRaisedError, SSLWantWriteError=_NeverRaisedError)
    # Adafruit's drivers only annotate with these.
    defer("typing_extensions", Literal=Literal)
    defer("circuitpython_typing", ReadableBuffer=Any, WriteableBuffer=Any)
    # Blinka's offer to install packages, which is switched off anyway.
    defer("adafruit_blinka.platform_dependencies", install_missing_platform_dependencies=_nothing)


def defer(name: str, **known: Any) -> None:
    """The module's code runs once anything but the `known` names is asked of it.

    So a library that comes to use more of it only loses the saving. importlib's LazyLoader will
    not do: an `import` statement is enough to set that off.
    """
    spec = None
    with suppress(ModuleNotFoundError):
        spec = None if name in sys.modules else find_spec(name)
    if not (spec and spec.loader):
        return
    module, pending, lock = module_from_spec(spec), [spec.loader], threading.RLock()

    def load(attribute: str) -> Any:
        if attribute != "__path__":  # every `from` statement asks for that
            with lock:
                if pending:
                    pending.pop().exec_module(module)
        try:
            return vars(module)[attribute]
        except KeyError:
            raise AttributeError(f"module {name!r} has no attribute {attribute!r}") from None

    vars(module).update(known, __getattr__=load)
    sys.modules[name] = module
    parent, _, child = name.rpartition(".")
    if parent:
        setattr(sys.modules[parent], child, module)


def _nothing(*_: Any) -> None:
    pass
