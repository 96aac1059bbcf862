"""An overlap that a kernel's author has named does not fail the compiler."""

import pytest

from ptofuzz.execute.harness import Harness
from ptofuzz.targets.target import Target
from tests.compiler.exhibits import Exhibit

ALIASED = """
%a = tile addr = %q0 : vec, 8x64xf32; load %a 8x64
%b = tile addr = %q{address} : vec, 8x64xf32
%c = tile addr = %q8192 : vec, 8x64xf32
tabs %a -> %c; tabs %a -> %b; store %c 8x64
"""


@pytest.mark.parametrize(("address", "words"), [(0, ""), (256, "TABS overwrites bytes of an operand")])
def test_it_passes_and_a_spoiled_result_is_said(address, words):
    (trial,) = Harness(Target()).run(Exhibit("", ALIASED.format(address=address)).cases())
    said = " ".join(sentence for launch in trial.unchecked for sentence in launch)
    assert trial.was_run and trial.passes
    assert words in said and bool(said) == bool(words)
