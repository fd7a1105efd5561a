"""Checks for the settings that are lists or mappings."""

from collections.abc import Collection, Iterable, Mapping
from typing import Any

from evokern.kernels._constants import positive_floats


def listed(value: Any) -> list[Any]:
    """The entries of a setting; a single entry needs no list."""
    return list(value) if isinstance(value, Iterable) and not isinstance(value, str) else [value]


def chosen_names(setting: str, value: Any, known: Collection[str]) -> list[str]:
    """One or more of the known names, each once."""
    names = listed(value)
    if not names or not all(isinstance(name, str) and name in known for name in names):
        raise ValueError(f"{setting} must be one or more of {', '.join(map(repr, known))}; got {value!r}.")
    return list(dict.fromkeys(names))


def positive_numbers(setting: str, value: Any) -> tuple[float, ...]:
    if not (entries := listed(value)):
        raise ValueError(f"{setting} is empty.")
    return positive_floats(f"Each of {setting}", tuple(entries))


def with_overrides(setting: str, value: Any, defaults: Mapping[str, Any]) -> dict[str, Any]:
    """The defaults, but for the entries that a mapping replaces."""
    if value is None:
        return dict(defaults)
    if not isinstance(value, Mapping) or not value.keys() <= defaults.keys():
        raise ValueError(
            f"{setting} must be a mapping with keys among {', '.join(map(repr, defaults))}; got {value!r}."
        )
    return {**defaults, **value}
