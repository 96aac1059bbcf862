"""What each op that computes in vec asks of the types of its tiles."""

from compiler.verify.elementwise_table import ROWS
from compiler.verify.rule import elements, family, pto
from ptoir.types import ARCHS

VECTOR_OPS = family(
    "elementwise", "partial", "mask", "reduce", "broadcast", "rearrange", "sort", "indexed", "pattern"
)

_COMBINATIONS = ("add", "sub", "mul", "div", "max", "min", "expdif")
ROW_COMBINATIONS = tuple(f"pto.trowexpand{name}" for name in _COMBINATIONS)
COLUMN_COMBINATIONS = tuple(f"pto.tcolexpand{name}" for name in _COMBINATIONS)
ROW_LOCATORS, COLUMN_LOCATORS = pto("trowargmax trowargmin"), pto("tcolargmax tcolargmin")
ROW_REDUCTIONS = (*pto("trowsum trowmax trowmin trowprod"), *ROW_LOCATORS)
COLUMN_REDUCTIONS = (*pto("tcolsum tcolmax tcolmin tcolprod"), *COLUMN_LOCATORS)
COMPARISONS = pto("tcmp tcmps")

_ARITHMETIC = "i16 i32 f16 f32"
_UP_TO_32 = "8 16 32 f16 bf16 f32"
ELEMENTS = {
    name: {"a3": elements(a3), "a5": elements(a5)}
    for names, a3, a5 in (
        *(((name,), row.a3, row.a5) for name, row in ROWS.items()),
        # For these ops of the table, the rules allow other types than the shim's templates do.
        (pto("tmuls tneg"), _ARITHMETIC, f"{_UP_TO_32} 64"),
        (pto("tdivs"), _ARITHMETIC, "8 16 32 64 f16 f32"),
        (pto("trecip"), "f16 f32", "f16 f32"),
        (pto("tands tors txors"), "narrow", "narrow"),
        (pto("txor tnot"), _UP_TO_32, "8 16 32"),
        # The rest have no row there.
        (pto("taddc tsubc taddsc tsubsc tpartadd tpartmax tpartmin"), _ARITHMETIC, f"{_UP_TO_32} 64"),
        (pto("tpartmul"), _ARITHMETIC, _UP_TO_32),
        (pto("taddrelu"), "i16 f16 f32", ""),
        (pto("taxpy tsort32 tmrgsort"), "f16 f32", "f16 f32"),
        (pto("texpands tscatter"), _UP_TO_32, f"{_UP_TO_32} 64"),
        (pto("tci"), "16 32", "16 32"),
        (pto("ttrans tgatherb"), "narrow", "narrow"),
        (pto("tcmp"), "i32 f16 f32", f"{_UP_TO_32} 64"),
        (pto("tcmps"), "16 i32 f16 f32", f"{_UP_TO_32} 64"),
        (pto("tsel tgather"), "16 32 f16 bf16 f32", f"{_UP_TO_32} 64 f8"),
        (pto("tsels"), "16 32 f16 bf16 f32", "8 16 32 64 f16 f32"),
        ((*ROW_REDUCTIONS, *pto("tcolsum tcolmax tcolmin")), _ARITHMETIC, f"{_UP_TO_32} 64"),
        (pto("trowprod"), _ARITHMETIC, _ARITHMETIC),
        (pto("tcolprod"), _ARITHMETIC, "16 32 f16 bf16 f32"),
        (COLUMN_LOCATORS, "ui16 ui32 f16 f32", f"{_UP_TO_32} f8"),
        (pto("trowexpand tcolexpand"), _UP_TO_32, f"{_UP_TO_32} 64 f8"),
        ((*ROW_COMBINATIONS, *COLUMN_COMBINATIONS), _ARITHMETIC, _UP_TO_32),
        (pto("trowexpanddiv tcolexpanddiv"), "f16 f32", _UP_TO_32),
        (pto("trowexpandexpdif tcolexpandexpdif"), "f16 f32", "f16 f32"),
        (pto("tconcat tconcatidx"), _UP_TO_32, _UP_TO_32),
        (pto("mgather mscatter"), _UP_TO_32, f"{_UP_TO_32} f8"),
        (pto("tpartargmax tpartargmin"), "f16 f32", "f16 f32"),
        (pto("thistogram"), "", "ui16 ui32"),
        (pto("ttri"), "16 32 f16 f32", f"{_UP_TO_32} 64"),
        (pto("trandom"), "", "32"),
    )
    for name in names
}
"""Of the data that an op works on. A later row overrides an earlier one."""

IN_VEC = (
    *(name for name, row in ROWS.items() if row.form.is_in_vec),
    *family("reduce", "sort"),
    *pto("tneg trecip trems tfmods taddsc tsubsc tpow tpows"),
    *pto("trowexpand tcolexpand texpands tcmp tcmps tscatter tconcat tconcatidx taxpy"),
)

_ROW_MAJOR = ("nd", "zn", "zz")
_ALL_ROW_MAJOR: dict[str, tuple[str, ...]] = dict.fromkeys(("src", "src0", "src1", "src2", "dst"), _ROW_MAJOR)
_ALWAYS_ROW_MAJOR = (
    *(name for name, row in ROWS.items() if row.form.is_row_major),
    *COLUMN_COMBINATIONS,
    *pto("taddrelu tpow tpows thistogram trandom"),
    *pto("trecip taddc tsubc taddsc tsubsc trem trems tfmods tprelu txor txors tsel tsels tmrgsort"),
)
_LAYOUT_ROWS: tuple[tuple[str, tuple[str, ...], dict[str, tuple[str, ...]]], ...] = (
    ("a3 a5", _ALWAYS_ROW_MAJOR, _ALL_ROW_MAJOR),
    ("a3 a5", (*ROW_COMBINATIONS, "pto.tcmps"), {"dst": _ROW_MAJOR}),
    ("a3 a5", ROW_REDUCTIONS, {"src": ("nd",), "dst": ("nd", "dn")}),
    ("a3 a5", (*COLUMN_REDUCTIONS, "pto.tcolexpand"), {"src": ("nd",), "dst": ("nd",)}),
    ("a3 a5", pto("trowexpand"), {"src": ("nd", "dn"), "dst": ("nd",)}),
    ("a3 a5", pto("ttrans"), {"src": _ROW_MAJOR}),
    ("a3 a5", pto("tsort32"), {**_ALL_ROW_MAJOR, "indices": _ROW_MAJOR}),
    ("a3", family("partial"), _ALL_ROW_MAJOR),
    ("a3", pto("tgatherb ttri"), {"dst": _ROW_MAJOR}),
    ("a5", pto("tcmp tconcat"), _ALL_ROW_MAJOR),
)
FORMATS = {
    arch: {name: formats for archs, names, formats in _LAYOUT_ROWS if arch in archs for name in names}
    for arch in ARCHS
}
"""For each role that is not free, the layouts that it may have."""
