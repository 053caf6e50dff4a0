"""What aligned faces look like, and where on them a classifier looks and errs (notebook 04)."""

import numpy as np

from waldlab.arrays import Boxes, Flags, Floats, Integers, Pixels
from waldlab.datasets.annotated import Photo
from waldlab.datasets.backgrounds import is_background
from waldlab.datasets.boxes import centres
from waldlab.detection import Detector
from waldlab.detection.pyramid import Search, boxes_at, tiles
from waldlab.features import Haar
from waldlab.features.haar import FLAT
from waldlab.features.rules import Features

PARTS = {"eyes": [0, 1], "nose": [2], "mouth": [3]}
PART_RADIUS = 0.3  # eye distances
_SPARSE = 4  # the windows tried are counted on every fourth row and column


def standardised(patches: Pixels) -> Floats:
    """Each patch with mean 0 and spread 1, as Haar features see it."""
    values = patches.astype(np.float32)
    spread = np.maximum(values.std((1, 2), keepdims=True), FLAT)
    return (values - values.mean((1, 2), keepdims=True)) / spread


def part_variances(patches: Pixels, mean_face: Floats) -> Floats:
    """(n, 3): each patch's mean squared difference from the average, around each of `PARTS`.

    `mean_face` holds the four landmarks in the patches' pixels.
    """
    values = standardised(patches)
    squares = np.square(values - values.mean(0))
    distances = np.linalg.norm(_pixels(*patches.shape[1:])[:, :, None] - mean_face, axis=3)
    near = distances <= PART_RADIUS * np.linalg.norm(mean_face[1] - mean_face[0])
    masks = [near[:, :, landmarks].any(2) for landmarks in PARTS.values()]
    return np.column_stack([squares[:, mask].mean(1) for mask in masks])


def face_mask(mean_face: Floats, height: int, width: int) -> Flags:
    """An oval from brow to chin: two eye distances wide, and 2.5 times eyes to mouth high."""
    eyes = mean_face[:2].mean(0)
    mouth = mean_face[3]
    centre = 0.6 * eyes + 0.4 * mouth
    radii = np.linalg.norm([mean_face[1] - mean_face[0], 1.25 * (mouth - eyes)], axis=1)
    return np.linalg.norm((_pixels(height, width) - centre) / radii, axis=2) <= 1


def feature_density(family: Haar, features: Features) -> Floats:
    """(height, width): the share of the features that cover each pixel of the window."""
    return (family.filters(features) != 0).mean(0)


def false_windows(
    detector: Detector, photo: Photo, search: Search, k_in: float, k_out: float
) -> tuple[Integers, Floats]:
    """Where the detector passes background windows in a photo with faces.

    Gives the counts [[passed, tried] on parts of faces, [passed, tried] elsewhere], and the (n, 2)
    centres of the first kind, from 0 to 1 across the face's box. A part's window has its centre in
    a face's box, and under `k_out` times its size.
    """

    def sorted_out(windows: Boxes) -> tuple[Floats, int]:
        windows = windows[is_background(windows, photo, k_in, k_out)]
        places = (centres(windows)[:, None] - photo.boxes[:, :2]) / photo.boxes[:, 2:]
        inside = np.abs(places - 0.5).max(2) < 0.5
        small = windows[:, None, 2] < k_out * photo.boxes[:, 2]
        return places[inside & small], int((~inside.any(1)).sum())

    pixels = photo.pixels()
    places, elsewhere = sorted_out(detector.windows(pixels, search)[:, :4])
    tried_places, tried_elsewhere = sorted_out(_sparse_windows(detector, pixels, search))
    counts = np.array([[len(places), len(tried_places)], [elsewhere, tried_elsewhere]])
    return counts * [1, _SPARSE**2], places


def _sparse_windows(detector: Detector, pixels: Pixels, search: Search) -> Boxes:
    step = detector.classifier.family.step
    grid: list[Boxes] = [np.empty((0, 4))]
    for tile in tiles(pixels.shape, step, detector.box, search):
        rows, columns = np.mgrid[1 : tile.rows : _SPARSE, 1 : tile.columns : _SPARSE].reshape(2, -1)
        grid.append(boxes_at(tile, step, detector.box, rows, columns))
    return np.concatenate(grid)


def _pixels(height: int, width: int) -> Floats:
    """(height, width, 2): x and y of each pixel's centre."""
    return np.stack(np.meshgrid(np.arange(width), np.arange(height)), axis=2) + 0.5
