"""Errors that are the user's or the environment's, and so need no traceback."""

from pathlib import Path
from typing import Self


class UsageError(ValueError):
    """The message names the cause and, where it can, the cure."""


class NothingJudged(UsageError):
    """A command has shown nothing of the compiler, which must not pass for a clean result."""

    def __init__(self, cause: str) -> None:
        super().__init__(f"nothing was judged: {cause}")


class NewerFormat(UsageError):
    @classmethod
    def of(cls, path: Path, number: int) -> Self:
        return cls(f"{path} has format {number}, from a newer ptofuzz: upgrade to read it")
