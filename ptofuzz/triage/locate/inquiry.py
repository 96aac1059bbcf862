"""The search for the site of one failure at run time."""

from collections.abc import Generator, Mapping
from dataclasses import replace

from compiler.journal import Call, Journal, Positions
from compiler.results import Run
from compiler.runner import Unit
from oracles.compare import wrong_positions
from oracles.precision import ASKS, PRECISION
from ptofuzz.execute.defaults import with_saturation
from ptofuzz.execute.harness import Harness
from ptofuzz.execute.trial import Trial
from ptofuzz.targets.compiler import Job
from ptofuzz.triage.locate import scalars
from ptofuzz.triage.locate.cores import add_pops_in_place
from ptofuzz.triage.locate.experiment import Experiment
from ptofuzz.triage.locate.listing import Listing
from ptofuzz.triage.locate.nesting import NESTED
from ptofuzz.triage.locate.origins import EXTRA, Origin, Origins
from ptofuzz.triage.locate.pairing import Pairing
from ptofuzz.triage.locate.quoting import Quoter
from ptofuzz.triage.locate.races import site_of_race
from ptofuzz.triage.locate.variables import first_wrong_variable, writes_anothers_tile
from ptofuzz.triage.site import Site
from ptoir.launch import Launch
from reference.recording import Recording

Search = Generator[Unit, Run | None, None]
"""It yields C++, so that many searches can share a build, and gets the run unless the build failed."""

_CALLS_PER_STEP, _SPARE_CALLS = 4, 200
_WRONG_GUARD = "guard:"


