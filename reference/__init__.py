"""What a program means: validity rules, number formats and the NumPy interpreter."""
