"""Adapters around the portable core that need CPython."""

import os

# Otherwise Blinka may stop to ask a question on standard input.
os.environ.setdefault("BLINKA_SKIP_DEPENDENCY_CHECK", "1")
