"""Pure functions from what was expected and what happened to findings."""
