"""Discrete AdaBoost and RealBoost on fixed patches, with no sequential test (notebook 01).

Both give an ordinary `Classifier` without thresholds, so a `Detector` can scan it.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from waldlab.arrays import Array, Flags, Floats, Integers, Pixels
from waldlab.compiled import kernel
from waldlab.datasets.annotated import Dataset, Photo
from waldlab.datasets.resampling import warped
from waldlab.detection import Detector
from waldlab.detection.classifier import NO_CEILING, NO_FLOOR, VOTE_UNIT, Classifier
from waldlab.detection.merging import suppress
from waldlab.errors import InputError
from waldlab.features import BINS, ScalarFamily, Windows
from waldlab.features.rules import Features
from waldlab.features.scalar import RESPONSE_LIMIT
from waldlab.features.search import Weighted
from waldlab.learning import boosting

SMOOTHING = 1e-4  # ε in the votes
_CHUNK = 128  # features whose responses are in memory at once
_WHOLE = 2**40  # weights are counted in parts of this, so that ties fall alike on every machine


class Stumps(NamedTuple):
    """For each feature, its best rule: `polarity` if response ≥ `threshold`, else its opposite."""

    errors: Floats
    thresholds: Integers
    polarities: Integers


class Patches:
    """Labelled patches and a pool of features: all that boosting works on. Faces come first."""

    def __init__(
        self, family: ScalarFamily, faces: Pixels, non_faces: Pixels, seed: int = 0
    ) -> None:
        wanted = family.height, family.width
        for name, patches in ("faces", faces), ("non_faces", non_faces):
            if patches.shape[1:] != wanted or patches.dtype != np.uint8 or not len(patches):
                raise InputError(
                    f"{name} must be one or more uint8 patches of shape {wanted}, "
                    f"not {patches.dtype} {patches.shape}"
                )
        self.family = family
        self.seed = seed
        self.windows = Windows.of_patches(family, np.concatenate([faces, non_faces]))
        self.labels = np.repeat([1, -1], [len(faces), len(non_faces)])
        self.pool = family.candidates(np.random.default_rng(seed))
        self._columns = self.windows.columns()

    def scores(self, classifier: Classifier) -> Floats:
        """(patches, T + 1): H after 0 to T rounds."""
        return np.pad(classifier.paths(self.windows), [(0, 0), (1, 0)]) / VOTE_UNIT

    def weights(self, scores: Floats) -> Floats:
        """exp(-y H), scaled to sum to 1 over both classes."""
        return boosting.weights(self.labels * scores * VOTE_UNIT, 1)

    def stumps(self, weights: Floats) -> Stumps:
        """Try every threshold and both polarities on every feature of the pool."""
        signed = np.rint(self.labels * weights * _WHOLE).astype(np.int64)
        chunks = (self.pool[first : first + _CHUNK] for first in range(0, len(self.pool), _CHUNK))
        found = [_stumps(self.family.responses(chunk, self._columns), signed) for chunk in chunks]
        errors, thresholds, polarities = np.concatenate(found).T
        return Stumps(errors / _WHOLE, thresholds, polarities)


Learner = Callable[[Patches, Floats, np.random.Generator], tuple[Features, Floats]]


def discrete(
    patches: Patches, weights: Floats, rng: np.random.Generator
) -> tuple[Features, Floats]:
    """The stump of least weighted error, which votes ± ½ log((1 - error) / error)."""
    stumps = patches.stumps(weights)
    best = stumps.errors.argmin()
    error, threshold, polarity = (column[best] for column in stumps)
    feature = patches.pool[[best]]
    feature[0, -2:] = threshold, 1  # so gentle a slope leaves all from the threshold up in bin 1
    alpha = boosting.votes(1 - error, error, SMOOTHING)
    votes = np.zeros(BINS)
    votes[0] = -polarity * alpha
    votes[1] = +polarity * alpha
    return feature, votes


def real(patches: Patches, weights: Floats, rng: np.random.Generator) -> tuple[Features, Floats]:
    """The feature of least Z, with a vote for each of its bins."""

    def one_class(own: Flags) -> Weighted:
        return Weighted(patches.windows[own], weights[own] / weights[own].sum())

    is_face = patches.labels > 0
    faces = one_class(is_face)
    background = one_class(~is_face)
    feature = patches.family.choose(patches.pool, (faces, background), rng, 1)
    share = weights[is_face].sum()
    w_plus = share * boosting.bin_weights(feature, faces)
    w_minus = (1 - share) * boosting.bin_weights(feature, background)
    return feature, boosting.votes(w_plus, w_minus, SMOOTHING)


def boost(patches: Patches, learner: Learner, rounds: int) -> Classifier:
    """Reweigh, learn a weak classifier, add its votes; `learner` is `discrete` or `real`."""
    classifier = Classifier.empty(patches.family)
    sums = np.zeros(len(patches.labels))
    rng = np.random.default_rng([patches.seed, 1])
    for _ in range(rounds):
        feature, exact = learner(patches, patches.weights(sums / VOTE_UNIT), rng)
        votes = boosting.rounded(exact)
        sums += votes[patches.windows.bins(feature)[0]]
        classifier = classifier.extended(feature, votes, NO_FLOOR, NO_CEILING)
    return classifier


def held_out(patches: Pixels, share: float) -> tuple[Pixels, Pixels]:
    """(the rest, the last `share`), less those of the last that repeat or mirror one before."""
    cut = round((1 - share) * len(patches))
    firsts: dict[bytes, int] = {}
    for index, patch in enumerate(patches):
        firsts.setdefault(min(patch.tobytes(), patch[:, ::-1].tobytes()), index)
    return patches[:cut], patches[[index for index in firsts.values() if index >= cut]]


def hard_negatives(detector: Detector, backgrounds: Dataset, most: int) -> Pixels:
    """Patches that the detector takes for objects: the `most` worst mistakes in each photo."""
    return np.concatenate([_mistakes(detector, photo, most) for photo in backgrounds.photos])


def _mistakes(detector: Detector, photo: Photo, most: int) -> Pixels:
    if len(photo.boxes):
        raise InputError(f"{photo.name} shows an object, so it is no background photo")
    pixels = photo.pixels()
    windows = detector.windows(pixels)
    worst = suppress(windows[:, :4], windows[:, 4], 0.3)[:most]
    boxes = windows[worst, :4]
    scales = boxes[:, 2:] / detector.box[2:]
    corners = boxes[:, :2] - scales * detector.box[:2]
    to_photo = np.concatenate([scales[:, None] * np.eye(2), corners[:, :, None]], axis=2)
    family = detector.classifier.family
    return warped(pixels, to_photo, family.height, family.width)


@kernel
def _stumps(responses: Array, signed: Integers) -> Integers:
    """(features, 3): error, threshold and polarity. `signed` holds each label times its weight.

    A histogram with a cell for every response takes the place of sorting them.
    """
    total = np.abs(signed).sum()
    background = (total - signed.sum()) // 2
    found = np.empty((len(responses), 3), np.int64)
    at_value = np.zeros(2 * RESPONSE_LIMIT + 1, np.int64)
    for row in range(len(responses)):
        low, high = len(at_value), 0
        for i in range(len(signed)):
            value = min(max(responses[row, i], -RESPONSE_LIMIT), RESPONSE_LIMIT) + RESPONSE_LIMIT
            at_value[np.uint64(value)] += signed[i]
            low, high = min(low, value), max(high, value)

        # The lowest threshold calls everything a face. As it rises past a face the error grows,
        # and past a non-face it shrinks.
        error = background
        best = (total + 1, 0, 1)
        for value in range(low, high + 1):
            opposite = total - error
            if min(error, opposite) < best[0]:
                polarity = 1 if error <= opposite else -1
                best = (min(error, opposite), value - RESPONSE_LIMIT, polarity)
            error += at_value[np.uint64(value)]
            at_value[np.uint64(value)] = 0
        found[row, 0], found[row, 1], found[row, 2] = best
    return found
