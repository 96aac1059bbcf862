"""A finding as a lit test that needs no file beside it."""
