"""Going on after an interruption (docs/training.md).

Training is repeatable, and most of its time goes into the search for features. So a checkpoint
holds only the features found so far, and a resumed run repeats their rounds without the search.
"""

import json
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from waldlab.datasets.annotated import Dataset
from waldlab.datasets.digest import content_of, digest_of
from waldlab.features.rules import Features
from waldlab.files import replacing
from waldlab.learning.bootstrap import Bootstrap
from waldlab.learning.config import Config
from waldlab.learning.history import Record

SECONDS = 2  # between saves
_LEARNER = "datasets", "features", "detection", "learning"  # the packages that decide a model


class Checkpoint:
    """A file for one training. What another training, or damage, has left there is ignored."""

    def __init__(
        self, path: str | Path, dataset: Dataset, config: Config, backgrounds: Dataset | None
    ) -> None:
        self.path = Path(path)
        self._training = digest_of(_ingredients(dataset, config, backgrounds))
        self.features = self._read()
        self.rounds = 0 if self.features is None else len(self.features)  # that the file holds

    def follow(self, run: Bootstrap) -> Iterator[Record]:
        """The rounds of `run`, saved as they go, and once more however they end."""
        due = 0.0
        try:
            for record in run:
                if time.monotonic() >= due:
                    self._save(run.classifier.features)
                    due = time.monotonic() + SECONDS
                yield record
        finally:
            self._save(run.classifier.features)

    def remove(self) -> None:
        self.path.unlink(missing_ok=True)

    def _seal(self, features: list) -> str:
        """Changes with the training, and with any damage to the features."""
        return digest_of([self._training.encode(), json.dumps(features).encode()])

    def _save(self, features: Features) -> None:
        if len(features) > self.rounds:
            rows = features.tolist()
            with replacing(self.path) as draft:
                draft.write_text(json.dumps({"seal": self._seal(rows), "chosen": rows}))
            self.rounds = len(rows)

    def _read(self) -> Features | None:
        try:
            saved = json.loads(self.path.read_bytes())
            if saved["seal"] == self._seal(saved["chosen"]):
                return np.array(saved["chosen"], np.int16)
        except (FileNotFoundError, ValueError, TypeError, KeyError, RecursionError):
            pass
        return None


def _ingredients(dataset: Dataset, config: Config, backgrounds: Dataset | None) -> Iterator[bytes]:
    """All that decides which features a training finds."""
    yield json.dumps([config.to_dict(), np.__version__]).encode()
    package = Path(__file__).parents[1]
    for part in _LEARNER:
        for source in sorted((package / part).glob("*.py")):
            yield source.read_bytes()
    yield from content_of(dataset)
    if backgrounds:
        yield from content_of(backgrounds)
