"""`waldlab run`: execute chapters and write their report."""

from __future__ import annotations

import argparse
import sys
from pathlib import Path
from typing import TYPE_CHECKING

from waldlab.errors import InputError

if TYPE_CHECKING:
    from waldlab.lab.notebook import Notebook


def add_to(subparsers: argparse._SubParsersAction) -> None:
    parser = subparsers.add_parser(
        "run",
        help="execute the notebooks and write an HTML report",
        description="Execute chapters side by side, and write them and an HTML report to --out.",
    )
    add = parser.add_argument
    add("chapters", nargs="*", metavar="CHAPTER", help="number, name or .ipynb file (default: all)")
    add("--profile", choices=("quick", "full"), help="quick needs no download, and is the default")
    add("--data", metavar="DIR", help="the full profile's data sets (default: WALDLAB_DATA, data/)")
    add("--out", metavar="DIR", help="where the report goes (default: out/)")
    add(
        "-p",
        "--parameter",
        nargs=2,
        action="append",
        default=[],
        metavar=("NAME", "VALUE"),
        help="set a value of the parameters cell, in each chapter that has it",
    )
    add(
        "--update",
        action="store_true",
        help="also rewrite the checkout: the notebooks' outputs and, with --profile full, reports/",
    )
    parser.set_defaults(handler=run)


def run(args: argparse.Namespace) -> int:
    from waldlab.lab import suite
    from waldlab.lab.notebook import Notebook

    paths = list(dict.fromkeys(map(suite.find, args.chapters))) or suite.chapters()
    if len({path.name for path in paths}) < len(paths):
        raise InputError("two of the notebooks have the same file name; run them one at a time")
    if args.update and not (suite.IN_CHECKOUT and set(paths) <= set(suite.chapters())):
        raise InputError("--update: only the chapters of a checkout can be rewritten")
    if args.update and args.parameter:
        raise InputError("--update: what is kept must come from the defaults; leave out -p")
    notebooks = [Notebook.read(path) for path in paths]

    options = {"profile": args.profile, "data": args.data}
    parameters = {name: value for name, value in options.items() if value} | dict(args.parameter)
    out = suite.out_folder(parameters.get("out", args.out))
    if any("out" in notebook.defaults for notebook in notebooks):
        parameters["out"] = str(out)

    passed = _execute(notebooks, parameters, out)
    if args.update and passed:
        passed = _update(passed, out, full=args.profile == "full")
    return 0 if len(passed) == len(notebooks) else 1


def _execute(notebooks: list[Notebook], parameters: dict[str, str], out: Path) -> list[Notebook]:
    """Run the notebooks and write the report; return those that reached their end."""
    from tqdm import tqdm

    from waldlab.lab import report
    from waldlab.lab.running import run_side_by_side

    passed = []
    cells = sum(notebook.cells for notebook in notebooks)
    with tqdm(total=cells, unit="cell", leave=False, disable=None) as bar:
        for outcome in run_side_by_side(notebooks, parameters, out, bar.update):
            if outcome.failure:
                bar.write(outcome.failure, file=sys.stderr)
            else:
                bar.write(f"{outcome.notebook.name}: done in {outcome.seconds:.0f} s")
                passed.append(outcome.notebook)
    print(f"Report: {report.write(out)}")
    return passed


def _update(notebooks: list[Notebook], out: Path, full: bool) -> list[Notebook]:
    """Rewrite the checkout from the runs in `out`; return the notebooks that were rewritten."""
    from waldlab.lab import suite
    from waldlab.lab.results import Results
    from waldlab.lab.updating import keep_outputs

    if full:
        for notebook in notebooks:
            Results(out / notebook.name / "results").publish(suite.REPORTS / notebook.name)
        # The committed notebooks quote reports/, so their quick outputs follow it.
        out /= "quick"
        notebooks = _execute(notebooks, {"out": str(out)}, out)
    for notebook in notebooks:
        keep_outputs(out / notebook.path.name, notebook.path)
    return notebooks
