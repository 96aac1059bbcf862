"""Judging and evaluating a user's own kernels."""
