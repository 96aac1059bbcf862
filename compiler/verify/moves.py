"""Rules on tmov, textract, tinsert and tfillpad."""

from compiler.flow import Flow
from compiler.storage import BLOCK, box, is_boxed, tile_format
from compiler.verify.rule import AXES, Rules, elements, mismatch, pto, shown
from ptoir.ir import Op
from ptoir.types import BF16, F16, F32, Arch, Extent, Scalar, Tile

RULES = Rules()

_MOVES = pto("tmov textract tinsert")
_OFFSET_MOVES = pto("textract tinsert")
_FILLS = pto("tfillpad tfillpad_expand tfillpad_inplace")
_A3_ROUTES = {
    ("vec", "vec"): _MOVES,
    ("mat", "left"): pto("tmov textract"),
    ("mat", "right"): pto("tmov textract"),
    ("mat", "bias"): pto("tmov"),
    ("mat", "scaling"): pto("tmov"),
    ("acc", "mat"): _MOVES,
}
_ROUTES = {
    "a3": _A3_ROUTES,
    "a5": _A3_ROUTES
    | {("mat", "scaling"): pto("tmov textract"), ("acc", "vec"): _MOVES, ("vec", "mat"): _MOVES},
}
_OPERAND_FORMATS = {("a3", "left"): "zz", ("a5", "left"): "nz", ("a3", "right"): "zn", ("a5", "right"): "zn"}
_CUBE_ELEMENTS = {"a3": elements("i8 f16 bf16 f32"), "a5": elements("i8 f8 e8m0 e2m1x2 e1m2x2 f16 bf16 f32")}
_A3_VEC_ELEMENTS = elements("8 16 32 f16 bf16 f32")
_I32 = elements("i32")
_WORDS = elements("64")


def _ends(op: Op) -> tuple[Tile, Tile]:
    return op["src"].tile, op["dst"].tile


def _offsets(flow: Flow, op: Op) -> tuple[Extent, ...]:
    return flow.constants((op["row"], op["col"]))


@RULES.add("move-route", *_MOVES)
def _route(flow: Flow, op: Op) -> str | None:
    source, target = _ends(op)
    if op.name not in _ROUTES[flow.arch].get((source.loc, target.loc), ()):
        return f"has no route from {source.loc} to {target.loc} on {flow.arch}"
    return None


@RULES.add("move-layout", *_MOVES)
def _layout(flow: Flow, op: Op) -> str | None:
    source, target = _ends(op)
    extracts = op.name == "pto.textract"
    broken = False
    if source.loc == "acc":
        needs_nz = flow.arch == "a3" and (tile_format(target), target.fractal) != ("nz", 512)
        broken = tile_format(source) != "nz" or needs_nz
    elif wanted := _OPERAND_FORMATS.get((flow.arch, target.loc)):
        is_vector = source.blayout == "row_major" and source.shape[0] == 1 and target.loc == "left"
        bad_source = extracts and tile_format(source) not in ("nz", "zn") and not is_vector
        broken = bad_source or ((extracts or flow.arch == "a5") and tile_format(target) != wanted)
    return f"does not take the layouts of {source} and {target} on {flow.arch}" if broken else None


@RULES.add("move-shape", "pto.tmov")
def _shape(flow: Flow, op: Op) -> str | None:
    source, target = _ends(op)
    if (flow.arch == "a3" or source.loc == "mat") and source.shape != target.shape:
        return mismatch(op, "src", "dst", "shape")
    return None


def _movable(arch: Arch, op: Op) -> frozenset[Scalar]:
    within_vec = all(tile.loc == "vec" for tile in _ends(op))
    if within_vec and arch == "a3":
        return _A3_VEC_ELEMENTS
    return _CUBE_ELEMENTS[arch] | _I32 if within_vec or op.name == "pto.tinsert" else _CUBE_ELEMENTS[arch]


@RULES.add("move-dtype", *_MOVES)
def _dtype(flow: Flow, op: Op) -> str | None:
    source, target = _ends(op)
    if source.loc == "acc" or target.loc in ("bias", "scaling"):
        return None
    if op.name == "pto.tmov" and (flow.arch == "a3" or "mat" not in (source.loc, target.loc)):
        resizes = flow.arch == "a3" and source.loc == "vec" and source.element.size != target.element.size
        return mismatch(op, "src", "dst", "element size") if resizes else None
    if source.element != target.element:
        return mismatch(op, "src", "dst", "element type")
    if source.element not in _movable(flow.arch, op):
        return f"does not move {source.element} from {source.loc} to {target.loc} on {flow.arch}"
    return None


