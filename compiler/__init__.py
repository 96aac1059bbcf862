"""The compilers under test, and the means to build and run what they emit."""
