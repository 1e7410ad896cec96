"""The portable core. It runs unchanged under MicroPython, and takes its clock and sensors as
arguments."""
