"""The names of labels and photos: comparing them as people type them, and choosing among them."""

import os
import unicodedata
from collections import Counter
from collections.abc import Collection
from functools import lru_cache
from pathlib import Path

from waldlab.errors import InputError


@lru_cache(1024)  # the same few labels and folders come by for every photo
def folded(name: str) -> str:
    """The same whatever the letter case, spacing, Unicode form or closing full stop."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split()).rstrip(".")


def choose_label(source: Path, labels: list[str], label: str | None) -> str:
    """The folded label to learn, of a set's `labels`. A set without any gives "" for any."""
    known = set(map(folded, labels)) - {""}
    if not known:
        return ""
    if label is None and len(known) == 1:
        return known.pop()
    if label is not None and folded(label) in known:
        return folded(label)
    problem = "has several labels" if label is None else f"has no label {label!r}"
    raise InputError(f"{source}: {problem}; choose one with --label: {tally(labels)}")


def tally(labels: list[str]) -> str:
    """Each label, as it is first spelt, and how often it occurs."""
    counts = Counter(filter(None, map(folded, labels)))
    spelling = {folded(label): label.strip() for label in reversed(labels)}
    return ", ".join(f"{spelling[key]!r} ({count})" for key, count in sorted(counts.items()))


def photo_names(paths: Collection[Path]) -> list[tuple[str, Path]]:
    """Sorted (name, path). Splits follow names, so a name has folders only if it needs them."""
    if len({path.name for path in paths}) == len(paths):
        return sorted((path.name, path) for path in paths)
    common = os.path.commonpath(list(paths))
    return sorted((path.relative_to(common).as_posix(), path) for path in paths)
