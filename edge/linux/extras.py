"""Name the install extra that a missing library belongs to."""

from collections.abc import Iterator
from contextlib import contextmanager

from streetnose.protocol.errors import StreetnoseError


@contextmanager
def needs_extra(extra: str) -> Iterator[None]:
    try:
        yield
    except ModuleNotFoundError as error:
        raise StreetnoseError(
            f"{error.name} is not installed; this needs streetnose's [{extra}] extra. "
            f"In the checkout, run: pip install '.[{extra}]'"
        ) from None
