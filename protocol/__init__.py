"""What host and node agree on. All of it also runs under MicroPython."""
