import numpy as np
import pytest

from ptoir.dialect import PRE_QUANT_MODES
from ptoir.types import BF16, E4M3, F16, F32, HIF8, I8, I16, I32, SI8, UI8
from reference.numerics import ALL_MODES, MODES, Fixpipe, decode, encode, pre_quant, select_mode, word_of
from tests.golden_vectors import ESTABLISHED, ROWS

inf, nan = np.inf, np.nan


def word(scale=1.0, offset=0, signed=True, extra=0):
    return np.array(int(word_of(scale)) | offset << 37 | signed << 46 | extra, np.uint64)


def pipe(name, words=None, *, to=None, arch="a5", **clauses):
    mode = ALL_MODES[name]
    return Fixpipe(mode, to or mode.destinations[0], arch, word() if words is None else words, **clauses)


def results_of(row):
    for saturation in row.saturations:
        words = np.array(row.word, np.uint64)
        clauses = {"relu": row.relu, "saturation": saturation}
        yield pre_quant(row.acc, pipe(row.mode, words, to=row.destination, arch=row.archs[0], **clauses))


@pytest.mark.parametrize("row", ESTABLISHED, ids=str)
def test_golden_vector(row):
    for result in results_of(row):
        assert row.is_met_by(result.data)
        assert result.grades[0] in ("H", row.grade)


def test_the_open_vectors_are_open():
    open_rows = [row for row in ROWS if row.grade == "U"]
    assert open_rows
    assert [str(row) for row in open_rows if not all(r.is_open[0] for r in results_of(row))] == []


def test_the_table_has_the_37_modes_of_the_dialect():
    assert sorted(MODES) == sorted(PRE_QUANT_MODES)
    assert len(MODES) == 37


@pytest.mark.parametrize(
    ("way", "acc", "expected", "grades"),
    [
        (pipe("f32_f16", word(3)), [1, 1e5, inf, nan], [1, inf, inf, nan], "HUUU"),
        (pipe("f32_f16", saturation="sat"), [1e5, -inf, nan], [65504, -65504, 0], "HHH"),
        (pipe("f32_f16", saturation="sat(preserve_nan)"), [inf, nan], [65504, nan], "HU"),
        (pipe("qf322fp8_pre_vec", saturation="sat(preserve_nan)"), [inf, nan], [448, nan], "HH"),
        (pipe("qf322f32_pre_vec", saturation="sat"), [inf, nan], [inf, nan], "DD"),
        (pipe("no_convert", relu=True), [-1, 2, nan], [0, 2, nan], "HHU"),
        (pipe("no_convert", to=I32, relu=True), [-1, 2**30 + 1], [0, 2**30 + 1], "HH"),
        # 3 x 85.66667 is just above the tie at 257, and onto it once rounded to f32.
        (pipe("qf322bf16_pre_vec", word(3)), [85.66667, 86], [256, 258], "UH"),
        (pipe("qs322bf16_pre_vec"), [2**25 + 2**17 + 1, 2**25 + 1], [2**25, 2**25], "DH"),
        (pipe("qf322f16_pre_vec", word(-2), relu=True), [-1, 1], [0, -2], "HH"),
        (pipe("qf322f16_pre_vec", word(0)), [1], [0], "U"),
        (pipe("qf322f16_pre_vec"), [1e-40], [0], "D"),
        (pipe("deqf16_vec", word(extra=1 << 36), arch="a3"), [8], [8], "U"),
        (pipe("deqf16_vec", word(extra=1 << 36), arch="a5"), [8], [8], "H"),
        (pipe("qf322b8_pre_vec", word(offset=1)), [0.5, 0.25, nan], [1, 1, 1], "DHU"),
        (pipe("qf322b8_pre_vec", word(offset=511)), [0, 200], [-1, 127], "UH"),
        (pipe("req8_vec", word(signed=False)), [200, -5], [-56, 0], "HH"),
        (pipe("req8_scalar", word_of(1), is_micro_op=True), [127, 200, -5], [127, -56, 0], "HUU"),
        (pipe("req8_scalar", word_of(1), to=UI8, is_micro_op=True), [200, -5], [200, 0], "HH"),
        (pipe("req4_vec", word(0.5, signed=False)), [5, -99], [2, -8], "DD"),
        (pipe("req4_vec", word(offset=2)), [1], [3], "U"),
        (pipe("deqs16_vec", word(2, offset=3)), [5, 2**20], [13, 32767], "UU"),
        (pipe("qf162s16_pre_vec"), [2049], [2048], "U"),
        (pipe("deqs32_int_vec", word(1.5, offset=9)), [2**24 + 1, 2**31 - 1], [25165826, 2**31 - 1], "UU"),
        (pipe("qf322hif8_pre_hybrid_vec"), [1.0625, 16, 16 + 2**-19], [1.125, 20, 16], "DUU"),
        (pipe("shifts322s16_scalar", word(extra=1 << 32), relu=True), [-7, 7, 2**30], [0, 1, 32767], "HHD"),
        (pipe("qf322f16_pre_vec", slope=np.array(0.25)), [-8, 8], [-2, 8], "HH"),
        (pipe("qf322f16_pre_vec", word(2), slope=np.array(0.25)), [-8, 8], [-2, 16], "UH"),
        (pipe("qf322f16_pre_vec", clip=6.0), [5, 7], [5, 6], "HH"),
        (pipe("req8_vec", word(2), clip=6.0), [2, 7], [4, 6], "HU"),
    ],
    ids=lambda value: value.mode.name if isinstance(value, Fixpipe) else "",
)
def test_values_and_grades(way, acc, expected, grades):
    source = F32 if way.mode.converts(F32, way.destination) else I32
    result = pre_quant(encode(acc, source), way)
    np.testing.assert_array_equal(decode(result.data, way.destination), expected)
    assert "".join(result.grades) == grades


