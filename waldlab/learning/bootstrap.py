"""WaldBoost learning, one round at a time: Algorithm 2, for one class or both (notebook 05)."""

from collections.abc import Iterator

import numpy as np

from waldlab.arrays import Integers
from waldlab.compiled import spread
from waldlab.detection.classifier import NO_CEILING, NO_FLOOR, Classifier
from waldlab.errors import InputError
from waldlab.features.rules import Features
from waldlab.features.search import Weighted, histograms, z_value
from waldlab.learning import boosting, leeway, thresholds
from waldlab.learning.examples import BACKGROUND, FACES, TrainingSet, tally_of
from waldlab.learning.history import Phases, Record, record_of, z_between
from waldlab.learning.preparation import Material
from waldlab.learning.supply import BackgroundSupply, FaceSupply

FEWEST_EXAMPLES = 10  # of either class, for another round
FEWEST_RATIO_FACES = 300  # for a threshold


class Bootstrap:
    """Iterate over it to train. Between rounds, its classifier and sets are there to be read.

    The training set chooses features and votes, and the ratio sets give the thresholds.
    """

    def __init__(
        self, material: Material, threads: int = 1, chosen: Features | None = None
    ) -> None:
        """`chosen` holds the first features, if an earlier run of the same training found them."""
        self.material = material
        self.config = material.config
        self.classifier = Classifier.empty(material.family)
        self.history: list[Record] = []
        self.stopped: str | None = None  # why training ended
        self._threads = threads
        self._chosen = self.classifier.features if chosen is None else chosen
        self._pool = material.family.candidates(self._rng(6))

        self.training = TrainingSet(
            material.family, material.training_faces, self.config.background
        )
        self.faces = FaceSupply(material, self.training, threads)
        self.background = BackgroundSupply(material, self.training, threads)
        self.background.draw(self.classifier, self._rng(9))
        self._require_examples()

        self.ratios = self.faces.ratio, self.background.ratio
        self.tally = tally_of(*self.ratios)  # before the last round's decisions
        self.first_ratio_faces = self.faces.ratio.parts[0].windows
        self.first_ratio_windows = len(self.background.ratio)

    def __iter__(self) -> Iterator[Record]:
        while not self.stopped:
            self.history.append(self._round(self._rng(7, len(self.classifier))))
            self.stopped = self._reason_to_stop()
            yield self.history[-1]

    def _round(self, rng: np.random.Generator) -> Record:
        """The body of Algorithm 2's loop; the numbers are its lines."""
        phase = Phases()
        before = tally_of(*self.ratios)

        with phase("search"):
            # 4. Find the best weak classifier.
            classes = self.weighted()
            feature = self._choose(classes, rng)
            votes, z = self._boost(feature, classes)

        with phase("thresholds"):
            # 5. Estimate the likelihood ratio.
            for ratio in self.ratios:
                ratio.vote(feature, votes)
            self.tally = tally_of(*self.ratios)
            # 6. Find θA and θB.
            floor, ceiling = self._thresholds()
            self.classifier = self.classifier.extended(feature, votes, floor, ceiling)

        with phase("bootstrap"):
            # 7. Throw away the examples that are decided.
            self._drop_decided(floor, ceiling)
            # 8. Draw new ones.
            self._draw_more(rng)

        z_ratio = z_between(before, self.tally, self.config.hardness)
        return record_of(self, classes, z, z_ratio) | phase.seconds

    def weighted(self) -> tuple[Weighted, Weighted]:
        """The training faces and background with their present weights."""
        faces, background = self.training.sides
        hardness = self.config.hardness
        return (
            Weighted(faces.windows, boosting.weights(faces.sums, +1, hardness)),
            Weighted(background.windows, boosting.weights(background.sums, -1, hardness)),
        )

    def cutoff(self) -> int:
        """The final sum above which `cutoff_windows` background windows of a photo are left.

        It is never so high that it loses more than half of the ratio faces.
        """
        tally = self.tally
        miner = self.background.miner
        allowed = self.config.cutoff_windows * miner.visits / miner.scanned
        _, passing = tally.above()
        lowest = max(self._capped(tally.sums[0] - 1), self.classifier.floors[-1])
        for_background = tally.sums[passing > allowed].max(initial=lowest)
        for_faces = tally.sums[tally.faces.cumsum() <= tally.faces.sum() / 2].max(initial=lowest)
        return int(min(for_background, for_faces))

    def _choose(self, classes: tuple[Weighted, Weighted], rng: np.random.Generator) -> Features:
        done = len(self.classifier)
        if done < len(self._chosen):
            return self._chosen[done : done + 1]
        # A generator of its own, so that a round draws the same examples with or without a search.
        return self.material.family.choose(self._pool, classes, rng.spawn(1)[0], self._threads)

    def _boost(
        self, feature: Features, classes: tuple[Weighted, Weighted]
    ) -> tuple[Integers, float]:
        """Add the feature's votes to the training set's sums. Returns the votes, and their Z."""
        bins = spread(lambda side: side.windows.bins(feature), classes, self._threads)
        faces = histograms(bins[FACES], 0, classes[FACES].weights)[0]
        background = histograms(bins[BACKGROUND], 0, classes[BACKGROUND].weights)[0]
        exact = boosting.votes(faces, background, self.config.smoothing)
        votes = boosting.rounded(self.config.shrinkage * exact)
        self.training.vote(bins, votes)
        return votes, float(z_value(faces, background))

    def _thresholds(self) -> tuple[int, int]:
        config = self.config
        if len(self.faces.ratio) < FEWEST_RATIO_FACES:
            return NO_FLOOR, NO_CEILING
        if config.rule == "wald":
            floor = thresholds.wald_floor(self.tally, config.alpha, config.beta)
        else:
            allowed = config.alpha * thresholds.spent_by(len(self.classifier) + 1, config.rounds)
            floor = thresholds.spread_floor(self.tally, allowed - self.faces.ratio.rejected)
        floor = leeway.slackened(floor, self.training.sides[FACES], config.slack)
        floor = self._capped(floor)
        ceiling = thresholds.wald_ceiling(self.tally, config.alpha, config.beta, config.bayesian)
        return floor, max(ceiling, floor + 1)

    def _capped(self, floor: int) -> int:
        return leeway.capped(floor, self.training.sides[BACKGROUND], self.config.least_background)

    def _drop_decided(self, floor: int, ceiling: int) -> None:
        for ratio in self.ratios:
            ratio.drop_decided(floor, ceiling)
        if self.config.bootstrap != "none":
            faces, background = self.training.sides
            self.training.sides = [
                faces.between(floor, ceiling),
                leeway.staying(background, floor, ceiling, self.config.least_background),
            ]

    def _draw_more(self, rng: np.random.Generator) -> None:
        if self.config.bootstrap == "full" and self.config.beta > 0:
            self.faces.draw()
        if self.config.bootstrap != "none":
            self.background.draw(self.classifier, rng)

    def _require_examples(self) -> None:
        for side, name in zip(self.training.sides, ("objects", "background windows"), strict=True):
            if len(side) < FEWEST_EXAMPLES:
                raise InputError(
                    f"only {len(side)} {name} to train on: add photos, or --backgrounds"
                )

    def _reason_to_stop(self) -> str | None:
        faces, background = self.training.sides
        lowest, highest = self.classifier.reach
        if len(self.classifier) == self.config.rounds:
            return "all rounds are done"
        if len(background) < FEWEST_EXAMPLES:
            return "the background ran out: nearly every window that mining may scan is rejected"
        if len(faces) < FEWEST_EXAMPLES:
            return "the faces ran out: nearly every one is decided"
        if max(-lowest, highest) + boosting.LARGEST_VOTE >= NO_CEILING:
            return "another vote could overflow a 16-bit sum"
        return None

    def _rng(self, *stream: int) -> np.random.Generator:
        return np.random.default_rng([self.config.seed, *stream])
