"""Any command that behaves as `ptoas` does, as a compiler under test."""
