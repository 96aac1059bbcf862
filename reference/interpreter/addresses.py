"""Casts between pointers and integers. Where a buffer or a planned tile lies is unknown, so only what an
address reaches is expected, and how two addresses in one buffer differ.
"""

from collections.abc import Mapping
from typing import Any, NamedTuple

from ptoir.ir import Op
from ptoir.types import Pointer
from reference.interpreter.buffers import GlobalBuffer
from reference.interpreter.errors import Unsettled
from reference.interpreter.handles import GlobalPointer, LocalPointer
from reference.interpreter.machine import Handler, Machine
from reference.interpreter.recast import RecastBuffer
from reference.interpreter.scalar import signed, wrapped


class Address(NamedTuple):
    """A 64-bit integer that was a global pointer."""

    buffer: GlobalBuffer
    offset: int
    """In bytes."""


class Unplaced:
    """A pointer into a tile whose place the program does not give."""


_HANDED_ON = ("init", "values", "others")
_CARRIERS = {
    "arith.select": ("lhs", "rhs"),
    "pto.struct_set": ("value",),
    "pto.local_array_set": ("value",),
}


def address_of(pointer: GlobalPointer) -> Address:
    buffer = pointer.buffer
    whole = buffer.whole if isinstance(buffer, RecastBuffer) else buffer
    return Address(whole, pointer.offset * buffer.element.size)


def _as_integer(source: Any) -> Address | int | None:
    if isinstance(source, GlobalPointer):
        return address_of(source)
    if isinstance(source, LocalPointer):
        return source.address
    return source if isinstance(source, Address | int) else None


def _global_pointer(machine: Machine, address: Address | int | None, made: Pointer) -> GlobalPointer:
    if not isinstance(address, Address):
        raise Unsettled("its operand is not the address of any buffer")
    (buffer, offset), element = address, made.element
    machine.require_settled(
        min(element.bits, buffer.element.bits) >= 8, "an element below a byte has no address"
    )
    position, misalignment = divmod(offset, element.size)
    machine.require(misalignment == 0, "byte {} is misaligned for {}", offset, element, miss=misalignment)
    return GlobalPointer(buffer if element is buffer.element else RecastBuffer(buffer, element), position)


def _cast(machine: Machine, op: Op) -> None:
    source, made = machine.env[op["src"]], op.result.type
    address = _as_integer(source)
    result: Any
    if not isinstance(made, Pointer):
        scalar = op.result.scalar
        result = (
            wrapped(address, scalar) if isinstance(address, int) else address if scalar.bits == 64 else None
        )
    elif made.space == "gm":
        result = _global_pointer(machine, address, made)
    else:
        result = LocalPointer(made.space, address) if isinstance(address, int) else Unplaced()
    machine.env[op.result] = result


def _tile_address(machine: Machine, op: Op) -> None:
    tile = machine.tile(op, "src")
    is_placed = tile.cells is machine.arenas.get(tile.type.loc)
    machine.env[op.result] = LocalPointer(tile.type.loc, tile.address) if is_placed else Unplaced()


def _moved(op: Op, lhs: Any, rhs: Any) -> Address | None:
    """An address plus or minus a number."""
    if op.name == "arith.addi" and isinstance(rhs, Address):
        lhs, rhs = rhs, lhs
    if not isinstance(lhs, Address) or not isinstance(rhs, int):
        return None
    offset = lhs.offset + rhs if op.name == "arith.addi" else lhs.offset - rhs
    return Address(lhs.buffer, signed(offset, op.result.scalar))


def _stand_ins(op: Op, operands: list[Any]) -> list[int | None]:
    """What an op that cannot keep addresses gets for its operands, if they are addresses."""
    if op.name in ("arith.subi", "arith.cmpi") and all(isinstance(each, Address) for each in operands):
        lhs, rhs = operands
        if lhs.buffer is rhs.buffer and min(lhs.offset, rhs.offset) >= 0:
            return [lhs.offset, rhs.offset]
    return [None] * len(operands)


def _guarded(handler: Handler) -> Handler:
    def handle(machine: Machine, op: Op) -> None:
        env = machine.env
        operands = [env[value] for value in op.operands]
        if op.name in ("arith.addi", "arith.subi") and (moved := _moved(op, *operands)):
            env[op.result] = moved
            return
        hidden = {}
        for role, value, held, stand_in in zip(
            op.roles, op.operands, operands, _stand_ins(op, operands), strict=True
        ):
            if role in _CARRIERS.get(op.name, _HANDED_ON):
                continue
            if isinstance(held, Unplaced):
                if op.name != "pto.addptr":
                    raise Unsettled(f"%{value.name} points to a place that the program does not give")
                env[op.result] = held
                return
            if isinstance(held, Address):
                hidden[value], env[value] = held, stand_in
        handler(machine, op)
        env.update(hidden)

    return handle


def aware_of_addresses(handlers: Mapping[str, Handler]) -> dict[str, Handler]:
    """The same handlers for a program that has one of `OPS`. To most ops an address is undefined."""
    return {name: handler if name in OPS else _guarded(handler) for name, handler in handlers.items()}


OPS: dict[str, Handler] = {
    **dict.fromkeys(("pto.castptr", "pto.ptrtoint", "pto.inttoptr"), _cast),
    "pto.tile_buf_addr": _tile_address,
}
