"""Where a node publishes and listens."""

from streetnose.protocol.errors import StreetnoseError

DEFAULT_PREFIX = "streetnose"
ONLINE = "online"
OFFLINE = "offline"

_ALLOWED = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_."


class Topics:
    """One node's topics. No name can add a level or a wildcard to them."""

    def __init__(self, node: str, prefix: str = DEFAULT_PREFIX) -> None:
        _check_level(node, "the node name")
        self.node, self.prefix = node, check_prefix(prefix)
        self.root = prefix + "/" + node
        root = self.root + "/"
        self.status = root + "status"
        self.state = root + "state"
        self.readings = root + "readings"
        self.health = root + "health"
        self.backfill_answer = root + "backfill"
        self.probe = root + "doctor"
        self.backfill = root + "in/backfill"
        self.sniff = root + "in/sniff"

    def release(self, slot: str) -> str:
        return f"{self.root}/in/release/{slot}"

    def chunk(self, release: str, number: int) -> str:
        return f"{self.root}/in/chunk/{release}/{number}"


def check_prefix(prefix: str) -> str:
    for level in prefix.split("/"):
        _check_level(level, "each level of the topic prefix")
    return prefix


def _check_level(level: str, what: str) -> None:
    if not 0 < len(level) <= 64 or any(letter not in _ALLOWED for letter in level):
        raise StreetnoseError(
            f"{what} must be 1 to 64 letters, digits, '-', '_' or '.', not {level!r}"
        )
