import numpy as np
import pytest

from ptoir.types import F16, F32, Tile
from reference.geometry import tiles, windows
from reference.geometry.windows import Axes


def tile(name, shape=(32, 32), element=F32, loc="mat", fractal=512):
    return Tile(loc, element, shape, shape, *tiles.LAYOUTS[name], fractal)


@pytest.mark.parametrize(
    ("name", "offset"),
    [("ND", 17 * 48 + 19), ("DN", 19 * 32 + 17), ("NZ", 2 * 256 + 17 * 8 + 3), ("ZN", 2 * 384 + 19 * 8 + 1),
     ("ZZ", 768 + 2 * 128 + 8 + 3), ("NN", 512 + 2 * 128 + 3 * 8 + 1)],
)  # fmt: skip
def test_storage_places_every_element_once(name, offset):
    stored = tile(name, (32, 48))
    offsets = tiles.storage_offset(stored, np.arange(32)[:, None], np.arange(48))
    assert sorted(offsets.ravel()) == list(range(32 * 48))
    assert tiles.storage_offset(stored, 17, 19) == offset


def test_an_accumulator_has_square_boxes():
    assert tiles.box(tile("NZ", loc="acc", fractal=1024)) == (16, 16)


@pytest.mark.parametrize(
    ("parent", "offset", "size", "valid"),
    [(20, 8, 16, 12), (20, 0, 16, 16), (8, 16, 16, 0), (12, None, 3, 3), (2, None, 3, 2), (None, 0, 3, None)],
)
def test_subset_clips(parent, offset, size, valid):
    assert tiles.subset_valid(parent, offset, size) == valid


@pytest.mark.parametrize(
    ("shape", "strides", "name", "expected"),
    [
        ((16, 32), (32, 1), "DN", "ND"),
        ((16, 32), (1, 64), "ND", "DN"),
        ((16, 32), (1, None), "DN", "DN"),
        ((16, 1), (1, 1), "ND", "ND"),
        ((16, 1), (1, 1), "DN", "DN"),
        ((16, 8, 32), (256, 32, 1), "NZ", "ND"),
        ((1, 3, 3, 16, 8), (1152, 384, 128, 8, 1), "NZ", "NZ"),
        ((1, 3, 3, 16, 8), (1152, 384, 128, 8, 1), "ND", "ND"),
    ],
)
def test_gm_layout(shape, strides, name, expected):
    assert windows.gm_layout(Axes(shape, strides), F32, None, tile(name)) == expected


def test_an_explicit_layout_stands():
    assert windows.gm_layout(Axes((16, 32), (32, 1)), F16, "dn", tile("ND")) == "DN"


def test_unit_axes_move_with_their_strides():
    window = windows.right_aligned((1, 16, 1, 16), (900, 48, 16, 1))
    moved = windows.reordered(window, windows.singleton_order(window.shape))
    assert moved == Axes((1, 1, 1, 16, 16), (900, 900, 16, 48, 1))


@pytest.mark.parametrize("shape", [(1, 1, 1, 16, 1), (1, 2, 16, 1, 16), (1, None, 16, 1, 16), (1,) * 5])
def test_axes_that_stay(shape):
    assert windows.singleton_order(shape) is None


def test_folding():
    folded = [windows.fold((2, 3, 5, 7, 11), layout) for layout in ("ND", "DN", "NZ")]
    assert folded == [(210, 11), (7, 330), (35, 66)]
    assert windows.fold((1, 1, None, 4, 8), "ND") == (None, 8)
