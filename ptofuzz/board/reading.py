"""The way in: a path or arrays, as one kernel's inputs, a device's outputs, or goldens."""

from ptofuzz.board.inputs import Given, Inputs, Source, read_inputs
from ptofuzz.board.outputs import Outputs, read_goldens, read_outputs

__all__ = ["Given", "Inputs", "Outputs", "Source", "read_goldens", "read_inputs", "read_outputs"]
