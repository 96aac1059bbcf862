"""Checking C++ that has no IR: for races, deadlocks, traps and unwritten tiles, but not for its values."""
