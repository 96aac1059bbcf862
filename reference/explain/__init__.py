"""One launch on a user's own inputs: its result or why it has none, and why an output is undefined."""

from reference.explain.causes import Origin
from reference.explain.launch import Outcome, run_launch
from reference.explain.problems import Problem

__all__ = ["Origin", "Outcome", "Problem", "run_launch"]
