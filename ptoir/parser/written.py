"""An op as its text gives it, before any check."""

from dataclasses import dataclass, field
from typing import Any

from ptoir.ir import Block, Value


@dataclass
class Written:
    operands: list[Value] = field(default_factory=list)
    results: list[Value] = field(default_factory=list)
    attrs: dict[str, Any] = field(default_factory=dict)
    regions: list[Block] = field(default_factory=list)
    roles: list[str] | None = None
    """None if the operands stand in the dialect's order and their types tell the optional ones apart."""
    outs: int = 1
    """How many operands stand in `outs(...)`."""
    lacks_tmp: bool = False
    """Whether it says `no_tmp`."""
    is_generic: bool = False

    def add(self, role: str, *values: Value) -> None:
        self.operands += values
        self.roles = [*(self.roles or ()), *[role] * len(values)]
