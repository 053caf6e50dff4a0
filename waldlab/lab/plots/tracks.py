"""A tracker's boxes on their frames, still and moving."""

from collections.abc import Mapping
from io import BytesIO

from matplotlib.axes import Axes
from PIL import Image, ImageDraw

from waldlab.arrays import Boxes, Pixels
from waldlab.lab.plots.shared import picture

Tracks = Mapping[str, Boxes]  # a colour, and a box for each frame


def tracked_frame(ax: Axes, frames: Pixels, tracks: Tracks, index: int) -> Axes:
    return picture(ax, _drawn(frames, tracks, index), f"frame {index + 1}")


def film(frames: Pixels, tracks: Tracks) -> bytes:
    """An animated PNG, which plays in a notebook and in the report without a kernel or script."""
    pictures = [_drawn(frames, tracks, index) for index in range(len(frames))]
    palette = pictures[len(pictures) // 2].quantize(20, Image.Quantize.MAXCOVERAGE)
    first, *rest = (own.quantize(palette=palette, dither=Image.Dither.NONE) for own in pictures)
    file = BytesIO()
    first.save(file, "png", save_all=True, append_images=rest, duration=100, loop=0)
    return file.getvalue()


def _drawn(frames: Pixels, tracks: Tracks, index: int) -> Image.Image:
    """The frame at twice its size. Each track's box is a little larger, so that none is hidden."""
    image = Image.fromarray(frames[index]).convert("RGB")
    pen = ImageDraw.Draw(image)
    for number, (colour, boxes) in enumerate(tracks.items()):
        x, y, width, height = boxes[index]
        gap = 2 * number
        corners = x - gap - 1, y - gap - 1, x + width + gap, y + height + gap
        pen.rectangle(corners, outline=colour, width=2)
    return image.resize((2 * image.width, 2 * image.height), Image.Resampling.NEAREST)
