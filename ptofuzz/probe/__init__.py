"""Learning a compiler by what it does with small kernels, never by its version number."""

from ptofuzz.probe.kernels import simple_kernel

__all__ = ["simple_kernel"]
