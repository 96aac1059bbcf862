"""What a program does, in NumPy. docs/semantics.md describes it."""
