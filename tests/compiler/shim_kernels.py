"""Small C++ kernels for the tests of the shim and the runner."""

import numpy as np

from compiler.runner import Runner, Unit
from ptoir.ir import Module
from ptoir.launch import Buffer, Launch

# `at<Tile>(address)` makes a tile that is ready for use; `get` and `put` load and store its valid region.
PRELUDE = """
#include "pto/pto-inst.hpp"
using namespace pto;
constexpr auto ROWS = BLayout::RowMajor, COLS = BLayout::ColMajor;
constexpr auto BY_ROW = SLayout::RowMajor, BY_COL = SLayout::ColMajor;
template <class T> T at(int address) { T tile; TASSIGN(tile, address); return tile; }
template <class T, int R, int C, int VR = R, int VC = C>
using Vec = Tile<TileType::Vec, T, R, C, ROWS, VR, VC>;
template <class T, int R> using Column = Tile<TileType::Vec, T, R, 1, COLS>;
template <TileType L, class T, int R, int C, int F = 512> using NZ = Tile<L, T, R, C, COLS, R, C, BY_ROW, F>;
template <TileType L, class T, int R, int C> using ZN = Tile<L, T, R, C, ROWS, R, C, BY_COL>;
template <TileType L, class T, int R, int C> using ZZ = Tile<L, T, R, C, ROWS, R, C, BY_ROW>;
template <class T, int R, int C> using Acc = NZ<TileType::Acc, T, R, C, 1024>;
template <class T, int R, int C, int S = C>
using ND = GlobalTensor<T, Shape<1, 1, 1, R, C>, Stride<1, 1, 1, S, 1>>;
template <class Tile, class T> void get(Tile& tile, T* p) {
    ND<T, Tile::ValidRow, Tile::ValidCol> window(p);
    TLOAD(tile, window);
}
template <class T, class Tile> void put(T* p, Tile& tile) {
    ND<T, Tile::ValidRow, Tile::ValidCol> window(p);
    TSTORE(window, tile);
}
template <class T> void copy(T* to, const T* from, int count) {
    __builtin_memcpy(to, from, count * sizeof(T));
}
"""


def buffer(array):
    return Buffer.dense(np.ascontiguousarray(array).ravel().view(np.uint8))


def unit(parameters, body, *args, arch="a3"):
    """One launch of `void kernel(parameters) { body }`; an array becomes a buffer."""
    values = tuple(buffer(arg) if isinstance(arg, np.ndarray) else arg for arg in args)
    cpp = f"{PRELUDE}void kernel({parameters}) {{ {body} }}"
    return Unit(cpp, Module((), arch), [Launch("kernel", values)])


def execute_by_name(units, **options):
    """Builds a dict of units as one batch."""
    return dict(zip(units, Runner(**options).execute(list(units.values())), strict=True))


def output(execution, dtype, index=0):
    assert execution.build_error == ""
    (run,) = execution.runs
    assert run.status == "finished", run.diagnostic
    return run.buffers[index].read(0, run.buffers[index].size).view(dtype)
