"""New examples from seen ones: the thesis's chain of transformations (notebook 04)."""

from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

import numpy as np
from PIL import Image

from waldlab.arrays import Boxes, Flags, Floats, Integers, Pixels
from waldlab.compiled import spread
from waldlab.datasets.annotated import Dataset
from waldlab.datasets.boxes import areas, around, centres, face_heights, face_rolls, face_widths
from waldlab.datasets.objects import Objects
from waldlab.datasets.resampling import warped
from waldlab.errors import InputError
from waldlab.settings import Settings, within

# How a parameter is drawn: with this spread; from the thesis's law fitted to the set; from the
# values observed in the set; or from a list of values.
Law = float | Literal["fitted", "observed"] | tuple[float, ...]


@dataclass(frozen=True)
class Synthesis(Settings):
    """How copies of an object differ."""

    copies: int | None = within(None, 1, 10_000)  # of each object; unset, it follows from the set
    normalisation: Literal["none", "rotation", "affine"] = "none"
    identity: Law = within(0.0, 0, 1)  # width over height; a spread is that of its logarithm
    roll: Law = within(3.0, 0, 180)  # degrees added; a spread is a Laplace law's scale
    scale: float = within(0.12, 0, 1)  # the logarithm of the size changes by up to this
    shift: float = within(1.0, 0, 16)  # pixels of the window, at most, each way
    mirror: bool = True
    cap: float | None = within(None, 8, 1000)  # shrink the source first, to a window of this size
    blur: float = within(0.0, 0, 1)  # the share of copies that is blurred,
    relight: float = within(0.0, 0, 1)  # given another gamma, contrast and light from one side,
    cover: float = within(0.0, 0, 1)  # or partly covered

    @classmethod
    def off(cls) -> "Synthesis":
        """One unchanged copy of each object."""
        return cls(copies=1, roll=0, scale=0, shift=0, mirror=False)


class Frame(NamedTuple):
    """A patch's size in pixels, of which a margin on every side lies around the aligned box."""

    width: int = 24
    height: int = 24
    margin: int = 0

    @property
    def centre(self) -> Floats:
        return np.array([self.width, self.height]) / 2

    @property
    def area(self) -> float:
        return (self.width - 2 * self.margin) * (self.height - 2 * self.margin)


@dataclass(frozen=True, eq=False)
class Copies:
    """Planned patches: the object that each shows, and the map from its pixels to the photo's."""

    frame: Frame
    objects: Objects
    maps: Floats  # (n, 2, 3)

    def __len__(self) -> int:
        return len(self.maps)

    def __getitem__(self, which: slice | Integers | Flags) -> "Copies":
        return Copies(self.frame, self.objects[which], self.maps[which])

    def moved(self, shifts: Floats, scales: Floats | float = 1.0) -> "Copies":
        """With each window shifted by (n, 2) of its own pixels, and scaled about its centre."""
        linear = self.maps[:, :, :2]
        middles = _apply(linear, self.frame.centre + shifts) + self.maps[:, :, 2]
        scaled = linear * np.reshape(scales, (-1, 1, 1))
        return replace(self, maps=_about(self.frame, scaled, middles))

    def in_patch(self, points: Floats) -> Floats:
        """(n, k, 2) points of the photos, in the patches' pixels."""
        return _apply(np.linalg.inv(self.maps[:, None, :, :2]), points - self.maps[:, None, :, 2])

    @property
    def landmarks(self) -> Floats:
        """Where they lie in each patch. In a mirrored one, the eyes change places."""
        points = self.in_patch(self.objects.landmarks)
        return np.where(self.mirrored[:, None, None], points[:, [1, 0, 2, 3]], points)

    @property
    def boxes(self) -> Boxes:
        """Where the labelled box lies in each patch."""
        labelled = self.objects.labelled
        middles = self.in_patch(centres(labelled)[:, None])[:, 0]
        return around(middles, labelled[:, 2:] / _zoom(self.maps)[:, None])

    @property
    def mirrored(self) -> Flags:
        return np.linalg.det(self.maps[:, :, :2]) < 0

    @property
    def yaws(self) -> Floats:
        return np.where(self.mirrored, -self.objects.yaws, self.objects.yaws)

    def patches(self, dataset: Dataset, cap: float | None = None, threads: int = 1) -> Pixels:
        """(n, height, width), reading each photo once."""
        width, height, _ = self.frame
        patches = np.empty((len(self), height, width), np.uint8)
        order = np.argsort(self.objects.photos, kind="stable")
        photos, firsts = np.unique(self.objects.photos[order], return_index=True)
        jobs = list(zip(photos, np.split(order, firsts[1:]), strict=False))

        def cut(batch: list) -> None:
            for photo, own in batch:
                pixels = dataset.photos[photo].pixels()
                if cap is None:
                    patches[own] = warped(pixels, self.maps[own], height, width)
                else:
                    patches[own] = [_capped(pixels, self.maps[i], self.frame, cap) for i in own]

        spread(cut, [jobs[first : first + 64] for first in range(0, len(jobs), 64)], threads)
        return patches


