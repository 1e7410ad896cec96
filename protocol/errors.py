"""The error that stands for a mistake the user can mend."""


class StreetnoseError(ValueError):
    """Bad input. The message gives the cause and the cure; commands print it with no traceback."""
