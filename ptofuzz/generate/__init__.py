"""The generator of valid programs. docs/generator.md describes it."""

from ptofuzz.generate.profile import Profile
from ptofuzz.generate.program import Sample, generate

__all__ = ["Profile", "Sample", "generate"]
