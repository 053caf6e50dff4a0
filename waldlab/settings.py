"""Frozen settings that check themselves once, where they enter."""

import difflib
import math
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, fields
from numbers import Integral, Real
from types import UnionType
from typing import Any, Literal, Self, Union, get_args, get_origin

from waldlab.errors import InputError


def within(default: Any, low: float, high: float) -> Any:
    """A field whose numbers must lie from `low` to `high`."""
    return field(default=default, metadata={"range": (low, high)})


def hint(name: str, known: Collection[str]) -> str:
    close = difflib.get_close_matches(name, known, 1)
    return f"did you mean {close[0]!r}?" if close else f"known: {', '.join(known)}"


@dataclass(frozen=True)
class Settings:
    """Refuses a value of the wrong type or out of range, by name."""

    def __post_init__(self) -> None:
        for setting in fields(self):
            value = _plain(getattr(self, setting.name))
            object.__setattr__(self, setting.name, value)
            if not _fits(value, setting.type):
                raise InputError(f"{setting.name} must be {_wanted(setting.type)}, not {value!r}")
            low, high = setting.metadata.get("range", (-math.inf, math.inf))
            if isinstance(value, int | float) and not low <= value <= high:
                raise InputError(f"{setting.name} must be from {low:g} to {high:g}, not {value}")

    @classmethod
    def from_dict(cls, values: Mapping[str, Any]) -> Self:
        names = [setting.name for setting in fields(cls)]
        for name in values:
            if name not in names:
                raise InputError(f"unknown setting {name!r}; {hint(name, names)}")
        return cls(**values)

    def to_dict(self) -> dict[str, Any]:
        values = {setting.name: getattr(self, setting.name) for setting in fields(self)}
        return {k: v.to_dict() if isinstance(v, Settings) else v for k, v in values.items()}


def _plain(value: Any) -> Any:
    """NumPy's numbers and arrays as Python's, so that settings hash and can be stored."""
    value = value.tolist() if hasattr(value, "tolist") else value
    return tuple(map(_plain, value)) if isinstance(value, list | tuple) else value


def _fits(value: Any, kind: Any) -> bool:
    origin, options = get_origin(kind), get_args(kind)
    if origin in (Union, UnionType):
        return any(_fits(value, option) for option in options)
    if origin is Literal:
        return value in options
    if origin is tuple:
        return isinstance(value, tuple) and bool(value) and all(_fits(v, options[0]) for v in value)
    if kind in (int, float):
        number = isinstance(value, Integral if kind is int else Real)
        return number and not isinstance(value, bool) and math.isfinite(value)
    return isinstance(value, kind)


def _wanted(kind: Any) -> str:
    origin, options = get_origin(kind), get_args(kind)
    if origin in (Union, UnionType):
        return " or ".join(map(_wanted, options))
    if origin is Literal:
        return " or ".join(map(repr, options))
    if origin is tuple:
        return "a list of numbers"
    words = {int: "a whole number", float: "a number", bool: "true or false", type(None): "unset"}
    return words.get(kind, f"a {kind.__name__}")
