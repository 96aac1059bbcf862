"""Making and changing programs: the generator, mutators, near misses and edits."""
