"""Reusing the memory of large temporary arrays."""

from functools import cache

import numpy as np


@cache
def warm_heap() -> None:
    """Allocate and free one large array, untouched, before the first matrices are built.

    glibc keeps freed memory for reuse only up to the largest block that it has seen freed, and at most 32 MB. Until
    then every matrix and tile pays page faults, which can cost more than factorising it.
    """
    np.empty(31 * 2**20, dtype=np.uint8)
