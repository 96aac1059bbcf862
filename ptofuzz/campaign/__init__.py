"""A fuzzing campaign: a coordinator that plans batches, and workers that try them."""
