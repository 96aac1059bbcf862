"""What a program does, in NumPy. docs/reference/semantics.md describes it."""
