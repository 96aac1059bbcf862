import re
from dataclasses import replace
from pathlib import Path

import pytest

from ptofuzz.programs.choices import Choices
from ptoir.dialect import OPS
from ptoir.ir import Value
from ptoir.parser import parse, parse_file
from ptoir.rewrite import map_functions, substitute
from ptoir.types import BLAYOUTS, F32, INDEX, LOCS, SCALARS, SLAYOUTS, Tile, View
from reference.rules import INVALIDATING, RULES, check
from reference.rules.dtypes import SUPPORT
from reference.rules.facts import Facts
from reference.rules.rule import family
from reference.rules.vector import VECTOR_OPS
from tests.labelled import CASES
from tests.reference.rules.core_examples import DISAGREEING
from tests.reference.rules.examples import (
    ACC,
    BROKEN,
    MAT,
    SOUND,
    WHILE,
    cut,
    fill,
    kib,
    load,
    store,
    together,
    used,
)
from tests.reference.rules.programs import op, pointer, program, tile, view, window

CATALOGUE = Path(__file__).parents[3] / "docs" / "reference" / "rules.md"
EMPTY, EMPTY_COLUMN = tile(valid="0x0"), tile("8x1", layout="DN", valid="0x0")


def broken(module, **options):
    return {violation.rule for violation in check(module, **options)}


def invalidating(module, **options):
    return {rule for rule in broken(module, **options) if RULES[rule].grade in INVALIDATING}


@pytest.mark.parametrize("rule", RULES)
def test_each_rule_rejects_its_example_and_says_why(rule):
    module, words = BROKEN[rule]
    messages = [violation.message for violation in check(module, external=True) if violation.rule == rule]
    assert messages
    assert words in messages[0]
    assert invalidating(module) <= {rule}


@pytest.mark.parametrize("name", SOUND)
def test_edge_cases_that_break_nothing(name):
    assert check(SOUND[name]) == []


@pytest.mark.parametrize(("box_stride", "rules"), [(512, set()), (1024, {"transfer-form"})])
def test_a_store_from_acc_to_nz_is_open_unless_its_boxes_are_dense(box_stride, rules):
    target = window("1x2x2x16x16", strides=[1024, box_stride, 256, 16, 1], layout="nz")
    assert broken(program(store(tile("32x32", "f32", "acc", "NZ"), target))) == rules


@pytest.mark.parametrize(
    ("use", "rules"),
    [("scf.if %last { }", set()), ("scf.if %go { scf.if %last { } }", {"while-placement"})],
)
def test_the_result_of_a_while_loop_stays_in_its_block(use, rules):
    assert broken(parse(f"func.func @k(%go: i1) {{ {WHILE} {use} return }}")) == rules


@pytest.mark.parametrize(("element", "rules"), [("i8", set()), ("ui8", {"quant-spelling"})])
def test_a_store_with_a_scalar_word_spells_ui8_as_i8(element, rules):
    assert broken(program(store(ACC, window("32x32", element), quant=SCALARS["i64"]))) == rules


@pytest.mark.parametrize(
    ("source", "offset", "size", "is_broken"),
    [
        (view("8x8"), 2, 6, False),
        (view("8x8"), 3, 6, True),
        (view("8x8"), -1, INDEX, True),
        (view("8x8"), INDEX, 8, False),
        (view("8x8"), INDEX, 9, True),
        (view("8x8"), 9, INDEX, False),
        (view("?x8"), 3, 6, False),
        (view("?x8", typed="8x8"), 3, 6, True),
        (View((8, 8), F32), 3, 6, True),
    ],
)
def test_a_window_lies_within_what_is_known_of_its_view(source, offset, size, is_broken):
    result = View((None, 8), F32, is_partition=True)
    module = program(op("partition_view", result, src=source, offsets=[offset, 0], sizes=[size, 8]))
    assert invalidating(module) == ({"window-range"} if is_broken else set())


@pytest.mark.parametrize("words", DISAGREEING)
def test_the_ends_of_a_ring_take_its_entries_alike(words):
    (violation,) = check(DISAGREEING[words])
    assert violation.rule == "ring-agreement" and words in violation.message


