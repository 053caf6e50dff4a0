"""Photos with labelled objects, and sets of them."""

import hashlib
import os
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from waldlab.arrays import Boxes, Floats, Pixels
from waldlab.datasets.boxes import Landmarks
from waldlab.datasets.images import read_each, read_grey


def _no_boxes() -> Boxes:
    return np.empty((0, 4))


@dataclass(frozen=True, eq=False)
class Photo:
    """One image and its n labelled objects. A photo without any is pure background."""

    name: str  # unique in its set; a split follows it, or the group
    source: Path | Pixels
    boxes: Boxes = field(default_factory=_no_boxes)
    ignored: Boxes = field(default_factory=_no_boxes)  # regions that are neither class
    landmarks: Landmarks | None = None
    yaws: Floats | None = None  # (n,) degrees; positive looks to the picture's left
    ellipses: Floats | None = None  # (n, 5) as FDDB gives them
    complete: bool = True  # every object is labelled, so the rest of the photo is background
    group: str | None = None  # photos of one group, such as a person, stay together in a split

    def pixels(self) -> Pixels:
        return read_grey(self.source)


@dataclass(frozen=True, eq=False)
class Dataset:
    """Annotated photos of one kind of object."""

    name: str
    photos: tuple[Photo, ...]
    layout: str = "boxes"  # the reader that made it; "fddb" and "mit_cmu" have their own scoring
    notes: tuple[str, ...] = ()  # what the reader skipped, and why

    def __len__(self) -> int:
        return len(self.photos)

    def __repr__(self) -> str:
        return f"Dataset({self.name!r}: {len(self)} photos, {self.objects} objects)"

    def __add__(self, other: "Dataset") -> "Dataset":
        name = f"{self.name} + {other.name}"
        return Dataset(name, self.photos + other.photos, notes=self.notes + other.notes)

    @property
    def objects(self) -> int:
        return sum(len(photo.boxes) for photo in self.photos)

    def decoded(self) -> "Dataset":
        """The same set with its pixels in memory."""
        with ThreadPoolExecutor() as pool:
            photos = pool.map(lambda photo: replace(photo, source=photo.pixels()), self.photos)
            return replace(self, photos=tuple(photos))

    def split(self, share: float, seed: int = 0) -> tuple["Dataset", "Dataset"]:
        """(the rest, about `share` of the photos).

        A photo's side follows from its group or name and the seed alone, so a hold-out stays the
        same when sets are merged or grow.
        """
        rest, held_out = [], []
        for photo in self.photos:
            digest = hashlib.sha256(f"{seed} {photo.group or photo.name}".encode()).digest()
            if int.from_bytes(digest[:4]) < share * 2**32:
                held_out.append(photo)
            else:
                rest.append(photo)
        return replace(self, photos=tuple(rest)), replace(self, photos=tuple(held_out))


def check_photos(dataset: Dataset) -> None:
    """Decode every photo, keeping none, and name all that cannot be read in one error."""
    with ThreadPoolExecutor(min(4, os.cpu_count() or 1)) as pool:
        read_each(lambda photo: photo.pixels().shape, dataset.photos, pool.map)
