"""One look for every figure of the suite."""

from io import BytesIO

import matplotlib as mpl
import numpy as np
from cycler import cycler
from matplotlib.figure import Figure
from PIL import Image

# Okabe and Ito's colours, which stay apart for colour-blind readers.
FACE = "#0072B2"  # the positive class, and its acceptance threshold
BACKGROUND = "#D55E00"  # the negative class, and its rejection threshold
NEUTRAL = "#6B7280"  # undecided windows, guides and baselines
SERIES = ("#009E73", "#CC79A7", "#222222", "#E69F00", "#56B4E9", "#7B3294")  # never a class
CLASSES = {"faces": FACE, "background": BACKGROUND}

_GREYS = 64  # of a PNG's 256 colours; faces show bands with fewer


def use() -> None:
    """Make the suite's look Matplotlib's default."""
    mpl.rcParams.update(
        {
            "figure.figsize": (7.0, 3.4),
            "figure.dpi": 110,
            "figure.constrained_layout.use": True,
            "figure.constrained_layout.h_pad": 0.06,
            "figure.constrained_layout.wspace": 0.05,
            "font.size": 9.5,
            "axes.titlesize": 10.5,
            "axes.prop_cycle": cycler(color=SERIES),
            "axes.spines.top": False,
            "axes.spines.right": False,
            "axes.edgecolor": NEUTRAL,
            "axes.axisbelow": True,
            "grid.color": "#E5E7EB",
            "legend.frameon": False,
            "lines.linewidth": 1.7,
            "image.cmap": "gray",
        }
    )


def png(figure: Figure) -> bytes:
    """The figure in a palette of 256 colours, which keeps notebooks small."""
    exact = BytesIO()
    figure.savefig(exact, format="png", bbox_inches="tight", facecolor="white")
    small = BytesIO()
    _with_palette(Image.open(exact).convert("RGB")).save(small, "png", optimize=True)
    return small.getvalue()


def _with_palette(image: Image.Image) -> Image.Image:
    """Grey pixels take the last entries of the palette, and the others share the rest."""
    colours = 256 - _GREYS
    coloured = image.quantize(colours, Image.Quantize.MAXCOVERAGE, kmeans=50)
    palette = np.resize(coloured.getpalette() or [], (256, 3))
    palette[colours:] = np.linspace(0, 255, _GREYS)[:, None]

    red, green, blue = np.moveaxis(np.asarray(image), 2, 0)
    is_grey = (red == green) & (red == blue)
    grey_entries = colours + red // (256 // _GREYS)
    reduced = Image.fromarray(np.where(is_grey, grey_entries, np.asarray(coloured)))
    reduced.putpalette(palette.astype(np.uint8).tobytes())
    return reduced
