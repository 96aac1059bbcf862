"""`ptofuzz gate`."""

from ptofuzz.errors import UsageError


def gate() -> None:
    raise UsageError("this command is not built yet")
