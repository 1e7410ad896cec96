"""What `doctor` reports."""

from typing import NamedTuple

OK, WARN, FAIL = "ok", "warn", "FAIL"


class Finding(NamedTuple):
    verdict: str
    subject: str
    text: str  # unless all is well, the cause and the cure
