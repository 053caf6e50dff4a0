"""Where new training examples come from: each class's ratio set (notebook 05)."""

import math

import numpy as np

from waldlab.datasets.synthesis import Copies
from waldlab.detection.classifier import Classifier
from waldlab.learning.examples import BACKGROUND, FACES, Examples, RatioSet, TrainingSet
from waldlab.learning.mining import Miner
from waldlab.learning.preparation import Material

RESERVE = 2000  # background windows that mining keeps in the ratio set
FIRST_SHARE = 0.25  # of the mining budget is free from the start; the rest comes round by round
STARVING = 200  # with fewer training windows, all of the budget is free: few rounds would be left


class FaceSupply:
    """The pool of synthesised faces, as a ratio set. It gives the training set its first faces.

    With `ratio_shift`, the ratio set holds shifted twins of those instead, and gives no more.
    """

    def __init__(self, material: Material, training: TrainingSet, threads: int) -> None:
        config = self._config = material.config
        self._training = training
        self.explored = 0  # faces that have been in the training set
        copies, self._groups = material.pool()

        def examples(copies: Copies) -> list[Examples]:
            windows = material.windows(copies, config.synthesis, threads)
            return [Examples(windows, np.zeros(len(windows), np.int16))]

        if config.ratio_shift is None:
            self.ratio = RatioSet(material.family, examples(copies), threads)
            self.draw()
        else:
            copies = copies[: training.room(FACES)]
            rng = np.random.default_rng([config.seed, 8])
            shifts = config.ratio_shift * rng.uniform(-1, 1, (len(copies), 2))
            self.ratio = RatioSet(material.family, examples(copies.moved(shifts)), threads)
            self._give(examples(copies))

    def draw(self) -> None:
        """Fill the training set, as far as the ratio set can spare faces.

        All copies from a photo leave the ratio set together, even those that find no room.
        """
        undecided = len(self.ratio) + len(self._training.sides[FACES])
        spare = len(self.ratio) - math.ceil(self._config.ratio_share * undecided)
        count = min(self._training.room(FACES), spare)
        if count <= 0 or self._config.ratio_shift is not None:
            return
        [faces] = self.ratio.parts
        groups = self._groups[faces.slots]  # in rising order
        leaving = groups.searchsorted(groups[count])  # the whole groups among the first `count`
        if not leaving and not self.explored:  # the first draw must take something
            leaving = groups.searchsorted(groups[0], "right")
        self._give([part[:count] for part in self.ratio.take(np.arange(leaving))])

    def _give(self, parts: list[Examples]) -> None:
        self._training.add(FACES, parts)
        self.explored += sum(map(len, parts))


class BackgroundSupply:
    """Mined windows join the ratio set, and the training set draws from there at random."""

    def __init__(self, material: Material, training: TrainingSet, threads: int) -> None:
        config = self._config = material.config
        self._training = training
        self.miner = Miner(material.background, material.box, material.search, config, threads)
        one_pass = min(1 / config.passes, 1)
        windows = self.miner.mine(
            Classifier.empty(material.family),
            wanted=config.ratio_windows + config.background,
            share=max(FIRST_SHARE, one_pass),
        )
        self.ratio = RatioSet(material.family, windows, threads)

    def draw(self, classifier: Classifier, rng: np.random.Generator) -> None:
        """Fill the training set with windows that `classifier` leaves undecided."""
        if self._config.resample:
            self._make_room(rng)
        room = self._training.room(BACKGROUND)
        present = len(self._training.sides[BACKGROUND])

        share = FIRST_SHARE + (1 - FIRST_SHARE) * len(classifier) / self._config.rounds
        if present < STARVING:
            share = 1
        self.ratio.add(self.miner.mine(classifier, room + RESERVE - len(self.ratio), share))

        reserve = min(RESERVE, (len(self.ratio) + present) // 5)
        count = min(room, max(len(self.ratio) - reserve, 0))
        drawn = rng.choice(len(self.ratio), count, replace=False)
        self._training.add(BACKGROUND, self.ratio.take(drawn))
        self.ratio.tidy()

    def _make_room(self, rng: np.random.Generator) -> None:
        """A random share of the training windows leaves, if the ratio set can replace it."""
        windows = self._training.sides[BACKGROUND]
        spare = max(len(self.ratio) - RESERVE, 0)
        leaving = min(round(self._config.resample * len(windows)), spare)
        self._training.sides[BACKGROUND] = windows[rng.permutation(len(windows))[leaving:]]
