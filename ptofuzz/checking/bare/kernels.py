"""Which functions of a C++ file are launched, on which cores, and with what that the user has given."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from compiler.runner.standalone import Cores, Entry, Standalone
from ptofuzz.board.reading import Given, read_inputs
from ptofuzz.programs.arrays import from_arrays
from ptofuzz.support.errors import UsageError
from ptoir.ir import Block, Function, Module, Op, Value
from ptoir.launch import FIRST_BLOCK, Argument, Buffer, parameters
from ptoir.types import Arch, Pointer, Scalar
from reference.inputs.bindings import checked_number

PARTNER = "the code of its other kind of core"
_QUERIES = tuple(Op(name) for name in (*(f"pto.{each}" for each in FIRST_BLOCK), "pto.comm.twait"))
"""With these a stand-in takes every input that says which blocks and ranks run."""
_MEETING = re.compile(r"TPUSH|TPOP|TALLOC|\w*(intra_block|cross_core\w*|flag_dev)")
"""The calls by which a cube and its lanes meet."""


@dataclass(frozen=True)
class Kernel:
    name: str
    entry: Entry
    cores: Cores
    calls: frozenset[int]
    """The sites that it can reach."""
    words: frozenset[str]
    """The names and literals of the code that it can reach."""
    module: Module
    """A stand-in that has the entry's signature, for the readers of arrays and for the race checker."""
    lack: str = ""
    """Why it cannot be launched."""

    @property
    def function(self) -> Function:
        return self.module.functions[0]


def kernels_of(cpp: Standalone, arch: Arch, function: str | None) -> list[Kernel]:
    """Return the entries of a file with each pair as one, or those of them that `function` names."""
    kernels = [_kernel(cpp, entry, arch) for entry in cpp.entries]
    for cube, vector in _pairs(cpp, kernels):
        kernels[kernels.index(cube)] = _joined(cube, vector)
        kernels.remove(vector)
    kernels = [_with_partner_missed(cpp, each) for each in kernels]
    chosen = [each for each in kernels if function is None or _squeezed(function) in _names(each)]
    if function is not None and not chosen:
        known = "; ".join(each.name for each in kernels) or "none"
        raise UsageError(f"there is no entry '{function}'; the entries are: {known}")
    return chosen


def _kernel(cpp: Standalone, entry: Entry, arch: Arch) -> Kernel:
    args = tuple(Value(each.type, each.name) for each in entry.parameters if each.type)
    module = Module((Function(entry.name, Block((*_QUERIES, Op("func.return")), args)),), arch)
    odd = ", ".join(each.name for each in entry.parameters if each.type is None)
    lack = f"only pointers and numbers can be made up, and {odd} is neither; add an entry that passes it"
    words = frozenset(cpp.words(entry.name))
    return Kernel(entry.name, entry, cpp.cores(entry), entry.calls, words, module, lack * bool(odd))


def _with_partner_missed(cpp: Standalone, kernel: Kernel) -> Kernel:
    rings = sorted({cpp.sites[site].call for site in kernel.calls} & {"TPUSH", "TPOP"})
    if rings and kernel.cores.kinds in (("cube",), ("vector",)):
        return replace(kernel, lack=f"it calls {rings[0]}, and {PARTNER} is not in the file: include that")
    return kernel


def _pairs(cpp: Standalone, kernels: Sequence[Kernel]) -> list[tuple[Kernel, Kernel]]:
    """Return NAME_aic with NAME_aiv, and else the only cube and vector functions that meet another core."""
    by_name = {each.name: each for each in kernels}
    named = [
        (each, by_name[other])
        for each in kernels
        if each.name.endswith("_aic") and (other := each.name.removesuffix("_aic") + "_aiv") in by_name
    ]
    meeting = [
        each
        for each in kernels
        if all(each not in pair for pair in named)
        and any(_MEETING.fullmatch(cpp.sites[site].call) for site in each.calls)
    ]
    cubes, vectors = (
        [each for each in meeting if each.cores.kinds == (kind,)] for kind in ("cube", "vector")
    )
    return named + ([(cubes[0], vectors[0])] if len(cubes) == len(vectors) == 1 else [])


def _joined(cube: Kernel, vector: Kernel) -> Kernel:
    """A last integer that only the vector function has is the number of its lane."""
    ours, theirs = ([each.type for each in kernel.entry.parameters] for kernel in (vector, cube))
    has_lane = ours[:-1] == theirs and isinstance(last := ours[-1], Scalar) and not last.is_float
    is_alike = has_lane or ours == theirs[: len(ours)]
    cores = replace(
        cube.cores,
        kinds=("cube", "vector"),
        has_both_lanes=True,
        has_stale_mask=vector.cores.has_stale_mask,
        lanes_entry=vector.entry.name,
        lanes_arguments=(*range(len(theirs)), "lane") if has_lane else tuple(range(len(ours))),
    )
    unlike = "its two functions take unlike arguments; add a __global__ function that calls both"
    lack = cube.lack or vector.lack or unlike * (not is_alike)
    name, calls, words = (
        f"{cube.name} and {vector.name}",
        cube.calls | vector.calls,
        cube.words | vector.words,
    )
    return Kernel(name, cube.entry, cores, calls, words, cube.module, lack)


def _names(kernel: Kernel) -> Iterator[str]:
    for name in map(_squeezed, filter(None, (kernel.entry.name, kernel.cores.lanes_entry))):
        bare = name.partition("<")[0]
        yield from (name, bare, bare.rpartition("::")[2], bare.removesuffix("_aic"))


def _squeezed(name: str) -> str:
    return "".join(name.split())


def given_to(
    kernels: Sequence[Kernel], inputs: Given | Mapping[str, Any], *, strict: bool
) -> list[tuple[dict[str, Argument], tuple[str, ...]]]:
    """Return what each kernel takes of the inputs, and sentences on how they were read.

    If `strict`, an input that no kernel takes is an error.
    """
    source, numbers = inputs if isinstance(inputs, Given) else (inputs, {})
    found, unused = [], []
    for kernel in kernels:
        types = {arg.name: arg.type for arg in parameters(kernel.module, kernel.function)}
        read = read_inputs(kernel.module, kernel.function, source, numbers)
        own = {
            key: _as_held(array, types[name])
            for key, array in read.arrays.items()
            if (name := key.partition("@")[0]) in types
        }
        unused.append(read.arrays.keys() - own.keys())
        fixed = from_arrays(kernel.module, kernel.function, own)
        checked = {
            name: given if isinstance(given, Buffer) else checked_number(Value(types[name], name), given)
            for name, given in fixed.items()
        }
        found.append((checked, read.notes))
    if strict and unused and (strays := set.intersection(*unused)):
        known = dict.fromkeys(arg.name for kernel in kernels for arg in kernel.function.args)
        raise UsageError(
            f"there is no argument '{min(strays)}'; the arguments are {', '.join(known) or 'none'}"
        )
    return found


def _as_held(given: Any, declared: object) -> Any:
    """A pointer to bytes, such as GM_ADDR, takes an array of any type."""
    is_untyped = isinstance(declared, Pointer) and declared.element.name == "ui8"
    if is_untyped and isinstance(given, np.ndarray) and given.ndim and not given.dtype.hasobject:
        return np.ascontiguousarray(given).reshape(-1).view(np.uint8)
    return given
