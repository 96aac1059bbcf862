"""Leaving the accumulator by `tstore` or a move, where the element types select the pre_quant mode."""

from typing import Literal

from ptoir.ir import Op
from ptoir.types import UI8, Scalar, Tile
from reference.numerics import Mode, select_mode
from reference.numerics.modes import Payload
from reference.rules.dtypes import WORDS
from reference.rules.facts import Facts
from reference.rules.moves import MOVES, as_move
from reference.rules.rule import exceeds, op_rule, pto, types_of

_EXITS = ("pto.tstore", *MOVES)


def _payload(op: Op) -> Payload:
    return "vec" if "fp" in op.roles else "scalar" if "quant" in op.roles else "none"


def _destination(op: Op) -> Scalar:
    return (op["dst"].view if op.name == "pto.tstore" else op["dst"].tile).element


def _mode(op: Op, facts: Facts) -> Mode | Literal["invalid", "open"] | None:
    """None if the op does not leave the accumulator."""
    src, is_store = op["src"].tile, op.name == "pto.tstore"
    if src.loc != "acc" or not (is_store or as_move(op, facts).exists):
        return None
    return select_mode(
        src.element, _destination(op), _payload(op), facts.arch, "store" if is_store else "move"
    )


@op_rule("quant-source", "hard", "Only an accumulator takes ReLU or one payload", _EXITS)
def quant_source(op: Op, facts: Facts) -> str | None:
    if "fp" in op.roles and "quant" in op.roles:
        return "an fp tile and a scalar word exclude each other"
    needs_acc = _payload(op) != "none" or op.attrs.get("reluPreMode") == "normal_relu"
    if needs_acc and op["src"].tile.loc != "acc":
        return f"a payload or ReLU needs a source in acc: {types_of(op, 'src')}"
    return None


@op_rule("quant-payload", "ruling", "Per-column words lie in the scaling space", _EXITS)
def quant_payload(op: Op, facts: Facts) -> str | None:
    if "fp" not in op.roles or op["fp"].tile.loc == "scaling":
        return None
    mode = _mode(op, facts)
    name = mode.name if isinstance(mode, Mode) else "a _vec mode"
    return f"{name} takes a tile in the scaling space: {types_of(op, 'fp')}"


@op_rule("quant-dtype", "hard", "The element types select a pre_quant mode", _EXITS)
def quant_dtype(op: Op, facts: Facts) -> str | None:
    if _mode(op, facts) != "invalid":
        return None
    how = "without" if _payload(op) == "none" else "with"
    pair = f"{op['src'].tile.element} to {_destination(op)}"
    return f"no mode on {facts.arch} takes {pair} {how} a payload: {types_of(op, 'src', 'dst')}"


@op_rule("quant-spelling", "policy", "A store from acc spells its integers without a sign", pto("tstore"))
def quant_spelling(op: Op, facts: Facts) -> str | None:
    src = op["src"].tile
    if src.loc == "acc" and "signed" in (src.element.kind, _destination(op).kind):
        return f"ptoas wants iN for siN: {types_of(op, 'src', 'dst')}"
    if src.loc == "acc" and _payload(op) == "scalar" and _destination(op) == UI8:
        return f"ptoas 0.27 wants i8 for ui8 with a scalar word: {types_of(op, 'dst')}"
    return None


@op_rule("quant-phase", "policy", "A store with an fp tile is no part of a phased product", pto("tstore"))
def quant_phase(op: Op, facts: Facts) -> str | None:
    phase = op.attrs.get("stPhase", "unspecified")
    return (
        f"ptoas takes no fp tile in the {phase} phase"
        if "fp" in op.roles and phase != "unspecified"
        else None
    )


def _is_word_per_column(table: Tile, leaving: Tile) -> bool:
    return table.element in WORDS and table.shape[0] == 1 and not exceeds(leaving.valid[1], table.shape[1])


@op_rule("quant-form", "open", "The conversion is one that the sources agree on", _EXITS)
def quant_form(op: Op, facts: Facts) -> str | None:
    if _mode(op, facts) == "open":
        return f"this conversion from {op['src'].tile.element} to {_destination(op)} is not established"
    leaving = op["dst" if op.name == "pto.textract" else "src"]
    if "fp" in op.roles and not _is_word_per_column(op["fp"].tile, leaving.tile):
        return f"fp is not one 64-bit word for each column: {types_of(op, 'fp')}"
    return None
