"""The programs of the toggle `contention`: which scene one plays, and the choices within scenes."""

from collections.abc import Collection

from ptofuzz.programs.generate.profile import Recipe

SCENES: dict[str, Recipe] = {
    "few-tiles": Recipe("vector_scenes:few_tiles", 17),
    "handed-tiles": Recipe("vector_scenes:handed_tiles", 10),
    "overlapping-parts": Recipe("vector_scenes:overlapping_parts", 11),
    "overlapping-addresses": Recipe("vector_scenes:overlapping_addresses", 5),
    "shared-slots": Recipe("vector_scenes:shared_slots", 8, form="multi-tiles"),
    "lone-pipeline": Recipe("borrowed:pipeline", 4, 6, form="multi-tiles"),
    "everything-at-once": Recipe("vector_scenes:everything", 4),
    "turnover": Recipe("vector_scenes:turnover", 16),
    "hidden-lives": Recipe("vector_scenes:hidden_lives", 8),
    "crowded-recipes": Recipe("borrowed:crowded", 9),
    "long-queues": Recipe("queues:long_queues", 5),
    "many-loops": Recipe("queues:many_loops", 4),
    "close-layouts": Recipe("layouts:close_layouts", 5),
    "cube-traffic": Recipe("cube_scenes:traffic", 0, 30),
    "cube-turnover": Recipe("cube_scenes:turnover", 0, 14),
}
"""Functions in `contention/`. A program is one scene."""

_FOR_PLANNERS = {
    "turnover": 300,
    "hidden-lives": 300,
    "cube-turnover": 200,
    "crowded-recipes": 300,
    "overlapping-addresses": 0,
}
_SUITED: dict[str, dict[str, int]] = {
    "modern-planner": _FOR_PLANNERS
    | {"tiles-from-regions": 800, "while-carries": 150, "late-starts": 20, "addresses": 0},
    "largest-first": _FOR_PLANNERS | {"addresses": 0},
    # ptoas 0.60 has no buffer id for the scalar pipe.
    "bufid-sync": {"scalar-steps": 0, "longest-queues": 1000},
    # Its graph solver is known not to order two tiles at one address, and to follow carried tiles well.
    "graph-sync": dict.fromkeys((*_FOR_PLANNERS, "everything-at-once"), 10)
    | {"changing-carries": 300, "handed-tiles": 150},
}


def suited_weights(options: Collection[str]) -> dict[str, int]:
    """Return the weights of a profile whose programs keep busy the passes that these options choose."""
    return {
        name: weight for option in _SUITED if option in options for name, weight in _SUITED[option].items()
    }


# The steps of a walk. A program takes one of the tables, so that often only two pipes meet.
VECTOR_STEPS = (
    *[{"load": 10, "compute": 10, "store": 10, "copy": 1}] * 4,
    {"load": 10, "compute": 12, "store": 1},
    {"load": 1, "compute": 12, "store": 10},
    {"load": 10, "store": 10},
    {"load": 6, "compute": 16, "store": 5, "copy": 2, "through_column": 3, "gather": 2},
)
TURNOVER_STEPS = {"load": 10, "compute": 12, "store": 5}
SCALAR_STEPS = {"get_element": 5, "set_element": 5}
CUBE_STEPS = (
    *[{"load": 8, "feed": 14, "multiply": 10, "store": 7, "feed_back": 1}] * 2,
    {"load": 12, "feed": 12, "multiply": 3, "store": 2},
    {"load": 2, "feed": 6, "multiply": 12, "store": 9, "feed_back": 4},
)
CUBE_TURNOVER_STEPS = {"load": 1, "feed": 1, "multiply": 10, "store": 2}
TABLE_STEPS = {"fill_table": 6}
HANDING_STEPS = {"select": 4, "choose": 4, "carry": 5}
RENAMING_STEPS = {"rename": 6}
LATE_STEPS = {"start_in_loop": 6}
HIDING_STEPS = {"rename": 9, "choose": 5, "select": 3, "carry": 4}
SLOT_STEPS = {"take_slot": 12}

# Lists to pick from, in which a repeated entry is the likelier.
WALK_LENGTHS = (4, 5, 6, 7, 8, 10, 12)
DEEP, SHALLOW = (1, 2, 2, 3, 3, 4), (0, 0, 1, 1, 2)
REGIONS = ("for", "for", "for", "for", "while", "if", "if", "if", "if-else", "if-else", "if-else")
TILE_COUNTS = (2, 2, 3, 3, 4)
UNIT_COUNTS = (1, 1, 2)
SLOT_COUNTS = (2, 2, 3, 4)
CONSTANT_TRIPS = (2, 2, 1, 0)
VECTOR_SOURCES = (1, 1, 1, 2, 2, 0)
SMALL_SHAPES = ((2, 8), (2, 8), (4, 16), (3, 8), (1, 8))
CHAINED_SHAPES = ((16, 64, 64), (16, 64, 64), (16, 64, 72), (15, 64, 64), (8, 64, 64), (8, 64, 128))
"""Valid rows, valid columns and columns of f32, around the size at which a3's vector pipe chains ops."""
PART_COUNTS, PART_BLOCKS = (2, 3, 3, 4), (2, 2, 1)
TURNOVER_SIZES = (
    *[(4, (1,))] * 3,
    *[(8, (1, 2, 2, 3))] * 2,
    (8, (3,)),
    (12, (2, 3, 4)),
    (12, (1, 2, 3, 3, 4, 6)),
)
"""How many units fill vec, and how many of them a tile takes."""
OVERFLOWS = (130, 160, 200)
"""All tiles of a turnover together, as a percentage of their space."""
QUEUE_LENGTHS = (9, 9, 9, 10, 10, 11, 8)
QUEUE_PHASES = (
    *[("load", "compute")] * 2,
    ("compute", "store"),
    ("load", "store"),
    ("load", "compute", "store"),
    ("load", "store", "compute"),
    ("compute", "store", "load"),
)
CROWDED_GROUPS = (
    *("rows-and-columns", "other-rows-and-columns", "rearranging", "conversions", "masks") * 2,
    *("elementwise", "bitwise", "sorting", "indexed", "moves"),
)
LAYOUT_SIDES = (1, 1, 1, 8, 16)
LAYOUT_STACKS = ((), (), (), (1,), (2,), (16,), (1, 1, 16), (8,))
