"""Where the slots of a multi-tile lie. A plain tile counts as its own one slot."""

from ptoir.ir import Value
from ptoir.types import MultiTile, Tile
from reference.geometry.tiles import PLANNING_ALIGNMENT, byte_size


def slot_type(value: Value) -> Tile:
    return value.type.slot if isinstance(value.type, MultiTile) else value.tile


def slot_pitch(slot: Tile) -> int:
    """Return the bytes from one slot to the next, which starts as aligned as any tile of its space."""
    return byte_size(slot) + -byte_size(slot) % PLANNING_ALIGNMENT[slot.loc]


def spanned_bytes(value: Value) -> int:
    """Return the bytes from the start of the first slot to the end of the last."""
    slot = slot_type(value)
    return byte_size(slot) + (
        slot_pitch(slot) * (value.type.count - 1) if isinstance(value.type, MultiTile) else 0
    )
