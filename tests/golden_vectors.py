"""The rows of tests/vectors."""

import csv
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ptoir.types import E4M3, SCALARS, Scalar
from reference.numerics import decode, dtype_of

_FOLDER = Path(__file__).parent / "vectors"


def from_bits(bits, scalar):
    return np.array(bits, f"u{scalar.size}").view(dtype_of(scalar))


class Row(NamedTuple):
    line: int
    mode: str
    source: Scalar
    destination: Scalar
    dtype_name: str
    acc: np.ndarray
    word: int
    relu: bool
    saturations: tuple[str, ...]
    archs: tuple[str, ...]
    expected: np.ndarray
    is_by_value: bool
    grade: str

    def __str__(self):
        return f"{self.line}-{self.mode}"

    def is_met_by(self, got):
        if self.is_by_value:
            values = (decode(data, self.destination) for data in (got.ravel(), self.expected))
            return np.array_equal(*values, equal_nan=True)
        return got.tobytes() == self.expected.tobytes()


def _read(name):
    with (_FOLDER / name).open(newline="") as file:
        return list(csv.DictReader(file))


def _row(line, fields):
    source = SCALARS[fields["src_dtype"]]
    destination = E4M3 if fields["dst_dtype"] == "f8e4m3" else SCALARS[fields["dst_dtype"]]
    return Row(
        line,
        fields["mode"],
        source,
        destination,
        fields["dst_dtype"],
        from_bits([int(fields["input_bits_hex"], 16)], source),
        int(fields["payload_hex"], 16),
        fields["relu"] == "1",
        ("nosat", "sat") if fields["sat"] == "any" else (fields["sat"],),
        tuple(fields["arch"].split("+")),
        from_bits([int(fields["expected_bits_hex"], 16)], destination),
        fields["match"] == "value",
        fields["grade"],
    )


ROWS = [_row(line, fields) for line, fields in enumerate(_read("pre_quant.csv"), start=2)]
ESTABLISHED = [row for row in ROWS if row.grade != "U"]
HIF8_VALUES = {int(fields["code_hex"], 16): float(fields["value"]) for fields in _read("hif8_decode.csv")}
