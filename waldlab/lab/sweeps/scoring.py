"""What a run measures. All is kept photo by photo, so that photos can be resampled later."""

from dataclasses import asdict, replace

import numpy as np

from waldlab.arrays import Array
from waldlab.datasets import Dataset
from waldlab.datasets.objects import Objects
from waldlab.detection import Detector
from waldlab.detection.classifier import ACCEPTED, NO_CEILING, REJECTED
from waldlab.evaluation import usual_false_positives
from waldlab.lab.sweeps.data import Sets
from waldlab.learning import Config
from waldlab.measuring import background_stops, crops, evaluate, table_lengths


def scores(detector: Detector, sets: Sets) -> dict[str, Array]:
    """Arrays named "SET/WHAT". Those of the thesis's table are counts, (lengths, photos)."""
    found: dict[str, Array] = {}
    for name, test in sets.tests.items():
        found |= _under(name, _matches(detector, test))

    # The table's windows are the aligned boxes themselves, so every arm meets the same background.
    config = Config.from_dict(detector.about["config"])  # with what followed from the data
    family = detector.classifier.family
    margin = config.margin
    box = margin, margin, family.width - 2 * margin, family.height - 2 * margin
    detector = replace(detector, box=box)
    lengths = table_lengths(detector)
    for name, faces in ({"held_out": sets.held_out} | sets.tests).items():
        if faces.objects and faces.layout != "fddb":  # its ellipses do not say where to crop
            found |= _under(name, _on_crops(detector, _aligned(faces, config), np.array(lengths)))
    if sets.held_out_backgrounds:
        counts = _on_background(detector, sets.held_out_backgrounds, lengths)
        found |= _under("background", counts)
    return found | {"lengths": np.array(lengths)}


def _under(prefix: str, arrays: dict[str, Array]) -> dict[str, Array]:
    return {f"{prefix}/{name}": array for name, array in arrays.items()}


def _matches(detector: Detector, test: Dataset) -> dict[str, Array]:
    """As trained and, if the classifier ever accepts early, with θB = ∞ too."""
    found = {"false_positives": np.array(usual_false_positives(test))}
    found |= _under("as_trained", asdict(evaluate(detector, test)))
    if (detector.classifier.ceilings < NO_CEILING).any():
        one_sided = replace(detector, classifier=detector.classifier.one_sided())
        found |= _under("one_sided", asdict(evaluate(one_sided, test)))
    return found


def _aligned(dataset: Dataset, config: Config) -> Dataset:
    """With the boxes that training would align its windows to."""
    alignment = None if config.alignment == "labelled" else config.alignment
    boxes = Objects.of(dataset, alignment, config.box_scale).boxes
    by_photo = np.split(boxes, np.cumsum([len(photo.boxes) for photo in dataset.photos])[:-1])
    photos = (replace(p, boxes=own) for p, own in zip(dataset.photos, by_photo, strict=True))
    return replace(dataset, photos=tuple(photos))


def _on_crops(detector: Detector, faces: Dataset, lengths: Array) -> dict[str, Array]:
    windows, copies = crops(detector, faces)
    _, rounds, verdicts = detector.classifier.decide(windows)
    in_time = rounds <= lengths[:, None]
    by_face = {
        "FN": in_time & (verdicts == REJECTED),
        "TP": in_time & (verdicts == ACCEPTED),
        "speed": np.minimum(rounds, lengths[:, None]),
        "windows": np.ones_like(in_time),
    }
    return {
        what: np.array([np.bincount(copies.objects.photos, row, len(faces)) for row in rows], int)
        for what, rows in by_face.items()
    }


def _on_background(detector: Detector, background: Dataset, lengths: list[int]) -> dict[str, Array]:
    by_photo = [background_stops(detector, photo) for photo in background.photos]
    counts = {
        "FP": [[stops.within(n, ACCEPTED) for stops in by_photo] for n in lengths],
        "TN": [[stops.within(n, REJECTED) for stops in by_photo] for n in lengths],
        "speed": [[round(stops.speed(n) * stops.windows) for stops in by_photo] for n in lengths],
        "windows": [[stops.windows for stops in by_photo] for _ in lengths],
    }
    return {what: np.array(rows) for what, rows in counts.items()}
