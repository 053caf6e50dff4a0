"""What every chapter starts with: its profile, its data, and a way to show results.

docs/notebooks.md describes the convention.
"""

import re
from base64 import b64encode
from collections.abc import Collection
from pathlib import Path
from typing import Any, TypeVar

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from IPython.display import display
from matplotlib.figure import Figure
from matplotlib.image import AxesImage, BboxImage, FigureImage

from waldlab import datasets
from waldlab.arrays import Pixels
from waldlab.datasets import Dataset
from waldlab.detection import Detector
from waldlab.errors import InputError
from waldlab.lab import style, suite, text
from waldlab.lab.results import Results
from waldlab.learning import Training

Value = TypeVar("Value")
DataName = str | Dataset | None

_SAMPLE_TEST_SHARE = 0.3


class Chapter:
    """One run of a notebook. Making it applies the plot style and checks the data."""

    experiments = suite.EXPERIMENTS

    def __init__(self, name: str, profile: str = "quick", data: str = "", out: str = "") -> None:
        self.name = name
        self.full = suite.is_full(profile)
        self.data = suite.data_folder(data)
        self._out = suite.out_folder(out) / name
        self._loaded: list[str] = []
        if self.full:
            self._require_data()
            self._results = Results(self._out / "results")
            self._results.clear()
        else:
            self._results = Results(suite.REPORTS / name)
        style.use()

    def _require_data(self) -> None:
        from waldlab.lab.notebook import Notebook  # nbformat takes a second to import

        source = suite.NOTEBOOKS / f"{self.name}.ipynb"
        if source.is_file():
            datasets.require(self.data, *Notebook.read(source).needs)

    def pick(self, *, quick: Value, full: Value) -> Value:
        return full if self.full else quick

    @property
    def out(self) -> Path:
        """A folder for the files that this chapter writes."""
        self._out.mkdir(parents=True, exist_ok=True)
        return self._out

    @property
    def data_name(self) -> str:
        """The sample set, or the real sets that were asked for so far."""
        if not self.full:
            return "sample set"
        return ", ".join(self._loaded) or "simulation"

    def path(self, name: str) -> Path:
        """Where a real data set is."""
        datasets.require(self.data, name)
        if name not in self._loaded:
            self._loaded.append(name)
        return self.data / name

    def training_set(self, *names: str, scenes: int = 300) -> Dataset:
        """The named sets merged and decoded; if quick, the training side of `scenes` scenes."""
        if not self.full:
            return datasets.sample_set(scenes).split(_SAMPLE_TEST_SHARE)[0]
        first, *others = (datasets.load_dataset(self.path(name)) for name in names)
        return sum(others, first).decoded()

    def test_set(self, name: str, scenes: int = 300) -> Dataset:
        """The named set, decoded; if quick, scenes that share no face with `training_set`."""
        if not self.full:
            return datasets.sample_set(scenes).split(_SAMPLE_TEST_SHARE)[1]
        return datasets.load_dataset(self.path(name)).decoded()

    def backgrounds(self, scenes: int = 100) -> Dataset:
        """Photos without faces, decoded."""
        if not self.full:
            return datasets.sample_backgrounds(scenes)
        return datasets.load_backgrounds(self.path("backgrounds")).decoded()

    def patches(self, scenes: int = 600) -> tuple[Pixels, Pixels]:
        """(faces, non_faces) as (n, 16, 16)."""
        if not self.full:
            return datasets.sample_patches(scenes)
        with np.load(self.path("patches_16x16.npz")) as stored:
            return stored["faces"], stored["non_faces"]

    def figure(
        self,
        figure: Figure,
        name: str,
        caption: str,
        *,
        data: DataName = None,
        photos: bool | None = None,
    ) -> None:
        """Show a figure with its data's name on it, and store it or show its stored twin.

        A figure that holds an image must say whether it shows `photos` or crops of them. Those
        are never stored, since the real sets may not be passed on.
        """
        images = figure.findobj(lambda part: isinstance(part, AxesImage | BboxImage | FigureImage))
        if photos is None and images:
            raise InputError(
                f"{name}: the figure holds an image; pass photos=True if it shows any photo or "
                "crop, or photos=False for averages, maps and drawings"
            )
        picture = self._stamped(figure, data)
        display(_picture(picture, caption), raw=True)
        _show(caption)
        if not photos:
            self._keep(name, f"![{name}]({name}.png)\n\n{caption}", data, {f"{name}.png": picture})

    def table(
        self,
        table: pd.DataFrame,
        name: str,
        caption: str,
        *,
        data: DataName = None,
        digits: int = 3,
        timed: Collection[str] = (),
    ) -> None:
        """Show a table, and store it or show its stored twin. `timed` names columns of timings."""
        only_counts = pd.api.types.is_integer_dtype(table.index) and not any(table.index.names)
        if not only_counts:
            table = table.reset_index(names=[level or " " for level in table.index.names])
        if unknown := set(timed) - set(table.columns):
            raise InputError(f"{name}: `timed` names no column of the table: {sorted(unknown)}")
        rows = text.markdown_table(table, digits, timed)
        _show(f"{caption} *Data: {text.plain(self._named(data))}.*\n\n{rows}")
        csv = text.csv_table(table).encode()
        self._keep(name, f"{caption}\n\n{rows}", data, {f"{name}.csv": csv})

    def finding(self, sentence: str, name: str, *, data: DataName = None) -> None:
        """Show a computed conclusion, and store it or show its stored twin."""
        label = "Finding" if self.full else "This quick run"
        _show(f"**{label}** ({text.plain(self._named(data))}). {sentence}")
        self._keep(name, sentence, data, {})

    def widget(self, widget: Any, still: Figure, caption: str, *, data: DataName = None) -> None:
        """Show a live widget; a reader without a kernel sees the figure `still` in its place."""
        display(self._live(widget, still, caption, data), raw=True)
        _show(caption)

    def watch(self, training: Training, caption: str, *, data: DataName = None) -> Detector:
        """Train with live curves and a Stop button. The finished curves are the still figure."""
        from waldlab.lab.widgets import LiveTraining  # slow to import, and few chapters need it

        live = LiveTraining(training)
        shown = display(self._live(live, live.still(), caption, data), raw=True, display_id=True)
        _show(caption)
        detector = live.run()
        if shown:  # there is none outside a notebook
            shown.update(self._live(live, live.still(), caption, data), raw=True)
        return detector

    def _live(self, widget: Any, still: Figure, caption: str, data: DataName) -> dict[str, Any]:
        view = {"version_major": 2, "version_minor": 0, "model_id": widget.model_id}
        return {suite.WIDGET: view, **_picture(self._stamped(still, data), caption)}

    def _named(self, data: DataName) -> str:
        return data.name if isinstance(data, Dataset) else data or self.data_name

    def _stamped(self, figure: Figure, data: DataName) -> bytes:
        stamp = figure.text(1, 0, f"Data: {self._named(data)}", ha="right", va="top")
        stamp.set(fontsize=8, color=style.NEUTRAL, parse_math=False)
        picture = style.png(figure)
        stamp.remove()
        plt.close(figure)
        return picture

    def _keep(self, name: str, markdown: str, data: DataName, files: dict[str, bytes]) -> None:
        """Store a result of the full profile, or follow a quick one with the stored one."""
        if not re.fullmatch(r"[\w-]+", name):
            raise InputError(f"{name!r}: a result's name may hold only letters, digits, _ and -")
        if not self.full:
            self._show_stored(name)
            return
        heading = (
            f"# {self.name}: the full profile\n\n"
            f"Made by `waldlab run {self.name} --profile full --update`."
        )
        labelled = f"**Full profile** ({text.plain(self._named(data))}).\n\n{markdown}"
        self._results.add(name, labelled, files, heading)

    def _show_stored(self, name: str) -> None:
        stored = "*No full-profile result is stored for this.*"
        if name in self._results.entries:
            stored = self._results.embedded(name).replace("**Full", "**Stored full", 1)
        # As a tag, since nbconvert finds no table behind Markdown's own quotation marks.
        _show(f"<blockquote>\n\n{stored}\n\n</blockquote>")


def _picture(png: bytes, caption: str) -> dict[str, str]:
    return {"image/png": b64encode(png).decode(), "text/plain": caption}


def _show(markdown: str) -> None:
    display({"text/markdown": markdown}, raw=True)
