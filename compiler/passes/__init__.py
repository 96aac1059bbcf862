"""The builtin compiler's passes, each a function from a module to a module."""
