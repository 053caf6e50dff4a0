"""The data that all runs of a sweep share, and a digest of its content."""

import math
import threading
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from itertools import chain
from pathlib import Path

from waldlab import datasets
from waldlab.datasets import Dataset
from waldlab.datasets.catalogue import CATALOGUE
from waldlab.datasets.digest import content_of, digest_of
from waldlab.errors import InputError

SAMPLE = "sample"
HELD_OUT = 0.15  # of the training photos and backgrounds: no run trains on them
_SPLIT_SEED = 100  # not one that `Config.hold_out` uses on the rest
_DECODING = threading.Lock()  # a worker's threads share one copy


@dataclass(frozen=True, eq=False)
class Sets:
    training: Dataset
    backgrounds: Dataset | None
    held_out: Dataset
    held_out_backgrounds: Dataset | None
    tests: dict[str, Dataset]


@dataclass(frozen=True)
class Data:
    """Where the sets are. A name is "sample", or a path, which may be relative to `folder`."""

    folder: Path
    train: tuple[str, ...] = (SAMPLE,)
    backgrounds: str | None = None
    test: tuple[str, ...] = ()  # if there is none, the held-out photos stand in
    label: str | None = None
    test_photos: int | None = None  # of a larger test set, only every nth photo is scored

    def __post_init__(self) -> None:
        if not self.train:
            raise InputError("train names no set")
        if self.test_photos is not None and self.test_photos < 1:
            raise InputError("test_photos must be 1 or more")
        names = [Path(name).stem for name in self.test]
        if len({*names, "held_out", "background"}) < len(names) + 2:
            raise InputError("test sets need different names, other than held_out and background")
        trained_on = {self.folder / name for name in self.train}
        for name in self.test:
            if self.folder / name in trained_on:
                raise InputError(f"{name} is in both train and test")

    @cached_property
    def digest(self) -> str:
        """Changes with any pixel or label, but not with the sets' place."""
        parts, backgrounds, tests = self._read()
        roles = [("train", part) for part in parts]
        if backgrounds:
            roles.append(("backgrounds", backgrounds))
        roles += [(f"test {name}", test) for name, test in tests.items()]
        return digest_of(
            piece for role, part in roles for piece in chain([role.encode()], content_of(part))
        )

    def sets(self) -> Sets:
        """Decoded, and kept in memory for the process's next run."""
        with _DECODING:
            return _decoded(self, self.digest)

    def _read(self) -> tuple[list[Dataset], Dataset | None, dict[str, Dataset]]:
        """The training sets, the backgrounds and the test sets, none of them decoded."""
        names = *self.train, self.backgrounds, *self.test
        datasets.require(self.folder, *(name for name in names if name and name in CATALOGUE))
        parts = [self._annotated(name) for name in self.train]
        tests = {Path(name).stem: self._thinned(self._annotated(name)) for name in self.test}
        return parts, self._backgrounds(), tests

    def _annotated(self, name: str) -> Dataset:
        if name == SAMPLE:
            return datasets.sample_set()
        found = datasets.load_dataset(self.folder / name, self.label)
        if not found.objects:
            raise InputError(f"{self.folder / name} has no labelled objects")
        return found

    def _backgrounds(self) -> Dataset | None:
        if not self.backgrounds:
            return None
        if self.backgrounds == SAMPLE:
            return datasets.sample_backgrounds()
        return datasets.load_backgrounds(self.folder / self.backgrounds)

    def _thinned(self, test: Dataset) -> Dataset:
        step = math.ceil(len(test) / self.test_photos) if self.test_photos else 1
        return replace(test, photos=test.photos[::step])


@lru_cache(1)
def _decoded(data: Data, digest: str) -> Sets:
    if replace(data).digest != digest:  # a copy reads the files anew
        raise InputError(f"{data.folder}: a worker finds other data there than the sweep did")
    (first, *others), backgrounds, tests = data._read()
    training, held_out = _split(sum(others, first))
    held_out_backgrounds = None
    if backgrounds:
        backgrounds, held_out_backgrounds = _split(backgrounds)
    if not tests and not held_out.objects:
        raise InputError(f"{first.name} is too small to hold photos out: name a test set")
    tests = {name: test.decoded() for name, test in tests.items()} or {"held_out": held_out}
    return Sets(training, backgrounds, held_out, held_out_backgrounds, tests)


def _split(dataset: Dataset) -> tuple[Dataset, Dataset]:
    return dataset.decoded().split(HELD_OUT, _SPLIT_SEED)
