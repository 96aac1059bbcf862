"""Finding the commit of a compiler that brought a bug, or the one that fixed it."""
