"""Small things that figures on any subject need."""

import math
from collections.abc import Sequence
from typing import Any

from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.ticker import LogLocator, NullLocator

from waldlab.arrays import Array


def picture(ax: Axes, image: Any, title: str = "", **look: Any) -> Axes:
    """An image without axes. `look` goes to `imshow`."""
    ax.imshow(image, **look)
    ax.set_title(title, fontsize=9.5)
    ax.set_axis_off()
    return ax


def plain_log_ticks(axis: Axis, ticks: Sequence[float] = ()) -> None:
    """Write 1,000 for 10³ on a logarithmic axis. Without `ticks`, call it once all is drawn."""
    if ticks:
        axis.set_ticks(ticks)
    else:
        low, high = axis.get_view_interval()
        multiples = (1, 2, 5) if high / low < 300 else (1,)
        axis.set_major_locator(LogLocator(subs=multiples, numticks=12))
    axis.set_major_formatter("{x:,g}")
    axis.set_minor_locator(NullLocator())


def thinned(rows: Array, most: int) -> Array:
    """At most so many of the rows, evenly spaced."""
    return rows[:: math.ceil(len(rows) / most)]
