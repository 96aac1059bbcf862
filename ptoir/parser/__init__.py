"""Reading PTO IR of either syntax generation."""

import io
from pathlib import Path

from xdsl.utils.exceptions import ParseError as XdslParseError
from xdsl.utils.exceptions import VerifyException

from ptoir.errors import ParseError, Unsupported
from ptoir.ir import Module, Position
from ptoir.parser.bounded import MAX_FILE_BYTES
from ptoir.parser.modules import ModuleParser
from ptoir.parser.structure import first_damage
from ptoir.types import Arch

_TOO_LARGE = f"the file is over the limit of {MAX_FILE_BYTES >> 20} MiB"
_FOREIGN_FORMATS = {
    b"PTOBC\0": "this is PTO bytecode; decode it to text with ptobc",
    b"ML\xefR": "this is MLIR bytecode; ptofuzz reads text",
}


def parse(text: str, arch: Arch | None = None) -> Module:
    """`arch` overrides the module's attribute. Raises ParseError or Unsupported."""
    if len(text) > MAX_FILE_BYTES:
        raise ParseError(_TOO_LARGE)
    parser = ModuleParser(text)
    try:
        return parser.read_file(arch)
    except Unsupported:
        # Reading stops at what is unknown, and a file that is broken after that is no PTO IR either.
        if damage := first_damage(text):
            raise parser.error_at(*damage) from None
        raise
    except XdslParseError as error:
        raise parser.error_at(error.span.start, error.msg) from None
    except (ValueError, OverflowError, NotImplementedError, VerifyException) as error:
        # How xDSL refuses a literal or a builtin attribute that is well spelled but out of range.
        raise ParseError(f"bad literal or attribute: {error}", parser.here) from None
    except RecursionError:
        raise ParseError("an attribute or type is nested too deeply", parser.here) from None


def decode(data: bytes, errors: str = "strict") -> str:
    if len(data) > MAX_FILE_BYTES:
        raise ParseError(_TOO_LARGE)
    for magic, message in _FOREIGN_FORMATS.items():
        if data.startswith(magic):
            raise ParseError(message)
    if b"\0" in data:
        raise ParseError("the file holds NUL bytes, so it is binary or UTF-16; save it as UTF-8 text")
    try:
        return io.TextIOWrapper(io.BytesIO(data), "utf-8-sig", errors).read()
    except UnicodeDecodeError as error:
        lines = data[: error.start].split(b"\n")
        message = "the file is not UTF-8 text; save it as UTF-8"
        raise ParseError(message, Position(len(lines), len(lines[-1]) + 1)) from None


def read_text(path: Path, errors: str = "strict") -> str:
    with path.open("rb") as file:
        return decode(file.read(MAX_FILE_BYTES + 1), errors)


def parse_file(path: Path | str, arch: Arch | None = None) -> Module:
    return parse(read_text(Path(path)), arch)
