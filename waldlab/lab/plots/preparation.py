"""Average faces, the laws of their shapes, and the zone around a face that is no background."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap
from matplotlib.patches import Rectangle

from waldlab.arrays import Array, Floats
from waldlab.datasets.annotated import Photo
from waldlab.datasets.backgrounds import is_background
from waldlab.datasets.boxes import around
from waldlab.lab import style
from waldlab.lab.plots.shared import picture, thinned


def window(ax: Axes, values: Array, title: str, **look: Any) -> Axes:
    """An average face or a map over the window, on which points in its pixels can be plotted."""
    height, width = values.shape
    picture(ax, values, title, extent=(0, width, height, 0), **look)
    ax.set(xlim=(0, width), ylim=(height, 0))
    return ax


def landmark_cloud(ax: Axes, landmarks: Floats, most: int = 400) -> Axes:
    """Dots on the (n, 4, 2) landmarks of some of the faces."""
    shown = thinned(landmarks, most).reshape(-1, 2)
    ax.plot(*shown.T, ".", color=style.SERIES[3], ms=1.5, mew=0)
    return ax


def fitted_laws(ax: Axes, values: Floats, laws: Mapping[str, Any], label: str) -> Axes:
    """A histogram under the densities of frozen SciPy distributions."""
    low, high = np.quantile(values, [0.002, 0.998])
    edges = np.linspace(low, high, 48)
    densities = np.histogram(values, edges)[0] / len(values) / np.diff(edges)
    ax.stairs(densities, edges, fill=True, color=style.FACE, alpha=0.35, label="faces")
    xs = np.linspace(edges[0], edges[-1], 400)
    for (name, law), line in zip(laws.items(), ("-", "--", ":"), strict=False):
        ax.plot(xs, law.pdf(xs), line, color=style.SERIES[2], lw=1.3, label=name)
    ax.set(xlabel=label, ylabel="density")
    ax.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=3, columnspacing=1)
    return ax


def kept_out(ax: Axes, size: float, k_in: float, k_out: float) -> Axes:
    """Where the centre of a window `size` times as wide as a face may lie, to be background."""
    face = Photo("face", np.zeros((1, 1), np.uint8), np.array([[-0.5, -0.5, 1, 1]]))
    steps = np.linspace(-1.2, 1.2, 241)
    middles = np.stack(np.meshgrid(steps, steps), axis=2).reshape(-1, 2)
    clear = is_background(around(middles, np.full_like(middles, size)), face, k_in, k_out)
    colours = ListedColormap(["white", style.BACKGROUND])
    ground = clear.reshape(len(steps), len(steps))
    ax.imshow(ground, colours, vmin=0, vmax=1, alpha=0.3, extent=(-1.2, 1.2, -1.2, 1.2))
    ax.add_patch(Rectangle((-0.5, -0.5), 1, 1, fill=False, color=style.FACE, lw=2))
    ax.add_patch(Rectangle((-size / 2, -size / 2), size, size, fill=False, color="black", ls="--"))
    ax.set(xlabel="face widths", xticks=[-1, 0, 1], yticks=[-1, 0, 1])
    ax.set_title(f"a window of {size:g} × the face", fontsize=9.5)
    return ax
