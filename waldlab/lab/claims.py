"""The thesis's claims: declared first, measured by the chapters, gathered in one table.

docs/experiments.md says how to add one.
"""

import math
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import pandas as pd

from waldlab.errors import InputError
from waldlab.files import replacing
from waldlab.lab import suite, text
from waldlab.lab.chapter import Chapter, DataName
from waldlab.settings import Settings, within
from waldlab.toml import named, read_toml

HOLDS, FAILS, UNDECIDED, UNMEASURED = "holds", "does not hold", "undecided", "not measured"
DECLARED = suite.EXPERIMENTS / "claims"
_NUMBERS = ["ours", "low", "high"]


@dataclass(frozen=True)
class Claim(Settings):
    """That `metric` lies above `reference`, below it, or within `margin` of it."""

    section: str = ""
    text: str = ""
    thesis: str = ""  # its own figure, or that it gives only a curve
    metric: str = ""
    direction: Literal["above", "below", "within"] = "above"
    reference: float = 0.0
    margin: float = within(0.0, 0, math.inf)

    def __post_init__(self) -> None:
        super().__post_init__()
        if empty := [n for n in ("section", "text", "thesis", "metric") if not getattr(self, n)]:
            raise InputError(f"{empty[0]} is missing")
        if (self.direction == "within") != (self.margin > 0):
            raise InputError("a margin above 0 goes with direction = 'within', and only with it")

    @property
    def rule(self) -> str:
        margin = f"{self.margin:g} of " if self.margin else ""
        return f"{self.direction} {margin}{self.reference:g}"

    def verdict(self, low: float, high: float) -> str:
        """It holds if the whole interval obeys the rule, and does not if none of it does."""
        least = -math.inf if self.direction == "below" else self.reference - self.margin
        most = math.inf if self.direction == "above" else self.reference + self.margin
        if least < low and high < most:
            return HOLDS
        return FAILS if high <= least or most <= low else UNDECIDED


def declared(chapter: str, folder: Path = DECLARED) -> dict[str, Claim]:
    """A chapter's claims, by id."""
    path = folder / f"{chapter}.toml"
    claims = {}
    for name, values in read_toml(path).items():
        with named(f"{path}: {name}"):
            claims[name] = Claim.from_dict(values)
    return claims


def report(
    chapter: Chapter,
    measured: Mapping[str, tuple[float, float, float]],
    *,
    data: DataName = None,
    timed: bool = False,
) -> None:
    """Show claims with their (estimate, low, high). Only a full run judges and stores them."""
    claims, rows = declared(chapter.name), []
    for name, (estimate, low, high) in measured.items():
        if name not in claims:
            raise InputError(f"{name}: declare it in experiments/claims/{chapter.name}.toml first")
        if low > high:
            raise InputError(f"{name}: give (estimate, low, high), not {measured[name]}")
        claim = claims[name]
        rows.append(
            {"id": name, "claim": claim.text, "thesis": claim.thesis, "metric": claim.metric}
            | {"holds if": claim.rule, "ours": estimate, "low": low, "high": high}
            | ({"verdict": claim.verdict(low, high)} if chapter.full else {})
        )
    caption = "The thesis's claims, with our estimate and its 95 % interval."
    name = f"claims-{next(iter(measured))}"
    chapter.table(pd.DataFrame(rows), name, caption, data=data, timed=_NUMBERS if timed else ())


def gathered(folder: Path = DECLARED, reports: Path = suite.REPORTS) -> pd.DataFrame:
    """Every declared claim, with its chapter's stored measurement and the verdict."""
    rows = []
    for chapter in sorted(path.stem for path in folder.glob("*.toml")):
        measured = {
            row["id"]: [float(row[column]) for column in _NUMBERS]
            for path in sorted(reports.glob(f"{chapter}/claims-*.csv"))
            for row in pd.read_csv(path, dtype={"id": str}).to_dict("records")
        }
        for name, claim in declared(chapter, folder).items():
            numbers = measured.get(name, [math.nan] * 3)
            verdict = claim.verdict(*numbers[1:]) if name in measured else UNMEASURED
            rows.append(
                {"chapter": chapter, "id": name, "section": claim.section, "claim": claim.text}
                | {"thesis": claim.thesis, "metric": claim.metric, "holds if": claim.rule}
                | dict(zip(_NUMBERS, numbers, strict=True))
                | {"verdict": verdict}
            )
    return pd.DataFrame(rows)


def headline(table: pd.DataFrame) -> str:
    counts = Counter(table["verdict"])
    unmeasured = f"; {counts[UNMEASURED]} are not measured" if counts[UNMEASURED] else ""
    return (
        f"Of {len(table)} claims, {counts[HOLDS]} hold, {counts[FAILS]} do not and "
        f"{counts[UNDECIDED]} are undecided{unmeasured}."
    )


def page(table: pd.DataFrame) -> str:
    """The text of reports/claims.md."""
    parts = [
        "# The thesis's claims",
        f"**{headline(table)}**",
        "A claim holds if our whole 95 % interval obeys its rule, and does not if none of it does. "
        "[docs/experiments.md](../docs/experiments.md#claims) gives the method, and how our data "
        "differs from the thesis's. Made by `python -m waldlab.lab.claims`.",
    ]
    for chapter, rows in table.groupby("chapter"):
        ours = [
            "{} ({} to {})".format(*map(text.number, numbers)) if pd.notna(numbers[0]) else None
            for numbers in rows[_NUMBERS].to_numpy()
        ]
        shown = rows.assign(ours=ours).drop(columns=["chapter", "id", "low", "high"])
        parts += [f"## [{chapter}]({chapter}/README.md)", text.markdown_table(shown)]
    return "\n\n".join(parts) + "\n"


if __name__ == "__main__":
    with replacing(suite.REPORTS / "claims.md") as draft:
        draft.write_text(page(gathered()), encoding="utf-8")
