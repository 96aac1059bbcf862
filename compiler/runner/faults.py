"""The faults that can be planted in the shim. compiler/shim/runtime/faults.cpp implements them."""

from collections.abc import Collection

_ROUNDING_FAULTS = {
    "truncate-for-nearest-even": "pre_quant and tcvt truncate where they should round to nearest even",
    "ties-away": "pre_quant and tcvt round ties away from zero where they should round them to even",
    "round-twice": "pre_quant and tcvt round to three extra bits first, and then to the destination",
}
"""These replace one and the same step of the runtime; every other fault has a step of its own."""

SHIM_FAULTS: dict[str, str] = {
    **_ROUNDING_FAULTS,
    "scale-by-row": "a per-column pre_quant payload is picked by row",
    "acc-stride-from-valid-rows": "a move out of acc takes its source's stride from the valid rows",
    "byte-tail-not-padded": "tfillpad of 8-bit elements skips a partly valid block, unless it is the first",
}


def check_shim_faults(names: Collection[str]) -> None:
    """Raise `ValueError` for an unknown name, and for two faults of which one would undo the other."""
    if unknown := sorted(set(names) - SHIM_FAULTS.keys()):
        raise ValueError(f"the shim has no fault named {', '.join(unknown)}")
    rivals = [name for name in _ROUNDING_FAULTS if name in names]
    if len(rivals) > 1:
        raise ValueError(f"the faults {rivals[0]} and {rivals[1]} both replace the shim's rounding: drop one")
