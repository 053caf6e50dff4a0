"""Numbers and tables as Markdown that reads the same from run to run."""

import re
from collections.abc import Collection
from typing import Any

import pandas as pd
from pandas.api.types import is_float, is_integer, is_scalar

TIMING_MARK = "≈\N{NARROW NO-BREAK SPACE}"  # notebooks/sanitize.cfg knows timings by this
_MARKUP = re.compile(r"[\\`*\[\]|$~]|(?<![^\W_])_|_(?![^\W_])")  # _ inside a word is none


def number(value: float, digits: int = 3) -> str:
    """`digits` significant digits, or all those before the point."""
    if abs(value) >= 10 ** (digits - 1) or value == 0:
        return f"{value:z,.0f}"
    return f"{value:#.{digits}g}".rstrip(".")


def timing(value: float) -> str:
    """A measured time, or a ratio of times, marked so that the tests do not compare it."""
    return TIMING_MARK + number(value)


def plain(value: object) -> str:
    """Any value as one line that Markdown shows letter for letter."""
    line = " ".join(map(str, value)) if isinstance(value, tuple) else str(value)
    line = line.replace("&", "&amp;").replace("<", "&lt;").replace("\n", " ").strip()
    return _MARKUP.sub(lambda mark: f"&#{ord(mark[0])};", line)


def markdown_table(table: pd.DataFrame, digits: int = 3, timed: Collection[str] = ()) -> str:
    """The table without its index; the columns named in `timed` hold timings."""
    columns = []
    for name, values in table.items():
        columns.append([plain(name), *_column(values, digits, name in timed)])
    return "\n".join(f"| {' | '.join(row)} |" for row in zip(*columns, strict=True))


def _column(values: pd.Series, digits: int, timed: bool) -> list[str]:
    """The rule under a column's heading, and then its cells."""
    numeric = values.dtype.kind in "iuf"
    whole = numeric and (values.dropna() % 1 == 0).all()

    def cell(value: Any) -> str:
        if is_scalar(value) and pd.isna(value):
            return "–"
        if not (is_float(value) or is_integer(value)):
            return plain(value)
        if timed:
            return timing(value)
        return f"{value:,.0f}" if whole or is_integer(value) else number(value, digits)

    return ["---:" if numeric else ":---", *map(cell, values)]


def csv_table(table: pd.DataFrame) -> str:
    """The table without its index, and with no text that a spreadsheet would run as a formula."""

    def inert(value: Any) -> Any:
        return f"'{value}" if isinstance(value, str) and re.match(r"[=+\-@\t\r]", value) else value

    return table.map(inert).rename(columns=inert).to_csv(index=False, lineterminator="\n")
