"""A kernel whose two outputs share no tile, with inputs and with outputs that NumPy computes."""

import numpy as np

KERNEL = """!t = !pto.tile_buf<vec, 1x8xf32>
!v = !pto.tensor_view<4x8xf32>
!w = !pto.partition_tensor_view<1x8xf32>
module attributes {pto.target_arch = "a5"} {
  func.func @k(%a: !pto.ptr<f32>, %b: !pto.ptr<f32>, %diff: !pto.ptr<f32>, %exp: !pto.ptr<f32>, %n: index) {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %c4 = arith.constant 4 : index
    %c8 = arith.constant 8 : index
    %as = pto.make_tensor_view %a, shape = [%c4, %c8], strides = [%c8, %c1] : !v
    %bs = pto.make_tensor_view %b, shape = [%c4, %c8], strides = [%c8, %c1] : !v
    %diffs = pto.make_tensor_view %diff, shape = [%c4, %c8], strides = [%c8, %c1] : !v
    %exps = pto.make_tensor_view %exp, shape = [%c4, %c8], strides = [%c8, %c1] : !v
    %x = pto.alloc_tile : !t
    %y = pto.alloc_tile : !t
    %d = pto.alloc_tile : !t
    %z = pto.alloc_tile : !t
    %e = pto.alloc_tile : !t
    scf.for %i = %c0 to %n step %c1 {
      %ai = pto.partition_view %as, offsets = [%i, %c0], sizes = [%c1, %c8] : !v -> !w
      %bi = pto.partition_view %bs, offsets = [%i, %c0], sizes = [%c1, %c8] : !v -> !w
      %di = pto.partition_view %diffs, offsets = [%i, %c0], sizes = [%c1, %c8] : !v -> !w
      %ei = pto.partition_view %exps, offsets = [%i, %c0], sizes = [%c1, %c8] : !v -> !w
      pto.tload ins(%ai : !w) outs(%x : !t)
      pto.tload ins(%bi : !w) outs(%y : !t)
      pto.tsub ins(%x, %y : !t, !t) outs(%d : !t)
      pto.tstore ins(%d : !t) outs(%di : !w)
      pto.tload ins(%ai : !w) outs(%z : !t)
      pto.texp ins(%z : !t) outs(%e : !t)
      pto.tstore ins(%e : !t) outs(%ei : !w)
    }
    return
  }
}
"""
BY_ARGUMENT = KERNEL.replace(
    "%n: index", "%n: index, %__pypto_spmd_block_idx: i32, %__pypto_spmd_block_num: i32"
).replace(
    "scf.for %i = %c0 to %n step %c1 {",
    "%first = arith.index_cast %__pypto_spmd_block_idx : i32 to index\n"
    "%step = arith.index_cast %__pypto_spmd_block_num : i32 to index\n"
    "scf.for %i = %first to %n step %step {",
)
"""Its blocks share the rows, and get their numbers as PyPTO passes them."""
A, B = np.random.default_rng(0).uniform(-2, 2, (2, 32)).astype(np.float32)
BEFORE = np.full(32, 7, np.float32)
INPUTS = {"a": A, "b": B, "diff": BEFORE, "exp": BEFORE, "n": 3}


def stored(values):
    """The kernel writes three of the four rows."""
    return np.concatenate([values[:24], BEFORE[24:]])


RIGHT = {"diff": stored(A - B), "exp": stored(np.exp(A))}


def spoilt(name, index, value=99):
    outputs = {key: array.copy() for key, array in RIGHT.items()}
    outputs[name][index] = value
    return outputs


def line_of(part, text=KERNEL):
    return text[: text.index(part)].count("\n") + 1


def write_folder(path, arrays, prefix=""):
    path.mkdir(exist_ok=True)
    for number, name in enumerate(("a", "b", "diff", "exp"), 1):
        if name in arrays:
            arrays[name].tofile(path / f"{prefix}v{number}.bin")
    return path
