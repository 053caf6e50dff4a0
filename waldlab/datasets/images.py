"""Finding image files, and reading any image as a viewer shows it."""

import os
import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple, TypeVar

import numpy as np
from PIL import ExifTags, Image, UnidentifiedImageError

from waldlab.arrays import Array, Pixels
from waldlab.errors import InputError

ImageSource = str | Path | Image.Image | Array
Source = TypeVar("Source")
Result = TypeVar("Result")

MAX_PIXELS = 400_000_000
# Pillow cannot read HEIC. It is listed so that such photos are refused by name, not overlooked.
SUFFIXES = (".avif", ".bmp", ".gif", ".heic", ".jfif", ".jp2", ".jpe", ".jpeg", ".jpg", ".pbm",
            ".pgm", ".png", ".pnm", ".ppm", ".tif", ".tiff", ".webp")  # fmt: skip
# Not ImageOps.exif_transpose: it also rewrites the tags, and fails on any that is mistyped.
_TO_UPRIGHT = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}

# Pillow has one limit for the whole process. It warns from 89 megapixels, less than some phones
# take, and refuses at twice its limit.
if Image.MAX_IMAGE_PIXELS is not None:
    Image.MAX_IMAGE_PIXELS = max(Image.MAX_IMAGE_PIXELS, MAX_PIXELS // 2)
warnings.filterwarnings("ignore", category=Image.DecompressionBombWarning)
warnings.filterwarnings("ignore", "(Possibly c|C)orrupt EXIF", module="PIL")


def read_grey(source: ImageSource) -> Pixels:
    """A C-contiguous (height, width) uint8 array of the image as a viewer shows it."""
    if isinstance(source, np.ndarray) and source.dtype == np.uint8 and source.ndim == 2:
        return np.ascontiguousarray(source)
    return np.array(_read(source, "L"))


def read_colour(source: ImageSource) -> Image.Image:
    """The upright image in RGB, as a copy to draw on."""
    image = _read(source, "RGB").copy()
    image.info = {}  # or its EXIF tag would turn it again
    return image


class Header(NamedTuple):
    size: tuple[int, int]  # width and height as stored
    orientation: int  # EXIF's, from 1 (as stored) to 8

    @property
    def is_turned(self) -> bool:
        return self.orientation > 1

    @property
    def upright_size(self) -> tuple[int, int]:
        return self.size[::-1] if self.orientation > 4 else self.size


def read_header(path: Path) -> Header:
    """Size and orientation, without decoding any pixels."""
    with _explained(path), Image.open(path) as image:
        # PNG's own getexif decodes the whole file, in search of a tag that only rarely trails it.
        if image.format == "PNG" and b"eXIf" in _tail(path):
            image.load()
        orientation = Image.Image.getexif(image).get(ExifTags.Base.Orientation, 1)
        header = Header(image.size, orientation if orientation in _TO_UPRIGHT else 1)
        # Pillow reports a TIFF's size as it will be after the turn.
        return header._replace(size=header.upright_size) if image.format == "TIFF" else header


def read_headers(paths: Iterable[Path]) -> dict[Path, Header]:
    distinct = list(dict.fromkeys(paths))
    return dict(zip(distinct, read_each(read_header, distinct), strict=True))


def read_each(
    read: Callable[[Source], Result], sources: Iterable[Source], mapper: Callable = map
) -> list[Result]:
    """`read` of every source, or one error that names all those that cannot be read."""

    def attempt(source: Source) -> Result | str:
        try:
            return read(source)
        except InputError as fault:
            return str(fault)

    results = list(mapper(attempt, sources))
    if faults := [result for result in results if isinstance(result, str)]:
        raise InputError("; ".join(faults))
    return results


def read_thumbnail(path: Path) -> Pixels:
    """16 by 16 grey pixels, read several times as fast as the whole of a JPEG."""
    with _explained(path), Image.open(path) as image:
        image.draft("L", (48, 48))
        return np.asarray(_upright(image, "L").resize((16, 16), Image.Resampling.BILINEAR))


def image_files(paths: Iterable[str | Path]) -> list[Path]:
    """The images below each folder, sorted. Any other path is kept as it is, readable or not."""
    found: list[Path] = []
    for path in map(Path, paths):
        found += filter(is_image, files_below(path)) if path.is_dir() else [path]
    return list(dict.fromkeys(found))


def is_image(path: Path) -> bool:
    return path.suffix.lower() in SUFFIXES


def files_below(folder: Path) -> list[Path]:
    """Every file that is not hidden, sorted. Links to folders are followed, each once."""
    files: list[Path] = []
    seen = {folder.resolve()}
    for parent, folders, names in os.walk(folder, followlinks=True):
        here = Path(parent)
        files += (here / name for name in names if not name.startswith("."))
        visible = sorted(name for name in folders if not name.startswith((".", "__MACOSX")))
        folders.clear()  # the walk enters only those that are put back
        for name in visible:
            if (real := (here / name).resolve()) not in seen:
                seen.add(real)
                folders.append(name)
    return sorted(files, key=lambda path: path.parts)


def _tail(path: Path) -> bytes:
    with path.open("rb") as file:
        file.seek(max(0, path.stat().st_size - 2**16))
        return file.read()


def _read(source: ImageSource, mode: str) -> Image.Image:
    if isinstance(source, np.ndarray):
        return _flattened(_from_array(source), mode)
    if isinstance(source, Image.Image):
        with _explained(getattr(source, "filename", "") or "the image"):
            return _upright(source, mode)
    if not isinstance(source, str | os.PathLike):
        kind = type(source).__name__
        raise InputError(f"an image is a path, a Pillow image or a NumPy array, not {kind}")
    with _explained(source), Image.open(source) as image:
        if mode == "L":
            image.draft("L", None)  # a JPEG stores its brightness apart: skip the colour
        return _upright(image, mode)


@contextmanager
def _explained(name: object) -> Iterator[None]:
    try:
        yield
    except UnidentifiedImageError:
        if str(name).lower().endswith(".heic"):
            raise InputError(f"{name}: HEIC cannot be read; export the photo as JPEG") from None
        raise InputError(f"{name}: not an image in a format that Pillow reads") from None
    except Image.DecompressionBombError:
        raise InputError(f"{name}: more than {MAX_PIXELS // 10**6} megapixels") from None
    except (OSError, SyntaxError, ValueError, EOFError) as error:
        raise InputError(f"{name}: {getattr(error, 'strerror', None) or error}") from error


def _upright(image: Image.Image, mode: str) -> Image.Image:
    if image.width * image.height > MAX_PIXELS:
        raise Image.DecompressionBombError
    if image.format == "TIFF" and image.getexif().get(ExifTags.Base.Orientation, 1) != 1:
        image.filename = ""  # type: ignore[attr-defined]  # Pillow would map it, with swapped sides
    image.load()  # Pillow turns a TIFF as it loads, so look at the tag only afterwards
    turn = _TO_UPRIGHT.get(image.getexif().get(ExifTags.Base.Orientation, 1))
    image = _flattened(image, mode)
    return image if turn is None else image.transpose(turn)


def _flattened(image: Image.Image, mode: str) -> Image.Image:
    """In 8-bit `mode`, with white behind whatever is transparent."""
    if image.mode.startswith(("I", "F")):  # more than 8 bits
        image = Image.fromarray(_eight_bits(np.asarray(image)))
    elif image.has_transparency_data:
        white = Image.new("RGBA", image.size, "white")
        image = Image.alpha_composite(white, image.convert("RGBA"))
    elif image.mode == "LAB":
        image = image.convert("RGB")
    return image if image.mode == mode else image.convert(mode)


def _from_array(values: Array) -> Image.Image:
    if values.ndim == 3 and values.shape[2] == 1:
        values = values[..., 0]
    if values.ndim != 2 and values.shape[2:] not in [(2,), (3,), (4,)]:
        raise InputError(
            f"an image array is (height, width) or (height, width, 1 to 4), not {values.shape}"
        )
    with _explained("the image array"):
        if values.shape[0] * values.shape[1] > MAX_PIXELS:
            raise Image.DecompressionBombError
        return Image.fromarray(np.ascontiguousarray(_eight_bits(values)))


def _eight_bits(values: Array) -> Pixels:
    if values.dtype.kind not in "buif":
        raise ValueError(f"pixels are numbers, not {values.dtype}")
    if values.dtype == np.uint8 or not values.size:
        return values.astype(np.uint8, copy=False)
    black, white = _black_and_white(values)
    scaled = values.astype(np.float32)
    scaled -= black
    scaled *= 255 / (white - black)
    return scaled.round(out=scaled).clip(0, 255, out=scaled).astype(np.uint8)


def _black_and_white(values: Array) -> tuple[float, float]:
    """The smallest usual range that holds the values: 0 to 1, or 8, 10, 12... bits."""
    low, high = float(values.min()), float(values.max())
    if not np.isfinite(high - low):
        raise ValueError("some pixels are NaN or infinite")
    whites = [2**bits - 1 for bits in range(8, 65, 2)]
    if values.dtype.kind in "bf":
        whites.insert(0, 1)
    slack = 0.2 if values.dtype.kind == "f" else 0  # resampling overshoots both ends a little
    white = next((white for white in whites if high <= white * (1 + slack)), high)
    if low < -slack * white:  # signed values have no usual range
        return low, max(high, low + 1e-9)
    return 0.0, white