def plan(objects: Objects, synthesis: Synthesis, frame: Frame, rng: np.random.Generator) -> Copies:
    """`synthesis.copies` of each object in a row: normalise, then identity, roll, scale, shift."""
    copies = synthesis.copies or 1
    source = np.repeat(np.arange(len(objects)), copies)
    count = len(source)
    linear, middles = _normalised(objects, synthesis.normalisation, frame)
    widenings = _widenings(objects, source, synthesis, rng)
    rolls = _rolls(objects, count, synthesis.roll, rng)

    # The maps run from patch to photo, so each step appears as its inverse.
    stretch = np.zeros((count, 2, 2))
    stretch[:, 0, 0] = np.where(_every_other(source, copies), -1, 1) if synthesis.mirror else 1
    stretch[:, 1, 1] = np.exp(widenings)
    maps = _about(frame, linear[source] @ stretch @ _rotations(-rolls), middles[source])
    shifts = rng.uniform(-synthesis.shift, synthesis.shift, (count, 2))
    scales = np.exp(rng.uniform(-synthesis.scale, synthesis.scale, count))
    return Copies(frame, objects[source], maps).moved(shifts, scales)


def fit_laplace(values: Floats) -> tuple[float, float]:
    """The location and scale of greatest likelihood."""
    location = np.median(values)
    return float(location), float(np.abs(values - location).mean())


def _known(values: Floats) -> Floats:
    """Those measured on faces that have landmarks. It is an error if there are none."""
    known = values[np.isfinite(values)]
    if not len(known):
        raise InputError("this synthesis needs landmarks, and the set has none")
    return known


def _widenings(
    objects: Objects, source: Integers, synthesis: Synthesis, rng: np.random.Generator
) -> Floats:
    """The change of identity: what each copy adds to the logarithm of width over height."""
    law, count = synthesis.identity, len(source)
    if isinstance(law, int | float):
        return rng.normal(0, law, count)
    if isinstance(law, tuple) and min(law) <= 0:
        raise InputError(f"identity lists ratios of width to height, which are positive: {law}")
    ratios = np.log(face_widths(objects.landmarks) / face_heights(objects.landmarks))
    known = _known(ratios)
    if law == "fitted":
        goals = rng.normal(known.mean(), known.std(), count)
    else:
        goals = rng.choice(known if law == "observed" else np.log(law), count)
    typical = float(np.median(known))
    if synthesis.normalisation == "affine":  # which gave every face the same shape
        return goals - typical
    return goals - np.nan_to_num(ratios, nan=typical)[source]


def _rolls(objects: Objects, count: int, law: Law, rng: np.random.Generator) -> Floats:
    """The degrees that each copy is turned by."""
    if isinstance(law, int | float):
        return rng.laplace(0, law, count)
    if not isinstance(law, str):
        return rng.choice(law, count)
    known = _known(face_rolls(objects.landmarks))
    if law == "fitted":
        return rng.laplace(*fit_laplace(known), count)
    return rng.choice(known, count)


def _every_other(source: Integers, copies: int) -> Flags:
    """Every second copy of an object, beginning with the first for every second object."""
    place = np.arange(len(source)) % copies
    return (place + source) % 2 == 1


def _normalised(objects: Objects, normalisation: str, frame: Frame) -> tuple[Floats, Floats]:
    """Each object's linear map from a patch about its centre, and where that centre lands."""
    middles = centres(objects.boxes)
    zoom = np.sqrt(areas(objects.boxes) / frame.area)[:, None, None]
    if normalisation == "none":
        return zoom * np.eye(2), middles
    rolls = face_rolls(objects.landmarks)
    _known(rolls)
    linear = zoom * _rotations(np.nan_to_num(rolls))
    marked = np.isfinite(objects.landmarks).all((1, 2))
    if normalisation == "affine" and marked.any():
        landmarks = objects.landmarks[marked]
        upright = _apply(np.linalg.inv(linear[marked, None]), landmarks - middles[marked, None])
        mean_face = np.column_stack([upright.mean(0), np.ones(4)])
        fits = (np.linalg.pinv(mean_face) @ landmarks).transpose(0, 2, 1)  # least squares
        linear[marked] = fits[:, :, :2]
        middles[marked] = fits[:, :, 2]
    return linear, middles


def _rotations(degrees: Floats) -> Floats:
    cos, sin = np.cos(np.radians(degrees)), np.sin(np.radians(degrees))
    return np.stack([cos, -sin, sin, cos], axis=-1).reshape(-1, 2, 2)


def _apply(linear: Floats, points: Floats) -> Floats:
    return (linear @ points[..., None])[..., 0]


def _zoom(maps: Floats) -> Floats:
    """The photo's pixels for one of the patch's."""
    return np.sqrt(abs(np.linalg.det(maps[..., :2])))


def _about(frame: Frame, linear: Floats, middles: Floats) -> Floats:
    """The (n, 2, 3) maps with these linear parts that take the frame's centre to `middles`."""
    offsets = middles - linear @ frame.centre
    return np.concatenate([linear, offsets[:, :, None]], axis=2)


def _capped(pixels: Pixels, to_photo: Floats, frame: Frame, cap: float) -> Pixels:
    """One patch, cut after the photo is shrunk until the window is at most `cap` pixels long."""
    side = _zoom(to_photo) * max(frame.width, frame.height)
    size = np.array(pixels.shape[::-1])
    smaller = np.ceil(size * min(1, cap / side)).astype(int)
    shrunk = np.array(Image.fromarray(pixels).resize(tuple(smaller), Image.Resampling.BILINEAR))
    to_shrunk = to_photo * (smaller / size)[:, None]
    return warped(shrunk, to_shrunk[None], frame.height, frame.width)[0]
