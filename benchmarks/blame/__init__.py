"""Whether `ptofuzz compare` blames the right party and op for outputs whose cause is known.

It reaches `compare` only by its command line, and shares no code with the search for an op.
"""