@pytest.mark.parametrize(("kind", "rules"), [("cube", {"section-core"}), ("vector", set())])
def test_a_flag_joins_pipes_that_its_core_has(kind, rules):
    flag = op("set_flag", None, {"src_pipe": "PIPE_MTE2", "dst_pipe": "PIPE_V", "event_id": "EVENT_ID0"})
    assert broken(program(flag, kernel_kind=kind)) == rules


def test_a_reservation_takes_room_from_the_planner():
    reserved = op(
        "reserve_buffer", SCALARS["i32"], {"name": "q", "size": 1 << 16, "location": "vec", "auto": True}
    )
    assert broken(program(reserved, *together(kib(64), kib(63)))) == set()
    assert broken(program(reserved, *together(kib(64), kib(65)))) == {"capacity-planning"}


def test_a_static_valid_size_of_zero_is_open():
    assert [(each.rule, each.grade) for each in check(BROKEN["valid-zero"][0])] == [("valid-zero", "open")]


@pytest.mark.parametrize(
    ("step", "rules"),
    [
        (load(window("8x8"), tile(valid="0x8")), set()),
        (store(tile(valid="8x0"), window("8x8")), set()),
        (op("trowmax", src=EMPTY, dst=EMPTY_COLUMN), set()),
        (op("trowexpand", src=EMPTY_COLUMN, dst=EMPTY), set()),
        (op("trowexpandmax", src0=EMPTY, src1=EMPTY_COLUMN, dst=EMPTY), set()),
        (op("trowmax", src=tile(), dst=EMPTY_COLUMN), {"reduce-valid"}),
    ],
)
def test_an_op_that_is_to_do_nothing_is_open_and_not_invalid(step, rules):
    module = program(step, arch="a5")
    assert "valid-zero" in broken(module) and invalidating(module) == rules


def test_only_a5_moves_several_columns():
    assert broken(program(op("tmov", src=tile(layout="DN"), dst=tile(layout="DN")))) == {"move-form"}


def test_the_catalogue_lists_exactly_the_rules():
    rows = re.findall(
        r"^\| `([a-z-]+)` \| (hard|hard-rt|ruling|policy|optional|open) \|", CATALOGUE.read_text(), re.M
    )
    assert sorted(rows) == sorted((rule.name, rule.grade) for rule in RULES.values())


def test_asking_about_a_value_does_not_make_it_used():
    module = SOUND["an unused subset has no declared type"]
    facts = Facts(module.functions[0], module)
    assert [] in [facts.uses[value] for value in facts.definitions]
    assert check(module, external=True) == []


def test_every_vector_op_has_element_types():
    assert set(SUPPORT) | {"pto.tcvt"} == {*VECTOR_OPS, *family("indexed", "pattern")}


def test_every_data_op_has_a_rule_of_its_own():
    general = ("valid-zero", "subtile-strided")
    covered = {
        name for rule in RULES.values() if rule.name not in general for name in getattr(rule, "ops", ())
    }
    covered |= {"pto.ptrtoint", "pto.get_validshape"}  # These take any pointer, and any tile.
    assert {name for name, spec in OPS.items() if spec.family != "control" and spec.operands} <= covered


@pytest.mark.parametrize("case", CASES.values(), ids=str)
def test_labelled_cases(case):
    module = parse_file(case.path, case.arch)
    assert len(invalidating(module)) == (case.expect == "invalid")
    assert case.expect == "invalid" or check(module, external=True) == []


def test_model_kernels_break_nothing(ptoas_source):
    paths = sorted(ptoas_source.glob("test/samples/Qwen3Decode*/*.pto"))
    assert paths
    assert {path.name: broken(parse_file(path), external=True) for path in paths} == {
        p.name: set() for p in paths
    }


def test_a_subset_past_the_valid_region_is_open_only_for_ptoas():
    wrapped = program(used(cut("subset", tile(valid="4x8"), tile("4x8"), row=4)))
    assert broken(wrapped) == {"subset-valid"}
    assert broken(wrapped, external=True) == {"subset-past-valid"}


