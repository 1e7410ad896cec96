"""Adapters around the portable core that need MicroPython."""
