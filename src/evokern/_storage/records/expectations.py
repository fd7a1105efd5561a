"""The vocabulary in which records state what their fields hold."""

from collections.abc import Callable
from typing import Any

import numpy as np

from evokern._storage.codec import Expectation, meets
from evokern._typing import Array

Number = int | float | np.integer | np.floating
Count = int | np.integer
Flag = bool | np.bool_


def array(dtype: type, *shape: int | str | None, where: Callable[[Array], Any] | None = None) -> Expectation:
    """Each length is a number, None for any, or a name that stands for the same length throughout a record."""

    def test(value: Any, sizes: dict[str, int]) -> bool:
        if not isinstance(value, np.ndarray) or not np.issubdtype(value.dtype, dtype) or value.ndim != len(shape):
            return False
        for wanted, length in zip(shape, value.shape, strict=True):
            if (sizes.setdefault(wanted, length) if isinstance(wanted, str) else wanted) not in (None, length):
                return False
        return where is None or bool(np.all(where(value)))

    return test


def floats(*shape: int | str | None) -> Expectation:
    return array(np.float64, *shape)


def finite(*shape: int | str | None) -> Expectation:
    return array(np.float64, *shape, where=np.isfinite)


def positive(*shape: int | str | None) -> Expectation:
    return array(np.float64, *shape, where=lambda values: np.isfinite(values) & (values > 0))


def strings(length: str | None) -> Expectation:
    return array(np.object_, length, where=lambda cells: [isinstance(cell, str) for cell in cells])


def each(expected: Expectation, length: str | None = None) -> Expectation:
    """A list or a tuple."""

    def test(value: Any, sizes: dict[str, int]) -> bool:
        if not isinstance(value, list | tuple) or (length and sizes.setdefault(length, len(value)) != len(value)):
            return False
        return all(meets(item, expected, sizes) for item in value)

    return test


def mapping(keys: Expectation, values: Expectation) -> Expectation:
    return lambda value, sizes: (
        isinstance(value, dict) and all(meets(k, keys, sizes) and meets(v, values, sizes) for k, v in value.items())
    )


def either(*choices: Expectation) -> Expectation:
    return lambda value, sizes: any(meets(value, choice, sizes) for choice in choices)


def optional(expected: Expectation) -> Expectation:
    return either(type(None), expected)


def one_of(*choices: str | bool | None) -> Expectation:
    return lambda value, sizes: isinstance(value, str | bool | None) and value in choices


def not_negative(value: Any, sizes: dict[str, int]) -> bool:
    return isinstance(value, Number) and bool(0 <= value < np.inf)
