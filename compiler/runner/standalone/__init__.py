"""Builds and runs C++ that has no IR: what a compiler emitted elsewhere, or what a person wrote."""

from compiler.runner.standalone.cores import Cores
from compiler.runner.standalone.entries import Entry, Parameter
from compiler.runner.standalone.errors import Unbuildable
from compiler.runner.standalone.leaks import Leak
from compiler.runner.standalone.preprocess import guess_arch
from compiler.runner.standalone.standalone import Standalone
from compiler.runner.standalone.tokens import Site

__all__ = ["Cores", "Entry", "Leak", "Parameter", "Site", "Standalone", "Unbuildable", "guess_arch"]
