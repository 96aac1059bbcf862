"""A differential fuzzer for the PTO tile compiler."""
