"""From annotated photos to what the bootstrap needs: a window, a pool of faces, and background."""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from waldlab.arrays import Integers
from waldlab.compiled import spread
from waldlab.datasets.annotated import Dataset, Photo
from waldlab.datasets.boxes import around, centres
from waldlab.datasets.objects import Objects
from waldlab.datasets.synthesis import Copies, Frame, Synthesis, plan
from waldlab.datasets.wear import worn
from waldlab.detection.pyramid import Box, Search
from waldlab.errors import InputError
from waldlab.features import Family, Windows
from waldlab.learning import defaults
from waldlab.learning.config import Config

SMALLEST = 0.75  # of the smallest size searched: a smaller object is too blurred to learn from
MOST_OBJECTS = 150_000
MOST_CELLS = 4_000_000_000  # in the pool of faces
WEAR_BATCH = 2048  # copies that are worn with one random generator


@dataclass(frozen=True, eq=False)
class Material:
    """A training's data, with every setting that follows from it decided."""

    config: Config
    dataset: Dataset
    objects: Objects
    background: list[Photo]
    search: Search
    notes: tuple[str, ...]

    @property
    def family(self) -> Family:
        return self.config.family

    @property
    def frame(self) -> Frame:
        return Frame(self.family.width, self.family.height, self.config.margin)

    @property
    def training_faces(self) -> int:
        """The training set's room for faces: what is asked for, if the pool can spare so many."""
        config = self.config
        most = len(self.objects) * (config.synthesis.copies or 1)
        if config.ratio_shift is None:
            most = int((1 - config.ratio_share) * most)
        return min(config.faces or most, most)

    @cached_property
    def box(self) -> Box:
        """Where a labelled box typically lies in the window."""
        boxes = self.copies(Synthesis.off(), np.random.default_rng(0)).boxes
        typical = around(np.median(centres(boxes), axis=0), np.median(boxes[:, 2:], axis=0))
        x, y, width, height = (round(value, 2) for value in typical.tolist())
        return x, y, width, height

    def copies(self, synthesis: Synthesis, rng: np.random.Generator) -> Copies:
        """Planned copies of every object, each of them one of `turns` ways up."""
        copies = plan(self.objects, synthesis, self.frame, rng)
        turns = self.config.turns
        if turns == 1:
            return copies
        return _turned(copies, quarters=4 // turns * rng.integers(turns, size=len(copies)))

    def windows(self, copies: Copies, synthesis: Synthesis, threads: int) -> Windows:
        """The copies, cut from their photos and worn."""
        patches = copies.patches(self.dataset, synthesis.cap, threads)

        def wear(first: int) -> None:
            batch = slice(first, first + WEAR_BATCH)
            rng = np.random.default_rng([self.config.seed, 4, first])
            patches[batch] = worn(patches[batch], synthesis, rng)

        spread(wear, range(0, len(patches), WEAR_BATCH), threads)
        return Windows.of_patches(self.family, patches, threads)

    def pool(self) -> tuple[Copies, Integers]:
        """The synthesised faces, photo by photo in random order, and each one's group of photos."""
        rng = np.random.default_rng([self.config.seed, 5])
        copies = self.copies(self.config.synthesis, rng)
        names = [photo.group or photo.name for photo in self.dataset.photos]
        distinct, group_of_photo = np.unique(names, return_inverse=True)
        groups = rng.permutation(len(distinct))[group_of_photo[copies.objects.photos]]
        if (groups == groups[0]).all():  # one photo cannot be split, but its objects can
            groups = np.arange(len(self.objects)).repeat(len(copies) // len(self.objects))
        order = np.argsort(groups, kind="stable")
        return copies[order], groups[order]


def prepare(dataset: Dataset, backgrounds: Dataset | None, config: Config) -> Material:
    """Decide the settings that are unset, and pick the objects and photos to train on."""
    notes: list[str] = []
    cropped = defaults.are_crops(dataset)
    config = defaults.filled(config, box_scale=defaults.CROP_SCALE if cropped else 1)
    objects = _aligned(dataset, config)

    config = defaults.with_window(config, objects, cropped)
    search = defaults.search(config, objects, cropped)
    objects = _large_enough(objects, search, dataset.name, notes)

    if config.turns is None:
        config = replace(config, turns=defaults.turns(config, dataset, objects))
        if config.turns > 1:
            step = 360 // config.turns
            notes.append(f"the objects show no way up, so copies were turned in steps of {step}°")
    config = replace(config, family=_sized(config, objects))
    objects = _few_enough(objects, config, notes)

    photos = _background_photos(dataset, backgrounds, config)
    config = defaults.with_counts(config, objects, len(photos))
    copies = config.synthesis.copies or 1
    if copies * len(objects) * math.prod(config.family.cells) > MOST_CELLS:
        raise InputError(
            f"copies = {copies} of {len(objects)} objects need over {MOST_CELLS / 1e9:g} GB"
        )
    return Material(config, dataset, objects, photos, search, tuple(notes))


def _aligned(dataset: Dataset, config: Config) -> Objects:
    alignment = None if config.alignment == "labelled" else config.alignment
    objects = Objects.of(dataset, alignment, config.box_scale)
    if alignment and not np.isfinite(objects.landmarks).any():
        raise InputError(f"alignment to {alignment} needs landmarks, and {dataset.name} has none")
    if len(objects) < 2:
        raise InputError(f"{dataset.name} has {len(objects)} labelled objects to train on: too few")
    return objects


def _large_enough(objects: Objects, search: Search, name: str, notes: list[str]) -> Objects:
    smallest = SMALLEST * search.min_size
    usable = objects[objects.sizes >= smallest]
    if len(usable) < 2:
        raise InputError(
            f"{name} has too few objects near min_size = {search.min_size:g} px or larger"
        )
    if len(usable) < len(objects):
        notes.append(f"skipped {len(objects) - len(usable)} objects under {smallest:.0f} px")
    return usable


def _few_enough(objects: Objects, config: Config, notes: list[str]) -> Objects:
    most = MOST_OBJECTS if config.synthesis.copies else defaults.most_copies(config)
    if len(objects) <= most:
        return objects
    notes.append(f"used {most} of {len(objects)} objects, chosen at random")
    chosen = np.random.default_rng(config.seed).permutation(len(objects))[:most]
    return objects[np.sort(chosen)]


def _background_photos(
    dataset: Dataset, backgrounds: Dataset | None, config: Config
) -> list[Photo]:
    photos = [photo for photo in dataset.photos if photo.complete]
    if backgrounds:
        photos += backgrounds.photos
    if config.context == "contextual":
        return [photo for photo in photos if len(photo.boxes)]
    if config.context == "non-contextual":
        return [photo for photo in photos if not len(photo.boxes)]
    return photos


def _sized(config: Config, objects: Objects) -> Family:
    """The family with a window of the boxes' typical shape."""
    stretch = 1 if config.turns == 4 else math.sqrt(defaults.aspect(objects))
    step = config.family.step

    def framed(side: float) -> int:
        return step * round(max(side + 2 * config.margin, 8) / step)

    width = framed(config.window * stretch)
    height = framed(config.window / stretch)
    return replace(config.family, width=width, height=height)


def _turned(copies: Copies, quarters: Integers) -> Copies:
    """With each patch turned about its centre by so many right angles."""
    quarter_turn = [[0, -1], [1, 0]]
    turns = np.array([np.linalg.matrix_power(quarter_turn, k) for k in range(4)])[quarters]
    linear = copies.maps[:, :, :2]
    offsets = copies.maps[:, :, 2] + (linear - linear @ turns) @ copies.frame.centre
    maps = np.dstack([linear @ turns, offsets])

    labelled = copies.objects.labelled
    sides = labelled[:, 2:]
    sides = np.where(quarters[:, None] % 2, sides[:, ::-1], sides)
    objects = replace(copies.objects, labelled=around(centres(labelled), sides))
    return Copies(copies.frame, objects, maps)
