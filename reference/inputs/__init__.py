"""The arguments and data that the reference runs a kernel on, chosen as docs/reference/semantics.md says."""

from reference.inputs.bindings import InputError, Suggestion
from reference.inputs.styles import (
    Accumulators,
    Edges,
    Identity,
    Integers,
    NonZero,
    OneOf,
    PayloadWords,
    Pinned,
    RankContext,
    Style,
    Uniform,
)

__all__ = [
    "Accumulators",
    "Edges",
    "Identity",
    "InputError",
    "Integers",
    "NonZero",
    "OneOf",
    "PayloadWords",
    "Pinned",
    "RankContext",
    "Style",
    "Suggestion",
    "Uniform",
]
