"""Rings whose pushes convert the accumulator, and the payloads of those conversions."""

from collections.abc import Iterator

from ptoir.ir import Op
from ptoir.rings import INITS, QUANT_SETTERS, End, init_of
from ptoir.types import F32, UI64
from reference.geometry.tiles import BLOCK, byte_size, layout
from reference.numerics import MODES, signless
from reference.rules.dtypes import FLOATS, WORDS
from reference.rules.facts import Facts
from reference.rules.ring_entries import POPS, PUSHES, use_rule
from reference.rules.ring_facts import Use, counterparts, payload_setter, places, uses_at
from reference.rules.rule import first_of, op_rule

_LAYOUTS = {"nz2nd": "ND", "nz2dn": "DN", "nz2nz": "NZ"}
_SETTERS = {"scalar": "pto.set_quant_scalar", "vec": "pto.set_quant_vector"}
_ONLY_ON_A5 = ("qs322bf16", "qf322hif8", "qf322fp8")


@op_rule("epilogue-ring", "hard", "A converting ring goes unsplit from cube to vector", INITS)
@first_of
def epilogue_ring(op: Op, facts: Facts) -> Iterator[str]:
    if "quant" not in op.attrs:
        return
    if op.attrs["dir_mask"] != 1 or not op.attrs.get("nosplit"):
        yield "an acc_push_epilogue needs dir_mask = 1 and nosplit = true"
    if facts.arch == "a3" and op.attrs["quant"].startswith(_ONLY_ON_A5):
        yield f"a3 has no mode {op.attrs['quant']}"


@use_rule("epilogue-entry", "hard", "The tiles of a converting ring suit its mode", (*PUSHES, *POPS))
def epilogue_entry(use: Use, facts: Facts) -> Iterator[str]:
    if "quant" not in use.init.attrs:
        return
    mode, tile = MODES[use.init.attrs["quant"]], use.tile
    wanted = _LAYOUTS[use.init.attrs["layout"]]
    if tile is None or tile.loc != ("acc" if use.step == "push" else "vec"):
        yield "a converting ring goes from an acc tile to a vec tile"
    elif use.step == "push":
        if signless(tile.element) not in mode.sources:
            yield f"{mode.name} does not convert {tile.element}"
        setter = payload_setter(use.op, facts.function)
        if mode.tile_payload != "none" and setter is None:
            yield f"no {_SETTERS[mode.tile_payload]} for its ring comes before it in its block"
    else:
        sources = [push.tile.element for push in counterparts(use, facts) if push.tile]
        sources = [each for each in map(signless, sources) if each in mode.sources]
        is_made = signless(tile.element) in mode.destinations
        if not is_made or not all(mode.converts(source, tile.element) for source in sources):
            yield f"{mode.name} does not give {tile.element}"
        if layout(tile) != wanted:
            yield f"{use.init.attrs['layout']} gives an {wanted} tile, and not {tile}"


@op_rule("epilogue-payload", "hard", "A payload is the kind that its ring's mode takes", QUANT_SETTERS)
@first_of
def epilogue_payload(op: Op, facts: Facts) -> Iterator[str]:
    init = init_of(facts.function).get(op)
    if init is None or "quant" not in init.attrs or init.name == "pto.aiv_initialize_pipe":
        yield f"the id {op.attrs.get('id', 0)} names no converting ring that this function pushes to"
    elif _SETTERS.get(MODES[init.attrs["quant"]].tile_payload) != op.name:
        yield f"{init.attrs['quant']} takes no such payload"
    elif "value" in op.roles:
        yield from () if op["value"].type == F32 else [f"the scale is {op['value'].type}, and not f32"]
    elif op["src"].tile.loc != "scaling":
        yield f"the words lie in {op['src'].tile.loc}, and not in scaling"


@op_rule("epilogue-policy", "policy", "ptoas can tell what a converting ring gives", (*INITS, *QUANT_SETTERS))
@first_of
def epilogue_policy(op: Op, facts: Facts) -> Iterator[str]:
    if "src" in op.roles and op["src"].tile.element not in (WORDS if facts.arch == "a3" else FLOATS):
        yield f"on {facts.arch} ptoas takes no words in a tile of {op['src'].tile.element}"
    if "quant" not in op.attrs or places(facts.function)[op].guard != "vector":
        return
    tiles = {use.tile for use in uses_at(End(facts.function, op), facts) if use.step == "pop"}
    if len(tiles) != 1:
        yield f"ptoas wants the pops of a converting ring to have one type, and they have {len(tiles)}"
    for element in (tile.element for tile in tiles if tile and tile.element.bits == 8):
        if element.kind == "signless" or (element.is_unsigned and op.attrs["quant"].endswith("_vec")):
            yield f"ptoas wants si8 for {element} here"


@use_rule("epilogue-form", "open", "A converting push is one that the sources describe", PUSHES)
def epilogue_form(use: Use, facts: Facts) -> Iterator[str]:
    attrs = use.init.attrs
    if "quant" not in attrs or use.tile is None:
        return
    if facts.arch not in MODES[attrs["quant"]].chips:
        yield f"{attrs['quant']} is not established on {facts.arch}"
    if attrs["layout"] != "nz2nd" and facts.arch == "a3":
        yield f"{attrs['layout']} is not established on a3"
    if (attrs["layout"], attrs["quant"]) == ("nz2nz", "no_convert"):
        yield "boxes of 4-byte elements are wider in acc than in vec"
    line = use.tile.shape[attrs["layout"] != "nz2dn"] * MODES[attrs["quant"]].destinations[0].size
    if use.slots.route == "direct" and line % BLOCK:
        yield f"pto-isa builds no entry with lines of {line} bytes"
    setter = payload_setter(use.op, facts.function)
    if setter and "src" in setter.roles:
        table = setter["src"].tile
        if table.shape[0] != 1 or byte_size(table) < (use.tile.valid[1] or 0) * UI64.size:
            yield f"{table} is not one 64-bit word for each column"
