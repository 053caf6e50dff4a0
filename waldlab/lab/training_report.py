"""The page that `waldlab train` leaves beside a model: its curves and its worst mistakes."""

from base64 import b64encode
from collections.abc import Callable
from io import BytesIO
from pathlib import Path

import matplotlib as mpl
from matplotlib.figure import Figure

from waldlab.detection import Detector
from waldlab.lab import style
from waldlab.lab.pages import write_page
from waldlab.lab.plots import results
from waldlab.lab.review import Mistake, Review

SHOWN = 18  # mistakes of each kind, for each part of the photos
FEW = 30  # held-out objects


def facts(detector: Detector, held_out: Review, trained: Review) -> dict[str, str]:
    """The summary of a training, as the page and the command give it."""
    search = detector.search
    family = detector.classifier.family
    window = f"{family.width}×{family.height}"
    upper = f"to {search.max_size:g} px" if search.max_size else "or more"
    lines = {
        "model": f"{len(detector.classifier)} weak classifiers in a {window} window",
        "stopped": detector.about["stopped"],
        "finds": f"objects whose shorter side is about {search.min_size:g} px {upper}",
        "time a photo": f"{1000 * (held_out.seconds or trained.seconds):.1f} ms on one core",
        "threshold": f"{detector.threshold:.1f}",
    }
    if held_out.dataset.objects:
        lines["held out"] = f"{held_out.dataset.objects} objects in {len(held_out.dataset)} photos"
        for name, (value, low, high) in held_out.figures().items():
            lines[name] = f"{value:.3f}"
            if low < high:
                lines[name] += f"  (95 %: {low:.3f} to {high:.3f})"
    return lines


def notes(detector: Detector, held_out: Review) -> list[str]:
    """What was skipped or decided, and why."""
    count = held_out.dataset.objects
    if not 0 < count < FEW:
        return detector.about["notes"]
    rough = f"only {count} objects are held out, so the figures and the threshold are rough"
    return [*detector.about["notes"], rough]


def write(
    path: str | Path, title: str, detector: Detector, held_out: Review, trained: Review
) -> None:
    """`held_out` reviews photos that training never saw, and `trained` some that it did."""
    write_page(
        path,
        "training.html",
        title=title,
        facts=facts(detector, held_out, trained),
        notes=notes(detector, held_out),
        about=detector.about,
        curves=_address("png", _curves(detector, held_out)),
        parts={"held-out": held_out, "training": trained},
        shown=SHOWN,
        picture=_picture,
    )


def _curves(detector: Detector, held_out: Review) -> bytes:
    panels: dict[str, Callable] = {}
    if held_out.dataset.objects:
        panels["Held-out photos"] = lambda ax: results.precision_recall(ax, held_out)
        panels["Choosing a threshold"] = lambda ax: results.by_threshold(ax, held_out)
    if detector.history:
        panels["Training"] = lambda ax: results.rejections(ax, detector.history)
    with mpl.rc_context():
        style.use()
        figure = Figure(figsize=(3.3 * max(len(panels), 1), 3))
        for i, (title, draw) in enumerate(panels.items(), 1):
            draw(figure.add_subplot(1, len(panels), i, title=title))
        return style.png(figure)


def _picture(mistake: Mistake) -> str:
    saved = BytesIO()
    mistake.picture().save(saved, "jpeg", quality=85, subsampling=0)
    return _address("jpeg", saved.getvalue())


def _address(kind: str, content: bytes) -> str:
    return f"data:image/{kind};base64,{b64encode(content).decode()}"
