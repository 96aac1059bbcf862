"""The faults that can be planted in the shim. compiler/shim/runtime/faults.cpp implements them."""

SHIM_FAULTS: dict[str, str] = {
    "truncate-for-nearest-even": "pre_quant and tcvt truncate where they should round to nearest even",
    "ties-away": "pre_quant and tcvt round ties away from zero where they should round them to even",
    "round-twice": "pre_quant and tcvt round to three extra bits first, and then to the destination",
    "scale-by-row": "a per-column pre_quant payload is picked by row",
    "acc-stride-from-valid-rows": "a move out of acc takes its source's stride from the valid rows",
    "byte-tail-not-padded": "tfillpad of 8-bit elements skips a partly valid block, unless it is the first",
}
