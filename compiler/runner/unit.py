"""What the runner is asked to build and run."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ptoir.ir import Module
    from ptoir.launch import Launch


@dataclass(frozen=True, slots=True)
class Unit:
    cpp: str
    """A complete C++ file, as a compiler emitted it."""
    module: Module
    """The program behind it, which gives the arch and the functions' signatures."""
    launches: Sequence[Launch]