def test_words_go_by_column():
    result = pre_quant(np.ones((2, 2), np.float32), pipe("qf322f32_pre_vec", word_of([2, 3])))
    assert result.data.tolist() == [[2, 3], [2, 3]]


def test_the_sign_of_zero_is_fixed_only_in_a_bare_cast():
    acc = np.array([-0.0, 1], np.float32)
    assert pre_quant(acc, pipe("f32_f16")).is_loose.tolist() == [False, False]
    assert pre_quant(acc, pipe("f32_f16", relu=True)).is_loose.tolist() == [True, False]
    assert pre_quant(acc, pipe("qf322f16_pre_vec")).is_loose.tolist() == [True, False]


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ((I32, I32, "none", "a3", "store"), "no_convert"),
        ((F32, BF16, "none", "a3", "move"), "f32_bf16"),
        ((I32, F16, "none", "a5", "store"), "open"),
        ((I32, F16, "none", "a5", "move"), "invalid"),
        ((F32, I32, "none", "a3", "store"), "open"),
        ((F32, F32, "none", "a3", "move"), "invalid"),
        ((F32, F32, "none", "a5", "move"), "no_convert"),
        ((F32, I8, "none", "a5", "store"), "invalid"),
        ((F32, F16, "vec", "a5", "store"), "qf322f16_pre_vec"),
        ((F32, F16, "vec", "a3", "store"), "invalid"),
        ((F32, UI8, "scalar", "a3", "store"), "qf322b8_pre_scalar"),
        ((F32, UI8, "scalar", "a3", "move"), "invalid"),
        ((I32, SI8, "vec", "a3", "move"), "req8_vec"),
        ((I32, I16, "vec", "a3", "move"), "shifts322s16_vec"),
        ((I32, I16, "vec", "a3", "store"), "invalid"),
        ((F32, HIF8, "scalar", "a5", "move"), "qf322hif8_pre_scalar"),
        ((F32, E4M3, "vec", "a5", "move"), "qf322fp8_pre_vec"),
        ((F32, E4M3, "scalar", "a5", "move"), "open"),
        ((F32, F32, "vec", "a5", "move"), "open"),
    ],
)
def test_types_select_the_mode(arguments, expected):
    selected = select_mode(*arguments)
    assert getattr(selected, "name", selected) == expected
