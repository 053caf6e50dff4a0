"""Reading the text and the values of a label file, with errors that say where it is wrong."""

import math
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from waldlab.errors import InputError

_IGNORE_FLAGS = {"crowd", "difficult", "ignore", "is_crowd", "iscrowd"}
_YES = {"1", "1.0", "true", "yes", "y", "x"}


@contextmanager
def reading(path: Path, line: int | None = None) -> Iterator[None]:
    """Turn what goes wrong in parsing a file into one line that names it."""
    place = f"{path}, line {line}" if line else path
    try:
        yield
    except InputError:
        raise
    except UnicodeDecodeError:
        raise InputError(f"{place}: not UTF-8 text; save it as UTF-8") from None
    except OSError as error:
        raise InputError(f"{error.filename or place}: {error.strerror}") from error
    except KeyError as error:
        raise InputError(f"{place}: {error} is missing") from error
    except StopIteration:
        raise InputError(f"{place}: ends too early") from None
    except (ValueError, SyntaxError, TypeError, LookupError, AttributeError) as error:
        raise InputError(f"{place}: {error}") from error


def text_of(path: Path) -> str:
    with reading(path):
        return path.read_text("utf-8-sig")


def glimpse(path: Path) -> str:
    """Enough of any file's text to tell labels from a README, which need not be UTF-8."""
    return path.read_text("utf-8-sig", "ignore").replace("\0", "")


def lines_of(path: Path) -> list[tuple[int, str]]:
    """The number and text of each line that is neither blank nor a comment."""
    lines = enumerate(map(str.strip, text_of(path).splitlines()), 1)
    return [(number, line) for number, line in lines if line and not line.startswith("#")]


def number(value: Any) -> float:
    try:
        parsed = float(value)
    except (TypeError, ValueError, OverflowError):
        parsed = math.nan
    if math.isnan(parsed) or abs(parsed) >= 1e9:
        raise ValueError(f"expected a number, not {value!r}")
    return parsed


def stated_size(width: Any, height: Any) -> tuple[float, float] | None:
    """Tools that do not know a photo's size leave it out or write zeros."""
    size = number(width or 0), number(height or 0)
    return size if all(size) else None


def flagged(attributes: Iterable[tuple[Any, Any]]) -> bool:
    """Whether any of these (name, value) pairs marks a crowd, difficult or ignored region."""
    return any(
        str(name).lower() in _IGNORE_FLAGS and str(value).strip().lower() in _YES
        for name, value in attributes
    )
