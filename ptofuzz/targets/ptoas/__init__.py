"""Any command that behaves as `ptoas` does, as the compiler under test."""

from ptofuzz.targets.ptoas.command import Ptoas
from ptofuzz.targets.ptoas.flags import default_flags, flag_value, flags_within

__all__ = ["Ptoas", "default_flags", "flag_value", "flags_within"]
