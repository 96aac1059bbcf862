"""A ptoas that was built with coverage instrumentation: the files that it writes, and its lines."""
