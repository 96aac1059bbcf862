"""What is under test: compilers, their configurations, and what probes show of them."""
