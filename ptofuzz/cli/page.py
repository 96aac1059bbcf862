"""`ptofuzz report`."""

from ptofuzz.errors import UsageError


def report() -> None:
    raise UsageError("this command is not built yet")
