"""`waldlab detect`: find objects in photos."""

import argparse
import csv
import os
import signal
import sys
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, TextIO

from waldlab.cli.shared import announcing_compilation, check_outputs, counted, say
from waldlab.errors import InputError
from waldlab.files import replacing

if TYPE_CHECKING:
    from waldlab.detection import Detections

OPTIONS = "threshold", "min_size", "max_size", "max_roll"
KEPT_SUFFIXES = ".jpg", ".jpeg", ".png"  # other photos are drawn as PNG
Rows = list[list[str | float]]


def add_to(commands: Any) -> None:
    parser = commands.add_parser(
        "detect",
        help="find faces, or a model's own object",
        description="Find objects in photos, and list their boxes as CSV.",
    )
    add = parser.add_argument
    add("images", nargs="+", metavar="IMAGE_OR_FOLDER")
    add("--model", default="faces", help="a model file, or faces, faces-fast or faces-haar")
    add("--csv", type=Path, metavar="FILE", help="write the list here, not to standard output")
    add("--draw", type=Path, metavar="DIR", help="save copies of the photos with their boxes")
    kept = parser.add_mutually_exclusive_group().add_argument
    kept("--threshold", type=float, metavar="T", help="the least score (default: the model's)")
    kept("--all", action="store_const", const=0.0, dest="threshold", help="keep weak ones too")
    add("--min-size", type=float, metavar="PX", help="the smallest object (default: the model's)")
    add("--max-size", type=float, metavar="PX", help="the largest object")
    add("--max-roll", type=float, default=0, metavar="DEGREES", help="also tilted, up to 180")
    add("--threads", type=int, metavar="N", help="default: all cores")
    parser.set_defaults(handler=detect)


@contextmanager
def _without(*modules: str) -> Iterator[None]:
    """Make the import of these modules fail at once, unless they are loaded already."""
    absent = [name for name in modules if name not in sys.modules]
    sys.modules.update(dict.fromkeys(absent))  # type: ignore[arg-type]
    try:
        yield
    finally:
        for name in absent:
            del sys.modules[name]


# Numba loads these if it can. No kernel needs them, and they take a quarter of a short run.
@_without("scipy.linalg.cython_blas", "coverage", "cffi")
@announcing_compilation()
def detect(args: argparse.Namespace) -> int:
    import numpy as np

    from waldlab.cli.workers import streamed
    from waldlab.compiled import cores
    from waldlab.datasets.images import image_files
    from waldlab.detection import Detector
    from waldlab.detection.drawing import drawn

    detector = Detector.load(args.model)
    files = image_files(args.images)
    if not files:
        raise InputError(f"no images in {', '.join(args.images)}")
    threads = cores() if args.threads is None else args.threads
    options = {name: getattr(args, name) for name in OPTIONS}
    detector.detect(np.zeros((1, 1), np.uint8), threads, **options)  # refuses bad options once
    listing = None if args.csv == Path("-") else args.csv
    drawings = _drawing_paths(files, args.draw) if args.draw else {}
    _check(listing, list(drawings.values()), files, args.model)
    angles = ["yaw"] if "yaw" in detector.heads.tables else []
    if args.max_roll:
        angles.append("roll")

    def work(path: Path) -> Rows | InputError:
        try:
            found = detector.detect(path, threads if len(files) == 1 else 1, **options)
            if drawings:
                with replacing(drawings[path]) as draft:
                    drawn(path, found).save(draft, quality=92)
        except InputError as error:
            return error
        except OSError as error:
            return InputError(f"{drawings[path]} cannot be written: {error.strerror or error}")
        return _rows(path, found, angles)

    with _opened(listing) as out, closing(streamed(work, files, threads)) as results:
        count, failed = _write(out, angles, results, len(files))
        if failed == len(files):
            raise SystemExit(1)  # and an earlier CSV stays as it was
    if listing or drawings:
        failures = f"; {failed} failed" if failed else ""
        say(f"Found {count} in {counted(len(files) - failed, 'photo')}{failures}.")
    return 1 if failed else 0


def _check(listing: Path | None, drawings: list[Path], files: list[Path], model: str) -> None:
    """Refuse outputs that would destroy something."""
    from waldlab.datasets.images import is_image
    from waldlab.detection.model_file import locate

    if listing and is_image(listing):  # as in `waldlab detect --csv *.jpg`
        raise InputError(f"--csv {listing} names a photo, which would be overwritten")
    if listing and listing.is_file():
        from waldlab.datasets.formats import holds_labels

        if holds_labels(listing):
            raise InputError(f"--csv {listing} holds labels, which would be overwritten")
    if again := set(drawings).intersection(files):
        raise InputError(
            f"{min(again)} is an input, and would be overwritten; "
            "--draw needs a folder outside those that are searched"
        )
    check_outputs([*drawings, listing] if listing else drawings, [*files, locate(model)])


@contextmanager
def _opened(listing: Path | None) -> Iterator[TextIO]:
    if listing is None:
        yield sys.stdout
        return
    usual = signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that no draft is left
    try:
        with (
            replacing(listing) as draft,
            draft.open("w", newline="", encoding="utf-8", errors="surrogateescape") as out,
        ):
            yield out
    finally:
        signal.signal(signal.SIGTERM, usual)


def _rows(path: Path, found: "Detections", angles: list[str]) -> Rows:
    import numpy as np

    degrees = [getattr(found, name).round(1) + 0 for name in angles]  # + 0 makes -0.0 plain 0.0
    numbers = np.column_stack([found.boxes.round(1), found.scores.round(3), *degrees])
    name = _as_text(path)
    return [[name, *row] for row in numbers.tolist()]


def _write(
    out: TextIO, angles: list[str], results: Iterable[Rows | InputError], photos: int
) -> tuple[int, int]:
    """List the detections and name the failures; return how many there were of each."""
    from tqdm import tqdm

    tqdm.monitor_interval = 0  # its thread must not be running when the workers fork
    table = csv.writer(out, lineterminator="\n")
    table.writerow(["image", "x", "y", "width", "height", "score", *angles])
    hidden = out is sys.stdout or not sys.stderr.isatty()
    count = failed = 0
    for rows in tqdm(results, total=photos, unit="photo", disable=hidden, delay=1, miniters=1):
        if isinstance(rows, InputError):
            tqdm.write(f"waldlab: {rows}", file=sys.stderr)
            failed += 1
        else:
            table.writerows(rows)
            count += len(rows)
    return count, failed


def _drawing_paths(files: list[Path], folder: Path) -> dict[Path, Path]:
    """Each file's drawing: below `folder`, as the files lie below their common folder."""
    places = [Path(os.path.abspath(path)) for path in files]  # noqa: PTH100 (keeps links' names)
    root = os.path.commonpath([place.parent for place in places])
    drawings = {}
    for file, place in zip(files, places, strict=True):
        path = folder / place.relative_to(root)
        drawings[file] = path if path.suffix.lower() in KEPT_SUFFIXES else Path(f"{path}.png")
    return drawings


def _as_text(path: Path) -> str:
    """The same path, in a form that no spreadsheet takes for a formula."""
    return f"./{path}" if str(path).lstrip()[:1] in "=+-@" else str(path)
