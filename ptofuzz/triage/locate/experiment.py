"""Whether a number is to blame for a step that differs: the program is compiled again, with probes."""

from compiler.journal import Call, Noted
from ptofuzz.triage.locate.listing import Listing
from ptofuzz.triage.locate.nesting import nested_line
from ptofuzz.triage.locate.origins import IN_A_TILE, Origin
from ptofuzz.triage.locate.pairing import Pairing
from ptofuzz.triage.locate.probes import Dependence, Probed
from ptofuzz.triage.locate.scalars import Watched
from ptoir.ir import Module, Op
from ptoir.types import Scalar, View
from reference.recording import Step


class Experiment:
    def __init__(self, module: Module, pairing: Pairing, origin: Origin, *, has_unpaired: bool) -> None:
        self._module, self._pairing, self._origin = module, pairing, origin
        self._dependence = Dependence(module)
        self._is_derailed = origin.step is None or (has_unpaired and origin.manner != "traps") or self._lags()
        """Whether the kernel may have taken another way through its loops and branches."""
        self._ops = list(dict.fromkeys(self._involved()))

    @property
    def is_worthwhile(self) -> bool:
        """Whether a wrong number could be the cause. Many ops take only tiles that are wholly static."""
        operands = [each for op in self._ops for each in op.operands]
        makers = (self._dependence.ops.get(each) for each in operands)
        return (
            self._is_derailed
            or any(isinstance(each.type, Scalar) for each in operands)
            or any(op is None or op.name != "pto.alloc_tile" or op.operands for op in makers)
        )

    @property
    def until(self) -> int:
        """The last moment of the reference's history that can matter."""
        step = self._origin.step
        return step.moment if step else len(self._pairing.recording.history)

    def probed(self) -> Probed:
        """Return the program with probes on all that steers the step, and on nothing else."""
        steering = [op for op in self._module.walk() if op.regions] if self._is_derailed else []
        if self._origin[:2] == ("traps", None):
            steering = list(self._module.walk())
        return Probed(self._module, self._dependence.behind([*self._ops, *steering]))

    def is_cured(self, after: Pairing, *, has_finished: bool) -> bool:
        """Whether the probed kernel got past the place where the other went wrong."""
        manner, step = self._origin[:2]
        if step is None and manner == "traps":
            return has_finished or len(after.steps) > len(self._pairing.steps)
        if step is None:
            return all(call in after.steps for call in after.journal.calls if call.writes)
        calls = after.calls.get(step)
        if not calls or (not has_finished and calls[-1].turn == after.journal.last_turn):
            return False
        # Other lines may have the same fault, and spoil what this step is given.
        is_of_place = manner == "traps" or (manner == "addresses" and IN_A_TILE not in self._origin.facts)
        return not (after.results.strays(step, calls) if is_of_place else after.differs(step))

    def nested_line(self, listing: Listing, after: Pairing, its_listing: Listing) -> int | None:
        journal, origin = self._pairing.journal, self._origin
        calls = [*self._pairing.calls.get(origin.step, ())] if origin.step else []
        calls += [origin.other] if isinstance(origin.other, Call) else []
        until = max((call.turn for call in calls), default=journal.last_turn)
        users = [journal.last_line] * (origin.manner == "traps") + [call.line for call in calls]
        users += self._lines(self._pairing)
        its_users = self._lines(after)
        if self._is_derailed:
            ran = dict.fromkeys(each.line for each in reversed(journal.numbers) if each.turn <= until)
            users += [line for line in ran if listing.statements[line].decides]
            unentered = (each.line for each in listing.statements.values() if each.decides)
            users += [line for line in unentered if line not in journal.series]
            its_users = list(its_listing.statements)
        return nested_line(
            Watched(listing, journal),
            users,
            until,
            Watched(its_listing, after.journal),
            its_users,
            is_all_scalar=origin.step is not None and not origin.step.tiles,
        )

    def window_maker(self, line: int) -> Op | None:
        """Return the op that gives the step its window, if this line computes a pointer."""
        if not any(each.value[0] == Noted.POINTER for each in self._pairing.journal.series.get(line, ())[:1]):
            return None
        windows = (each for op in self._ops[:1] for each in op.operands if isinstance(each.type, View))
        return next((self._dependence.ops.get(each) for each in windows), None)

    def _lines(self, pairing: Pairing) -> list[int]:
        return [line for op in self._ops for line in pairing.lines_of(op)]

    def _involved(self) -> list[Op]:
        step, other = self._origin.step, self._origin.other
        ops = [each.op for each in (step, other) if isinstance(each, Step)]
        if isinstance(other, Call) and (op := self._pairing.op_of(other.line)):
            ops.append(op)
        if step and IN_A_TILE in self._origin.facts:
            # The reader may have the right address, and the writer the wrong one.
            cells, earlier = {tile.cells for tile in step.tiles}, self._pairing.recording.steps[: step.number]
            ops += [each.op for each in earlier if any(write.memory in cells for write in each.writes)]
        return ops

    def _lags(self) -> bool:
        """Whether a step or a call before this one lacks a partner. After a trap, all do."""
        step, pairing = self._origin.step, self._pairing
        is_missing = any(
            not calls and each.writes
            for each, calls in pairing.calls.items()
            if step and each.number < step.number
        )
        return is_missing or any(call.writes and call not in pairing.steps for call in pairing.journal.calls)
