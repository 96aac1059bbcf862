"""Every weight of the generator. A profile scales those of toggles and recipes by name."""

from ptofuzz.programs.generate.weights.chances import CHANCES as CHANCES
from ptofuzz.programs.generate.weights.cores import CORE_TOGGLES
from ptofuzz.programs.generate.weights.recipes import RECIPES as RECIPES
from ptofuzz.programs.generate.weights.toggles import DAMPED_FOR_APRIL as DAMPED_FOR_APRIL
from ptofuzz.programs.generate.weights.toggles import TOGGLES as TOGGLES

EVERY_TOGGLE = TOGGLES | CORE_TOGGLES

DATA_OPS = (2, 10)
"""The range of a program's budget. The last recipe and the closing stores come on top."""
FAVOUR = 10
"""How many times likelier a recipe is to pick one of a profile's favoured ops than another."""
WORTH_OF_A_SCALAR_OP = 15
"""In percent of another favoured op. Most modules have many, for their offsets."""
FAVOURED_AT_ONCE, WANTED_TIMES = (3, 2, 4, 5), (1, 1, 2)
"""How many recipes a program follows for the sake of favoured ops, and of the wanted one."""

# Lists to pick from, in which a repeated entry is the likelier.
HIDDEN_AXES = ((0, 1), (0, 1), (0,), (1,))
SAT_MODES = (None, "ON", "OFF", "ON", "OFF")
MICRO_OP_SATURATIONS = (None, "sat", "nosat", "sat(preserve_nan)", "sat", "nosat")
SCALE_ALGORITHMS = (None, "ocp", "nv", "nv")
SORTED_COLUMNS = (32, 64, 32, 96, 20, 33, 63)
MERGED_LISTS = (2, 2, 3, 4)
SOURCE_COUNTS = (1, 2, 1, 2, 0)
FENCE_SCOPES = ("gm", "all", "gm", "all", "gm", "all", "local_memory")
CAST_SIGNS = ("u", "u", "s")
BOXES, WIDE_BOXES = (1, 2, 1, 1, 3), (1, 1, 2)
EDGE_INTEGERS = ("positive", "negative", "ragged", "ragged", "least", "greatest", "zero")
SLOT_COUNTS = (2, 2, 2, 2, 2, 3, 3, 3, 4, 4, 5, 9)
SLOT_USES = ("compute", "compute", "in place", "gather", "copy")
FUSED_STEPS = (*["tiles"] * 5, *["scalar"] * 3, "exponential", "constant", "rows", "columns", "alias")
STATED_ROUNDING = 2
"""The weight of each rounding mode, against 1 for each other way to say RINT."""
