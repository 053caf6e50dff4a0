"""The feature browser: what one Haar feature sees, and the weak classifier that it makes."""

from typing import Any

import ipywidgets
import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import Rectangle

from waldlab.arrays import Floats, Integers, Pixels
from waldlab.features import BINS, Haar, Windows
from waldlab.features.haar import KINDS
from waldlab.features.search import Weighted, judge
from waldlab.lab import style
from waldlab.lab.plots.shared import thinned
from waldlab.lab.widgets.panel import SNUG, Panel, note, show_image
from waldlab.learning import Config, boosting

MOST_EXAMPLES = 5000  # of each class
ANY_KIND = -1


class FeatureBrowser(Panel):
    """Page through `features` Haar features, best first, on (n, height, width) patches."""

    def __init__(self, faces: Pixels, background: Pixels, features: int = 2000) -> None:
        super().__init__(3.1)
        faces = thinned(faces, MOST_EXAMPLES)
        background = thinned(background, MOST_EXAMPLES)
        self._family = family = Haar(width=faces.shape[2], height=faces.shape[1])
        windows = Windows.of_patches(family, np.concatenate([faces, background]))
        self._classes = _evenly(windows[: len(faces)]), _evenly(windows[len(faces) :])
        mean = faces.mean(0)
        self._mean_face = np.interp(mean, (mean.min(), mean.max()), (40, 215)).astype(np.uint8)

        shapes = np.random.default_rng(0).permutation(family.shapes())[:features]
        _, z = judge(family, family.features_of(shapes), self._classes)
        order = z.argsort(kind="stable")
        self._shapes = shapes[order]
        self._z = z[order]
        self.shape = self._shapes[0].copy()  # kind, x, y, and one box's width and height

        kinds = {name: kind for kind, name in enumerate(KINDS) if kind in shapes[:, 0]}
        options = [("any", ANY_KIND), *kinds.items()]
        self.kind = ipywidgets.Dropdown(options=options, description="kind", style=SNUG)
        self.rank = ipywidgets.IntSlider(1, min=1, max=len(shapes), description="rank", style=SNUG)
        self.rank.layout.width = "480px"
        self.picture.cursor = "crosshair"
        self._make_axes()
        self.arrange(self.kind, self.rank)

    def _make_axes(self) -> None:
        self._face_ax = self.axes(0.15, 0.5, 1.9, 1.9, "the mean face: click it")
        self._bins_ax = self.axes(2.85, 0.5, 2.35, 1.9, "the classes' responses")
        self._votes_ax = self.axes(5.9, 0.5, 2.2, 1.9, "the weak classifier")
        self._bins_ax.set(xlabel="bin", ylabel="share of the class", xlim=(-0.5, BINS - 0.5))
        self._votes_ax.set(xlabel="bin", ylabel="vote", xlim=(-0.5, BINS - 0.5), ylim=(-3.5, 3.5))

    def changed(self, control: Any) -> None:
        shapes = self._shapes
        if self.kind.value != ANY_KIND:
            shapes = shapes[shapes[:, 0] == self.kind.value]
        if control is self.kind:
            self.rank.value = 1
            self.rank.max = len(shapes)
        self.shape = shapes[self.rank.value - 1].copy()

    @property
    def _kind_name(self) -> str:
        return list(KINDS)[self.shape[0]]

    @property
    def _grid(self) -> Integers:
        """The weight of each of the feature's boxes, (rows, columns)."""
        return np.array(KINDS[self._kind_name])

    def click(self, ax: Axes, x: float, y: float) -> None:
        if ax is self._face_ax:
            size = self.shape[3:] * self._grid.shape[::-1]
            room = (self._family.width, self._family.height) - size
            self.shape[1:3] = np.rint([x, y] - size / 2).clip(0, room)

    def draw(self) -> str:
        unfitted = self._family.features_of(self.shape[None])
        feature, [z] = judge(self._family, unfitted, self._classes)
        faces, background = (boosting.bin_weights(feature, side) for side in self._classes)
        self._draw_feature()
        self._draw_bins(faces, background)
        rank = 1 + (self._z < z - 1e-9).sum()
        return (
            f"This “{self._kind_name}” feature has Z = {z:.3f}, where 1 is useless. "
            f"It ranks {rank:,} of {len(self._z):,}."
        )

    def _draw_feature(self) -> None:
        show_image(self._face_ax, self._mean_face)
        _, x, y, width, height = self.shape
        for (row, column), weight in np.ndenumerate(self._grid):
            corner = x + column * width, y + row * height
            fill = "white" if weight > 0 else "black"
            box = Rectangle(corner, width, height, fc=fill, ec=style.SERIES[3], alpha=0.7)
            self._face_ax.add_artist(box)

    def _draw_bins(self, faces: Floats, background: Floats) -> None:
        edges = np.arange(BINS + 1) - 0.5
        self._bins_ax.stairs(faces, edges, fill=True, color=style.FACE, alpha=0.5)
        self._bins_ax.stairs(background, edges, fill=True, color=style.BACKGROUND, alpha=0.5)
        self._bins_ax.set_ylim(0, max(0.35, 1.3 * faces.max(), 1.3 * background.max()))
        note(self._bins_ax, 0.92, "faces", style.FACE)
        note(self._bins_ax, 0.82, "background", style.BACKGROUND)

        votes = boosting.votes(faces, background, Config.smoothing)
        self._votes_ax.stairs(votes.clip(min=0), edges, fill=True, color=style.FACE)
        self._votes_ax.stairs(votes.clip(max=0), edges, fill=True, color=style.BACKGROUND)


def _evenly(windows: Windows) -> Weighted:
    return Weighted(windows, np.full(len(windows), 1 / len(windows)))
