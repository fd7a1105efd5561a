"""Products with a Gram matrix that is held in square tiles, as many of them as memory allows."""

import numpy as np

from evokern._runtime.resources import Resources
from evokern._typing import Array, Floats
from evokern.kernels import Kernel
from evokern.kernels._gram import cross_gram
from evokern.kernels._inputs import Inputs

SIDE = 768  # a tile stays in the processor's cache between the product with it and that with its transpose


class TiledGram:
    """The tiles on and above the diagonal. Those that `capacity` bytes cannot hold are computed anew for each product.

    Single precision halves both the memory and the time of a product, which is bound by reading it.
    """

    def __init__(self, kernel: Kernel, inputs: Inputs, dtype: type, capacity: float, resources: Resources) -> None:
        self.dtype, self._kernel, self._resources = dtype, kernel, resources
        self._spans = [slice(start, start + SIDE) for start in range(0, len(inputs), SIDE)]
        self._blocks = [inputs.take(span) for span in self._spans]
        pairs = [(i, k) for i in range(len(self._spans)) for k in range(i, len(self._spans))]
        del pairs[int(np.clip(capacity / (SIDE**2 * np.dtype(dtype).itemsize), 0, len(pairs))) :]
        store: Array = np.empty((len(pairs), SIDE, SIDE), dtype)  # in one piece, which the system takes back whole
        tiles = resources.map(lambda index: self._compute(*pairs[index], store[index]), range(len(pairs)))
        self._stored = dict(zip(pairs, tiles, strict=True))

    def product(self, vectors: Floats) -> Floats:
        """K @ vectors."""
        rounded: Array = vectors.astype(self.dtype)
        product = np.zeros(vectors.shape)

        def of_panel(i: int) -> Floats:
            share, rows = np.zeros(vectors.shape), self._spans[i]
            for k, columns in enumerate(self._spans[i:], i):
                tile = self._stored.get((i, k))
                tile = self._compute(i, k, np.empty((SIDE, SIDE), self.dtype)) if tile is None else tile
                share[rows] += tile @ rounded[columns]
                if k > i:
                    share[columns] += tile.T @ rounded[rows]
            return share

        for share in self._resources.map(of_panel, range(len(self._spans)), 2 * vectors.nbytes + 8 * SIDE**2):
            product += share
        return product

    def _compute(self, i: int, k: int, space: Array) -> Array:
        left, right = self._blocks[i], self._blocks[k]
        return cross_gram(self._kernel, left, right, space[: len(left), : len(right)])


def tile_bytes(n_rows: int) -> int:
    """What holding every tile takes, in single precision."""
    count = -(-n_rows // SIDE)
    return 4 * SIDE**2 * count * (count + 1) // 2
