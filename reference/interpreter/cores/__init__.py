"""A launch on several cores, as docs/reference/cores.md describes it."""
