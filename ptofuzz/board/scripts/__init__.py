"""The scripts of an exported folder. They run on the board's host, with only Python 3.8 and NumPy."""
