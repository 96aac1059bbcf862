"""Taking a program the whole way, from the reference to the oracles."""
