"""`train`: from annotated photos to a finished detector."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from waldlab.compiled import cores
from waldlab.datasets import Dataset, Photo, check_photos
from waldlab.detection import Detector
from waldlab.errors import InputError
from waldlab.learning.alignment import realigned
from waldlab.learning.bootstrap import FEWEST_RATIO_FACES, Bootstrap
from waldlab.learning.checkpoint import Checkpoint
from waldlab.learning.config import Config
from waldlab.learning.heads import box_heads
from waldlab.learning.history import Record
from waldlab.learning.holdout import split, with_threshold
from waldlab.learning.ladder import calibrated, ladder_for
from waldlab.learning.leeway import relaxed
from waldlab.learning.pose import with_pose
from waldlab.learning.preparation import prepare

FEWEST_ABOVE_CEILING = 10  # β × ratio windows; with fewer, θB may let several times β through


def train(
    dataset: Dataset,
    config: Config | None = None,
    backgrounds: Dataset | None = None,
    *,
    threads: int | None = None,
    progress: Callable[[Record], Any] | None = None,
    checkpoint: str | Path | None = None,
) -> Detector:
    """Learn a detector. The same data and config give the same one on any number of threads.

    `backgrounds` are photos without the object. `progress` gets each round's record. With
    a `checkpoint` file, the same call goes on where an interrupted one stopped.
    """
    config = config or Config()
    check_photos(dataset + backgrounds if backgrounds else dataset)
    saved = Checkpoint(checkpoint, dataset, config, backgrounds) if checkpoint else None
    training = Training(dataset, config, backgrounds, threads=threads, checkpoint=saved)
    for record in training:
        if progress:
            progress(record)
    detector = training.detector()
    if saved:
        saved.remove()
    return detector


class Training:
    """`train` taken apart: iterate to run the rounds, and ask for the detector at any point."""

    def __init__(
        self,
        dataset: Dataset,
        config: Config | None = None,
        backgrounds: Dataset | None = None,
        *,
        threads: int | None = None,
        checkpoint: Checkpoint | None = None,
    ) -> None:
        config = config or Config()
        self._threads = threads or cores()
        self._checkpoint = checkpoint
        self._data = {
            part.name: {"photos": len(part), "objects": part.objects}
            for part in (dataset, backgrounds)
            if part
        }
        self._only_posed: tuple[Photo, ...] = ()
        if config.pose:
            dataset, self._only_posed = _without_only_posed(dataset)
        dataset, backgrounds, self.held_out = split(dataset, backgrounds, config.hold_out)

        material = prepare(dataset, backgrounds, config)
        if config.realign:
            material = realigned(material, self._threads)
        chosen = checkpoint.features if checkpoint else None
        self.bootstrap = Bootstrap(material, self._threads, chosen)

    def __iter__(self) -> Iterator[Record]:
        if self._checkpoint:
            return self._checkpoint.follow(self.bootstrap)
        return iter(self.bootstrap)

    def detector(self) -> Detector:
        """The rounds so far, with heads fitted and the default threshold set on held-out photos."""
        run = self.bootstrap
        if not run.history:
            raise InputError("training has not finished a round yet")
        material = run.material
        config = run.config
        detector = Detector(
            run.classifier,
            material.box,
            material.search,
            cutoff=run.history[-1]["cutoff"],
            about=self._about(),
            history=tuple(run.history),
        )
        if config.head_rounds:
            detector = replace(detector, heads=box_heads(run.classifier, material, self._threads))
        if config.pose:
            photos = self._only_posed + material.dataset.photos
            detector = with_pose(detector, replace(material.dataset, photos=photos), self._threads)
        if not self.held_out.objects:
            return relaxed(detector, config.relax)

        ladder = ladder_for(run.classifier, run.first_ratio_faces)
        detector = calibrated(detector, ladder, self.held_out)
        detector = relaxed(detector, config.relax)
        return with_threshold(detector, self.held_out, config.false_alarms, self._threads)

    def _about(self) -> dict[str, Any]:
        run = self.bootstrap
        notes = [*run.material.dataset.notes, *run.material.notes, *_shortages(run)]
        if not self.held_out.objects:
            notes.append("no photo is held out, so the threshold keeps every detection")
        return {
            "config": run.config.to_dict(),
            "data": self._data,
            "stopped": run.stopped or "interrupted",
            "notes": notes,
        }


def _without_only_posed(dataset: Dataset) -> tuple[Dataset, tuple[Photo, ...]]:
    """The set to train the classifier on, and the photos that only the yaw head learns from.

    Those have yaws but lack the landmarks that others have, so their boxes are drawn otherwise.
    """
    posed = [photo for photo in dataset.photos if photo.yaws is not None]
    if not posed:
        raise InputError(f"pose needs faces with yaws, and {dataset.name} has none")
    if all(photo.landmarks is None for photo in dataset.photos):
        return dataset, ()
    only_posed = dict.fromkeys(photo for photo in posed if photo.landmarks is None)
    rest = tuple(photo for photo in dataset.photos if photo not in only_posed)
    return replace(dataset, photos=rest), tuple(only_posed)


def _shortages(run: Bootstrap) -> Iterator[str]:
    """A note for each kind of example of which there were too few."""
    config = run.config
    *earlier, last = run.history
    if config.beta and not last["faces_accepted"]:
        yield (
            f"no face was accepted early, so the classifier is one-sided: beta = {config.beta:g} "
            f"needs well over {1 / config.beta:.0f} ratio windows, "
            f"and had {run.first_ratio_windows}"
        )
    elif 0 < config.beta * run.first_ratio_windows < FEWEST_ABOVE_CEILING:
        yield (
            f"more background than beta = {config.beta:g} may be accepted early: that needs about "
            f"{FEWEST_ABOVE_CEILING / config.beta:.0f} ratio windows, "
            f"and had {run.first_ratio_windows}; add --backgrounds, or raise ratio_windows or beta"
        )
    if config.least_background and last["training_background"] < config.background / 2:
        yield "mining ran short of background: if false alarms are many, add --backgrounds"
    thin = [record["round"] for record in earlier if record["ratio_faces"] < FEWEST_RATIO_FACES]
    if thin:
        yield f"no thresholds after round {thin[0]}: too few ratio faces were left"
