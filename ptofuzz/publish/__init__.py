"""Findings and results for others: issues, the HTML page and tables."""
