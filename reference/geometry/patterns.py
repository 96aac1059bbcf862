"""Which elements a mask pattern picks."""

from typing import NamedTuple

from ptoir.ir import Op


class Pattern(NamedTuple):
    """Every `step`-th row (axis 0) or column (axis 1), from `first` on."""

    axis: int
    first: int
    step: int

    @property
    def picked(self) -> tuple[slice, ...]:
        return (slice(None),) * self.axis + (slice(self.first, None, self.step),)


def pattern_of(op: Op) -> Pattern:
    """The name's last digit stands for the first element."""
    digits = op.attrs["maskPattern"][:0:-1]
    return Pattern(int("axis" not in op.attrs), digits.index("1"), 4 // digits.count("1"))
