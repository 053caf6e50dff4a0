"""The settings that follow from the data when they are left unset (docs/training.md)."""

import math
from dataclasses import replace
from typing import Any, Literal

import numpy as np

from waldlab.arrays import Floats
from waldlab.datasets.annotated import Dataset
from waldlab.datasets.boxes import areas
from waldlab.datasets.objects import Objects
from waldlab.datasets.synthesis import Frame, Synthesis, plan
from waldlab.detection.pyramid import Search
from waldlab.features import Ferns
from waldlab.learning.config import Config

CROP_SCALE = 0.9  # the window keeps off a crop's smeared edge, yet sees the object's outline
SHORTEST_SIDE = 14  # pixels across the window of a long object
POOL_BYTES = 600_000_000  # of synthesised copies
ASYMMETRY = 0.15  # under a turn: blood cells have up to 0.06, and faces over 0.45


def filled(config: Config, **values: Any) -> Config:
    """With `values` for those settings that are unset."""
    unset = {name: value for name, value in values.items() if getattr(config, name) is None}
    return replace(config, **unset)


def are_crops(dataset: Dataset) -> bool:
    """Whether an object typically fills its photo, which then shows no surroundings or size."""
    photos = [photo for photo in dataset.photos if len(photo.boxes)]
    some = photos[:: len(photos) // 9 + 1]
    full = [areas(photo.boxes).max() > 0.8 * photo.pixels().size for photo in some]
    return 2 * sum(full) > len(some)


def aspect(objects: Objects) -> float:
    """The typical width over height."""
    return float(np.clip(np.median(objects.boxes[:, 2] / objects.boxes[:, 3]), 1 / 16, 16))


def _elongation(objects: Objects) -> float:
    return max(aspect(objects), 1 / aspect(objects))


def ferns(objects: Objects) -> Ferns:
    """Copies of a few objects are much alike, so a shorter search finds as good a fern."""
    usual = Ferns()
    share = float(np.clip(len(objects) / 2000, 1 / 4, 1))
    return replace(
        usual,
        draws=128 * round(share * usual.draws / 128),
        features=round(math.sqrt(share) * usual.features),
    )


def with_window(config: Config, objects: Objects, cropped: bool) -> Config:
    """The family, and the size of the window and of its margin."""
    typical = np.median(np.sqrt(areas(objects.boxes)))
    window = max(np.clip(typical, 16, 24), SHORTEST_SIDE * math.sqrt(_elongation(objects)))
    config = filled(config, family=ferns(objects), window=2 * round(window / 2))
    return filled(config, margin=0 if cropped else min(config.window // 4, 6))


def search(config: Config, objects: Objects, cropped: bool) -> Search:
    """The sizes to look for: those of the boxes, unless `min_size` is set."""
    if config.min_size is not None:
        return Search(config.min_size, None, config.scale_step)
    # A few tiny boxes must not make every scan enlarge the photo, nor a few huge ones widen it.
    smallest, small, largest = np.quantile(objects.sizes, [0.02, 0.25, 0.98])
    unscaled = config.window / math.sqrt(_elongation(objects)) / config.box_scale
    # The first level also finds objects a fifth smaller; a finer one would add only false alarms.
    wanted = unscaled if cropped else max(1.1 * smallest, unscaled)
    low = round(max(min(wanted, small), 4))
    # A face can come at any size; of another object, only boxes in whole photos tell.
    if cropped or _are_faces(objects):
        return Search(low, None, config.scale_step)
    return Search(low, math.ceil(max(1.5 * largest, low)), config.scale_step)


def _are_faces(objects: Objects) -> bool:
    return bool(np.isfinite(objects.landmarks).any())


def turns(config: Config, dataset: Dataset, objects: Objects) -> Literal[1, 2, 4]:
    """How many ways up the objects come: a turn is safe if it leaves their average as it is."""
    if not config.synthesis.mirror or len(objects) < 10 or _are_faces(objects):
        return 1
    stretch = math.sqrt(aspect(objects))
    square = _elongation(objects) < 1.25
    frame = Frame(20, 20, 2) if square else Frame(round(20 * stretch), round(20 / stretch))
    some = objects[:: len(objects) // 200 + 1]
    patches = plan(some, Synthesis.off(), frame, np.random.default_rng(0)).patches(dataset)
    tones = patches / (patches.std((1, 2), keepdims=True) + 1)
    edges = np.hypot(*np.gradient(tones, axis=(1, 2)))
    views = [view - view.mean((1, 2), keepdims=True) for view in (tones, edges)]

    if not all(_symmetric(view, quarters=2) for view in views):
        return 1
    if square and all(_symmetric(view, quarters=1) for view in views):
        return 4
    return 2


def _symmetric(patches: Floats, quarters: int) -> bool:
    """Whether so many right angles leave the mean patch much as it is."""
    energy = _energy(patches)
    change = _energy(patches - np.rot90(patches, quarters, axes=(1, 2)))
    return energy > 0 and change < 2 * ASYMMETRY * energy


def _energy(patches: Floats) -> float:
    """The squared length of the mean patch, less what the noise of a few patches adds to it."""
    return float(np.square(patches.mean(0)).sum() - patches.var(0, ddof=1).sum() / len(patches))


def most_copies(config: Config) -> int:
    """How many the memory budget holds."""
    family = config.family
    size = math.prod(family.cells) * np.dtype(family.dtype).itemsize
    return min(POOL_BYTES // size, 150_000)


def with_counts(config: Config, objects: Objects, background_photos: int) -> Config:
    """The length of training, and the sizes of its sets."""
    count = len(objects)
    most = most_copies(config)
    if config.faces:
        copies = math.ceil(2 * config.faces / count)
    else:
        pool = min(max(40 * count, 16_000), most)
        copies = max(pool // count, 1)
    config = filled(
        config,
        rounds=int(np.clip(12 * round(math.sqrt(count)), 128, 1024)),
        slack=round(min(2.5 / math.sqrt(config.ratio_share * count), 1), 2),
        background=int(min(np.clip(20 * count, 16_000, 40_000), most // 2)),
        ratio_windows=20_000_000 if config.beta else 4_000_000,
        passes=int(np.clip(4000 // max(background_photos, 1), 2, 16)),
        # Mirrored, a photo of the object's mirror image would show the object as background.
        flip_background=config.synthesis.mirror,
        # Where labelled objects crowd, unlabelled ones do, and they must not raise the cutoff.
        cutoff_windows=min(round(20 * count / len(np.unique(objects.photos))), 10**5),
        head_rounds=128,
    )
    synthesis = replace(config.synthesis, copies=config.synthesis.copies or min(copies, 10_000))
    return replace(config, synthesis=synthesis)
