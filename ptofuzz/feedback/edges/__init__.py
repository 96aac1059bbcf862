"""Guidance by the edges of an instrumented ptoas."""
