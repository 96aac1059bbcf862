"""Rules on the rings whose pushes convert as they leave the accumulator, before they are lowered."""

from compiler.flow import Flow
from compiler.rings import payload_kind
from compiler.storage import tile_format
from compiler.verify.entries import POPS, PUSHES, pushes_for, ring_of, tile_of
from compiler.verify.rule import Rules, are_one_type, elements
from ptoir.ir import Op
from ptoir.rings import INITS, QUANT_SETTERS, init_of
from ptoir.types import F32

RULES = Rules()

_MODES = {
    mode: (elements(source), elements(targets))
    for modes, source, targets in (
        ("no_convert", "f32 32", "f32 32"),
        ("f32_f16 qf322f16_pre", "f32", "f16"),
        ("f32_bf16 qf322bf16_pre", "f32", "bf16"),
        ("qf322b8_pre", "f32", "8"),
        ("qf322hif8_pre", "f32", "hif8"),
        ("qf322fp8_pre", "f32", "e4m3"),
        ("req8", "32", "8"),
        ("deqf16", "32", "f16"),
        ("qs322bf16_pre", "32", "bf16"),
    )
    for mode in modes.split()
}
_A5_MODES = ("qs322bf16_pre", "qf322hif8_pre", "qf322fp8_pre")
_SETTERS = dict(zip(("scalar", "vec"), QUANT_SETTERS, strict=True))


def _mode(init: Op) -> str:
    return str(init.attrs["quant"]).removesuffix("_scalar").removesuffix("_vec")


@RULES.add("epilogue-ring", *INITS)
def _ring(flow: Flow, op: Op) -> str | None:
    if "quant" not in op.attrs:
        return None
    if op.attrs["dir_mask"] != 1 or not op.attrs.get("nosplit"):
        return "expects dir_mask = 1 and nosplit = true with an acc_push_epilogue"
    return f"has no mode {op.attrs['quant']} on a3" if flow.arch == "a3" and _mode(op) in _A5_MODES else None


def _push_complaint(flow: Flow, op: Op, init: Op) -> str | None:
    tile = tile_of(op)
    if tile is None or tile.loc != "acc" or tile.element not in _MODES[_mode(init)][0]:
        return f"mode {init.attrs['quant']} cannot push {op['src'].type}"
    if (kind := payload_kind(init)) is None:
        return None
    ops, inits = flow.blocks[op].ops, init_of(flow.function)
    is_set = any(each.name == _SETTERS[kind] and inits.get(each) is init for each in ops[: ops.index(op)])
    return None if is_set else f"expects a {_SETTERS[kind]} for its ring earlier in its block"


def _pop_complaint(flow: Flow, op: Op, init: Op) -> str | None:
    tile, layout = tile_of(op), init.attrs["layout"]
    if tile is None or tile.loc != "vec" or f"nz2{tile_format(tile)}" != layout:
        return f"expects a vec tile in the layout of {layout}"
    fits = tile.element in _MODES[_mode(init)][1]
    if _mode(init) == "no_convert":
        popped = op.get("dst") or op.result
        fits = fits and all(are_one_type(popped, push["src"]) for push in pushes_for(flow, op))
    return None if fits else f"mode {init.attrs['quant']} does not give {tile.element}"


@RULES.add("epilogue-entry", *PUSHES, *POPS)
def _entry(flow: Flow, op: Op) -> str | None:
    init = ring_of(flow, op)
    if "quant" not in init.attrs:
        return None
    return (_push_complaint if op.name in PUSHES else _pop_complaint)(flow, op, init)


@RULES.add("epilogue-payload", *QUANT_SETTERS)
def _payload(flow: Flow, op: Op) -> str | None:
    init, (payload,) = init_of(flow.function).get(op), op.operands
    if (
        init is None
        or init.name == "pto.aiv_initialize_pipe"
        or _SETTERS.get(payload_kind(init) or "") != op.name
    ):
        return (
            f"expects the id {op.attrs.get('id', 0)} to be that of a producer whose mode takes this payload"
        )
    fits = payload.type == F32 if "value" in op.roles else payload.tile.loc == "scaling"
    return None if fits else f"expects an f32 or a tile in scaling, but got {payload.type}"