@RULES.add("move-bounds", *_OFFSET_MOVES)
def _bounds(flow: Flow, op: Op) -> str | None:
    source, target = _ends(op)
    part: tuple[Extent, Extent]
    if op.name == "pto.textract":
        part, whole = target.shape, source
    else:
        part, whole = source.shape if source.loc == "acc" and flow.arch == "a3" else source.valid, target
    for axis, offset, size, extent in zip(AXES, _offsets(flow, op), part, whole.shape, strict=True):
        if not 0 <= (offset or 0) <= extent - (size or 0):
            return f"expects {shown((size,))} {axis} from {shown((offset,))} to lie within {whole}"
    return None


def _offset_units(op: Op) -> tuple[int, int]:
    source, target = _ends(op)
    size = source.element.size
    if op.name == "pto.textract" and source.loc == "mat" and is_boxed(source):
        square = max(16, BLOCK // size)
        return box(target) if source.slayout == target.slayout else (square, square)
    part = target if op.name == "pto.textract" else source
    return (1, BLOCK // size) if source.loc == target.loc == "vec" and part.valid != (1, 1) else (1, 1)


@RULES.add("move-offset", *_OFFSET_MOVES)
def _offset(flow: Flow, op: Op) -> str | None:
    offsets, units = _offsets(flow, op), _offset_units(op)
    if flow.arch == "a3" and any((offset or 0) % unit for offset, unit in zip(offsets, units, strict=True)):
        return f"expects offsets that are multiples of {shown(units)} on a3, but got {shown(offsets)}"
    return None


@RULES.add("move-transpose", *_MOVES)
def _transpose(flow: Flow, op: Op) -> str | None:
    source, target = _ends(op)
    transposes = target.loc in ("left", "right") and {source.slayout, target.slayout} == {
        "row_major",
        "col_major",
    }
    ragged = any(size % 16 for size in (*source.shape, *target.shape))
    if transposes and ragged and source.element.size == 4 and not target.compact:
        return f"expects whole 16x16 squares to transpose, but got {source} and {target}"
    return None


@RULES.add("move-vector", *_MOVES)
def _vector(flow: Flow, op: Op) -> str | None:
    source, target = _ends(op)
    if target.loc != "left" or source.blayout != "row_major" or source.shape[0] != 1:
        return None
    counts = source.shape[1], target.shape[1], *flow.constants(op.all("col"))
    if any((count or 0) * source.element.size % 512 for count in counts):
        return f"expects widths and an offset of a multiple of 512 bytes, but got {source} and {target}"
    return None


def _bias_complaint(arch: Arch, source: Tile, target: Tile) -> str | None:
    floats = (F32, F16, BF16) if arch == "a5" else (F32, F16)
    if not ({source.element, target.element} <= _I32 or (source.element in floats and target.element == F32)):
        return f"cannot make a bias of {target.element} from {source.element} on {arch}"
    sized = source if arch == "a3" else target
    return (
        f"expects a bias of a multiple of 64 bytes, but got {sized}"
        if sized.shape[1] * sized.element.size % 64
        else None
    )


@RULES.add("move-table", "pto.tmov")
def _table(flow: Flow, op: Op) -> str | None:
    source, target = _ends(op)
    if target.loc not in ("bias", "scaling") or target.fractal == 32:
        return None
    if source.shape[0] != 1:
        return f"expects one row for the {target.loc} space, but got {source}"
    if target.loc == "bias":
        return _bias_complaint(flow.arch, source, target)
    if not target.element.is_float and (
        not {source.element, target.element} <= _WORDS or source.shape[1] % 16
    ):
        return f"expects a multiple of 16 64-bit words, but got {source} and {target}"
    return None


@RULES.add("fillpad-pad", *_FILLS)
def _pad(flow: Flow, op: Op) -> str | None:
    target = op["dst"].tile
    return (
        f"expects dst to have a pad value, but got {target}"
        if (target.loc, target.pad) == ("vec", "null")
        else None
    )


@RULES.add("fillpad-mismatch", *_FILLS)
def _fill(flow: Flow, op: Op) -> str | None:
    source, target = _ends(op)
    shrinks = any(after < before for before, after in zip(source.shape, target.shape, strict=True))
    if op.name == "pto.tfillpad_inplace" and source.shape != target.shape:
        return mismatch(op, "src", "dst", "shape")
    if shrinks or source.element.size != target.element.size or source.element.size == 8:
        return f"expects one element size below 8 and no smaller a dst, but got {source} and {target}"
    return None
