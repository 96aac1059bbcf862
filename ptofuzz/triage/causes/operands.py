"""What is rare about the operands of one op. Many bugs first show at a load or store, and differ in that."""

from dataclasses import replace

from ptofuzz.programs.edit.dead_code import sliced, without_unused_arguments
from ptofuzz.programs.edit.flow import Flow
from ptofuzz.programs.traits import ELEMENTS, detail_traits, element_class
from ptoir.ir import Module

_RARE = frozenset(
    {
        *(
            element_class(each)
            for each in ELEMENTS
            if each.kind == "coded" or (each.is_float and each.bits == 8)
        ),
        *("large view", "view argument", "tile argument", "strided sub-tile"),
    }
)


def rare_operands(module: Module, line: int) -> frozenset[str]:
    """Return the rare details of the tiles and windows that the op on a line is given."""
    for function in module.functions:
        flow = Flow(function)
        for op in (op for op in flow.ops if op.position and op.position.line == line):
            made = [flow.definition[value] for value in op.operands if value in flow.definition]
            part = without_unused_arguments(sliced(flow, made))
            return _RARE.intersection(detail_traits(replace(module, functions=(part,))))
    return frozenset()
