"""Holds the reference's conversions against the compiled shim's: `python -m ptofuzz.agreement`."""
