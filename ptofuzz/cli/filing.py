"""`ptofuzz file`."""

from ptofuzz.errors import UsageError


def file_issues() -> None:
    raise UsageError("this command is not built yet")
