"""The shim's table of elementwise ops, from which the verifier takes each op's form and element types."""

import re
from pathlib import Path
from typing import NamedTuple

TABLE = Path(__file__).parents[1] / "shim" / "pto" / "elementwise_table.hpp"

_ROW = re.compile(r'\s*(\w+),\s*(\w+),\s*"([\w ]*)",\s*"([\w ]*)",')


class Form(NamedTuple):
    """What the ops of one form ask of all their tiles."""

    is_in_vec: bool = False
    is_row_major: bool = False


_FORMS = {
    "UNARY": Form(is_in_vec=True, is_row_major=True),
    "BINARY": Form(is_row_major=True),
    "SCALAR": Form(is_in_vec=True),
    "SCALAR_COLS": Form(is_in_vec=True),
    "SCALAR_SHIFT": Form(is_in_vec=True),
    "SCALAR_BITS": Form(is_row_major=True),
    "OWN": Form(),
}


class Row(NamedTuple):
    """An op's form, and the words for its element types on each arch."""

    form: Form
    a3: str
    a5: str


def read_rows(text: str) -> dict[str, Row]:
    """Return the rows of the table's text by the names that their ops have in the IR."""
    rows = {}
    for entry in re.sub(r"//.*", "", text).split("PTO_ROW(")[1:]:
        match = _ROW.match(entry)
        if not match or match[2] not in _FORMS:
            raise ValueError(
                f"{TABLE.name}: the row ({entry.strip()} does not start with an op, "
                f"a form ({', '.join(_FORMS)}) and two strings of types"
            )
        rows[f"pto.{match[1].lower()}"] = Row(_FORMS[match[2]], match[3], match[4])
    return rows


ROWS = read_rows(TABLE.read_text(encoding="utf-8"))
