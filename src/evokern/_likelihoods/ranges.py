"""The values that a target can take."""

import math
from dataclasses import dataclass

import numpy as np

from evokern._typing import Floats

_LARGEST_COUNT = 2**40  # far larger floats are whole whatever they measure


@dataclass(frozen=True)
class Range:
    """A bound that observations reach collects the probability beyond it. At any other the distribution is cut off."""

    low: float = -math.inf
    high: float = math.inf
    reaches_low: bool = False
    reaches_high: bool = False
    is_count: bool = False

    @classmethod
    def of(cls, values: Floats, low: float | None, high: float | None) -> "Range":
        """The range of these training values within the user's bounds. Counts need no lower bound to be given."""
        lowest, highest = float(values.min()), float(values.max())
        low, high = -math.inf if low is None else float(low), math.inf if high is None else float(high)
        if lowest < low or highest > high:
            outside = lowest if lowest < low else highest
            raise ValueError(f"y holds {outside:g}, which is outside the target_range from {low:g} to {high:g}.")
        is_whole = lowest >= 0 and highest < _LARGEST_COUNT and bool((values == values.round()).all())
        if is_whole and 1 < len(np.unique(values)) < len(values):  # if none repeats, they are rounded amounts
            return cls(float(np.ceil(max(low, 0.0))), float(np.floor(high)), True, True, True)
        return cls(low, high, lowest == low, highest == high)

    @property
    def are_events(self) -> bool:
        """Whether the values are counts from 0 up, without end."""
        return self.is_count and (self.low, self.high) == (0, math.inf)

    @property
    def cuts(self) -> tuple[float, float]:
        return -math.inf if self.reaches_low else self.low, math.inf if self.reaches_high else self.high

    def bins(self, values: Floats) -> tuple[Floats, Floats]:
        """The ends of what would have been recorded as each value; equal where that is the value alone."""
        values, half = (values.round(), 0.5) if self.is_count else (values, 0.0)
        return (
            np.where(self.reaches_low & (values <= self.low), -np.inf, values - half),
            np.where(self.reaches_high & (values >= self.high), np.inf, values + half),
        )

    def recorded_within(self, low: float, high: float) -> Floats:
        """The ends of what would be recorded as from `low` to `high`; equal if nothing would."""
        ends = np.array([max(low, self.low), min(high, self.high)])
        ends = np.array([np.ceil(ends[0]), np.floor(ends[1])]) if self.is_count else ends
        starts, stops = self.bins(ends)
        return np.array([starts[0], stops[1]]) if ends[0] <= ends[1] else np.zeros(2)

    def describe(self) -> list[str]:
        ends = [f"{word} {end:g}" for word, end in (("below", self.low), ("above", self.high)) if np.isfinite(end)]
        subject = "The target's whole values are taken as counts, and nothing" if self.is_count else "Nothing"
        return [f"{subject} is predicted {' or '.join(ends)}."] if ends else []

    def recorded(self, values: Floats) -> Floats:
        return np.clip(values.round() + 0.0 if self.is_count else values, self.low, self.high)
