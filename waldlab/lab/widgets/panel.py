"""What the widgets share: controls above one figure, which is redrawn in place."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager
from io import BytesIO
from typing import Any

import anywidget
import ipywidgets
import traitlets
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from PIL import Image

from waldlab.errors import InputError

WIDTH = 8.2  # inches
DPI = 110
SNUG = {"description_width": "initial"}


class Picture(anywidget.AnyWidget):
    """An image that reports clicks as shares of its width and height."""

    png = traitlets.Bytes().tag(sync=True)
    alt = traitlets.Unicode().tag(sync=True)
    cursor = traitlets.Unicode("default").tag(sync=True)

    # A canvas keeps the old frame until the new one is decoded, so nothing flickers.
    _esm = """
    export default { render({ model, el }) {
        const canvas = el.appendChild(document.createElement("canvas"));
        canvas.className = "waldlab-picture";
        canvas.role = "img";
        canvas.style.cssText = `max-width: 100%; cursor: ${model.get("cursor")}`;
        canvas.onclick = (event) => model.send(
            [event.offsetX / canvas.clientWidth, event.offsetY / canvas.clientHeight]);
        let newest = 0;
        async function paint() {
            const turn = ++newest;
            const frame = await createImageBitmap(new Blob([model.get("png")]));
            if (turn === newest) {
                [canvas.width, canvas.height] = [frame.width, frame.height];
                canvas.getContext("2d").drawImage(frame, 0, 0);
                canvas.ariaLabel = model.get("alt");
            }
            frame.close();
        }
        model.on("change:png", paint);
        paint();
    } }
    """


class Panel(ipywidgets.VBox):
    """A subclass makes its axes, gives `draw`, and calls `arrange` with its controls."""

    def __init__(self, height: float) -> None:
        super().__init__()
        # Laying a figure out takes longer than drawing it, and would make the axes jump.
        self.figure = Figure((WIDTH, height), DPI, facecolor="white")
        self.figure.set_layout_engine("none")
        self._canvas = FigureCanvasAgg(self.figure)
        self._title = self.figure.text(0.5, 1 - 0.1 / height, "", ha="center", va="top")
        self._title.set(fontsize=10.5, parse_math=False)
        self.picture = Picture()
        self.problem = ipywidgets.Label(style={"text_color": "#B91C1C"})
        self.kept: list[Axes] = []  # axes that are drawn once, such as a colour bar
        self._changing = False
        self.picture.on_msg(self._clicked)

    def draw(self) -> str:
        """Plot the present state on the emptied axes, and return a sentence that sums it up."""
        raise NotImplementedError

    def click(self, ax: Axes, x: float, y: float) -> None:
        """Answer a click at (x, y) in the data of `ax`."""

    @property
    def summary(self) -> str:
        return self._title.get_text()

    def still(self) -> Figure:
        """The figure as it stands, for `Chapter.widget`."""
        return self.figure

    def axes(
        self, left: float, bottom: float, width: float, height: float, title: str = ""
    ) -> Axes:
        """New axes, placed in inches."""
        across, down = self.figure.get_size_inches()
        ax = self.figure.add_axes((left / across, bottom / down, width / across, height / down))
        # A title at a fixed height spares Matplotlib measuring the axes at every draw.
        ax.set_title(title, y=1, fontsize=9.5)
        return ax

    def arrange(self, *controls: Any) -> None:
        """Put the controls above the picture, and redraw whenever one of them changes."""
        for control in controls:
            control.observe(self._moved, "value")
        row = ipywidgets.HBox(controls, layout={"flex_flow": "row wrap", "grid_gap": "0 12px"})
        self.layout.max_width = f"{round(WIDTH * DPI) + 8}px"
        self.children = [row, self.picture, self.problem]
        self.refresh()
        # What imports and Numba leave in memory makes a full collection due, which takes longer
        # than a move. Moves add too little to bring on the next one, so have it done with now.
        gc.collect()

    def changed(self, control: Any) -> None:
        """Do what a control's new value calls for, before the figure is drawn."""

    @contextmanager
    def changing(self) -> Iterator[None]:
        """Draw once after several changes. Bad input is shown, since a callback has no cell."""
        self._changing = True
        try:
            yield
            self.refresh()
            self.problem.value = ""
        except InputError as error:
            self.problem.value = str(error)
        finally:
            self._changing = False

    def refresh(self) -> None:
        for ax in set(self.figure.axes) - set(self.kept):  # `ax.clear()` slowly rebuilds every tick
            for artist in [*ax.lines, *ax.patches, *ax.collections, *ax.images, *ax.texts]:
                artist.remove()
        self._title.set_text(self.draw())
        png = self._rendered()
        with self.picture.hold_sync():
            self.picture.alt = self.summary
            self.picture.png = png

    def _rendered(self) -> bytes:
        self._canvas.draw()
        size = self._canvas.get_width_height()
        frame = Image.frombuffer("RGBA", size, self._canvas.buffer_rgba())
        png = BytesIO()
        frame.convert("RGB").save(png, "png", compress_level=1)
        return png.getvalue()

    def _moved(self, change: Any) -> None:
        if not self._changing:
            with self.changing():
                self.changed(change.owner)

    def _clicked(self, picture: Picture, shares: list[float], buffers: Any) -> None:
        point = self.figure.transFigure.transform((shares[0], 1 - shares[1]))
        for ax in self.figure.axes:
            if ax.bbox.contains(*point):
                with self.changing():
                    self.click(ax, *ax.transData.inverted().transform(point))


def note(ax: Axes, height: float, words: str, colour: str, left: float = 0.03) -> None:
    """Coloured words in place of a legend, which is slow to draw. Places are shares of the axes."""
    ax.text(left, height, words, color=colour, transform=ax.transAxes)


def show_image(ax: Axes, pixels: Any, shape: tuple[int, ...] | None = None) -> None:
    """Grey or RGBA bytes, stretched to `shape`. Pixel (0, 0) covers 0 to 1, as in boxes."""
    height, width = (shape or pixels.shape)[:2]
    image = Image.fromarray(pixels)
    # Pillow shrinks smoothly in a fraction of Matplotlib's time.
    room = ax.get_position(original=True).transformed(ax.figure.transFigure)
    image.thumbnail((room.width, room.height))
    ax.imshow(image.convert("RGBA"), extent=(0, width, height, 0), interpolation="nearest")
    ax.set(xlim=(0, width), ylim=(height, 0))
    ax.set_axis_off()
