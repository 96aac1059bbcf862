"""Where the journal and the reference differ in what they say of several cores."""

from compiler import trace
from compiler.journal import Journal
from oracles.races.circumstances import POP
from ptofuzz.triage.locate.listing import Listing
from ptoir.cores import Core
from reference.recording import Recording


def counterpart(recording: Recording, core: trace.Core) -> Core | None:
    """Return what the reference calls a core of the shim."""
    if not recording.cores or recording.cores[0] is None:
        return None
    return Core(core.rank, core.block, "cube" if core.kind == "cube" else "vector", core.lane)


def add_pops_in_place(journal: Journal, listing: Listing) -> None:
    """Count each pop as a call, even on a5, where it only names the bytes that a push has written."""
    if pops := [each for each in journal.idle if listing.statements[each.line].is_pop]:
        for call in pops:
            call.name = POP
        journal.calls = sorted((*journal.calls, *pops), key=lambda call: call.turn)
