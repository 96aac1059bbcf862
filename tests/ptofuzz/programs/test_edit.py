import pytest

from ptofuzz.programs.edit.dead_code import is_output, sliced
from ptofuzz.programs.edit.editor import Editor
from ptofuzz.programs.edit.flow import Flow
from ptofuzz.programs.edit.resize import FULL, Resizing, resize
from ptofuzz.programs.edit.retype import transposed, with_element
from ptofuzz.programs.edit.tidy import with_constants_first
from ptofuzz.programs.edit.well_formed import is_well_formed
from ptoir.ir import Module
from ptoir.parser import parse, parse_file
from ptoir.types import F16, F32
from reference.rules import check
from tests.labelled import CASES

TILE = "!pto.tile_buf<vec, 1x8xf32>"


def flow_of(body):
    return Flow(parse(f"func.func @k(%n: index) {{\n{body}\nreturn }}".replace("TILE", TILE)).kernels[0])


def case(name):
    return Flow(parse_file(CASES[name].path).kernels[0])


def rules(function):
    return [each.rule for each in check(Module((function,)))]


def data_ops_behind(flow, name):
    kept = Flow(sliced(flow, flow.named(name)))
    return [op.name for op in kept.ops if "dst" in op.roles]


def test_a_slice_follows_addresses_and_stops_at_a_whole_write():
    flow = flow_of("""
        %at0 = arith.constant 0 : i64
        %at32 = arith.constant 32 : i64
        %a = pto.alloc_tile addr = %at0 : TILE
        %alias = pto.alloc_tile addr = %at0 : TILE
        %b = pto.alloc_tile addr = %at32 : TILE
        %one = arith.constant 1.0 : f32
        pto.tneg ins(%b : TILE) outs(%alias : TILE)
        pto.texpands ins(%one : f32) outs(%a : TILE)
        pto.tabs ins(%b : TILE) outs(%b : TILE)
        pto.texp ins(%alias : TILE) outs(%b : TILE)""")
    assert data_ops_behind(flow, "pto.texp") == ["pto.texpands", "pto.texp"]


def test_a_slice_keeps_a_write_that_the_next_trip_reads():
    flow = flow_of("""
        %a = pto.alloc_tile : TILE
        %b = pto.alloc_tile : TILE
        %c = pto.alloc_tile : TILE
        scf.for %i = %n to %n step %n {
          pto.texp ins(%a : TILE) outs(%b : TILE)
          pto.tneg ins(%c : TILE) outs(%a : TILE)
        }
        pto.tabs ins(%c : TILE) outs(%a : TILE)""")
    assert data_ops_behind(flow, "pto.texp") == ["pto.texp", "pto.tneg"]


def test_a_slice_from_the_outputs_drops_nothing_that_they_need():
    flow = case("store-fp-unsynced")
    assert len(Flow(sliced(flow, filter(is_output, flow.ops))).ops) == len(flow.ops)


@pytest.mark.parametrize(
    "name",
    ["subset-clips-at-constant-offset", "subset-column-stride", "rank4-window-to-vec", "nz-view-layout"],
)
def test_resizing_keeps_sub_tiles_and_windows_in_agreement(name):
    flow = case(name)
    smaller = resize(flow, Resizing(shape=lambda axis, size: min(size, 16) if axis else size))
    assert rules(smaller) == []
    assert max(tile.shape[1] for tile in Flow(smaller).tiles) == 16


def test_resizing_keeps_a_disagreement():
    smaller = resize(case("tstore-window-too-large"), Resizing(shape=lambda axis, size: min(size, 32)))
    assert rules(smaller) == ["store-window"]


def test_whole_valid_shapes_reach_the_windows():
    whole = resize(case("subset-clips-at-constant-offset"), Resizing(valid=lambda axis, size: FULL))
    assert rules(whole) == []
    assert all(tile.valid == tile.shape for tile in Flow(whole).tiles)


def test_retyping_and_transposing_keep_a_program_valid():
    narrow = with_element(case("subset-column-stride"), F32, F16)
    flipped = transposed(Flow(narrow))
    assert rules(narrow) == rules(flipped) == []
    assert [(tile.element, tile.shape, tile.blayout) for tile in Flow(flipped).tiles] == [
        (F16, (48, 6), "col_major"),
        (F16, (16, 6), "col_major"),
    ]


def test_constants_merge_but_the_two_zeros_do_not():
    flow = flow_of(
        "\n".join(f"%x{n} = arith.constant {x} : f32" for n, x in enumerate(("0.0", "-0.0", "0.0")))
    )
    assert sorted(map(repr, Flow(with_constants_first(flow.function)).literals.values())) == ["-0.0", "0.0"]


def test_a_use_without_its_definition_is_ill_formed():
    flow = case("subset-column-stride")
    editor = Editor(flow)
    editor.replace(flow.named("pto.subset")[0])
    assert is_well_formed(flow.function)
    assert not is_well_formed(editor.finish())
