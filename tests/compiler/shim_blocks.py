"""Small C++ kernels that run on a cube and two lanes."""

import numpy as np

from compiler.runner import Unit
from ptoir.launch import BLOCKS, RANKS, Launch
from ptoir.parser import parse
from tests.compiler.shim_kernels import PRELUDE, buffer

# `product(first)` is an accumulator that counts up from `first` in row-major order. `unbox` is the reverse.
_HELPERS = """
template <class T = float, int R = 16, int C = 32> Acc<T, R, C> product(int first) {
    auto acc = at<Acc<T, R, C>>(0);
    for (int i = 0; i < R * C; i++) acc.data()[i % C / 16 * R * 16 + i / C * 16 + i % 16] = first + i;
    return acc;
}
template <class Tile> void unbox(float* to, Tile& tile) {
    constexpr int R = Tile::Rows, C = Tile::Cols;
    for (int i = 0; i < R * C; i++) to[i] = tile.data()[i % C / 8 * R * 8 + i / C * 8 + i % 8];
}
template <int Split, class P, class T> void push(P& p, T t) { TPUSH<P, T, TileSplitAxis(Split)>(p, t); }
template <int Split, class P, class T> void pop(P& p, T& t) { TPOP<P, T, TileSplitAxis(Split)>(p, t); }
template <int Split, class P> void release(P& p) { TFREE<P, TileSplitAxis(Split)>(p); }
"""
_SIGNATURE = "func.func @kernel(%out: !pto.ptr<f32>, %in: !pto.ptr<f32>, %area: !pto.ptr<f32>)"
_RESET = "set_mask_norm(); set_vector_mask(-1, -1);"
SIZE = 1 << 14
"""Of each buffer, in elements."""
COUNTING = np.arange(SIZE, dtype=np.float32)


def module_with(arch, *kinds):
    """A program with a section of each kind, which is all that the runner needs to know of it."""
    sections = "".join(f"pto.section.{kind} {{ pto.barrier <PIPE_ALL> }}\n" for kind in kinds)
    return parse(
        f'module attributes {{pto.target_arch = "{arch}"}} {{ {_SIGNATURE} {{ {sections} return }} }}'
    )


def source(cube="", vector="", shared=""):
    """`in` counts up, `out` and `area` hold zeros, and `lane` is the lane's number."""
    return (
        f"{PRELUDE}{_HELPERS}void kernel(float* out, float* in, float* area) {{\n"
        f"const int lane = get_subblockid(); {shared}\n"
        f"#if defined(__DAV_CUBE__)\n{cube}\n#endif\n"
        f"#if defined(__DAV_VEC__)\n{_RESET} {vector}\n#endif\n}}\n"
    )


def launch(blocks=1, ranks=1):
    zeros = np.zeros(SIZE, np.float32)
    return Launch("kernel", (buffer(zeros), buffer(COUNTING), buffer(zeros)), {BLOCKS: blocks, RANKS: ranks})


def block_unit(arch, cube="", vector="", shared="", blocks=1):
    return Unit(source(cube, vector, shared), module_with(arch, "cube", "vector"), [launch(blocks)])
