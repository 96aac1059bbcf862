"""Starting a process so that one input always takes the same edges.

Hash tables of pointers collide by the addresses that the system draws. Threads change those addresses too,
and lose counts when they share a counter.
"""

import ctypes
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager

_QUERY, _FIXED_ADDRESSES = 0xFFFFFFFF, 0x0040000


@contextmanager
def steady_children() -> Iterator[None]:
    """What this thread starts meanwhile has one core and, where the system allows it, fixed addresses."""
    if sys.platform != "linux":
        yield
        return
    libc, cores = ctypes.CDLL(None), os.sched_getaffinity(0)
    before = libc.personality(_QUERY)
    try:
        libc.personality(before | _FIXED_ADDRESSES)
        # The caller is about to wait, so its own core will be free.
        os.sched_setaffinity(0, {libc.sched_getcpu()} & cores or {min(cores)})
        yield
    finally:
        os.sched_setaffinity(0, cores)
        libc.personality(before)
