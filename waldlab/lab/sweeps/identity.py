"""What makes two runs the same: their settings, their data and the learner's version."""

import inspect
import json
from collections.abc import Mapping
from typing import Any

from waldlab.datasets.digest import digest_of
from waldlab.features import Family
from waldlab.learning import Config

# Raise it when the same settings and data give another model or other scores: every stored run
# is then made anew. tests/lab/test_golden.py fails until you do.
VERSION = 1

# Settings that are left out of an identity while they have these values. Enter a new setting here,
# with the value at which the learner acts as it did without it, and stored runs stay valid.
NEUTRAL = {
    "slack": 0,
    "least_background": 0,
    "flip_background": True,
    "turns": 1,
    "cutoff_windows": 20,
    "relax": 0,
    "pose": False,
}


def flat(values: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    """Nested tables as one, with names such as "synthesis.copies"."""
    found: dict[str, Any] = {}
    for name, value in values.items():
        if isinstance(value, Mapping):
            found |= flat(value, f"{prefix}{name}.")
        else:
            found[prefix + name] = value
    return found


def identity(config: Config, data_digest: str) -> str:
    settings = {
        name: value
        for name, value in flat(config.to_dict()).items()
        if name not in NEUTRAL or value != NEUTRAL[name]
    }
    return digest_of([canonical([VERSION, data_digest, settings]), *_own_code(config.family)])


def _own_code(family: Family) -> list[bytes]:
    """The methods of a user's own family, for which VERSION cannot vouch."""
    sources = []
    for kind in type(family).__mro__:
        if kind.__module__.startswith("waldlab."):
            continue
        for name in sorted(vars(kind)):
            member = getattr(kind, name)
            function = getattr(member, "fget", member)  # of a property
            if inspect.isfunction(function) and not function.__name__.startswith("__"):
                sources.append(inspect.getsource(function).encode())
    return sources


def canonical(value: Any) -> bytes:
    """JSON in which neither the order of names nor 1 against 1.0 shows."""

    def number(text: str) -> float:
        read = float(text)
        return int(read) if read.is_integer() else read

    plain = json.loads(json.dumps(value), parse_float=number)
    return json.dumps(plain, sort_keys=True).encode()
