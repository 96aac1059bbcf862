"""Faults that edit a compiler's C++, for the masking benchmark."""

from collections.abc import Callable

WRAPPERS: dict[str, Callable[[str], str]] = {}
PAIRS: list[tuple[str, str]] = []
