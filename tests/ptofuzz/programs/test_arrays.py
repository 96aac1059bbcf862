import numpy as np
import pytest

from ptofuzz.programs.arrays import from_arrays, load_arrays, save_arrays, to_arrays
from ptoir.ir import Block, Function, Module, Value
from ptoir.launch import Buffer, Launch
from ptoir.types import SCALARS, Pointer


@pytest.mark.parametrize("element", [name for name in SCALARS if name not in ("i1", "index")])
def test_the_inputs_of_a_finding_come_back_whatever_their_type(element, tmp_path):
    kernel = Function("k", Block((), (Value(Pointer(SCALARS[element]), "src"),)))
    module, data = Module((kernel,)), np.arange(64, dtype=np.uint8)
    save_arrays(tmp_path / "inputs.npz", to_arrays(module, Launch("k", (Buffer.dense(data),))))
    (buffer,) = from_arrays(module, kernel, load_arrays(tmp_path / "inputs.npz")).values()
    assert buffer.read(0, 64).tolist() == data.tolist()
