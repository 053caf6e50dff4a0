"""One progress bar for each phase of a long command; in a log, one line."""

import sys
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Self

from tqdm import tqdm

from waldlab.arrays import Pixels
from waldlab.datasets.annotated import Dataset, Photo


@dataclass(frozen=True, eq=False)
class _CountedPhoto(Photo):
    on_read: Callable[[], None] = field(kw_only=True)

    def pixels(self) -> Pixels:
        self.on_read()
        return super().pixels()


class Progress:
    """A phase that works through photos advances by itself, as the `counted` ones are read."""

    def __init__(self) -> None:
        self._bar = tqdm(disable=True)
        self._unit = ""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._bar.close()

    def counted(self, dataset: Dataset) -> Dataset:
        photos = (_CountedPhoto(**vars(photo), on_read=self._read) for photo in dataset.photos)
        return replace(dataset, photos=tuple(photos))

    def phase(self, name: str, total: int | None = None, unit: str = "photo") -> None:
        self._bar.close()
        look = None if total else "{desc}..."
        self._bar = tqdm(
            desc=name, total=total, unit=unit, leave=False, disable=None, bar_format=look
        )
        self._unit = unit
        if self._bar.disable:
            self.say(f"{name}...")

    def step(self) -> None:
        if self._bar.n < (self._bar.total or 0):  # a count of reads is an estimate
            self._bar.update()

    def say(self, text: str) -> None:
        tqdm.write(text, file=sys.stderr)

    def _read(self) -> None:
        if self._unit == "photo":
            self.step()
