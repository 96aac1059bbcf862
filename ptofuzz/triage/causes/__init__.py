"""Which failures are one bug. That is settled by experiment, and in doubt both are kept."""
