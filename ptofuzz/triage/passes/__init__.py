"""The pass of the compiler that refused, crashed or first went wrong, where that can be seen."""

from ptofuzz.triage.passes.components import Component, component_of
from ptofuzz.triage.passes.stops import Stop, stopped_at
from ptofuzz.triage.passes.wrong_code import first_wrong_pass

__all__ = ["Component", "Stop", "component_of", "first_wrong_pass", "stopped_at"]
