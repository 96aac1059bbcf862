"""Measurements of the fuzzer itself: `make hunt` and `make bench`."""
