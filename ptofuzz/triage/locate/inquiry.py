"""The search for the site of one failure at run time."""

from collections.abc import Generator

import numpy as np

from compiler.journal import Call, Journal, Positions
from compiler.results import Run
from compiler.runner import Unit
from oracles.compare import stretches, wrong_elements
from oracles.precision import ASKS, PRECISION
from ptofuzz.execute.defaults import with_saturation
from ptofuzz.execute.harness import Harness
from ptofuzz.execute.trial import Trial
from ptofuzz.targets.compiler import Job
from ptofuzz.triage.locate import scalars
from ptofuzz.triage.locate.listing import Listing
from ptofuzz.triage.locate.origins import Origin, Origins
from ptofuzz.triage.locate.pairing import Pairing
from ptofuzz.triage.locate.probes import Dependence, Probed
from ptofuzz.triage.locate.quoting import Quoter
from ptofuzz.triage.locate.races import site_of_race
from ptofuzz.triage.site import Site
from ptoir.ir import Op
from ptoir.types import Scalar, View
from reference.recording import Recording, Step

Search = Generator[Unit, Run | None, None]
"""It yields C++, so that many searches can share a build, and gets the run unless the build failed."""

_CALLS_PER_STEP, _SPARE_CALLS = 4, 200


class Inquiry:
    def __init__(self, harness: Harness, trial: Trial) -> None:
        assert trial.compilation is not None
        self._harness, self._trial, self._found = harness, trial, trial.failure
        self._listing = Listing(trial.compilation.cpp)
        self._module = with_saturation(trial.case.module, lambda: harness.capabilities.saturation)
        text = trial.case.text or harness.capabilities.spell(trial.case.module)
        self._quoter = Quoter(self._module, text, self._listing)
        self.site: Site | None = None
        """The best that is known so far."""

    def search(self) -> Generator[Unit, Run | None, None]:
        found, launch = self._found, self._found.launch
        if found.kind == "bad-cpp":
            line = self._trial.execution and self._trial.execution.error_line
            self.site = Site("builds", (self._quoter.spot(None, line),)) if line else None
        elif found.key == PRECISION:
            self.site = self._of_precision()
        if launch is None:
            return
        run = yield Unit(self._listing.marked(), self._module, [launch])
        if run is None or not run.journal[0]:
            return
        recording = Recording(self._module, launch, external=self._harness.is_external)
        pairing = _paired(recording, run)
        if found.kind == "race":
            self.site = site_of_race(
                pairing, self._quoter, found.events, found.race.where if found.race else ""
            )
            return
        origins = Origins(pairing)
        is_stopped = found.kind == "fault" and run.status != "finished"
        origin = self._of_stop(pairing, origins) if is_stopped else origins.of_output(self._wrong_bytes())
        if origin is None:
            return
        self.site = self._site(pairing, origin)
        yield from self._seek_scalar(pairing, origins, origin)

    def _of_precision(self) -> Site | None:
        """Return the first call that asks for less precision than its op, which no run can show."""
        for line, statement in self._listing.statements.items():
            op = self._quoter.op_at(line) if statement.call and ASKS not in statement.code else None
            if op and "precisionType" in op.attrs:
                return Site("computes", (self._quoter.spot(op, line),), ("with less precision",))
        return None

    def _wrong_bytes(self) -> dict[int, Positions]:
        """Return the first byte of each wrong element of each buffer."""
        assert self._trial.execution is not None
        runs = zip(self._trial.judgement.expectations, self._trial.execution.runs, strict=False)
        expectation, run = next(each for each in runs if each[0].launch is self._found.launch)
        wrong = {}
        for index, buffer in expectation.buffers.items() if run.status == "finished" else ():
            parts = [
                known.offset
                + np.flatnonzero(wrong_elements(buffer.element, known, got)) * buffer.element.size
                for known, got in stretches(expectation, run, index)
            ]
            wrong[index] = np.sort(np.concatenate([np.zeros(0, np.int64), *parts]))
        return wrong

    def _of_stop(self, pairing: Pairing, origins: Origins) -> Origin:
        """Return the step at which the kernel trapped, unless its indices were already wrong."""
        journal = pairing.journal
        call = journal.calls[-1] if journal.calls and journal.calls[-1].turn == journal.last_turn else None
        step = pairing.steps.get(call) if call and journal.is_whole else None
        if step and any(tile.role in ("indices", "offsets", "idx") for tile in step.tiles):
            origin = origins.behind(step)
            if origin.step is not step or origin.other:
                return origin
        return Origin("traps", step)

    def _site(self, pairing: Pairing, origin: Origin) -> Site:
        spots = []
        for each in filter(None, (origin.step, origin.other)):
            if isinstance(each, Call):
                spots.append(self._quoter.spot(pairing.op_of(each.line), each.line))
            else:
                calls = pairing.calls.get(each)
                spots.append(self._quoter.spot(each.op, calls[0].line if calls else pairing.line_of(each.op)))
        if origin.manner == "traps":
            line = pairing.journal.last_line
            spots = [self._quoter.spot(pairing.op_of(line), line)]
        return Site(origin.manner, tuple(spots), origin.facts)

    def _seek_scalar(
        self, pairing: Pairing, origins: Origins, origin: Origin
    ) -> Generator[Unit, Run | None, None]:
        """Compile the program with probes on all that steers the step, to see if a number is to blame."""
        recording, step = pairing.recording, origin.step
        unpaired = origins.first_unpaired()
        is_derailed = step is None or (unpaired is not None and _is_before(pairing, unpaired, step))
        dependence = Dependence(self._module)
        involved = [each.op for each in (step, origin.other) if isinstance(each, Step)]
        if isinstance(origin.other, Call) and (op := pairing.op_of(origin.other.line)):
            involved.append(op)
        if origin.manner == "addresses" and origin.facts:
            involved += [
                each.op
                for each in recording.steps
                if step and {t.cells for t in each.tiles} & {t.cells for t in step.tiles}
            ]
        if step is None and origin.manner == "traps":
            involved += self._module.walk()
        watched = dependence.behind(
            [*involved, *(op for op in self._module.walk() if is_derailed and op.regions)]
        )
        if not is_derailed and not _takes_numbers(involved, dependence, origin):
            return
        probed = Probed(self._module, watched)
        compiled = self._harness.compiler.compile(Job(probed.module, self._trial.case.options))
        if compiled.compilation.status != "accepted" or not compiled.is_cpp or self._found.launch is None:
            return
        listing = Listing(compiled.compilation.cpp)
        run = yield Unit(scalars.marked_with_probes(listing), self._module, [self._found.launch])
        if run is None or not run.journal[0]:
            return
        again = _paired(recording, run)
        second = scalars.Watched(listing, again.journal)
        until = step.moment if step else len(recording.history)
        if wrong := scalars.first_wrong_number(probed, second, recording, until):
            reader = next(
                (
                    each
                    for each in recording.steps
                    if each.moment == wrong.moment and each.op is wrong.probe.op
                ),
                None,
            )
            if (
                reader
                and (earlier := origins.behind(reader))[:2] != ("computes", reader)
                and earlier[:2] != ("sequence", reader)
            ):
                self.site = self._site(pairing, earlier)  # The number was rightly read from wrong memory.
            else:
                line = scalars.line_of_number(wrong, second, self._listing)
                self.site = Site("scalar", (self._quoter.spot(wrong.probe.op, line),), wrong.facts)
        elif _is_cured(pairing, again, origin, run):
            self._blame_nesting(pairing, origin, second, dependence, involved, is_derailed)

    def _blame_nesting(
        self,
        pairing: Pairing,
        origin: Origin,
        second: scalars.Watched,
        dependence: Dependence,
        involved: list[Op],
        is_derailed: bool,
    ) -> None:
        journal = pairing.journal
        calls = [*pairing.calls.get(origin.step, ())] if origin.step else []
        calls += [origin.other] if isinstance(origin.other, Call) else []
        until = (
            journal.last_turn if origin.manner == "traps" or not calls else max(call.turn for call in calls)
        )
        users = [journal.last_line] * (origin.manner == "traps") + [call.line for call in calls]
        users += [line for op in involved[:8] if (line := pairing.line_of(op))]
        if is_derailed:
            deciders = (each.line for each in reversed(journal.numbers) if each.turn <= until)
            users += [line for line in dict.fromkeys(deciders) if self._listing.statements[line].decides]
        line = scalars.nested_line(scalars.Watched(self._listing, journal), second, users, until)
        if line is None:
            return
        op = pairing.op_of(line) or self._quoter.op_at(line)
        if op is None and origin.step:
            windows = (
                dependence.ops.get(each) for each in origin.step.op.operands if isinstance(each.type, View)
            )
            op = next(windows, None) or origin.step.op
        self.site = Site("scalar", (self._quoter.spot(op, line),), (scalars.NESTED,))


