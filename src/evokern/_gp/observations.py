"""The rows as they were given, before those with equal inputs were merged."""

from dataclasses import dataclass

import numpy as np

from evokern._typing import Floats, Indices


@dataclass(frozen=True, eq=False)
class Observations:
    """A merged row's target is a mean, which hides the scatter that predictive intervals must cover."""

    rows: Indices  # the merged row that each joined, in increasing order
    targets: Floats
    weights: Floats

    def of(self, rows: Indices) -> "Observations":
        """Those that joined these rows, each now pointing at its row's place in the list."""
        starts, stops = (np.searchsorted(self.rows, rows, side) for side in ("left", "right"))
        places = np.repeat(np.arange(len(rows)), stops - starts)
        chosen = starts[places] + np.arange(len(places)) - np.searchsorted(places, places)
        return Observations(places, self.targets[chosen], self.weights[chosen])
