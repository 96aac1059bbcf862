"""A finding from first sight to its folder, and back."""
