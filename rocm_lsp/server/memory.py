"""Gives memory back to the system."""

import ctypes
import gc
import sys
from functools import lru_cache

_CACHED = type(lru_cache(int))


def return_memory() -> None:
    """Takes up to half a second. Trees have cycles, and glibc keeps what is freed."""
    gc.collect()
    # Each entry pins an arena of Python's. A cache with a bound may lose its entries at any time.
    for each in gc.get_objects():
        if type(each) is _CACHED and each.cache_parameters()["maxsize"]:
            each.cache_clear()
    if sys.platform == "linux" and (trim := getattr(ctypes.CDLL(None), "malloc_trim", None)):
        trim(0)
