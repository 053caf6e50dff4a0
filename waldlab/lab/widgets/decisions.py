"""The decision explorer: where a detector works in a photo, and how it decides one window."""

from collections.abc import Mapping
from io import BytesIO
from typing import Any

import ipywidgets
import numpy as np
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import LogNorm
from matplotlib.patches import Rectangle
from PIL import Image

from waldlab.arrays import Floats
from waldlab.datasets import sample_photo
from waldlab.datasets.images import ImageSource, read_grey
from waldlab.detection import Detector
from waldlab.detection.classifier import ACCEPTED, REJECTED
from waldlab.detection.drawing import BOX
from waldlab.detection.scan import ROUNDS, SUM, VERDICT
from waldlab.errors import InputError
from waldlab.lab import style
from waldlab.lab.plots.classifiers import threshold_line
from waldlab.lab.plots.shared import plain_log_ticks
from waldlab.lab.widgets.panel import SNUG, Panel, note, show_image
from waldlab.lab.widgets.trace import Trace

LONGEST_SIDE = 560  # larger photos are shrunk, so that a new one appears at once
TICKS = 1, 3, 10, 30, 100, 300, 1000, 3000


class DecisionExplorer(Panel):
    """Click a window of a photo to follow its sum. `photos` maps names to files or arrays."""

    def __init__(self, detector: Detector, photos: Mapping[str, ImageSource] | None = None) -> None:
        super().__init__(6.15)
        self.detector = detector
        self._photos = dict(photos or {"astronaut": sample_photo()})
        names = list(self._photos)
        self.photo = ipywidgets.Dropdown(options=names, description="photo", style=SNUG)
        self.upload = ipywidgets.FileUpload(accept="image/*", description="Your photo")
        self.size = ipywidgets.Dropdown(description="a click picks", style=SNUG)
        self.picture.cursor = "crosshair"
        self._make_axes(len(detector.classifier))
        self._open(self._photos[self.photo.value])
        self.arrange(self.photo, self.upload, self.size)

    def _make_axes(self, length: int) -> None:
        self._photo_ax = self.axes(0.2, 2.45, 3.5, 2.9, "the photo, and what is detected")
        self._work_ax = self.axes(3.85, 2.45, 3.5, 2.9, "the work spent on it")
        self._patch_ax = self.axes(0.2, 0.6, 1.3, 1.3, "the window")
        self._sum_ax = self.axes(2.3, 0.5, 5.7, 1.75)
        self._sum_ax.set(xscale="log", xlabel="weak classifiers measured", ylabel="running sum H")
        plain_log_ticks(self._sum_ax.xaxis, TICKS)
        self._sum_ax.set_xlim(0.9, 1.15 * length)

        brightest = max(length / 4, 3)
        self._colours = ScalarMappable(LogNorm(1, brightest), "magma")
        bar = self.axes(7.42, 2.65, 0.1, 2.5)
        self.figure.colorbar(self._colours, bar, label="weak classifiers a window")
        plain_log_ticks(bar.yaxis, [tick for tick in TICKS if tick <= brightest])
        self.kept.append(bar)

    def click(self, ax: Axes, x: float, y: float) -> None:
        if ax in (self._photo_ax, self._work_ax):
            self._point = x, y
            self.chosen = self.trace.at(x, y, self.size.value or None)

    def changed(self, control: Any) -> None:
        if control is self.size:
            self.click(self._photo_ax, *self._point)
        elif control is self.photo:
            self._open(self._photos[self.photo.value])
        elif self.upload.value:
            [file] = self.upload.value
            self._add(file["name"], file["content"])

    def _add(self, name: str, content: bytes) -> None:
        try:
            image = Image.open(BytesIO(content))
            image.draft("L", (LONGEST_SIDE, LONGEST_SIDE))
            self._open(image)
        except InputError as error:
            raise InputError(f"{name}: {error}") from error
        except (OSError, Image.DecompressionBombError) as error:
            raise InputError(f"{name}: not an image that can be read") from error
        self._photos[name] = self.trace.pixels
        self.photo.options = list(self._photos)
        self.photo.value = name

    def _open(self, source: ImageSource) -> None:
        image = Image.fromarray(read_grey(source))
        image.thumbnail((LONGEST_SIDE, LONGEST_SIDE))
        self.trace = trace = Trace(self.detector, np.array(image))
        self._work = trace.work()
        self._detections = self.detector.detect(trace.pixels)
        sizes = [(f"the {size:.0f} px window there", size) for size in trace.levels]
        self.size.options = [("the best window nearby", 0), *sizes]
        self.size.value = 0
        verdicts = trace.found[:, VERDICT]
        self.chosen = trace.best(np.flatnonzero(verdicts == verdicts.max()))
        self._point = tuple(trace.centres[self.chosen])

    def draw(self) -> str:
        trace = self.trace
        fate, colour = self._fate()
        patch, path = trace.window(self.chosen)
        show_image(self._patch_ax, patch)
        self._draw_photos(colour)
        self._draw_sum(path, trace.rounds[self.chosen], colour)
        return (
            f"This {trace.sizes[self.chosen]:.0f} px window {fate}.\n"
            f"The photo's {len(trace.found):,} windows need {trace.rounds.mean():.1f} on average."
        )

    def _fate(self) -> tuple[str, str]:
        """What became of the chosen window, and the colour of the class that it was given."""
        total, rounds, verdict = self.trace.found[self.chosen, [SUM, ROUNDS, VERDICT]]
        every = f"{len(self.detector.classifier)} weak classifiers"
        if verdict == ACCEPTED:
            return f"is accepted after {rounds} of {every}", style.FACE
        if verdict == REJECTED:
            return f"is rejected after {rounds} of {every}", style.BACKGROUND
        if total > self.detector.cutoff:
            return f"lasts all {every}, and passes", style.FACE
        return f"lasts all {every}, and falls short", style.BACKGROUND

    def _draw_photos(self, colour: str) -> None:
        pixels = self.trace.pixels
        show_image(self._photo_ax, pixels)
        show_image(self._work_ax, self._colours.to_rgba(self._work, bytes=True), pixels.shape)
        for box in self._detections.boxes:
            _outline(self._photo_ax, box, BOX, 1)
        for ax in self._photo_ax, self._work_ax:
            _outline(ax, self.trace.boxes[self.chosen], "white", 3.5)
            _outline(ax, self.trace.boxes[self.chosen], colour, 2)

    def _draw_sum(self, path: Floats, rounds: int, colour: str) -> None:
        ax = self._sum_ax
        steps = np.arange(1, len(path) + 1)
        floors = threshold_line(self.detector.classifier.floors)
        ceilings = threshold_line(self.detector.classifier.ceilings)
        seen = np.concatenate([[-1, 1], path[:rounds], floors, ceilings[:rounds]])
        low, high = np.nanmin(seen), np.nanmax(seen)
        bottom, top = ax.set_ylim(low - 0.25 * (high - low), high + 0.2 * (high - low))

        for line, edge, ink in (floors, bottom, style.BACKGROUND), (ceilings, top, style.FACE):
            ax.plot(steps, line, color=ink, lw=1.2)
            ax.fill_between(steps, line, edge, color=ink, alpha=0.13, lw=0)
        note(ax, 0.04, "reject below θA", style.BACKGROUND)
        if np.isfinite(ceilings).any():
            note(ax, 0.88, "accept above θB", style.FACE)
        else:
            note(ax, 0.88, "no θB: nothing is accepted early", style.FACE)

        ax.plot(steps[rounds - 1 :], path[rounds - 1 :], ":", color=style.NEUTRAL, lw=1)
        ax.plot(steps[:rounds], path[:rounds], color="black", marker=".", markevery=slice(30))
        ax.plot(rounds, path[rounds - 1], "o", color=colour, ms=9, mec="white")


def _outline(ax: Axes, box: Floats, colour: str, line_width: float) -> None:
    x, y, width, height = box
    ax.add_artist(Rectangle((x, y), width, height, fill=False, color=colour, lw=line_width))
