"""Choose nodes by their names, or by patterns such as kerb-*."""

from collections.abc import Collection, Sequence
from fnmatch import fnmatchcase

from streetnose.protocol.errors import StreetnoseError
from streetnose.trainer.choices import some_of

Wanted = str | Sequence[str] | None


def as_list(wanted: Wanted) -> list[str]:
    return [wanted] if isinstance(wanted, str) else list(dict.fromkeys(wanted or ()))


def is_pattern(name: str) -> bool:
    return any(sign in name for sign in "*?[")


def matching(known: Collection[str], name: str) -> list[str]:
    if name in known:
        return [name]
    return [own for own in known if fnmatchcase(own, name)] if is_pattern(name) else []


def chosen(known: Collection[str], wanted: Wanted, owner: str) -> list[str]:
    """In the order wanted, or all if none is. Each name or pattern must find a node."""
    known, found = dict.fromkeys(known), list[str]()
    for name in as_list(wanted):
        if not (own := matching(known, name)):
            others = f", but {some_of(known)}" if known else ""
            raise StreetnoseError(f"{owner} has no node {name!r}{others}")
        found += own
    return as_list(found or list(known))