class Inquiry:
    def __init__(self, harness: Harness, trial: Trial, among: Mapping[int, Positions] | None) -> None:
        assert trial.compilation is not None
        self._harness, self._trial, self._found = harness, trial, trial.failure
        self._among = among
        self._listing = Listing(trial.compilation.cpp)
        self._module = with_saturation(trial.case.module, lambda: harness.capabilities.saturation)
        text = trial.case.text or harness.capabilities.spell(trial.case.module)
        self._quoter = Quoter(self._module, text, self._listing)
        self.site: Site | None = None
        """The best that is known so far."""

    def search(self) -> Search:
        found, launch = self._found, self._found.launch
        if found.kind == "bad-cpp":
            line = self._trial.execution and self._trial.execution.error_line
            spots = (self._quoter.spot(None, self._listing.from_file(line)),) if line else None
            self.site = spots and Site("builds", spots)
        elif found.key == PRECISION:
            self.site = self._of_precision()
        if launch is None:
            return
        run = yield Unit(self._listing.marked(), self._module, [launch])
        if run is None or not run.journal[0]:
            return
        recording = Recording(self._module, launch, external=self._harness.is_external)
        pairing = Pairing(recording, _journal(recording, run, self._listing))
        if found.kind == "race":
            self.site = site_of_race(pairing, self._quoter, self._listing, found)
            return
        if run.status == "deadlocked":
            return  # Most steps never ran, which says nothing of where a result went wrong.
        origins = Origins(pairing)
        is_stopped = found.kind == "fault" and run.status != "finished"
        origin = self._of_stop(pairing, origins) if is_stopped else origins.of_output(self._wrong_bytes())
        if origin is None:
            return
        if origin.step and origin.writer and writes_anothers_tile(pairing, self._listing, origin.writer):
            self.site = self._site(pairing, Origin("addresses", origin.writer, origin.step, origin.facts))
            return
        self.site = self._site(pairing, origin)
        if self._harness.target.cpp:
            self.site = self._with_wrong_variable(pairing, origins, origin, self.site)
        else:
            yield from self._seek_scalar(pairing, origins, origin, launch)

    def _of_precision(self) -> Site | None:
        """Return the first call that asks for less precision than its op, which no run can show."""
        for line, statement in self._listing.statements.items():
            op = self._quoter.op_at(line) if statement.call and ASKS not in statement.code else None
            if op and "precisionType" in op.attrs:
                return Site("computes", (self._quoter.spot(op, line),), ("with less precision",))
        return None

    def _wrong_bytes(self) -> Mapping[int, Positions]:
        """Return the first byte of each wrong element of each buffer."""
        if self._among:
            return self._among
        assert self._trial.execution is not None
        runs = zip(self._trial.judgement.expectations, self._trial.execution.runs, strict=False)
        expectation, run = next(each for each in runs if each[0].launch is self._found.launch)
        return {
            index: wrong_positions(expectation, run, index) * buffer.element.size
            for index, buffer in (expectation.buffers.items() if run.status == "finished" else ())
        }

    def _of_stop(self, pairing: Pairing, origins: Origins) -> Origin:
        """Return the step at which the kernel trapped, unless its indices were already wrong."""
        journal = pairing.journal
        call = journal.calls[-1] if journal.calls and journal.calls[-1].turn == journal.last_turn else None
        step = pairing.steps.get(call) if call and journal.is_whole else None
        if step and any(tile.role.startswith(("indices", "offsets")) for tile in step.tiles):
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
                lines = [call.line for call in pairing.calls.get(each, ())] or pairing.lines_of(each.op)
                spots.append(self._quoter.spot(each.op, next(iter(lines), None)))
        if EXTRA in origin.facts and origin.writer:
            spots.append(self._quoter.spot(origin.writer.op, pairing.calls[origin.writer][0].line))
        if origin.manner == "traps":
            line = pairing.journal.last_line
            if self._found.actual.startswith(_WRONG_GUARD):  # It traps at the guard, before any line in it.
                line = self._listing.first_guarded_op(line) or line
            spots = [self._quoter.spot(pairing.op_of(line), line)]
        return Site(origin.manner, tuple(spots), origin.facts)

    def _with_wrong_variable(self, pairing: Pairing, origins: Origins, origin: Origin, site: Site) -> Site:
        """Return a site with the line that feeds it a wrong number, if one is seen to."""
        calls = [*pairing.calls.get(origin.step, ())] if origin.step else []
        lines = [call.line for call in calls] + [pairing.journal.last_line] * (origin.manner == "traps")
        if origin.manner == "sequence" and (origin.step is None or origin.step.frames):
            lines += [line for line, each in self._listing.statements.items() if each.decides]
        wrong = first_wrong_variable(self._module, pairing, self._listing, self._quoter, lines)
        if wrong is None or (origin.manner == "traps" and wrong.op.name == "scf.for"):
            return site
        if earlier := origins.of_reader(wrong.op):
            return self._site(pairing, earlier)
        spot = self._quoter.spot(wrong.op, wrong.line)
        if wrong.op.name == "arith.constant":  # It is a part of the op that takes it.
            return replace(site, spots=(*site.spots, spot))
        return Site("scalar", (spot, *site.spots[:1]), ("loop counter",) * (wrong.op.name == "scf.for"))

    def _seek_scalar(self, pairing: Pairing, origins: Origins, origin: Origin, launch: Launch) -> Search:
        experiment = Experiment(self._module, pairing, origin, has_unpaired=bool(origins.first_unpaired()))
        if not experiment.is_worthwhile:
            return
        probed = experiment.probed()
        compiled = self._harness.compiler.compile(Job(probed.module, self._trial.case.options))
        if compiled.compilation.status != "accepted" or not compiled.is_cpp:
            return
        listing = Listing(compiled.compilation.cpp)
        run = yield Unit(scalars.marked_with_probes(listing), self._module, [launch])
        if run is None or not run.journal[0]:
            return
        recording = pairing.recording
        second = scalars.Watched(listing, _journal(recording, run, listing))
        if wrong := scalars.first_wrong_number(probed, second, recording, experiment.until):
            if earlier := origins.of_number(wrong.probe.op, wrong.moment):
                self.site = self._site(pairing, earlier)
            else:
                line = scalars.line_of_number(wrong, second, self._listing)
                self.site = Site("scalar", (self._quoter.spot(wrong.probe.op, line),), wrong.facts)
            return
        after = Pairing(recording, second.journal, until=experiment.until)
        is_cured = experiment.is_cured(after, has_finished=run.status == "finished")
        if is_cured and (line := experiment.nested_line(self._listing, after, listing)):
            op = pairing.op_of(line) or experiment.window_maker(line)
            self.site = Site("scalar", (self._quoter.spot(op, line),), (NESTED,))


def _journal(recording: Recording, run: Run, listing: Listing) -> Journal:
    journal = Journal(run, _CALLS_PER_STEP * len(recording.steps) + _SPARE_CALLS)
    add_pops_in_place(journal, listing)
    return journal
