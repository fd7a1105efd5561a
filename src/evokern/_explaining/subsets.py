"""Least squares on the few columns of a design that are needed."""

from collections.abc import Iterator

import numpy as np
from scipy.special import fdtri

from evokern._typing import Floats

_FALSE_ALARMS = 0.01  # the chance that any idle column is taken
_ROUNDING = 1e-26  # of the target's sum of squares


def needed_columns(design: Floats, target: Floats, most: int, starts: list[list[int]]) -> list[int]:
    """The best of local searches that add, drop and swap columns. Each column must pass an F-test among them all.

    Column 0 is the intercept, which is always taken and not counted. Of equals, the earlier column is taken.
    """
    (n, width), peaks = design.shape, np.abs(design).max(axis=0)
    design = design / np.where(peaks > 0, peaks, 1)
    floor = _ROUNDING * (target @ target) + 1e-300
    freedom = n - 1 - np.arange(1, min(width, n - 2))
    charges = np.cumsum([0, *np.log1p(fdtri(1, freedom, 1 - _FALSE_ALARMS / max(width - 1, 1)) / freedom)])
    if n > 2 * width:  # the same sums of squares, from fewer rows
        reduced = np.asarray(np.linalg.qr(np.column_stack([design, target]), mode="r"))
        design, target = reduced[:, :-1], reduced[:, -1]
    lengths = (design**2).sum(axis=0)

    def moves_from(kept: list[int]) -> Iterator[tuple[float, list[int]]]:
        """The cost of these columns, and of them with the best one more."""
        basis = np.linalg.qr(design[:, [0, *kept]])[0]
        left, others = target - basis @ (basis.T @ target), design - basis @ (basis.T @ design)
        yield np.log(left @ left + floor) + charges[len(kept)], kept
        norms = (others**2).sum(axis=0)
        is_new = norms > 1e-20 * lengths
        if is_new.any() and len(kept) + 1 < len(charges) and len(kept) < most:
            gains = np.where(is_new, (left @ others) ** 2 / np.where(is_new, norms, 1), -1.0)
            best = int(np.argmax(gains >= gains.max() * (1 - 1e-9)))
            left = left - others[:, best] * (left @ others[:, best]) / norms[best]
            yield np.log(left @ left + floor) + charges[len(kept) + 1], sorted([*kept, best])

    def descend(kept: list[int]) -> tuple[float, list[int]]:
        cost = np.inf
        while True:
            fewer = [[column for column in kept if column != dropped] for dropped in kept]
            is_long = len(kept) > most
            moves = [move for each in (fewer if is_long else [kept, *fewer]) for move in moves_from(each)]
            best = min(moves)
            if not is_long and best[0] > cost - 1e-6:
                return cost, kept
            cost, kept = best

    return min(descend(start) for start in [[], *starts] if len(start) < len(charges))[1]
