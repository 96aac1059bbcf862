"""The line at fault when a kernel is wrong, and right once its expressions are taken apart by probes."""

from collections.abc import Sequence

from compiler.journal import Number
from ptofuzz.triage.locate.scalars import Watched

NESTED = "nested expression"


def nested_line(
    original: Watched, users: Sequence[int], until: int, probed: Watched, its_users: Sequence[int]
) -> int | None:
    """Return the line that the probes took apart, and whose numbers are the first that the probed C++ lacks.

    The users are the lines at which the kernel went wrong by the turn `until`, and their counterparts.
    """
    theirs = probed.listing.feeding(its_users)
    shapes = {probed.listing.statements[line].shape for line in theirs}
    right = [probed.journal.series[line] for line in theirs if line in probed.journal.series]
    apart = {
        line
        for line in original.listing.feeding(users)
        if (statement := original.listing.statements[line]).nests and statement.shape not in shapes
    }
    deviations = []
    for line in apart:
        ours = [each for each in original.journal.series.get(line, ()) if each.turn <= until]
        agreed = max((_agreement(ours, other) for other in right), default=0)
        deviations += [(each.turn, line) for each in ours[agreed : agreed + 1]]
    # The arguments of a call and the condition of a branch are in no variable, so they show no number.
    return min(deviations)[1] if deviations else next((line for line in users if line in apart), None)


def _agreement(ours: Sequence[Number], theirs: Sequence[Number]) -> int:
    """Return how many numbers at the start are the same. As text, a NaN equals itself."""
    pairs = enumerate(zip(ours, theirs, strict=False))
    differing = (count for count, (a, b) in pairs if a.value != b.value and repr(a.value) != repr(b.value))
    return next(differing, min(len(ours), len(theirs)))
