"""The weights of programs that span cores. They stand apart, so that no other program draws these toggles."""

from ptofuzz.programs.generate.profile import Toggle

KINDS_OF_SPAN = {"rings": 60, "rings-and-handoffs": 8, "handoffs": 15, "several-ranks": 14, "blocks-alone": 3}
"""What ties a program's cores together."""

CORE_TOGGLES: dict[str, Toggle] = {
    "several-blocks": Toggle(20),
    "elaborate-products": Toggle(8),
    "lowered-rings": Toggle(22),
    "global-entries": Toggle(18, 75),
    "fixpipe-pushes": Toggle(24, 80),
    "fixpipe-layouts": Toggle(35, 70),
    "unsplit-rings": Toggle(35, 80),
    "odd-splits": Toggle(18, 80),
    "mixed-entries": Toggle(25, 70),
    "few-local-slots": Toggle(35, 80),
    "stray-ring-ids": Toggle(35),
    "lane-operands": Toggle(25, 70),
    "popped-parts": Toggle(30, 70),
    "popped-in-place": Toggle(15, 60),
    # ptoas 0.60 gives the alias of a popped tile the wrong address, and on a5 does not order its store.
    "popped-stored": Toggle(12),
    "popped-aliases": Toggle(5, 60),
    # Its C++ for a free that names a tile does not build.
    "freed-tiles-named": Toggle(3),
    "crowded-vec": Toggle(12),
    "syncall": Toggle(45, 70),
    "soft-syncall": Toggle(25, 70),
    "runtime-flag-ids": Toggle(20, 70),
    "block-flags": Toggle(8),
}

SINGLE_CORE_TOGGLES = frozenset(
    {
        # These decide the frame of a kernel.
        *("cube", "mixed", "sections", "kernel-kind", "contention", "blocks", "micro-ops"),
        # These hand memory to a callee, or reach it in ways that would not keep two cores apart.
        *("tile-helpers", "tile-arguments", "pointer-casts", "launch", "tables", "far-offsets"),
        # These make long programs, in which the transfers would drown.
        *("hazards", "slots", "pto.tassign", "fusable-chains", "printing", "func.call"),
    }
)
"""Never on in a program that spans cores."""

ELABORATIONS = frozenset(
    {
        *("k-loops", "bias", "matrix-subtiles", "extracts", "subtiles"),
        *("hidden-valid", "runtime-valid", "nz-views", "singleton-axes"),
    }
)
"""On the cube only with `elaborate-products`. Every transfer needs a product, so these would make programs
long, and those of them that ptoas 0.60 refuses would hide the rings."""
DATA_OPS = (6, 20)
"""The range of a program's budget. The transfers that each ring needs come on top."""

STEPS = {"transfer": 10, "send": 7, "take": 9, "release": 6, "work": 6, "meet": 12, "loop": 2, "branch": 2}
"""What comes next in a list of transfers, where it can."""
PAIRINGS = {"entry": 45, "pair": 55, "sections": 70}
"""Only a program without rings can have sections."""

# Lists to pick from, in which a repeated entry is the likelier.
RING_COUNTS = (*[1] * 22, *[2] * 8, 3, 3, 5)
DIR_MASKS = (1, 1, 1, 2, 2, 3, 3)
SLOT_NUMBERS = (2, 2, 2, 1, 1, 4, 4, 8)
SPLITS = (1, 1, 2)
ENTRY_BOXES = (1, 1, 2)
STEPS_OUTSIDE, STEPS_INSIDE = (0, 0, 1, 1, 2, 3), (1, 1, 2, 2, 3, 4)
WAYS_TO_A_PEER = ("put", "put", "put", "put", "get", "get", "store", "store")
FENCES = ("both", "fence", "fence", "barrier")
LONE_GUARDS = ("kernel_kind", "kernel_kind", "section", "none")
BLOCK_COUNTS, RANK_COUNTS = ((2, 1, 3), (3, 2, 1), (2, 2, 2)), (2, 2, 3)
