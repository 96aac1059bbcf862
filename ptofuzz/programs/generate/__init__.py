"""The generator of valid programs. docs/internals/generator.md describes it."""

from ptofuzz.programs.generate.profile import Profile
from ptofuzz.programs.generate.program import Sample, generate

__all__ = ["Profile", "Sample", "generate"]
