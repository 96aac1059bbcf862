"""Guidance: features, the corpus, and where the next programs come from."""
