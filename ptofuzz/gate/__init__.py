"""The CI gate: fixed programs, and a verdict that depends on nothing but the commit."""
