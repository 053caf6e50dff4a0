"""`waldlab train`: learn a detector from annotated photos (docs/training.md)."""

import argparse
import math
import os
import tempfile
import time
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from waldlab.cli.shared import announcing_compilation, check_outputs
from waldlab.errors import InputError

if TYPE_CHECKING:
    from waldlab import Config, Dataset, Detector, Training
    from waldlab.cli.progress import Progress

MOST_REVIEWED = 2000  # training photos that the report looks through


def add_to(commands: Any) -> None:
    parser = commands.add_parser(
        "train",
        help="learn a detector from annotated photos",
        description="Learn a detector, and write a report of its mistakes beside it. "
        "After an interruption, the same command goes on where it stopped.",
    )
    add = parser.add_argument
    add("sets", nargs="+", metavar="ANNOTATED_SET", help="labelled photos, crops, or 'sample'")
    add("--out", type=Path, required=True, metavar="FILE", help="the model to write")
    add("--label", metavar="NAME", help="the kind of object, if the set has several")
    add("--backgrounds", type=Path, metavar="DIR", help="photos without the object")
    add("--config", type=Path, metavar="FILE", help="settings, as TOML")
    add("--seed", type=int, metavar="N", help="default: 0")
    add(
        "--mirror",
        action=argparse.BooleanOptionalAction,
        help="whether the object's mirror image counts as the object (default: it does)",
    )
    add(
        "--roll",
        type=float,
        metavar="DEGREES",
        help="also learn copies tilted this far either way: 0 for none, 180 for any way up "
        "(default: a few degrees, and right angles if the objects show no way up)",
    )
    add("--threads", type=int, metavar="N", help="default: all cores")
    parser.set_defaults(handler=train)


@announcing_compilation()
def train(args: argparse.Namespace) -> int:
    from waldlab.cli.progress import Progress
    from waldlab.compiled import cores

    started = time.monotonic()
    config = _config(args)
    if args.threads is None:
        args.threads = cores()
    if args.threads < 1:
        raise InputError(f"--threads must be 1 or more, not {args.threads}")
    _check_model_path(args.out)
    page = args.out.with_name(f"{args.out.stem}.report.html")
    resume_file = args.out.with_name(f"{args.out.name}.checkpoint")
    check_outputs([args.out, page, resume_file], filter(None, [args.config, args.backgrounds]))

    with Progress() as progress:
        training, detector = _learn(args, config, resume_file, progress)
        summary = _report(args, page, training, detector, progress)
    print(f"Wrote {args.out} and {page} in {time.monotonic() - started:.0f} s.")
    for name, value in summary:
        print(f"  {name:19}{value}")
    return 0


def _learn(
    args: argparse.Namespace, config: "Config", resume_file: Path, progress: "Progress"
) -> tuple["Training", "Detector"]:
    """Train and save the model. The checkpoint stays until it is saved."""
    from waldlab import Training
    from waldlab.learning.checkpoint import Checkpoint

    dataset, backgrounds = _data(args, progress)
    checkpoint = Checkpoint(resume_file, dataset, config, backgrounds)
    if checkpoint.rounds:
        progress.say(f"Resuming after round {checkpoint.rounds}, from {resume_file}.")
    elif resume_file.exists():
        progress.say(f"Starting anew: {resume_file} is damaged, or of other data or settings.")

    try:
        reads = 2 * len(dataset) + len(backgrounds or ())  # for the objects, and for background
        progress.phase(f"Preparing {dataset.objects} objects", reads)
        training = Training(
            dataset, config, backgrounds, threads=args.threads, checkpoint=checkpoint
        )
        progress.phase("Training", training.bootstrap.config.rounds, "round")
        for _ in training:
            progress.step()
        progress.phase("Fitting boxes and threshold", len(dataset) + len(training.held_out))
        detector = training.detector()
        detector.save(args.out)
    except BaseException:
        if checkpoint.rounds:
            progress.say(f"The same command goes on after round {checkpoint.rounds}.")
        raise
    checkpoint.remove()
    return training, detector


def _report(
    args: argparse.Namespace,
    page: Path,
    training: "Training",
    detector: "Detector",
    progress: "Progress",
) -> list[tuple[str, str]]:
    """Write the page of the model's mistakes, and return the lines of its summary."""
    from waldlab.lab import training_report
    from waldlab.lab.review import review

    seen = training.bootstrap.material.dataset
    seen = replace(seen, photos=seen.photos[:: math.ceil(len(seen) / MOST_REVIEWED)])
    progress.phase("Looking for mistakes", len(training.held_out) + len(seen))
    held_out = review(detector, training.held_out, args.threads)
    trained = review(detector, seen, args.threads)

    progress.phase("Writing the report")
    training_report.write(page, args.out.name, detector, held_out, trained)
    facts = training_report.facts(detector, held_out, trained)
    notes = training_report.notes(detector, held_out)
    return [*facts.items(), *(("note", note) for note in notes)]


def _config(args: argparse.Namespace) -> "Config":
    from waldlab import Config

    config = Config.load(args.config) if args.config else Config()
    if args.seed is not None:
        config = config.but(seed=args.seed)
    if args.mirror is not None:
        config = config.but(synthesis={"mirror": args.mirror})
    if args.roll is not None:
        if not 0 <= args.roll <= 180:
            raise InputError(f"--roll must be from 0 to 180 degrees, not {args.roll:g}")
        angles = [round(args.roll * step / 24, 2) for step in range(-24, 25)]
        config = config.but(turns=1, synthesis={"roll": angles if args.roll else 0})
    return config


def _data(args: argparse.Namespace, progress: "Progress") -> tuple["Dataset", "Dataset | None"]:
    """The sets as one, and the backgrounds, once every photo has proved readable."""
    from waldlab.datasets import check_photos, load_backgrounds, load_dataset

    progress.phase("Reading labels")
    first, *others = (load_dataset(path, args.label) for path in args.sets)
    dataset = progress.counted(sum(others, first))
    backgrounds = progress.counted(load_backgrounds(args.backgrounds)) if args.backgrounds else None

    everything = dataset + backgrounds if backgrounds else dataset
    progress.phase(f"Checking {len(everything)} photos", len(everything))
    check_photos(everything)
    return dataset, backgrounds


def _check_model_path(path: Path) -> None:
    """Refuse now what would fail after training, or would cost the user a file."""
    from waldlab.detection.model_file import FORMAT

    check_outputs([path], [])
    try:
        if path.exists():
            if not os.access(path, os.W_OK):
                raise InputError(f"{path} is not a file that may be written")
            with path.open("rb") as file:
                start = file.read(200)
            # A set's label files can lie anywhere near it, and a model is JSON as many of them are.
            if start and FORMAT.encode() not in start:
                raise InputError(f"{path} exists and is not a model, so it is not overwritten")
        folder = next(parent for parent in path.absolute().parents if parent.exists())
        with tempfile.TemporaryFile(dir=folder, buffering=0) as probe:
            probe.write(b"\0")
    except OSError as error:
        raise InputError(f"{path} cannot be written: {error.strerror}") from error
