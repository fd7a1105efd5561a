"""Finding a class by its label, and telling which of two is the positive one."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

_YES = {"1", "1.0", "+1", "+", "true", "yes", "y", "pos", "positive"}
_NO = {"0", "0.0", "-1", "-1.0", "-", "false", "no", "n", "neg", "negative"}


def class_index(classes: Any, label: str) -> int:
    """The position of the class that a typed label names: exactly, or else whatever its case."""
    names = [str(name) for name in classes]
    if label in names:
        return names.index(label)
    alike = [index for index, name in enumerate(names) if name.casefold() == label.strip().casefold()]
    if len(alike) == 1:
        return alike[0]
    listed = ", ".join(map(repr, names[:12])) + (", ..." if len(names) > 12 else ".")
    raise ValueError(f"There is no class {label!r}. The classes are {listed}")


def positive_index(classes: Any, label: str | None, counts: ArrayLike | None = None) -> int:
    """Which of two classes is the positive one.

    Without a `label` it is the "yes" of a pair such as 0 and 1, else the rarer by `counts`, else the second.
    """
    if len(classes) != 2:
        raise ValueError(f"A positive class and a threshold need two classes, and there are {len(classes)}.")
    if label is not None:
        return class_index(classes, label)
    names = [str(name).casefold() for name in classes]
    for index in (1, 0):
        if names[index] in _YES and names[1 - index] in _NO:
            return index
    if counts is None:
        return 1
    first, second = np.asarray(counts)
    return int(second <= first)
