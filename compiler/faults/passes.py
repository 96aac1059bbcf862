"""Faults in the passes that mark loads, stores and their windows."""

from dataclasses import replace
from functools import partial

from compiler.faults.fault import Fault, with_pass
from compiler.passes.infer_layouts import infer_layouts
from compiler.passes.singleton_axes import is_boxing_load, mark_singleton_axes
from compiler.windows import LAYOUT
from ptoir.ir import Function, Module, Op
from ptoir.rewrite import map_functions, replace_ops
from ptoir.types import Arch


def _nd_load(op: Op, arch: Arch) -> bool:
    return is_boxing_load(op, arch) and op.attrs[LAYOUT] == "nd"


def _layout_replaces_attributes(module: Module) -> Module:
    def strip(function: Function) -> Function:
        marked = (op for op in function.body.walk() if LAYOUT in op.attrs)
        return replace_ops(function, {op: [replace(op, attrs={LAYOUT: op.attrs[LAYOUT]})] for op in marked})

    return map_functions(infer_layouts(module), strip)


def _load_or_store(op: Op, arch: Arch) -> bool:
    return op.name == "pto.tstore" or is_boxing_load(op, arch)


FAULTS = (
    Fault(
        "axes-canonicalized-for-store",
        "Unit axes move to the front in a window that is stored to, too",
        with_pass("singleton-axes", partial(mark_singleton_axes, wants_move=_load_or_store)),
    ),
    Fault(
        "dn-axes-not-canonicalized",
        "Unit axes move to the front for a load from ND, but not from DN",
        with_pass("singleton-axes", partial(mark_singleton_axes, wants_move=_nd_load)),
    ),
    Fault(
        "store-attributes-dropped",
        "Marking a store with its layout drops its other attributes, such as atomic add and ReLU",
        with_pass("infer-layouts", _layout_replaces_attributes),
    ),
)
