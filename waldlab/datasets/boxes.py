"""Boxes: their overlap, and where a face's box lies given its landmarks (notebook 04)."""

from typing import Literal

import numpy as np

from waldlab.arrays import Boxes, Floats

# Landmarks are (n, 4, 2): x and y of the eye on the picture's left, the other eye, nose, mouth.
Landmarks = Floats
Alignment = Literal["face", "eyes", "nose"]


def centres(boxes: Boxes) -> Floats:
    return boxes[..., :2] + boxes[..., 2:] / 2


def around(centres: Floats, sizes: Floats) -> Boxes:
    """Boxes from (n, 2) centres and (n, 2) widths and heights."""
    return np.concatenate([centres - sizes / 2, sizes], axis=-1)


def squares(centres: Floats, sides: Floats) -> Boxes:
    """Boxes from (n, 2) centres and (n,) sides."""
    return around(centres, np.column_stack([sides, sides]))


def areas(boxes: Boxes) -> Floats:
    return boxes[..., 2] * boxes[..., 3]


def intersections(first: Boxes, second: Boxes) -> Floats:
    """The area that each of `first` shares with each of `second`, (n, m)."""
    a, b = first[:, None], second[None]
    low = np.maximum(a[..., :2], b[..., :2])
    high = np.minimum(a[..., :2] + a[..., 2:], b[..., :2] + b[..., 2:])
    return (high - low).clip(0).prod(-1)


def overlaps(first: Boxes, second: Boxes) -> Floats:
    """Intersection over union of each of `first` with each of `second`, (n, m)."""
    shared = intersections(first, second)
    return shared / (areas(first)[:, None] + areas(second) - shared)


def face_widths(landmarks: Landmarks) -> Floats:
    """The distance between the eyes."""
    return np.linalg.norm(landmarks[:, 1] - landmarks[:, 0], axis=1)


def face_heights(landmarks: Landmarks) -> Floats:
    """The distance from between the eyes to the mouth."""
    return np.linalg.norm(landmarks[:, 3] - landmarks[:, :2].mean(1), axis=1)


def face_rolls(landmarks: Landmarks) -> Floats:
    """The tilt of the line through the eyes, in degrees clockwise as a viewer sees it."""
    across, down = (landmarks[:, 1] - landmarks[:, 0]).T
    return np.degrees(np.arctan2(down, across))


def face_boxes(landmarks: Landmarks, alignment: Alignment = "face") -> Boxes:
    """A square for each face.

    "eyes" and "nose" are the thesis's boxes at scale 1, three eye distances wide. "face" is the
    tighter box that the bundled models report. Its size holds when a turn brings the eyes together.
    """
    width, height = face_widths(landmarks), face_heights(landmarks)
    eyes = landmarks[:, :2].mean(1)
    if alignment == "eyes":
        downward = (landmarks[:, 1] - landmarks[:, 0])[:, ::-1] * [-1, 1]
        return squares(eyes + downward / 2, 3 * width)
    if alignment == "nose":
        return squares(landmarks.mean(1), 1.45 * (width + height))
    mouth = landmarks[:, 3]
    return squares(0.65 * eyes + 0.35 * mouth, np.maximum(1.2 * (width + height), 2.1 * height))
