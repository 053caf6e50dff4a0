"""`waldlab sweep`: train and score every arm and seed of a sweep file."""

from __future__ import annotations

import argparse
import sys
from pathlib import Path
from typing import TYPE_CHECKING

from waldlab.cli.shared import say
from waldlab.errors import InputError
from waldlab.files import replacing

if TYPE_CHECKING:
    from waldlab.lab.sweeps import Run, Runs

BUNDLED = "quick", "study"


def add_to(commands: argparse._SubParsersAction) -> None:
    parser = commands.add_parser(
        "sweep",
        help="train and score many settings and seeds, on Dask",
        description="Finished runs are stored, so the same command resumes an interrupted sweep.",
    )
    add = parser.add_argument
    add("file", type=Path, metavar="FILE", help="a sweep file, or one of the bundled: quick, study")
    add("--data", metavar="DIR", help="the data sets (default: WALDLAB_DATA, data/)")
    add("--out", metavar="DIR", help="where runs and their table are stored (default: out/)")
    add("--scheduler", metavar="ADDRESS", help="your own Dask scheduler")
    add("--workers", type=int, metavar="N", help="processes (default: one a core; 0: no Dask)")
    add("--compare", metavar="ARM", help="print each arm's difference in recall from this one")
    parser.set_defaults(handler=run)


def run(args: argparse.Namespace) -> int:
    from waldlab.lab import suite, text

    file = args.file
    if str(file) in BUNDLED and not file.is_file():
        file = suite.EXPERIMENTS / f"{file}.toml"
    if args.compare:
        _check_arm(args.compare, file, suite.data_folder(args.data))
    runs = _sweep_with_progress(file, args)
    say(f"{len(runs.finished)} runs are stored, {runs.computed} new; {len(runs.failures)} failed.")
    if runs:
        path = suite.out_folder(args.out) / "runs" / f"{file.stem}.csv"
        with replacing(path) as draft:
            draft.write_text(text.csv_table(runs.table()), encoding="utf-8")
        print(f"Table of runs: {path}")
    if args.compare:
        _compare(runs, args.compare)
    return 1 if runs.failures else 0


def _check_arm(reference: str, file: Path, data_folder: Path) -> None:
    from waldlab.lab.sweeps.plan import planned
    from waldlab.lab.sweeps.tasks import DetectorTask
    from waldlab.settings import hint

    arms = {arm: task for (arm, _), task in planned(file, data_folder).items()}
    if reference not in arms:
        raise InputError(f"--compare: {reference!r} is no arm; {hint(reference, arms)}")
    if not isinstance(arms[reference], DetectorTask):
        raise InputError("--compare: a notebook's runs have no recall to compare")


def _sweep_with_progress(file: Path, args: argparse.Namespace) -> Runs:
    from tqdm import tqdm

    from waldlab.lab.sweeps import sweep

    with tqdm(unit="run", disable=None, leave=False, delay=1) as bar:

        def progress(done: int, total: int, failed: dict[Run, str]) -> None:
            for own, cause in failed.items():
                bar.write(f"arm {own.arm}, seed {own.seed} failed: {cause}", file=sys.stderr)
            bar.total = total
            bar.update(done - bar.n)
            if bar.disable or not done:  # a log gets lines in place of the bar
                bar.write(f"{done} of {total} runs ended", file=sys.stderr)

        options = {"scheduler": args.scheduler, "workers": args.workers}
        return sweep(file, args.data, args.out, progress=progress, **options)


def _compare(runs: Runs, reference: str) -> None:
    from waldlab.lab.sweeps.comparison import compared

    if reference not in runs:
        raise InputError(f"--compare: every run of {reference!r} failed")
    print(f"Recall in per cent, and its difference from {reference} with a 95 % interval:")
    table = compared(runs, reference).rename_axis(None)
    print(table.to_string(float_format="{:.1f}".format, na_rep="–"))
