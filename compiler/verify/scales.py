"""Rules on the scales of MX products."""

from compiler.flow import Flow
from compiler.scales import BIND, GROUP
from compiler.verify.cube import SCALED_PRODUCTS
from compiler.verify.rule import Rules, shown
from compiler.windows import differ
from ptoir.ir import Op

RULES = Rules()


@RULES.add("mx-operands", *SCALED_PRODUCTS)
def _operands(flow: Flow, op: Op) -> str | None:
    if op["lhs"].tile.shape[1] % (2 * GROUP):
        return f"expects the columns of lhs to be a multiple of {2 * GROUP}, but got {op['lhs'].type}"
    for role, along in (("lhs", 1), ("rhs", 0)):
        scale = op[f"{role}_scale"].tile
        sizes = enumerate(op[role].tile.valid)
        wanted = tuple(size and -(-size // GROUP) if axis == along else size for axis, size in sizes)
        if any(map(differ, scale.valid, wanted)):
            return f"expects the scales of {role} to have the valid shape {shown(wanted)}, but got {scale}"
    return None


@RULES.add("scale-binding", BIND)
def _binding(flow: Flow, op: Op) -> str | None:
    source, target = op["src"].tile.loc, op["dst"].tile.loc
    if flow.arch != "a5" or source not in ("left", "right") or target != "scaling":
        return f"expects left or right, and scaling, on a5, but got {source} and {target} on {flow.arch}"
    return None
