"""Leeway: rejecting less than the ratio set allows, for objects that it does not show.

A rule puts θA right under the ratio set's faces, and new faces may fall lower. Three settings
leave them room, each for its own reason. With all three at 0, the thresholds are the rule's.

    slack             the objects are few, and their copies vary less than new objects do
    least_background  the object is easy, so θA would hug it and the background run out
    relax             training should mine the hardest background, yet detection find faint faces
"""

from dataclasses import replace

import numpy as np

from waldlab.detection import Detector
from waldlab.detection.classifier import NO_FLOOR, VOTE_UNIT
from waldlab.learning.examples import Examples


def slackened(floor: int, faces: Examples, slack: float) -> int:
    """θA, lowered by `slack` standard deviations of the training faces' sums."""
    if not slack:
        return floor
    return max(floor - int(slack * faces.sums.std()), NO_FLOOR)


def capped(floor: int, background: Examples, least_background: int) -> int:
    """θA, at most the training background's median: rejecting half in a round is fast enough."""
    if not least_background:
        return floor
    return min(floor, int(np.median(background.sums)))


def staying(background: Examples, floor: int, ceiling: int, least_background: int) -> Examples:
    """The undecided windows, or if those are too few, the `least_background` with the best sums.

    Boosting then goes on, and widens the margin between the classes.
    """
    undecided = background.between(floor, ceiling)
    if len(undecided) >= least_background:
        return undecided
    best_first = np.argsort(-background.sums.astype(int), kind="stable")
    return background[best_first[:least_background]]


def relaxed(detector: Detector, relax: float) -> Detector:
    """With θA and the cutoff lowered by `relax` at the end, and by less earlier.

    Sums spread with √t, and so does the room. Few windows last long, so it takes little time.
    """
    classifier = detector.classifier
    progress = np.linspace(0, 1, len(classifier))
    drops = np.rint(relax * VOTE_UNIT * np.sqrt(progress)).astype(int)
    floors = (classifier.floors - drops).clip(NO_FLOOR)
    cutoff = max(detector.cutoff - int(drops[-1]), NO_FLOOR)
    return replace(detector, classifier=replace(classifier, floors=floors), cutoff=cutoff)
