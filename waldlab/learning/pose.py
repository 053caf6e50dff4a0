"""The yaw head: a head's turn, read from bins that the scan has anyway (notebook 06)."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from waldlab.arrays import Array, Boxes, Flags, Floats, Integers
from waldlab.datasets.annotated import Dataset
from waldlab.datasets.boxes import Landmarks, face_heights, face_widths
from waldlab.datasets.objects import Objects, redrawn
from waldlab.datasets.synthesis import Copies, Frame, Synthesis, plan
from waldlab.datasets.wear import worn
from waldlab.detection import Detections, Detector
from waldlab.errors import InputError
from waldlab.evaluation import box_convention, claims
from waldlab.features import Windows
from waldlab.learning.heads import as_heads, ridge, surviving
from waldlab.measuring import detect_all

ROUNDS = 256  # weak classifiers that the head reads, unless other heads set the number
FEWEST_FACES = 20
VIEWS = 60_000  # synthesised of the faces with yaws, and as many again of those with landmarks
PENALTY = 10  # of the ridge regression, for each copy of a face: copies are no new evidence
NOSE_DEPTH = 0.5  # in front of the eyes and mouth, in eye distances
LANDMARK_RANGE = 30  # degrees; the landmark sets have few faces that are turned further
# Windows lie about a face as loosely as those that a scan keeps.
LOOSE = Synthesis(copies=100, identity=0.03, shift=2, scale=0.18, blur=0.15, relight=0.3, cover=0.1)


def with_pose(detector: Detector, dataset: Dataset, threads: int = 1) -> Detector:
    """The detector with a yaw head. Its boxes and scores stay as they are.

    It learns from the faces that have `Photo.yaws`, and from all others that have landmarks.
    """
    return with_yaw(detector, PoseExamples.of(detector, dataset, threads).tables())


def with_yaw(detector: Detector, tables: Floats) -> Detector:
    """The detector with (K, 16) tables of degrees as its yaw head."""
    return replace(detector, heads=detector.heads | as_heads({"yaw": tables}))


class Views(NamedTuple):
    """Synthesised windows on faces."""

    bins: Array  # (K, n)
    angles: Floats  # (n,)
    photos: Integers  # (n,) index into the set's photos


@dataclass(frozen=True, eq=False)
class PoseExamples:
    """What a yaw head is fitted to."""

    labelled: Views  # of faces with a yaw, in degrees
    penalty: float
    marked: Views | None = None  # of faces with landmarks alone, whose angles lack a scale
    marked_tables: Floats | None = None  # the head that these give by themselves

    @classmethod
    def of(
        cls,
        detector: Detector,
        dataset: Dataset,
        threads: int = 1,
        *,
        synthesis: Synthesis = LOOSE,
        rounds: int | None = None,
    ) -> Self:
        """`rounds` is the number of weak classifiers that the head will read."""
        rounds = rounds or len(detector.heads.packed) or ROUNDS
        faces = _faces_with_yaws(detector, dataset, threads)
        labelled = _views(detector, dataset, faces, synthesis, rounds, threads)
        penalty = PENALTY * _copies(len(faces), synthesis)

        others = _faces_with_landmarks(detector, dataset)
        if len(others) < FEWEST_FACES:
            return cls(labelled, penalty)
        marked = _views(detector, dataset, others, synthesis, rounds, threads)
        return cls(labelled, penalty, marked, ridge(marked.bins, marked.angles, penalty))

    def without(self, photos: Flags) -> Self:
        """With no labelled view of the photos that are flagged."""
        kept = ~photos[self.labelled.photos]
        return replace(self, labelled=Views._make(part[..., kept] for part in self.labelled))

    def scale(self) -> float:
        """Degrees for each unit of `landmark_turns`. No face need have both: a head links them."""
        if self.marked_tables is None:
            raise InputError("no face has landmarks without a yaw, so there is no scale to fit")
        bins, yaws, _ = self.labelled
        near = abs(yaws) <= np.maximum(LANDMARK_RANGE, np.median(abs(yaws)))
        turns = np.take_along_axis(self.marked_tables, bins[:, near], 1).sum(0)
        return float(turns @ yaws[near] / max(turns @ turns, 1e-9))

    def tables(self) -> Floats:
        """(K, 16) degrees, by ridge regression on all views."""
        bins, yaws, _ = self.labelled
        if self.marked:
            bins = np.hstack([bins, self.marked.bins])
            yaws = np.append(yaws, self.scale() * self.marked.angles)
        if (bins == bins[:, :1]).all():
            raise InputError("every feature gives a constant response, so none can tell the yaw")
        return ridge(bins, yaws, self.penalty)


def landmark_turns(landmarks: Landmarks) -> Floats:
    """A rough yaw in degrees, from how far the nose lies beside the line from eyes to mouth."""
    eyes = landmarks[:, :2].mean(1)
    down = landmarks[:, 3] - eyes
    nose = landmarks[:, 2] - eyes
    leftward = (down[:, 0] * nose[:, 1] - down[:, 1] * nose[:, 0]) / face_heights(landmarks)
    return np.degrees(np.arctan2(leftward, NOSE_DEPTH * face_widths(landmarks)))


def in_convention(detector: Detector, dataset: Dataset, threads: int = 1) -> Dataset:
    """The set with its boxes drawn as the detector draws them: one shift and stretch for all."""
    return _drawn_as(detect_all(detector, dataset, threads), dataset)


def sightings(detector: Detector, dataset: Dataset, threads: int = 1) -> tuple[Boxes, Floats]:
    """For each labelled face, the box and yaw that the detector reports; NaN if it is missed."""
    found = detect_all(detector, dataset, threads)
    return _by_face([own[own.scores >= detector.threshold] for own in found], dataset)


def unseen_yaws(
    detector: Detector, dataset: Dataset, folds: Array, fit: Callable[[Flags], Floats]
) -> Floats:
    """Each face's reported yaw, from tables that `fit` made without the photos of its fold.

    `folds` names each photo's fold, such as its person. `fit` gets the photos to leave out.
    """
    photos = Objects.of(dataset).photos
    yaws = np.empty(len(photos))
    for fold in np.unique(folds):
        left_out = folds == fold
        unseen = _subset(dataset, np.flatnonzero(left_out))
        _, yaws[left_out[photos]] = sightings(with_yaw(detector, fit(left_out)), unseen)
    return yaws


def windows_around(detector: Detector, faces: Objects) -> tuple[Objects, Frame]:
    """The faces with their boxes grown to the classifier's whole window, and that window."""
    family = detector.classifier.family
    frame = Frame(family.width, family.height)
    corner, size = np.reshape(detector.box, (2, 2))
    shift = (frame.centre - corner) / size - 0.5
    stretch = 2 * frame.centre / size
    return replace(faces, boxes=redrawn(faces.boxes, shift, stretch)), frame


