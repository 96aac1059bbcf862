"""The rows of the ops that go by indices, that make a tile from scalars, and that print or prefetch."""

from ptoir.op_table.columns import ALONE, ALWAYS, OWN_RECIPE, Siblings, Spelling, Usage, rows

_COALESCE = {"coalesce": ("row", "elem")}
# `src` is the table. Into a mat tile the indices lie in global memory, and so does `scratch`.
_GATHER = Spelling(
    "indexed",
    "src:window indices:tile|window scratch?:window dst:tile",
    {**_COALESCE, "gatherOob": ("undefined", "clamp", "wrap", "zero")},
)
_SCATTER = Spelling(
    "indexed",
    "src:tile indices:tile dst:window",
    {
        **_COALESCE,
        "scatterAtomicOp": ("none", "add", "max", "min"),
        "scatterOob": ("undefined", "skip", "clamp", "wrap"),
        "scatterConflict": ("default", "last"),
    },
)
# `byte` (an int, 1 if absent) is the byte of each element that is counted.
_HISTOGRAM = Spelling("indexed", "src:tile indices:tile dst:tile", {"byte": ()})
_CONCAT = Spelling("indexed", "src0:tile src1:tile indices0:tile indices1:tile dst:tile", {})
_EXTREMUM = Spelling(
    "indexed", "src0:tile src1:tile indices0:tile indices1:tile dst:tile dst_indices:tile", {}
)

# `scalar` is the diagonal. `upperOrLower` (an int) is 1 for the upper triangle, and 0 if absent.
_TRIANGLE = Spelling("pattern", "scalar:int dst:tile", {"upperOrLower": ()})
# `rounds` (an int) is 10 if absent.
_RANDOM = Spelling(
    "pattern",
    "key0:int key1:int counter0:int counter1:int counter2:int counter3:int dst:tile",
    {"rounds": ()},
)

_PREFETCH = Spelling("memory", "src:window dst:tile", {})
_PRINT_TILE = Spelling(
    "debug",
    "src:tile|window scratch?:window",
    {"printFormat": ("width8_precision4", "width8_precision2", "width10_precision6")},
)
# `format` is a user's text.
_PRINT = Spelling("debug", "scalar:scalar", {"format": ()})

_RIGID = Usage("writes", "unit", "rigid", "fixed", "none")
_SEVERAL_PIPES = _RIGID._replace(pipe="several")
_UPDATES = _SEVERAL_PIPES._replace(effect="updates")

ROWS = (
    rows("pto.mgather", _GATHER, _SEVERAL_PIPES, "coalesce", ALONE, OWN_RECIPE),
    rows("pto.mscatter", _SCATTER, _UPDATES, "coalesce", ALONE, OWN_RECIPE),
    rows("pto.thistogram", _HISTOGRAM, _RIGID, "indexed-tiles", ALONE, OWN_RECIPE),
    rows("pto.tconcatidx", _CONCAT, _UPDATES, "indexed-tiles", ALONE, OWN_RECIPE),
    rows("pto.tpartargmax pto.tpartargmin", _EXTREMUM, _RIGID, "indexed-tiles",
         Siblings("partial-position", "partial-position"), OWN_RECIPE),
    rows("pto.ttri", _TRIANGLE, Usage("writes", "several", "valid", "fixed", "none"), ALWAYS,
         ALONE, OWN_RECIPE),
    rows("pto.trandom", _RANDOM, Usage("writes", "unit", "valid", "fixed", "none"), ALWAYS,
         ALONE, OWN_RECIPE),
    rows("pto.tprefetch", _PREFETCH, _RIGID._replace(pipe="load"), ALWAYS, ALONE, OWN_RECIPE),
    rows("pto.tprint", _PRINT_TILE, Usage("prints", "several", "rigid", "fixed", "none"), ALWAYS,
         ALONE, OWN_RECIPE),
    rows("pto.print", _PRINT, Usage("prints", "several", "none", "fixed", "none"), ALWAYS, ALONE, OWN_RECIPE),
)  # fmt: skip
