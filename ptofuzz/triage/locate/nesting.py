"""The line at fault when a kernel is wrong, and right once its expressions are taken apart by probes."""

from collections.abc import Sequence

from compiler.journal import Number
from ptofuzz.triage.locate.scalars import Watched

NESTED = "nested expression"


def nested_line(
    original: Watched,
    users: Sequence[int],
    until: int,
    probed: Watched,
    its_users: Sequence[int],
    *,
    is_all_scalar: bool,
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
    # A wrong number may equal a right one on the way to it, so the users' own operands get a stricter look.
    operands = _setters(probed, its_users) & probed.journal.series.keys()
    strict = [probed.journal.series[line] for line in operands]
    for lines, known in ((apart, right), (apart & _setters(original, users), strict)):
        deviations = []
        for line in lines:
            ours = [each for each in original.journal.series.get(line, ()) if each.turn <= until]
            agreed = max((_agreement(ours, other) for other in known), default=0)
            deviations += [(each.turn, line) for each in ours[agreed : agreed + 1]]
        if deviations:
            return min(deviations)[1]

    def counts_rightly(line: int) -> bool:
        ours = original.journal.series.get(line, ())
        is_loop = original.listing.statements[line].code.startswith("for")
        return is_loop and any(len(ours) == len(other) == _agreement(ours, other) for other in right)

    # A wrong truth value always equals some right one. With no tile, the probes cured nothing else.
    if is_all_scalar and len(direct := apart & _setters(original, users)) == 1:
        return direct.pop()
    # An argument, a condition or a loop's bound is in no variable, so it shows no number.
    return next((line for line in users if line in apart and not counts_rightly(line)), None)


def _setters(code: Watched, users: Sequence[int]) -> set[int]:
    statements = code.listing.statements
    return {line for user in users if user in statements for line in code.listing.setters(statements[user])}


def _agreement(ours: Sequence[Number], theirs: Sequence[Number]) -> int:
    """Return how many numbers at the start are the same. As text, a NaN equals itself."""
    pairs = enumerate(zip(ours, theirs, strict=False))
    differing = (count for count, (a, b) in pairs if a.value != b.value and repr(a.value) != repr(b.value))
    return next(differing, min(len(ours), len(theirs)))
