"""What a worker does: train and score one detector, or execute one notebook."""

import json
import platform
import tempfile
import time
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import waldlab
from waldlab.datasets.digest import digest_of
from waldlab.errors import InputError
from waldlab.lab import suite
from waldlab.lab.sweeps import identity
from waldlab.lab.sweeps.data import Data
from waldlab.lab.sweeps.scoring import scores
from waldlab.learning import Config, train

Files = dict[str, bytes]
RECORD = "run.json"  # stored last, so a run that has it was stored whole
MODEL = "model.json"
HISTORY = "history.csv"
SCORES = "scores.npz"
EXECUTED = "executed.ipynb"


@dataclass(frozen=True, eq=False)
class DetectorTask:
    config: Config
    data: Data
    files = MODEL, HISTORY, SCORES, RECORD

    @cached_property
    def id(self) -> str:
        return identity.identity(self.config, self.data.digest)

    @property
    def settings(self) -> dict[str, Any]:
        return self.config.to_dict()

    def write(self, folder: Path) -> dict[str, Any]:
        """Do the work, leave its files in `folder`, and return its part of the record."""
        sets = self.data.sets()
        start = time.thread_time()
        detector = train(sets.training, self.config, sets.backgrounds, threads=1)
        detector.save(folder / MODEL)
        pd.DataFrame(detector.history).to_csv(folder / HISTORY, index=False)
        arrays: Any = scores(detector, sets)
        np.savez_compressed(folder / SCORES, **arrays)
        return {
            "data": self.data.digest,
            "stopped": detector.about["stopped"],
            "notes": detector.about["notes"],
            "cpu_seconds": round(time.thread_time() - start, 1),
        }

    def is_as_planned(self) -> bool:
        """Whether the worker's code gives the id that the sweep cached before sending it."""
        return self.id == identity.identity(self.config, self.data.digest)


@dataclass(frozen=True, eq=False)
class NotebookTask:
    """A notebook can call anything, so its identity covers all of the package's source."""

    name: str
    content: bytes
    settings: dict[str, Any]  # its parameters, all but `data` and `out`
    places: dict[str, str]  # those two, if it has them
    data_digest: str
    package_digest: str
    files = EXECUTED, RECORD

    @cached_property
    def id(self) -> str:
        cells = json.loads(self.content)["cells"]
        code = ["".join(cell["source"]) for cell in cells if cell["cell_type"] == "code"]
        parts = [code, self.settings, self.data_digest, self.package_digest]
        return digest_of([identity.canonical(parts)])

    def write(self, folder: Path) -> dict[str, Any]:
        from waldlab.lab.running import run_notebook  # papermill is slow to import

        parameters = self.settings | self.places
        if "out" in parameters:
            parameters["out"] = str(folder)
        source = folder / f"{self.name}.source.ipynb"
        source.write_bytes(self.content)
        run_notebook(source, folder / EXECUTED, parameters)
        source.unlink()
        return {"data": self.data_digest}

    def is_as_planned(self) -> bool:
        return self.package_digest == package_digest()


Task = DetectorTask | NotebookTask


def perform(task: Task) -> Files:
    """A run's files. They travel back to the sweep, so a worker writes nothing that lasts."""
    if not task.is_as_planned():
        raise InputError("a worker has another version of waldlab than the sweep")
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        record = {"settings": task.settings, **task.write(folder), "learner": identity.VERSION}
        files = {path.relative_to(folder).as_posix(): path.read_bytes() for path in _files(folder)}
    libraries = {name: version(name) for name in ("numpy", "numba", "pillow")}
    record["libraries"] = {"python": platform.python_version(), **libraries}
    return files | {RECORD: json.dumps(record, indent=1).encode()}


def package_digest() -> str:
    """Of the source, the bundled models and the files of settings."""
    package = Path(waldlab.__file__).parent
    source = sorted(package.rglob("*.py"))
    settings = sorted(suite.EXPERIMENTS.rglob("*.toml"))
    return files_digest([*source, package / "models", *settings])


def files_digest(places: Iterable[Path]) -> str:
    """Of the names and content of these files, and of all files in these folders."""
    paths = (path for place in places for path in _files(place))
    return digest_of(piece for path in paths for piece in (path.name.encode(), path.read_bytes()))


def _files(place: Path) -> list[Path]:
    if not place.is_dir():
        return [place]
    return [path for path in sorted(place.rglob("*")) if path.is_file()]
