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
from waldlab.lab.uncertainty import Estimate
from waldlab.settings import Settings, within
from waldlab.toml import named, read_toml

HOLDS = "holds"
FAILS = "does not hold"
UNDECIDED = "undecided"
UNMEASURED = "not measured"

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
        for name in "section", "text", "thesis", "metric":
            if not getattr(self, name):
                raise InputError(f"{name} is missing")
        if (self.direction == "within") != (self.margin > 0):
            raise InputError("a margin above 0 goes with direction = 'within', and only with it")

    @property
    def rule(self) -> str:
        margin = f"{self.margin:g} of " if self.margin else ""
        return f"{self.direction} {margin}{self.reference:g}"

    def row(self, estimate: float, low: float, high: float) -> dict[str, str | float]:
        """Its line in a table of claims."""
        return {
            "claim": self.text,
            "thesis": self.thesis,
            "metric": self.metric,
            "holds if": self.rule,
            "ours": estimate,
            "low": low,
            "high": high,
        }

    def verdict(self, low: float, high: float) -> str:
        """It holds if the whole interval obeys the rule, and does not if none of it does."""
        least = -math.inf if self.direction == "below" else self.reference - self.margin
        most = math.inf if self.direction == "above" else self.reference + self.margin
        if least < low and high < most:
            return HOLDS
        return FAILS if high <= least or most <= low else UNDECIDED


def declared(chapter: str) -> dict[str, Claim]:
    """A chapter's claims, by id."""
    path = DECLARED / f"{chapter}.toml"
    claims = {}
    for name, values in read_toml(path).items():
        with named(f"{path}: {name}"):
            claims[name] = Claim.from_dict(values)
    return claims


def report(
    chapter: Chapter,
    measured: Mapping[str, Estimate],
    *,
    data: DataName = None,
    timed: bool = False,
) -> None:
    """Show claims with their (estimate, low, high). Only a full run judges and stores them."""
    claims = declared(chapter.name)
    rows = []
    for name, (estimate, low, high) in measured.items():
        if name not in claims:
            raise InputError(f"{name}: declare it in experiments/claims/{chapter.name}.toml first")
        if low > high:
            raise InputError(f"{name}: give (estimate, low, high), not {measured[name]}")
        row = {"id": name, **claims[name].row(estimate, low, high)}
        if chapter.full:
            row["verdict"] = claims[name].verdict(low, high)
        rows.append(row)
    caption = "The thesis's claims, with our estimate and its 95 % interval."
    name = f"claims-{next(iter(measured))}"
    chapter.table(pd.DataFrame(rows), name, caption, data=data, timed=_NUMBERS if timed else ())


def gathered(reports: Path = suite.REPORTS) -> pd.DataFrame:
    """Every declared claim, with its chapter's stored measurement and the verdict."""
    rows = []
    for chapter in sorted(path.stem for path in DECLARED.glob("*.toml")):
        measured = _stored(reports / chapter)
        for name, claim in declared(chapter).items():
            estimate, low, high = measured.get(name, (math.nan, math.nan, math.nan))
            row = {"chapter": chapter, "id": name, "section": claim.section}
            verdict = claim.verdict(low, high) if name in measured else UNMEASURED
            rows.append({**row, **claim.row(estimate, low, high), "verdict": verdict})
    return pd.DataFrame(rows)


def _stored(folder: Path) -> dict[str, Estimate]:
    """The measurements that `report` left in a chapter's results, by id."""
    return {
        row.id: (row.ours, row.low, row.high)
        for path in sorted(folder.glob("claims-*.csv"))
        for row in pd.read_csv(path, dtype={"id": str}).itertuples()
    }


def _headline(table: pd.DataFrame) -> str:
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
        f"**{_headline(table)}**",
        "A claim holds if our whole 95 % interval obeys its rule, and does not if none of it does. "
        "[docs/experiments.md](../docs/experiments.md#claims) gives the method, and how our data "
        "differs from the thesis's. Made by `python -m waldlab.lab.claims`.",
    ]
    for chapter, rows in table.groupby("chapter"):
        ours = [_with_interval(*numbers) for numbers in rows[_NUMBERS].to_numpy()]
        shown = rows.assign(ours=ours).drop(columns=["chapter", "id", "low", "high"])
        parts += [f"## [{chapter}]({chapter}/README.md)", text.markdown_table(shown)]
    return "\n\n".join(parts) + "\n"


def _with_interval(estimate: float, low: float, high: float) -> str | None:
    if math.isnan(estimate):
        return None
    return f"{text.number(estimate)} ({text.number(low)} to {text.number(high)})"


if __name__ == "__main__":
    with replacing(suite.REPORTS / "claims.md") as draft:
        draft.write_text(page(gathered()), encoding="utf-8")
