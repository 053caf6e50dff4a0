"""The study of the thesis's experiments: its tables, and its place in a chapter (notebook 08)."""

from collections.abc import Sequence

import pandas as pd

from waldlab.lab import suite, text
from waldlab.lab.chapter import Chapter
from waldlab.lab.sweeps import Runs
from waldlab.lab.sweeps.comparison import Arm, compared, early

THESIS_WINDOWS = 20.177169  # millions, in the thesis's 500 photos without faces
_CELLS = {
    "FN": ("mit_cmu", "FN"),
    "TP": ("mit_cmu", "TP"),
    "speed on faces": ("mit_cmu", "speed"),
    "FP": ("background", "FP"),
    "TN": ("background", "TN"),
    "speed on background": ("background", "speed"),
}


class StudyChapter(Chapter):
    """A chapter with results that have no quick version."""

    def makes(self, *names: str) -> bool:
        """True in the full profile. The quick one shows these stored results in their place."""
        if not self.full:
            for name in names:
                self._show_stored(name)
        return self.full

    def keep_runs(self, runs: Runs, name: str, data: str) -> None:
        """Store the table of runs, which is too wide to show."""
        table = runs.table()
        minutes = table.drop_duplicates("id")["cpu_seconds"].sum() / 60
        sentence = (
            f"The study has {len(table)} runs of {len(runs)} arms, listed in "
            f"`reports/{self.name}/{name}.csv`. They took {text.timing(minutes)} CPU minutes."
        )
        self.finding(sentence, name, data=data)
        rounded = table.round({column: 6 for column in table if column != "beta"})
        self._keep(name, sentence, data, {f"{name}.csv": text.csv_table(rounded).encode()})


def beside_the_thesis(runs: Runs) -> pd.DataFrame:
    """Rows of the thesis's tables. A cell is our mean over seeds, and its figure in brackets."""
    table = pd.read_csv(suite.EXPERIMENTS / "thesis-tables.csv")
    for column, (photos, what) in _CELLS.items():
        table[column] = [
            _cell(what, _mean(runs[arm], photos, what, length), theirs)
            for arm, length, theirs in table[["arm", "length", column]].to_numpy()
        ]
    return table[["arm", "length", *_CELLS, "experiment"]]


def error_rates(runs: Runs, arms: Sequence[str]) -> pd.DataFrame:
    """Nominal and achieved α and β on the held-out photos, and how far the bootstrap went."""
    rows = {}
    for name in arms:
        arm = runs[name]
        settings = arm[0].task.settings
        explored = [run.history["faces_explored"].iloc[-1] for run in arm]
        rows[name] = {
            "α (%)": 100 * settings["alpha"],
            "faces rejected (%)": _mean(arm, "held_out", "FN"),
            "β (a million)": 1e6 * settings["beta"],
            "background accepted (a million)": _mean(arm, "background", "FP"),
            "faces accepted (%)": _mean(arm, "held_out", "TP"),
            "faces explored": sum(explored) // len(explored),
        }
    return pd.DataFrame.from_dict(rows, "index").rename_axis("arm")


def costs(runs: Runs, arms: Sequence[str]) -> pd.DataFrame:
    """Recall against the first arm's, with misses on crops and the work on background."""
    cells = {
        "FN, held out (%)": ("held_out", "FN"),
        "FN, MIT+CMU (%)": ("mit_cmu", "FN"),
        "TN (%)": ("background", "TN"),
        "speed": ("background", "speed"),
    }
    means = {name: [_mean(runs[arm], *at) for arm in arms] for name, at in cells.items()}
    return compared(runs, arms[0], arms).assign(**means)


def _mean(arm: Arm, photos: str, what: str, length: int | None = None) -> float:
    return early(arm, photos, what, length)[0].mean()


def _cell(what: str, ours: float, theirs: float) -> str:
    if what == "FP":  # ours is a rate, and the thesis's a count
        ours *= THESIS_WINDOWS
    digits = {"FP": 0, "TN": 2}.get(what, 1)
    quoted = "–" if pd.isna(theirs) else f"{theirs:g}"
    return f"{ours:.{digits}f} ({quoted})"
