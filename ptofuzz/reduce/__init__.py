"""Making a failing program as small and plain as it can be while it shows the same bug."""

from ptofuzz.reduce.neighbourhood import edited, neighbours, surely_passes
from ptofuzz.reduce.problem import Budget
from ptofuzz.reduce.search import reduce

__all__ = ["Budget", "edited", "neighbours", "reduce", "surely_passes"]
