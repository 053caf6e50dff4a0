"""Where the chapters, their data and their outputs are."""

import os
from pathlib import Path

from waldlab.errors import InputError

WIDGET = "application/vnd.jupyter.widget-view+json"  # the kind of a live output

_PACKAGE = Path(__file__).resolve().parents[1]
IN_CHECKOUT = not (_PACKAGE / "suite").is_dir()
ROOT = _PACKAGE.parent if IN_CHECKOUT else _PACKAGE / "suite"
NOTEBOOKS = ROOT / "notebooks"
EXPERIMENTS = ROOT / "experiments"
REPORTS = ROOT / "reports"
_HOME = ROOT if IN_CHECKOUT else Path()


def is_full(profile: str) -> bool:
    if profile not in ("quick", "full"):
        raise InputError(f"profile: {profile!r} is neither 'quick' nor 'full'")
    return profile == "full"


def data_folder(given: str | Path | None = None) -> Path:
    """`given`, else WALDLAB_DATA, else data/ in the checkout or, once installed, right here."""
    return Path(given or os.environ.get("WALDLAB_DATA") or _HOME / "data").expanduser().resolve()


def out_folder(given: str | Path | None = None) -> Path:
    """`given`, else out/ in the checkout or, once installed, right here."""
    return Path(given or _HOME / "out").expanduser().resolve()


def chapters() -> list[Path]:
    """The suite's notebooks, in reading order."""
    return sorted(NOTEBOOKS.glob("[0-9][0-9]_*.ipynb"))


def find(wanted: str) -> Path:
    """A chapter by number (5, 05), by name (with or without the number), or any notebook file."""
    if wanted.lower().endswith(".ipynb") and Path(wanted).is_file():
        return Path(wanted).resolve()
    key = wanted.lower().removesuffix(".ipynb").replace("-", "_").zfill(2)
    for path in chapters():
        if key in (path.stem, *path.stem.split("_", 1)):
            return path
    known = ", ".join(path.stem for path in chapters())
    raise InputError(f"{wanted}: no such chapter or notebook; the chapters are {known}")
