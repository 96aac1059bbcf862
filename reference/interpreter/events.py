"""Events and buffer ids. What they order is for the race checker, so only their numbers count here."""

from ptoir.ir import Op
from reference.interpreter import control
from reference.interpreter.machine import Handler, Machine
from reference.rules.events import id_counts
from reference.rules.rule import pto


def _check_ids(machine: Machine, op: Op) -> None:
    for role, count in id_counts(op).items():
        number = machine.integer(op[role])
        machine.require_range(number, 0, count - 1, "its {} is {}, outside 0..{}", role, number, count - 1)


def _declare(machine: Machine, op: Op) -> None:
    machine.env[op.result] = {}


def _get(machine: Machine, op: Op) -> None:
    _check_ids(machine, op)
    machine.env[op.result] = machine.env[op["src"]].get(machine.env[op["index"]])


def _set(machine: Machine, op: Op) -> None:
    _check_ids(machine, op)
    machine.env[op["dst"]][machine.env[op["index"]]] = machine.env[op["value"]]


OPS: dict[str, Handler] = {
    "pto.declare_eventid_array": _declare,
    "pto.eventid_array_get": _get,
    "pto.eventid_array_set": _set,
    **dict.fromkeys(pto("set_flag_dyn wait_flag_dyn get_buf_dyn rls_buf_dyn"), _check_ids),
    **dict.fromkeys(
        pto("record_event wait_event barrier_sync tsync get_buf rls_buf"), control.OPS["pto.set_flag"]
    ),
}
