"""Holds the reference's conversions against the compiled shim's: `python -m benchmarks.agreement`."""
