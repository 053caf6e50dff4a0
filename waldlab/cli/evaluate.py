"""`waldlab evaluate`: score a model on an annotated set."""

import argparse
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from waldlab.cli.shared import announcing_compilation, counted

if TYPE_CHECKING:
    from waldlab import Dataset, Detector
    from waldlab.evaluation import Matches


def add_to(commands: Any) -> None:
    parser = commands.add_parser(
        "evaluate",
        help="score a model on annotated photos",
        description="Recall, precision and average precision, with 95 % intervals over photos.",
    )
    add = parser.add_argument
    add("set", metavar="ANNOTATED_SET")
    add("--model", default="faces", help="a model file, or faces, faces-fast or faces-haar")
    add("--label", metavar="NAME", help="the kind of object, if the set has several")
    add(
        "--backgrounds", type=Path, metavar="DIR", help="photos without it: adds the thesis's table"
    )
    parser.set_defaults(handler=evaluate)


@announcing_compilation()
def evaluate(args: argparse.Namespace) -> int:
    from tqdm import tqdm

    import waldlab
    from waldlab.compiled import cores
    from waldlab.evaluation import match
    from waldlab.measuring import detect_all

    detector = waldlab.Detector.load(args.model)
    dataset = waldlab.load_dataset(args.set, args.label)
    backgrounds = waldlab.load_backgrounds(args.backgrounds) if args.backgrounds else None
    if not dataset.objects:
        raise waldlab.InputError(f"{args.set} has no labelled objects to score against")
    with tqdm(total=len(dataset), unit="photo", disable=None, leave=False) as bar:
        matches = match(dataset, detect_all(detector, dataset, cores(), bar.update))

    print(f"{args.model} on {dataset.name}: {len(dataset)} photos, {dataset.objects} objects")
    for note in dataset.notes:
        print(f"  note: {note}")
    _print_figures(matches, dataset)
    _print_at_threshold(matches, detector.threshold)
    if backgrounds:
        _print_thesis_table(detector, dataset, backgrounds, cores())
    return 0


def _print_figures(matches: "Matches", dataset: "Dataset") -> None:
    from waldlab.evaluation import usual_false_positives

    figures: dict[str, Any] = {
        f"recall at {counted(count, 'false positive')}": partial(matches.recall_at, count)
        for count in usual_false_positives(dataset)
    }
    figures["average precision"] = matches.average_precision
    for name, figure in figures.items():
        low, high = matches.share_interval(figure)
        print(f"  {name:32}{figure():.3f}  (95 %: {low:.3f} to {high:.3f})")


def _print_at_threshold(matches: "Matches", threshold: float) -> None:
    hits = matches.hits[matches.scores >= threshold]
    figures = [f"recall {hits.sum() / matches.objects.sum():.3f}"]
    if len(hits):
        figures.append(f"precision {hits.mean():.3f}")
    figures.append(counted((~hits).sum(), "false positive"))
    print(f"  at the model's threshold of {threshold:.1f}: {', '.join(figures)}")


def _print_thesis_table(
    detector: "Detector", faces: "Dataset", backgrounds: "Dataset", threads: int
) -> None:
    from waldlab.measuring import table_lengths, thesis_table

    print("\nlength    FN %    TP %  speed (faces)      FP       TN %  speed (background)")
    for row in thesis_table(detector, faces, backgrounds, table_lengths(detector), threads):
        print(
            f"{row['length']:6}{100 * row['FN']:8.1f}{100 * row['TP']:8.1f}"
            f"{row['speed_faces']:15.1f}{row['FP']:8}{100 * row['TN']:11.5f}"
            f"{row['speed_background']:20.1f}"
        )
