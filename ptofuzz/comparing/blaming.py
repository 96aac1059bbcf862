"""Whose fault some wrong elements are: the kernel's, the compiler's, or that of neither."""

from dataclasses import replace
from functools import cached_property

import numpy as np

from compiler.results import ToolError
from oracles.finding import CORES_STUCK, Finding
from oracles.precision import PRECISION
from ptofuzz.comparing.outputs import Elements, Observed, in_common, size_of
from ptofuzz.comparing.results import ConcernedOp, Culprit, Explanation
from ptofuzz.comparing.shim_run import CannotRun, Reach, ShimRun
from ptofuzz.execute.harness import Harness
from ptofuzz.execute.own_races import is_own_race
from ptofuzz.execute.trial import Case
from ptofuzz.triage.locate.listing import Listing
from ptofuzz.triage.locate.origins import OUT_OF_TURN
from ptofuzz.triage.locate.quoting import Quoter
from ptofuzz.triage.site import Site
from ptofuzz.triage.whereabouts import headings_of
from ptofuzz.triage.wording.results import located_result
from ptoir.ir import Op
from ptoir.pairs import CROSS_SYNC
from ptoir.query import op_names, places_own_flags
from reference.recording import Recording

_NOT_ASKED = "The compiler was not judged: pass --ptoas or --cpp to tell its fault from the device's."
_NEITHER = (
    "The kernel defines these elements, and on the shim the C++ gets them right, with no race that reaches "
    "them. That leaves the device, its library, the host's launch, or our model of them."
)
_OUR_MODEL = (
    "On the shim, the builtin compiler's C++ fails in the same way as this one's. So the shim and the "
    "reference disagree, and our model is in doubt: please report it."
)
_UNFOLLOWED = "Not every race could be looked for and followed to the outputs, so one may yet be the cause."
_STOPPED = (
    "A device may run on where the shim stops, so it is not shown that this is what spoils the elements."
)
_VALUES_RIGHT = "On the shim the C++ gets these elements right, which leaves a race or the device."
_AS_WRITTEN = " That holds unless a compiler is asked to insert sync beside the kernel's flags."
_NO_SYNC = " It has no flags at all, as if it was compiled without --enable-insert-sync."


