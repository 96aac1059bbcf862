"""Errors that are the user's or the environment's, and so need no traceback."""


class UsageError(ValueError):
    """The message names the cause and, where it can, the cure."""