def _subset(dataset: Dataset, photos: Integers) -> Dataset:
    return replace(dataset, photos=tuple(dataset.photos[i] for i in photos))


def _drawn_as(found: list[Detections], dataset: Dataset) -> Dataset:
    shift, stretch = box_convention(dataset, [own.boxes for own in found])
    photos = (
        replace(photo, boxes=redrawn(photo.boxes, -shift / stretch, 1 / stretch))
        for photo in dataset.photos
    )
    return replace(dataset, photos=tuple(photos))


def _by_face(found: list[Detections], dataset: Dataset) -> tuple[Boxes, Floats]:
    """The box and yaw of the detection that claims each labelled face; NaN if none does."""
    boxes = np.full((dataset.objects, 4), np.nan)
    yaws = np.full(dataset.objects, np.nan)
    first = 0
    for photo, own in zip(dataset.photos, found, strict=True):
        claimed = claims(photo, own.boxes)
        hits = own[claimed >= 0]
        faces = first + claimed[claimed >= 0]
        boxes[faces] = hits.boxes
        if hits.yaw is not None:
            yaws[faces] = hits.yaw
        first += len(photo.boxes)
    return boxes, yaws


def _faces_with_yaws(detector: Detector, dataset: Dataset, threads: int) -> Objects:
    """Each has the box that the detector finds, or else its own, drawn as the detector would."""
    indices = _posed(dataset)
    posed = _subset(dataset, indices)
    found = detect_all(detector, posed, threads)
    posed = _drawn_as(found, posed)
    boxes, _ = _by_face(found, posed)
    seen = np.isfinite(boxes[:, 0])
    if seen.sum() < FEWEST_FACES:
        raise InputError(
            f"the detector finds {seen.sum()} of the faces with a yaw in {dataset.name}, "
            f"and a yaw head needs {FEWEST_FACES}"
        )
    faces = Objects.of(posed)
    boxes[~seen] = faces.boxes[~seen]
    return replace(faces, photos=indices[faces.photos], boxes=boxes)


def _faces_with_landmarks(detector: Detector, dataset: Dataset) -> Objects:
    """Those that have no yaw and fill a window, with `landmark_turns` in place of the yaws."""
    faces = Objects.of(dataset)
    marked = np.isnan(faces.yaws) & np.isfinite(faces.landmarks).all((1, 2))
    faces = faces[marked & (faces.sizes >= min(detector.box[2:]))]
    return replace(faces, yaws=landmark_turns(faces.landmarks))


def _posed(dataset: Dataset) -> Integers:
    """The photos that have yaws, once these are checked."""
    yaws = {i: photo.yaws for i, photo in enumerate(dataset.photos) if photo.yaws is not None}
    for i, own in yaws.items():
        photo = dataset.photos[i]
        if np.shape(own) != (len(photo.boxes),) or not (np.abs(own) <= 180).all():
            raise InputError(
                f"{photo.name}: each box needs one finite yaw from -180 to 180 degrees, "
                f"and its {len(photo.boxes)} have {np.ravel(own).tolist()}"
            )
    every = np.concatenate([np.empty(0), *yaws.values()])
    if len(every) < FEWEST_FACES:
        raise InputError(
            f"{dataset.name} has {len(every)} faces with a yaw, and a yaw head needs {FEWEST_FACES}"
        )
    if not np.ptp(every):
        raise InputError(f"every face of {dataset.name} has the yaw {every[0]:g}: nothing to learn")
    return np.array(list(yaws))


def _copies(faces: int, synthesis: Synthesis) -> int:
    return min(synthesis.copies or 1, max(VIEWS // faces, 2))


def _views(
    detector: Detector,
    dataset: Dataset,
    faces: Objects,
    synthesis: Synthesis,
    rounds: int,
    threads: int,
) -> Views:
    """Loosely placed copies of the faces, less those that a scan would reject."""
    step = 1 + 2 * len(faces) // VIEWS  # a face has at least two copies, so many are thinned out
    faces, frame = windows_around(detector, faces[::step])
    count = _copies(len(faces), synthesis)
    copies = plan(faces, replace(synthesis, copies=count), frame, np.random.default_rng(11))

    def cut(batch: Copies, first: int) -> Windows:
        patches = worn(batch.patches(dataset), synthesis, np.random.default_rng([12, first]))
        return Windows.of_patches(detector.classifier.family, patches)

    copies, bins = surviving(detector.classifier, copies, cut, rounds, threads)
    return Views(bins, copies.yaws, copies.objects.photos)
