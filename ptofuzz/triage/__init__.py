"""From a failing program to a finding: its signature, blame and record."""
