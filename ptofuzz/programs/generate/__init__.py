"""The generator of valid programs. docs/internals/generator.md describes it."""

from ptofuzz.programs.generate.likeness import profile_like
from ptofuzz.programs.generate.profile import Profile
from ptofuzz.programs.generate.program import Sample
from ptofuzz.programs.generate.steering import can_write, generate
from ptofuzz.programs.generate.weights.contention import suited_weights

__all__ = ["Profile", "Sample", "can_write", "generate", "profile_like", "suited_weights"]
