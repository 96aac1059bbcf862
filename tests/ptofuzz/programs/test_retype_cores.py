import pytest

from ptofuzz.programs.choices import Choices
from ptofuzz.programs.edit.flow import Flow
from ptofuzz.programs.edit.retype import with_element
from ptofuzz.programs.generate import Profile, generate
from ptoir.types import F32, I16, I32


@pytest.mark.parametrize(
    ("name", "old", "expected"),
    [("pto.set_quant_scalar", F32, F32), ("pto.comm.twait", I32, I16), ("pto.comm.ttest", I32, I16)],
)
def test_a_scalar_without_a_destination_follows_its_signal_or_stays(name, old, expected):
    module = generate(Choices.seeded("retype"), Profile(wanted=name)).module
    changed = (with_element(Flow(each), old, I16) for each in module.functions)
    assert {op["value"].type for each in changed for op in each.body.walk() if op.name == name} == {expected}
