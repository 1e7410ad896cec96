"""Adapters around the portable core that need CPython."""
