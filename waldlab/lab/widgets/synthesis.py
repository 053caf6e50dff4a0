"""The synthesis playground: the copies that training would make of one object."""

from dataclasses import replace

import ipywidgets
import numpy as np

from waldlab.datasets import Dataset
from waldlab.datasets.objects import Objects
from waldlab.datasets.synthesis import Copies, Frame, Synthesis, plan
from waldlab.datasets.wear import worn
from waldlab.errors import InputError
from waldlab.lab import style
from waldlab.lab.widgets.panel import SNUG, Panel, show_image

ROWS, COLUMNS = 4, 7
FRAME = Frame()
MOST_OBJECTS = 200
SLIDER_LOOK = {"style": {"description_width": "55px"}, "layout": {"width": "280px"}}
# Each setting's largest value and step.
SLIDERS = {
    "roll": (30, 0.5),
    "scale": (0.5, 0.01),
    "shift": (6, 0.25),
    "identity": (0.4, 0.01),
    "blur": (1, 0.05),
    "relight": (1, 0.05),
    "cover": (1, 0.05),
}


class SynthesisPlayground(Panel):
    """Sliders for the settings of `Synthesis`. `synthesis` holds them, ready for a `Config`."""

    def __init__(self, dataset: Dataset, synthesis: Synthesis | None = None) -> None:
        super().__init__(3.0)
        self._dataset = dataset
        self._objects = Objects.of(dataset)[:MOST_OBJECTS]
        if not len(self._objects):
            raise InputError(f"{dataset.name} has no labelled objects")
        self._start = synthesis or Synthesis()
        self.which = ipywidgets.IntSlider(
            1, min=1, max=len(self._objects), description="object", **SLIDER_LOOK
        )
        self.controls = _controls(self._start)
        self._photo_ax = self.axes(0.1, 0.1, 2.25, 2.25, "where the copies are cut")
        self._copies_ax = self.axes(2.5, 0.1, 4.0, 2.25, f"{ROWS * COLUMNS} copies")
        self._mean_ax = self.axes(6.65, 0.5, 1.45, 1.45, "their average")
        self.arrange(self.which, *self.controls.values())

    @property
    def synthesis(self) -> Synthesis:
        return replace(self._start, **{name: own.value for name, own in self.controls.items()})

    def draw(self) -> str:
        # The same draws every time, so that a slider changes each copy gradually.
        rng = np.random.default_rng(0)
        count = ROWS * COLUMNS
        synthesis = replace(self.synthesis, copies=count)
        first = (self.which.value - 1) * count
        copies = plan(self._objects, synthesis, FRAME, rng)[first : first + count]
        self.patches = worn(copies.patches(self._dataset, synthesis.cap), synthesis, rng)

        self._draw_outlines(copies)
        framed = np.pad(self.patches, [(0, 0), (1, 1), (1, 1)], constant_values=255)
        show_image(self._copies_ax, np.block([list(row) for row in np.split(framed, ROWS)]))
        show_image(self._mean_ax, self.patches.mean(0).round().astype(np.uint8))
        return (
            f"Copies of object {self.which.value} differ from their average by "
            f"{self.patches.std(0).mean():.1f} grey levels."
        )

    def _draw_outlines(self, copies: Copies) -> None:
        """The photo around the object, with the edge of each copy's window."""
        pixels = self._dataset.photos[copies.objects.photos[0]].pixels()
        x, y, width, height = copies.objects.boxes[0]
        side = int(2.2 * max(width, height))
        left = max(int(x + (width - side) / 2), 0)
        top = max(int(y + (height - side) / 2), 0)
        show_image(self._photo_ax, pixels[top : top + side, left : left + side])

        right, bottom = FRAME.width, FRAME.height
        corners = np.array([[0, right, right, 0, 0], [0, 0, bottom, bottom, 0], [1, 1, 1, 1, 1]])
        outlines = copies.maps @ corners  # (copies, x and y, corners)
        xs, ys = outlines.transpose(1, 2, 0)
        self._photo_ax.plot(xs - left, ys - top, color=style.SERIES[3], lw=0.6, alpha=0.8)


def _controls(start: Synthesis) -> dict[str, ipywidgets.ValueWidget]:
    """A control for each setting, by its name."""
    controls = {}
    for name, (most, step) in SLIDERS.items():
        value = getattr(start, name)
        if isinstance(value, int | float):  # a fitted law has no slider
            controls[name] = ipywidgets.FloatSlider(
                value, min=0, max=max(most, value), step=step, description=name, **SLIDER_LOOK
            )
    controls["normalisation"] = ipywidgets.Dropdown(
        options=["none", "rotation", "affine"],
        value=start.normalisation,
        description="normalisation",
        style=SNUG,
        layout={"width": "185px"},
    )
    controls["mirror"] = ipywidgets.Checkbox(
        start.mirror, description="mirror", indent=False, layout={"width": "80px"}
    )
    return controls