def _paired(recording: Recording, run: Run) -> Pairing:
    return Pairing(recording, Journal(run, _CALLS_PER_STEP * len(recording.steps) + _SPARE_CALLS))


def _is_before(pairing: Pairing, unpaired: Origin, step: Step) -> bool:
    if unpaired.step:
        return unpaired.step.number <= step.number
    calls = pairing.calls.get(step)
    return not calls or (isinstance(unpaired.other, Call) and unpaired.other.turn < calls[0].turn)


def _takes_numbers(ops: list[Op], dependence: Dependence, origin: Origin) -> bool:
    """Whether a wrong number could be the cause. Most ops take only tiles that are wholly static."""
    if origin.manner in ("addresses", "traps") or any(
        isinstance(each.type, Scalar) for op in ops for each in op.operands
    ):
        return True
    tiles = [dependence.ops.get(each) for op in ops for each in op.operands]
    return any(op is None or op.name != "pto.alloc_tile" or op.operands for op in tiles)


def _is_cured(before: Pairing, after: Pairing, origin: Origin, run: Run) -> bool:
    """Whether the probed kernel got right past the place where the other went wrong."""
    if step := origin.step:
        later = after.calls.get(step, ())
        has_stopped_there = (
            run.status != "finished" and bool(later) and later[-1].turn == after.journal.last_turn
        )
        return bool(later) and not has_stopped_there and not after.differs(step)
    if origin.manner == "traps":
        return run.status == "finished" or len(after.steps) > len(before.steps)
    return all(call in after.steps for call in after.journal.calls if call.writes)
