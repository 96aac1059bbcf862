"""Feature coverage: what a program exercises, what a campaign has seen, and the corpus that shows it."""
