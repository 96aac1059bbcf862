"""Examples for the rules of the ops that go by indices, make patterns, raise to powers and print."""

from ptoir.types import F32, I32, I64, INDEX
from tests.reference.rules.programs import tile, window
from tests.reference.rules.vector_examples import INTS, VEC, a3, a5

ROW, ELEM, PRECISE = {"coalesce": "row"}, {"coalesce": "elem"}, {"precisionType": "high_precision"}
PICKS, TABLE, MAT = tile("1x8", "i32"), window("20x8"), tile("16x8", loc="mat", layout="NZ")
KEYS, BINS, BYTES = tile("8x32", "ui32"), tile("8x256", "ui32"), tile("1x32", "ui8")
WORDS = dict.fromkeys(("key0", "key1", "counter0", "counter1", "counter2", "counter3"), I32)


def gather(attrs=ROW, on=a3, **operands):
    return on("mgather", attrs, **{"src": TABLE, "indices": PICKS, "dst": VEC} | operands)


def scatter(attrs, on=a3, **operands):
    return on("mscatter", attrs, **{"src": VEC, "indices": INTS, "dst": TABLE} | operands)


def extremum(**operands):
    usual = {"src0": VEC, "src1": VEC, "indices0": INTS, "indices1": INTS, "dst": VEC, "dst_indices": INTS}
    return a3("tpartargmax", **usual | operands)


def histogram(byte, **operands):
    return a5("thistogram", {"byte": byte}, **{"src": KEYS, "indices": BYTES, "dst": BINS} | operands)


BROKEN = {
    "table-operands": (gather(ELEM, indices=window("16x8", "i32"), dst=MAT), "takes a scratch window"),
    "table-dtype": (gather(indices=tile("1x16", "i16", valid="1x8")), "indices must hold i32, ui32"),
    "table-layout": (gather(src=window("20x8", strides=[1, 20], layout="dn")), "does not pair"),
    "table-indices": (gather(indices=INTS), "no index for each row"),
    "scatter-atomic": (scatter(ELEM | {"scatterAtomicOp": "max"}), "a3 has no atomic max"),
    "table-policy": (scatter({"scatterOob": "skip"}), "wants coalesce"),
    "table-form": (gather(on=a5, src=window("20x8", strides=[16, 1])), "one matrix without gaps"),
    "indexed-dtype": (extremum(indices1=tile(element="ui32")), "must hold one of i32, ui32"),
    "indexed-valid": (extremum(dst_indices=tile(element="i32", valid="4x8")), "valid shapes differ"),
    "histogram-operands": (histogram(1), "2 row_major rows"),
    "pattern-operands": (a5("trandom", **WORDS | {"key1": I64}, dst=INTS), "i64 is not 32 bits"),
    "indexed-policy": (extremum(src0=tile("16x8", valid="8x8")), "does not accept these types"),
    "indexed-form": (histogram(3, dst=tile("8x512", "ui32")), "rows of 256 bins"),
    "power-precision": (a5("tpow", PRECISE, src0=INTS, src1=INTS, dst=INTS), "no high_precision power"),
    "precision-policy": (a5("trsqrt", PRECISE, src=VEC, dst=VEC), "only with a tmp"),
    "fused-lowering": (a3("taddrelu", src0=VEC, src1=VEC, dst=VEC), "no such op"),
    "print-operands": (a3("print", {"format": "%d"}, scalar=INDEX), "cannot print an index"),
    "print-policy": (a3("tprint", src=tile(element="i64")), "does not accept"),
    "print-form": (a3("print", {"format": "%f of %s"}, scalar=F32), "more than one number"),
}
SOUND = {
    "a3 follows the pitch of a table": gather(src=window("20x8", strides=[16, 1])),
    "a5 takes a column of indices": gather(on=a5, indices=tile("8x1", "i32", layout="DN")),
    "a scatter infers that it goes by elements": scatter({}),
    "the first pass of a histogram needs no indices": histogram(3),
    "a percent sign is no conversion": a3("print", {"format": "100%% of %8.3f\n"}, scalar=F32),
}
