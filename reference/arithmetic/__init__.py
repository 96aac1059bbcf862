"""Arithmetic on elements that are exact, bounded or undefined. It knows nothing of ops or memory."""