class Blaming:
    """The questions about one launch that take a run of C++."""

    def __init__(self, harness: Harness, case: Case, device: Observed) -> None:
        self._harness, self._case, self._device = harness, case, device
        self._has_compiler = harness.target != harness.target.with_clean_compiler()
        self._unchecked: list[str] = []
        self._orders_itself = places_own_flags(case.module) or not CROSS_SYNC.isdisjoint(
            op_names(case.module)
        )

    def explanation(self) -> Explanation:
        found = self._of_wrong_elements() if self._device.wrong else Explanation(notes=self._asides())
        judged = self._judged
        doubts = [each for launch in (judged.trial.unchecked if judged else ()) for each in launch]
        doubts += self._given.doubts() if self._given else ()
        return replace(found, unchecked=[*self._unchecked, *doubts])

    def concerned(self, op: Op | None, role: str) -> list[ConcernedOp]:
        """Return an op with its line of the IR, and with that of the C++ if a compiler was given."""
        listing = self._given.listing if self._given else Listing("")
        quoter = Quoter(self._device.module, self._case.text or "", listing)
        return [ConcernedOp.at(quoter.spot(op, quoter.line_of(op)), role)] if op else []

    @cached_property
    def _given(self) -> ShimRun | None:
        try:
            return (
                ShimRun(self._harness, self._case, self._device.expectation) if self._has_compiler else None
            )
        except CannotRun as error:
            self._unchecked.append(f"The compiler was not judged, since its C++ could not be run: {error}.")
            return None

    @cached_property
    def _plain(self) -> ShimRun | None:
        """The run of the builtin compiler's C++, which has the kernel's own flags as they are written."""
        try:
            clean = Harness(self._harness.target.with_clean_compiler())
            return ShimRun(clean, self._case, self._device.expectation)
        except (CannotRun, ToolError) as error:
            self._unchecked.append(f"The kernel's own flags were not checked by themselves: {error}.")
            return None

    @property
    def _judged(self) -> ShimRun | None:
        """The run whose order is held to be the device's."""
        return self._given or (self._plain if self._orders_itself else None)

    def _of_wrong_elements(self) -> Explanation:
        given, judged, wrong = self._given, self._judged, self._device.wrong
        if given and (found := self._of_wrong_run(given)):
            return found
        reproduced = False if given else None
        reach = judged.reach(wrong) if judged else Reach(None)
        if judged and reach.finding and (judged is given or self._is_by_hand(reach.finding)):
            notes = self._asides(of_order=False)
            return replace(self._of_flaw(judged, reach), reproduced=reproduced, notes=notes)
        notes = self._asides(is_spared=reach.is_sure)
        self._unchecked += [_UNFOLLOWED] * (not reach.is_sure) + [_NOT_ASKED] * (not self._has_compiler)
        if given and reach.is_sure:
            return Explanation("neither", _NEITHER, self._writer(), reproduced, notes)
        return Explanation(None, _VALUES_RIGHT * bool(given), self._writer(), reproduced, notes)

    def _of_wrong_run(self, given: ShimRun) -> Explanation | None:
        """Explain the wrong elements by C++ that stops on the shim, or that gets some of them wrong too."""
        wrong, found = self._device.wrong, given.failure
        shared, has_stopped = in_common(wrong, given.observed.wrong), given.run.status != "finished"
        if found is None or not (shared or has_stopped):
            return None
        if found.kind == "race":
            return self._of_flaw(given, Reach(found))
        unlike = in_common(wrong, self._device.differing(given.observed))
        reproduced = None if has_stopped else not unlike
        if self._plain and self._fails_alike(self._plain, given):
            return Explanation("neither", _OUR_MODEL, self._writer(), reproduced)
        site = given.site_of(found, shared)
        if has_stopped:
            reason = f"The C++ does not run to its end on the shim: {found.summary}."
            self._unchecked.append(_STOPPED)
        else:
            how = f": {located_result(site).with_phrases(())}" if site else ""
            reason = f"The C++ is wrong on the shim in those elements too{how}."
        notes = self._asides(of_result=False, is_spared=False)
        if spared := size_of(given.observed.wrong) - size_of(shared):
            notes.append(
                f"The shim is also wrong in {spared:,} elements where no fault of the device's was seen: "
                f"{found.summary}. Is this the C++ that the device ran?"
            )
        if not has_stopped and (rest := size_of(wrong) - size_of(shared)):
            notes.append(
                f"The shim gets {rest:,} of the wrong elements right, so they may have another cause."
            )
        ops = _ops_of(site, found)
        if site and site.manner == "overwritten":  # The reader only shows what the other op did.
            ops[:2] = ops[1::-1]
        elif site and OUT_OF_TURN in site.facts:
            ops[:2] = sorted(ops[:2], key=lambda each: each.line or 0)
        ops += [] if any(each.name for each in ops) else self._writer()
        return Explanation("compiler", reason, ops, reproduced, notes)

    def _fails_alike(self, plain: ShimRun, given: ShimRun) -> bool:
        if not (plain.failure and given.failure and plain.failure.is_like(given.failure)):
            return False
        spoilt = in_common(self._device.wrong, given.observed.wrong)
        return not in_common(spoilt, plain.observed.differing(given.observed))

    def _of_flaw(self, judged: ShimRun, reach: Reach) -> Explanation:
        found = reach.finding
        assert found is not None
        ops = _ops_of(judged.site_of(found), found)
        # Of two ops that race, the later is the one that fails to wait.
        ops = ops[::-1] if found.race and found.race.where else ops
        ops += [ConcernedOp.at(reach.held_up, "The first op that it holds up")] if reach.held_up else []
        if judged is not self._given:  # The builtin compiler's lines are none that the user has.
            ops = [replace(each, cpp_line=None, cpp="") for each in ops]
        blame: Culprit = "kernel" if self._is_own(judged, found, self._device.wrong) else "compiler"
        if blame == "kernel":
            reason = f"The kernel's own synchronization fails on the way to those elements: {found.summary}."
            reason += _AS_WRITTEN * (judged is not self._given and places_own_flags(self._case.module))
        elif found.key == PRECISION:
            reason = f"The C++ loses precision on the way to those elements: {found.summary}."
        else:
            reason = f"The C++'s synchronization fails on the way to those elements: {found.summary}."
            reason += _NO_SYNC * (not _has_flags(judged.listing) and not self._orders_itself)
        return Explanation(blame, reason, ops)

    def _is_by_hand(self, found: Finding) -> bool:
        return found.kind == "race" and (found.may_be_by_hand or places_own_flags(self._case.module))

    def _is_own(self, given: ShimRun, found: Finding, among: Elements | None = None) -> bool:
        """Whether no compiler answers for a flaw, which is known to reach the elements `among`."""
        if given is not self._given:
            return True
        if found.race and "%" in found.race.where and not given.trial.orders_gm:
            return True
        if found.kind == "race" and not self._harness.capabilities.inserts_sync:
            return not found.key.startswith(CORES_STUCK)
        if not self._is_by_hand(found) or (plain := self._plain) is None:
            return False
        # A race of the kernel's own must not excuse a compiler's that lies elsewhere.
        if among and plain.flaw:
            return plain.reach(among).finding is not None
        return is_own_race(given.showing(found), plain.harness, plain.trial)

    def _asides(self, *, of_result: bool = True, of_order: bool = True, is_spared: bool = True) -> list[str]:
        """Return a sentence on each bug that the runs show, other than the one that takes the blame."""
        given, judged, notes = self._given, self._judged, []
        aside = (
            ", though not in what the device got wrong" if self._device.wrong else ", unlike on the device"
        )
        if of_result and given and given.failure:
            notes.append(f"On the shim the C++ fails{aside}: {given.failure.summary}.")
        if of_order and judged and (flaw := judged.flaw) and (judged is given or self._is_by_hand(flaw)):
            is_own = self._is_own(judged, flaw)
            spared = " that does not reach the wrong elements" * (is_spared and bool(self._device.wrong))
            notes.append(f"The {'kernel' if is_own else 'C++'} has a flaw{spared}: {flaw.summary}.")
        return notes

    def _writer(self) -> list[ConcernedOp]:
        """Return the last op to write the first wrong element, unless the kernel never writes that."""
        index = min(self._device.wrong)
        position = self._device.wrong[index][0]
        recording = Recording(self._device.module, self._device.expectation.launch, external=True)
        writers = (
            step.op
            for step in reversed(recording.steps)
            for write in step.writes
            if recording.buffers.get(write.memory) == index
            and np.isin(position - write.rows, write.cols).any()
        )
        return self.concerned(next(writers, None), "The op that writes the first wrong element")


def _has_flags(listing: Listing) -> bool:
    return any(each.call and each.call[0] in ("wait_flag", "get_buf") for each in listing.statements.values())


def _ops_of(site: Site | None, found: Finding) -> list[ConcernedOp]:
    return [*map(ConcernedOp.at, site.spots, headings_of(site, found.key))] if site else []
