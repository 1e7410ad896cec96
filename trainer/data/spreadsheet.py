"""Keep text from being taken for a formula."""

import re
from typing import Any


def as_text(cell: Any) -> Any:
    risky = isinstance(cell, str) and re.match(r"[-+=@\t\r](?![\d.]*$)", cell)
    return f"'{cell}" if risky else cell
