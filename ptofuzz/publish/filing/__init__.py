"""From stored findings to GitHub issues, each exactly once."""
