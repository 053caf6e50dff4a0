"""Estimated angles against true ones."""

import numpy as np
from matplotlib.axes import Axes

from waldlab.arrays import Floats
from waldlab.lab import style


def against_yaw(ax: Axes, yaws: Floats, values: Floats, label: str) -> Axes:
    """A dot for each face, moved a little sideways, since labels come in steps."""
    sideways = np.random.default_rng(0).uniform(-2.5, 2.5, len(yaws))
    ax.plot(yaws + sideways, values, ".", color=style.FACE, ms=4, alpha=0.5, mew=0)
    reach = 15 * round(abs(yaws).max() / 15)
    ticks = range(-reach, reach + 1, 15 if reach <= 45 else 30)
    ax.set(xlabel="labelled yaw (°)", ylabel=label, xticks=ticks)
    return ax


def estimates(ax: Axes, yaws: Floats, estimated: Floats, title: str) -> Axes:
    """Estimates against labels, with the line on which they would agree. NaN is a missed face."""
    against_yaw(ax, yaws, estimated, "estimated yaw (°)")
    ax.axline((0, 0), slope=1, color=style.NEUTRAL, lw=1)
    ax.set_title(f"{title}: {np.nanmean(abs(estimated - yaws)):.1f}° off")
    return ax
