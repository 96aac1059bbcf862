"""The parts of which a finding's title is made."""
