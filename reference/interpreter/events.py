"""Events and buffer ids. What they order is for the race checker, so only their numbers count here."""

from ptoir.dialect import EVENTS
from ptoir.ir import Op, Value
from ptoir.types import EventArray
from reference.interpreter import control
from reference.interpreter.machine import Handler, Machine
from reference.rules.events import BUFFER_IDS
from reference.rules.rule import pto


def _below(machine: Machine, value: Value, count: int, what: str) -> int:
    number = machine.integer(value)
    machine.require_range(number, 0, count - 1, "{} is {}, outside 0..{}", what, number, count - 1)
    return number


def _declare(machine: Machine, op: Op) -> None:
    machine.env[op.result] = {}


def _place(machine: Machine, op: Op, role: str) -> int:
    array = op[role].type
    assert isinstance(array, EventArray)
    return _below(machine, op["index"], array.size, "the index")


def _get(machine: Machine, op: Op) -> None:
    machine.env[op.result] = machine.env[op["src"]].get(_place(machine, op, "src"))


def _set(machine: Machine, op: Op) -> None:
    event = _below(machine, op["value"], len(EVENTS), "the event id")
    machine.env[op["dst"]][_place(machine, op, "dst")] = event


def _flag(machine: Machine, op: Op) -> None:
    _below(machine, op["event"], len(EVENTS), "the event id")


def _token(machine: Machine, op: Op) -> None:
    _below(machine, op["id"], BUFFER_IDS, "the buffer id")


OPS: dict[str, Handler] = {
    "pto.declare_eventid_array": _declare,
    "pto.eventid_array_get": _get,
    "pto.eventid_array_set": _set,
    **dict.fromkeys(pto("set_flag_dyn wait_flag_dyn"), _flag),
    **dict.fromkeys(pto("get_buf_dyn rls_buf_dyn"), _token),
    **dict.fromkeys(
        pto("record_event wait_event barrier_sync tsync get_buf rls_buf"), control.OPS["pto.set_flag"]
    ),
}