@pytest.mark.parametrize(("arch", "rules"), [("a3", {"tmp-policy"}), ("a5", set())])
def test_on_a3_ptoas_wants_a_tmp_to_gather_by_indices(arch, rules):
    gather = op("tgather", src=tile(), indices=tile(element="i32"), dst=tile())
    assert broken(program(gather, arch=arch)) == rules


@pytest.mark.parametrize(
    ("tmp", "rules"),
    [(tile("8x8"), set()), (tile("7x8"), {"tmp-policy"}), (tile("8x8", "i32"), {"tmp-policy"})],
)
def test_on_a3_the_tmp_of_a_row_op_has_a_block_for_each_row(tmp, rules):
    product = op("trowexpandmul", src0=tile(), src1=tile("8x1", layout="DN"), tmp=tmp, dst=tile())
    assert broken(program(product)) == rules


def test_a_single_row_may_be_dn():
    assert broken(program(load(window("1x8"), tile(layout="DN", valid="1x8")))) == {"layout-undecided"}


def test_an_opaque_window_may_be_nz():
    opaque = window("16x8", of=View((None, None), SCALARS["f32"]))
    assert broken(program(load(opaque, tile("16x8", layout="NZ")))) == {"transfer-form"}


def test_ptoas_takes_only_signless_scalars():
    unsigned = op("texpands", scalar=SCALARS["ui16"], dst=tile("8x16", "ui16"))
    assert broken(program(unsigned)) == {"vector-dtype-policy"}


def test_another_consumer_keeps_the_unit_axes_in_place():
    shared = window("1x32x1x32", "f16")
    assert "transfer-axes" in broken(program(load(shared, MAT), store(tile("32x32", "f16"), shared)))


def test_a_tile_that_is_overwritten_is_not_needed():
    first, second = kib(100), kib(100)
    assert broken(program(fill(first), *together(second), *together(first))) == {"capacity-planning"}


def test_a_loop_keeps_outer_tiles_live():
    first, second = kib(100), kib(100)
    loop = op("scf.for", lower=0, upper=2, step=1, body=[*together(first), *together(second)])
    assert broken(program(loop)) == set()
    assert broken(program(first, second, loop)) == {"capacity-planning"}


def test_an_accumulator_is_stored_to_dense_boxes():
    acc = tile("32x32", loc="acc", layout="NZ")
    assert broken(program(store(acc, window("1x2x2x16x16", "f16")))) == set()
    padded = window("1x2x2x16x16", "f16", strides=[2048, 768, 256, 16, 1])
    assert broken(program(store(acc, padded))) == {"transfer-form"}


def test_half_a_byte_has_no_address():
    nibble = op("load_scalar", SCALARS["i4"], src=pointer("i4"), offset=0)
    assert broken(program(nibble)) == {"pointer-space"}


def _odd_type(choices, of):
    element, size = choices.pick(list(SCALARS.values())), lambda: choices.pick((0, -2, 1, 3, 16, 2**40))
    if isinstance(of, View):
        return replace(of, shape=tuple(size() for _ in range(choices.below(8))), element=element)
    changes = {
        "element": element,
        "shape": (size(), size()),
        "valid": (size(), None),
        "loc": choices.pick(LOCS),
        "blayout": choices.pick(BLAYOUTS),
        "slayout": choices.pick(SLAYOUTS),
        "fractal": choices.pick((0, 32, 1024)),
    }
    return replace(of, **{key: value for key, value in changes.items() if choices.chance(30)})


def test_nonsense_gets_a_verdict():
    choices = Choices.seeded(0)

    def garble(function):
        values = [
            value
            for op in function.body.walk()
            for value in op.results
            if isinstance(value.type, Tile | View)
        ]
        odd = {value: Value(_odd_type(choices, value.type)) for value in values if choices.chance(60)}
        return substitute(function, odd, definitions=True)

    modules = [module for module, _ in BROKEN.values()] + list(SOUND.values())
    found = set().union(*(broken(map_functions(module, garble), external=True) for module in modules * 20))
    assert len(found) > len(RULES) / 2
