"""Why a text gave no program."""

from collections.abc import Iterator
from contextlib import contextmanager

from ptoir.ir import Position

_MAX_MESSAGE = 600


class SourceError(Exception):
    def __init__(self, message: str, position: Position | None = None) -> None:
        # It may quote the file, which can hold a name of any length, or a terminal's control codes.
        shown = message if len(message) <= _MAX_MESSAGE else f"{message[:_MAX_MESSAGE]}..."
        self.message = "".join(each if each.isprintable() else ascii(each)[1:-1] for each in shown)
        super().__init__(self.message)
        self.position = position or Position(1, 1)

    def located(self, filename: str) -> str:
        return f"{filename}:{self.position.line}:{self.position.column}: {self.message}"


class ParseError(SourceError):
    """The text is not PTO IR."""


class Unsupported(SourceError):
    """The text may well be PTO IR, but uses an op, type or clause that ptofuzz does not know."""


@contextmanager
def blamed(subject: str, position: Position | None) -> Iterator[None]:
    """Give a position, and the subject of its sentence, to an error raised by code that knows neither."""
    try:
        yield
    except SourceError as error:
        raise type(error)(f"{subject} {error.message}".lstrip(), position) from None
