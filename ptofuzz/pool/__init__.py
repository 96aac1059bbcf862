"""Workers, here or on a Dask scheduler, and the tasks under way on them."""
