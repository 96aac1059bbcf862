"""Changing what the cube and the lanes of one kernel do, both at once."""

from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from ptofuzz.programs.edit.editor import Editor, with_attrs, with_function
from ptofuzz.programs.edit.ends import Ends, all_ends, with_ends
from ptofuzz.programs.edit.flow import Flow
from ptoir import rings
from ptoir.cores import KINDS, SECTIONS, Kind
from ptoir.ir import Function, Module, Op


class Ring(NamedTuple):
    """The inits of a ring whose ends are the two sides."""

    cube: Op
    vector: Op


class Sides:
    """The two ends of a kernel, or its two kinds of section, with an editor for the function of each."""

    def __init__(self, module: Module, cube: Function, vector: Function, ends: Ends | None) -> None:
        self.module, self.ends = module, ends
        editors = {function: Editor(Flow(function)) for function in (cube, vector)}
        self.editors: dict[Kind, Editor] = {"cube": editors[cube], "vector": editors[vector]}
        self.ops: dict[Kind, list[Op]] = {kind: list(self._ops_of(kind)) for kind in KINDS}

    def afresh(self) -> "Sides":
        """Return the same sides without any change."""
        cube, vector = (self.editors[kind].flow.function for kind in KINDS)
        return Sides(self.module, cube, vector, self.ends)

    def _ops_of(self, kind: Kind) -> Iterator[Op]:
        flow = self.editors[kind].flow
        if self.ends:
            yield from flow.ops
        for section in () if self.ends else (op for op in flow.ops if SECTIONS.get(op.name) == kind):
            yield from section.regions[0].walk()

    def editor(self, op: Op) -> Editor:
        return next(editor for editor in self.editors.values() if op in editor.flow.order)

    def named(self, *names: str) -> list[Op]:
        return [op for kind in KINDS for op in self.ops[kind] if op.name in names]

    def set(self, ops: Iterable[Op], **attrs: object) -> None:
        """Replace some attributes of each op; None removes them."""
        for op in ops:
            editor = self.editor(op)
            editor.replace(op, with_attrs(editor.current(op), **attrs))

    @property
    def rings(self) -> list[Ring]:
        inits = (op for op in self.ops["cube"] if op.name in rings.INITS)
        peers = ((init, rings.peer_of(self.module, init)) for init in inits)
        return [Ring(init, peer.init) for init, peer in peers if peer and peer.init in self.ops["vector"]]

    def users(self, ring: Ring) -> list[Op]:
        """Return the ops on a ring's entries and payloads, the cube's first."""
        found = (rings.init_of(self.editor(init).flow.function) for init in ring)
        return [op for init, users in zip(ring, found, strict=True) for op in users if users[op] is init]

    def reservations(self, ring: Ring) -> list[Op]:
        made = (self.editor(init).flow.definition.get(value) for init in ring for value in init.operands)
        return [op for op in made if op and op.name == "pto.reserve_buffer"]

    def resize(self, ring: Ring, *, slots: int, local_slots: int, slot_size: int) -> None:
        """Give a ring other numbers, and its reservations the size that those need."""
        for init in ring:
            is_stated = local_slots != slots or "local_slot_num" in init.attrs
            stated = local_slots if is_stated else None
            self.set([init], slot_num=slots, local_slot_num=stated, slot_size=slot_size)
        self.set(self.reservations(ring), size=slot_size * local_slots)

    def finish(self, tidy: Callable[[Function], Function] | None = None) -> Module | None:
        """Return the module with every change. With `tidy`, it also loses the arguments that none uses."""
        finished = {editor: editor.finish() for editor in self.editors.values()}
        if tidy:
            finished = {editor: tidy(function) for editor, function in finished.items()}
        cube, vector = (finished[self.editors[kind]] for kind in KINDS)
        if self.ends:
            return with_ends(self.module, self.ends, cube, vector, trims=tidy is not None)
        return with_function(self.module, self.editors["cube"].flow.function, cube)


def sides_of(module: Module) -> list[Sides]:
    """Return the sides of each kernel that has two."""
    found = [Sides(module, *ends.functions, ends) for ends in all_ends(module)]
    for kernel in module.kernels:
        if {op.name for op in kernel.body.walk()} >= SECTIONS.keys():
            found.append(Sides(module, kernel, kernel, None))
    return found
