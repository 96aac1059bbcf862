import numpy as np
import pytest

from ptofuzz.programs.arrays import from_arrays, load_arrays, save_arrays, to_arrays
from ptofuzz.support.errors import UsageError
from ptoir.ir import Block, Function, Module, Value
from ptoir.launch import RANK_STRIDE, RANKS, Buffer, Launch, Segment
from ptoir.parser import parse
from ptoir.types import SCALARS, Pointer


@pytest.mark.parametrize("element", [name for name in SCALARS if name not in ("i1", "index")])
def test_the_inputs_of_a_finding_come_back_whatever_their_type(element, tmp_path):
    kernel = Function("k", Block((), (Value(Pointer(SCALARS[element]), "src"),)))
    module, data = Module((kernel,)), np.arange(64, dtype=np.uint8)
    save_arrays(tmp_path / "inputs.npz", to_arrays(module, Launch("k", (Buffer.dense(data),))))
    (buffer,) = from_arrays(module, kernel, load_arrays(tmp_path / "inputs.npz")).values()
    assert buffer.read(0, 64).tolist() == data.tolist()


WAITING = parse("""func.func @k(%p: !pto.ptr<i32>) {
  %c = arith.constant 1 : index
  %one = arith.constant 1 : i32
  %v = pto.make_tensor_view %p, shape = [%c], strides = [%c] : !pto.tensor_view<1xi32>
  pto.comm.twait(%v, %one : !pto.tensor_view<1xi32>, i32) {cmp = #pto<wait_cmp ge>}
  return
}""")


def of_ranks(arrays):
    return from_arrays(WAITING, WAITING.kernels[0], arrays)["p"]


def test_a_rank_without_an_array_gets_a_copy_of_the_first():
    buffer = of_ranks({RANKS: 3, "p": np.int32([1, 2]), "p@rank2": np.int32([5, 6])})
    parts = [buffer.read(rank * RANK_STRIDE, 8).view(np.int32).tolist() for rank in range(3)]
    assert parts == [[1, 2], [1, 2], [5, 6]] and buffer.size == 2 * RANK_STRIDE + 8


@pytest.mark.parametrize(
    ("starts", "size", "keys"),
    [
        ((0, RANK_STRIDE + 4), RANK_STRIDE + 8, {"p", "p@rank1"}),
        ((16, RANK_STRIDE), RANK_STRIDE + 4, {"p@size", "p@4", f"p@{RANK_STRIDE // 4}"}),
        ((0,), 4, {"p@size", "p@0"}),
    ],
    ids=["even", "uneven", "only the first"],
)
def test_the_buffers_of_ranks_come_back_as_they_were(starts, size, keys):
    segments = tuple(Segment(start, np.full(4, 1 + place, np.uint8)) for place, start in enumerate(starts))
    arrays = to_arrays(WAITING, Launch("k", (Buffer(size, segments),), {RANKS: 2}))
    again = of_ranks(arrays)
    assert arrays.keys() == {*keys, RANKS} and again.size == size
    assert all(again.read(start, 4).tolist() == data.tolist() for start, data in segments)


@pytest.mark.parametrize(
    ("arrays", "message"),
    [
        ({RANKS: 0}, "from 1 to 4"),
        ({RANKS: 2.5}, "from 1 to 4"),
        ({"p": np.int32([1]), "p@rank1": np.int32([1])}, "launch_ranks above 1"),
        ({RANKS: 2, "p@rank1": np.int32([1])}, "needs p for rank 0"),
        ({RANKS: 2, "p": np.int32([1]), "p@rank0": np.int32([1])}, "is no part"),
        ({RANKS: 2, "p": np.int32([1]), "p@rank1": np.int32([1, 2])}, "differ in length"),
        ({RANKS: 2, "p": np.int32([1]), "p@rank1": np.float32([1])}, "p@rank1 points to i32"),
    ],
)
def test_arrays_that_suit_no_ranks_get_a_message(arrays, message):
    with pytest.raises(UsageError, match=message):
        of_ranks(arrays)
