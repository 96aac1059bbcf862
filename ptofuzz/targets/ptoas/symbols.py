"""The function at an address of a 64-bit ELF file.

A symbolizer takes a second to load the 400,000 symbols of a ptoas, and for a stripped file binutils names
the nearest symbol that is left. This takes milliseconds, and names only a function that holds the address.
"""

from functools import lru_cache
from pathlib import Path

import numpy as np

_MAGIC = b"\x7fELF\x02\x01"
_HEADER = np.dtype({"names": ["sections", "count"], "formats": ["<u8", "<u2"], "offsets": [40, 60]})
_SECTION = np.dtype(
    {
        "names": ["type", "offset", "size", "names"],
        "formats": ["<u4", "<u8", "<u8", "<u4"],
        "offsets": [4, 24, 32, 40],
        "itemsize": 64,
    }
)
_SYMBOL = np.dtype([("name", "<u4"), ("info", "u1"), ("_", "V3"), ("start", "<u8"), ("size", "<u8")])
_SYMBOL_TABLES, _FUNCTION = (2, 11), 2
_LONGEST_NAME = 1 << 14


@lru_cache(maxsize=4096)
def function_at(path: Path, address: int) -> str:
    """Return the function's mangled name; empty if there is no symbol for it."""
    if not path.is_file() or bytes((data := np.memmap(path, mode="r"))[: len(_MAGIC)]) != _MAGIC:
        return ""
    header = np.frombuffer(data, _HEADER, 1)[0]
    sections = np.frombuffer(data, _SECTION, int(header["count"]), int(header["sections"]))
    for table in sections[np.isin(sections["type"], _SYMBOL_TABLES)]:
        symbols = np.frombuffer(data, _SYMBOL, int(table["size"]) // _SYMBOL.itemsize, int(table["offset"]))
        holders = symbols[(symbols["start"] <= address) & (address < symbols["start"] + symbols["size"])]
        for symbol in holders[holders["info"] & 0xF == _FUNCTION]:
            start = int(sections[table["names"]]["offset"]) + int(symbol["name"])
            return bytes(data[start : start + _LONGEST_NAME]).partition(b"\0")[0].decode(errors="replace")
    return ""
