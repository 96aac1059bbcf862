"""Small files of C++ without IR, written as a person would."""

import numpy as np

from ptoir.launch import Buffer, Launch
from ptoir.types import Pointer

PRELUDE = """#include <pto/pto-inst.hpp>
#include <pto/common/constants.hpp>
#include "acl/acl.h"
using namespace pto;
template <class T, int R = 16, int C = 64>
using Vec = Tile<TileType::Vec, T, 16, 64, BLayout::RowMajor, R, C>;
template <class T, int R = 16, int C = 64>
using Gm = GlobalTensor<T, TileShape2D<T, R, C>, BaseShape2D<T, 16, 64>>;
"""
BYTES = 1 << 14


def line_with(text, words):
    (line,) = (number for number, line in enumerate(text.split("\n"), 1) if words in line)
    return line


def entry_named(cpp, name):
    return next(entry for entry in cpp.entries if entry.name == name)


def launch_of(entry, **block):
    """Each buffer repeats the bytes 0x11 to 0x3c, which make small positive floats and large integers."""
    data = Buffer.dense((np.arange(BYTES) % 44 + 0x11).astype(np.uint8))
    args = tuple(data if isinstance(each.type, Pointer) else 3 for each in entry.parameters)
    return Launch(entry.name, args, block)


def run_of(cpp, name, **block):
    entry = entry_named(cpp, name)
    return cpp.run([launch_of(entry, **block)], cpp.cores(entry))[0]
