"""Matching cells to a category's levels, however they are typed or spelled."""

import re
import unicodedata
from collections import Counter
from collections.abc import Hashable, Iterable, Sequence
from contextlib import suppress
from decimal import Decimal
from functools import cached_property

import numpy as np
import pandas as pd

from evokern._tables import cells
from evokern._tables.spellings import CLOCK, parse_durations
from evokern._typing import Floats

UNSEEN = -1


class Levels:
    """A cell is the level with the same text, or else the only level with the same meaning."""

    def __init__(self, names: Sequence[str]) -> None:
        self._codes: dict[Hashable, int] = {name: code for code, name in enumerate(names)}
        self._codes |= {
            int(name): code for code, name in enumerate(names) if re.fullmatch(r"0|-?[1-9][0-9]{0,17}", name)
        }
        self._names = names

    def known_codes(self, values: Iterable[object]) -> list[int] | None:
        """A quick look at a few cells. None unless each is a level as it stands."""
        try:
            return [self._codes[value] for value in values]
        except (KeyError, TypeError):
            return None

    def codes(self, column: pd.Series) -> Floats:
        rows, distinct = pd.factorize(cells.to_levels(column))
        codes = np.array([self._codes.get(name, UNSEEN) for name in distinct], dtype=np.float64)
        if len(new := np.flatnonzero(codes == UNSEEN)):
            codes[new] = [self._by_meaning.get(meaning, UNSEEN) for meaning in _meanings(distinct[new])]
        return codes[rows]

    @cached_property
    def _by_meaning(self) -> dict[Hashable, int]:
        meanings = _meanings(self._names)
        counts = Counter(meanings)
        return {meaning: code for code, meaning in enumerate(meanings) if counts[meaning] == 1}


def _meanings(names: Iterable[str]) -> list[Hashable]:
    """Equal for True, TRUE, 1 and 01, and for the ways to write one date or one duration."""
    plain = [unicodedata.normalize("NFC", name).strip() for name in names]
    clocks = [name for name in plain if re.fullmatch(CLOCK, name)]
    durations = dict(zip(clocks, parse_durations(pd.Series(clocks, dtype="string")), strict=True)) if clocks else {}
    return [durations[name] if name in durations else _meaning(name) for name in plain]


def _meaning(name: str) -> Hashable:
    with suppress(ValueError, ArithmeticError):
        if re.fullmatch(r"[-+]?(\d+\.?\d*|\.\d+)", name):
            return Decimal(name)
        if re.fullmatch(cells.ISO_DATE, name):
            return pd.Timestamp(name)
    return cells.TRUTH.get(name.lower(), name)
