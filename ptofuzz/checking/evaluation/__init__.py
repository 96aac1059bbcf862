"""The parts of `eval`: its arrays, the tiles that it is asked for, and what it had to make up."""
