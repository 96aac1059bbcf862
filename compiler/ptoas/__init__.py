"""Any command that behaves as `ptoas` does, as the compiler under test."""

from compiler.ptoas.command import Ptoas
from compiler.ptoas.flags import default_flags, flag_value, flags_within

__all__ = ["Ptoas", "default_flags", "flag_value", "flags_within"]
