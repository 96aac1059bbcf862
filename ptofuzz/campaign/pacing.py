"""How many programs the next batch holds.

g++ costs a third less for each program in a large batch, but a small one tells of a failure sooner and
overshoots the end by less.
"""

FIRST_BATCH, UNTIMED_BATCH, _LARGEST_BATCH = 12, 64, 280
_SHORTEST_SECONDS, _LONGEST_SECONDS = 1.5, 9.0


def next_batch_size(tried: int, took: float, elapsed: float, remaining: float) -> int:
    """From how many programs the last batch tried, and how long it took."""
    seconds = max(_SHORTEST_SECONDS, min(elapsed / 2, remaining / 3, _LONGEST_SECONDS))
    return max(1, min(int(tried * seconds / took), 4 * tried, _LARGEST_BATCH))
