"""What ptoas changes after 0.60 gives no false alarm, and hides no bug."""

import re
from dataclasses import replace

import numpy as np
import pytest

from compiler.builtin import BuiltinCompiler
from compiler.results import Compilation
from ptofuzz.checking.files import check_sources
from ptofuzz.execute.shim_gaps import isa_names, shim_gap
from ptofuzz.execute.trial import Case
from ptofuzz.programs.op_kernels import op_kernels
from ptofuzz.targets.simple_kernel import simple_kernel
from ptoir.generations import AUGUST, syntax_named
from ptoir.parser import parse
from ptoir.printer import print_module


@pytest.mark.parametrize(
    ("on_probe", "on_kernel", "kinds"),
    [("OFF", "OFF", []), ("ON", "ON", []), ("ON", "OFF", ["divergence"]), ("OFF", "ON", ["divergence"])],
)
def test_a_tcvt_is_held_to_the_default_saturation_that_was_probed(scripted, on_probe, on_kernel, kinds):
    def meddle(text, compiled):
        cpp = BuiltinCompiler().compile(parse(text), surface="august").cpp
        mode = on_probe if "@conversion" in text else on_kernel
        return replace(compiled, cpp=cpp.replace("SaturationMode::OFF", f"SaturationMode::{mode}"))

    text = print_module(op_kernels("a5")["pto.tcvt i32 i16 a5"], AUGUST)
    (result,) = check_sources(scripted(meddle), [text], None, {"in0": np.full(4096, 70000, np.int32)})
    assert [each.kind for each in result.findings] == kinds
    assert result.executed_share == 1 and result.compared_share == 1


@pytest.mark.parametrize(
    ("refused", "said", "spelled"),
    [
        (r"pto\.(load|store)_scalar", "error: custom op 'pto.store_scalar' is unknown", "pto.store "),
        (r"pto\.(load|store) ", "error: failed to legalize operation 'pto.load'", "pto.store_scalar "),
    ],
)
def test_scalars_are_loaded_and_stored_by_the_name_that_the_build_lowers(scripted, refused, said, spelled):
    harness = scripted(
        lambda text, compiled: (
            Compilation("rejected", diagnostic="error: expected ')'" if "subset" in text else said)
            if re.search(f"{refused}|subset", text)
            else compiled
        )
    )
    module = op_kernels("a3")["arith.addi i32 a3"]
    for text in (None, *(print_module(module, syntax_named(each)) for each in ("0.60", "0.64"))):
        (trial,) = harness.run([Case(parse(text) if text else module, text=text)], build=False)
        assert trial.passes and spelled in harness.calls[-1]
        assert trial.was_respelled == (text is not None and spelled not in text)
    assert harness.capabilities.syntax.forms >= AUGUST.forms


def test_a_name_that_only_the_shim_lacks_is_a_gap_and_any_other_a_finding(scripted):
    lacked = {"TIMG2COL(v0);": "TIMG2COL", "(void)Layout::NC1HWC0;": "Layout::NC1HWC0", "TIMG2COLL(1);": ""}

    def meddle(text, compiled):
        line = next((line for number, line in enumerate(lacked) if f"@kernel{number}" in text), "")
        return replace(compiled, cpp=compiled.cpp.replace("TABS(", f"int v0 = 0; {line} TABS("))

    texts = [print_module(simple_kernel()).replace("@probe", f"@kernel{n}") for n in range(len(lacked))]
    for result, name in zip(check_sources(scripted(meddle), texts, None, {}), lacked.values(), strict=True):
        assert [each.kind for each in result.findings] == ([] if name else ["bad-cpp"])
        assert not name or (result.status == "SKIP" and f"the shim lacks {name}," in result.reason)


@pytest.mark.parametrize(
    ("error", "is_gap"),
    [
        ("use of undeclared identifier 'TIMG2COL'", True),
        ("no member named 'NC1HWC0' in 'pto::Layout'", True),
        ("'struct pto::Tile<pto::TileType::Vec, float>' has no member named 'SetFmapH'", True),
        ("'NC1HWC0' is not a member of 'pto::PadValue'", False),
        ("'TADD' is not a member of 'std'", False),
        ("'v12' was not declared in this scope", False),
        ("no matching function for call to 'TIMG2COL(int)'", False),
    ],
)
def test_only_an_unknown_name_in_its_own_place_is_a_gap(error, is_gap):
    assert bool(shim_gap(error)) == is_gap


def test_the_list_has_every_instruction_of_pto_isa(simulator):
    header = (simulator[0] / "include/pto/common/pto_instr.hpp").read_text()
    instructions = set(re.findall(r"PTO_INST\s+\w+\s+(\w+)\(", header))
    assert len(instructions) > 100 and instructions <= isa_names()
