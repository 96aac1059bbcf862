"""The first pass after which a program no longer means what it did."""

from ptofuzz.execute.harness import Harness
from ptofuzz.execute.trial import Trial


def first_wrong_pass(harness: Harness, trial: Trial) -> str | None:
    """Return None where it cannot be seen."""
    return None
