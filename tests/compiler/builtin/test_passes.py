import pytest

from compiler.passes.infer_layouts import infer_layouts
from compiler.passes.singleton_axes import mark_singleton_axes
from compiler.windows import AXIS_ORDER, LAYOUT
from tests.compiler.builtin.shorthand import compiled, cpp, kernel

ARGS = "src:*f16 dst:*f16 n:index"
NZ = "%t = tile mat, 16x16xf16, nz; "


@pytest.mark.parametrize(
    ("window", "tile", "layout"),
    [
        ("16x16 strides 64x1", "vec, 16x16xf16", "nd"),
        ("16x16 strides %nx1", "vec, 16x16xf16", "nd"),
        ("16x16 strides 1x64", "vec, 16x16xf16, dn", "dn"),
        ("16x16 strides 1x%n", "vec, 16x16xf16, dn", "dn"),
        ("16x1 strides 1x1", "vec, 16x1xf16, dn", "dn"),
        ("16x1 strides 1x1", "vec, 16x16xf16, valid=16x1", "nd"),
        ("1x2x2x16x16", "mat, 32x32xf16, nz", "nz"),
        ("1x2x2x16x16", "vec, 64x16xf16", "nd"),
        ("1x1x1x16x16 layout nd", "mat, 16x16xf16, nz", "nd"),
    ],
)
def test_layout_inference(window, tile, layout):
    module = infer_layouts(kernel(f"%w = window %src {window}; %t = tile {tile}; tload %w -> %t", ARGS))
    assert [op.attrs[LAYOUT] for op in module.walk() if op.name == "pto.tload"] == [layout]


def _mark(body, arch="a3"):
    module = mark_singleton_axes(infer_layouts(kernel(body, ARGS, arch)))
    (window,) = (op for op in module.walk() if op.name == "pto.partition_view")
    return window.attrs.get(AXIS_ORDER)


def test_unit_axes_move_to_the_front_with_their_strides_from_nd_to_nz():
    body = NZ + "%w = window %src 1x16x1x16 strides 9000x80x16x1; tload %w -> %t"
    assert _mark(body) == (0, 1, 3, 2, 4)
    assert "Shape<1, 1, 1, 16, 16>, pto::Stride<9000, 9000, 16, 80, 1>" in cpp(kernel(body, ARGS))


@pytest.mark.parametrize(
    ("layout", "arch", "moves"), [("zn", "a3", True), ("nz", "a5", True), ("nz", "a3", False)]
)
def test_a_dn_source_moves_where_the_arch_can_box_it(layout, arch, moves):
    window = "%w = window %src 16x1x16 strides 1x16x32 layout dn"
    body = f"%t = tile mat, 16x16xf16, {layout}; {window}; tload %w -> %t"
    assert (_mark(body, arch) == (0, 1, 3, 2, 4)) == moves


def test_a_dynamic_axis_counts_as_one_of_the_two_real_ones():
    assert _mark(NZ + "%w = window %src %nx1x16 strides 32x16x1; tload %w -> %t") == (0, 1, 3, 2, 4)


@pytest.mark.parametrize(
    ("body", "status"),
    [
        pytest.param(NZ + "%w = window %src 2x8x1x16; tload %w -> %t", "rejected", id="three real axes"),
        pytest.param(
            NZ + "%w = window %src 16x%nx16 strides 32x16x1; tload %w -> %t", "rejected", id="dynamic"
        ),
        pytest.param(
            "%t = tile vec, 16x16xf16; %w = window %src 1x16x1x16; tload %w -> %t", "accepted", id="ND to ND"
        ),
        pytest.param(
            "%t = tile vec, 16x16xf16; %w = window %dst 1x16x1x16; tstore %t -> %w", "accepted", id="a store"
        ),
        pytest.param(
            NZ + "%u = tile vec, 16x16xf16; %w = window %src 1x16x1x16; tload %w -> %t; tload %w -> %u",
            "rejected",
            id="mixed consumers",
        ),
        pytest.param(
            "%t = tile mat, 16x16xf16, valid=16x1, nz; %w = window %src 16x1 strides 8x1; tload %w -> %t",
            "accepted",
            id="a plain column",
        ),
    ],
)
def test_axes_stay_in_place(body, status):
    assert _mark(body) is None
    assert compiled(kernel(body, ARGS)).status == status
