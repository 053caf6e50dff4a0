"""Stored runs: a folder each, named by the run's identity."""

import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, fields
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from waldlab.arrays import Array
from waldlab.detection import Detector
from waldlab.errors import InputError
from waldlab.evaluation import Matches
from waldlab.files import replacing
from waldlab.lab.sweeps.identity import flat
from waldlab.lab.sweeps.tasks import HISTORY, MODEL, RECORD, SCORES, DetectorTask, Files, Task
from waldlab.settings import hint

_FROM_HISTORY = "faces_explored", "faces_rejected", "faces_accepted", "windows_scanned"


@dataclass(frozen=True, eq=False)
class Run:
    arm: str
    seed: int
    task: Task = field(repr=False)
    folder: Path

    @property
    def is_stored(self) -> bool:
        return all((self.folder / name).is_file() for name in self.task.files)

    def store(self, files: Files) -> None:
        for name in sorted(files, key=lambda name: name == RECORD):  # the record comes last
            path = self.folder / name
            if not path.resolve().is_relative_to(self.folder.resolve()):
                raise InputError(f"a worker sent a file for outside the run's folder: {name}")
            with replacing(path) as draft:
                draft.write_bytes(files[name])

    @cached_property
    def record(self) -> dict[str, Any]:
        """Its settings, library versions, and why training stopped."""
        return json.loads((self.folder / RECORD).read_bytes())

    @cached_property
    def history(self) -> pd.DataFrame:
        return pd.read_csv(self.folder / HISTORY, index_col="round")

    @cached_property
    def scores(self) -> dict[str, Array]:
        with np.load(self.folder / SCORES) as stored:
            return dict(stored)

    def detector(self) -> Detector:
        return Detector.load(self.folder / MODEL)

    @property
    def tests(self) -> list[str]:
        """The sets on which it has a ROC."""
        return [name.split("/")[0] for name in self.scores if name.endswith("/false_positives")]

    def matches(self, test: str, one_sided: bool = False) -> Matches:
        """As trained, or with θB = ∞."""
        if test not in self.tests:
            raise InputError(f"no test set is called {test!r}; {hint(test, self.tests)}")
        prefix = f"{test}/as_trained"
        if one_sided and f"{test}/one_sided/hits" in self.scores:  # stored only where it differs
            prefix = f"{test}/one_sided"
        return Matches(*(self.scores[f"{prefix}/{part.name}"] for part in fields(Matches)))

    def figures(self) -> dict[str, Any]:
        """Its row of the table of runs, without the settings."""
        if not isinstance(self.task, DetectorTask):
            return {}
        return {
            "length": len(self.history),
            "stopped": self.record["stopped"],
            **dict(self._roc_figures()),
            **dict(self._early_figures()),
            **{name: self.history[name].iloc[-1] for name in _FROM_HISTORY},
            "cpu_seconds": self.record["cpu_seconds"],
        }

    def _roc_figures(self) -> Iterator[tuple[str, float]]:
        for test in self.tests:
            for suffix, one_sided in ("", False), (" one-sided", True):
                matches = self.matches(test, one_sided)
                for count in self.scores[f"{test}/false_positives"]:
                    yield f"{test} recall at {count}{suffix}", matches.recall_at(count)
            yield f"{test} average precision", self.matches(test).average_precision()

    def _early_figures(self) -> Iterator[tuple[str, float]]:
        """The thesis's table for the whole classifier: FP is a count, the rest are a window."""
        for name, counts in self.scores.items():
            photos, _, what = name.partition("/")
            if what == "FP":
                yield f"{photos} FP", counts[-1].sum()
            elif what in ("FN", "TP", "TN", "speed"):
                windows = self.scores[f"{photos}/windows"]
                yield f"{photos} {what}", counts[-1].sum() / windows[-1].sum()


@dataclass(frozen=True, eq=False)
class Runs(Mapping[str, list[Run]]):
    """A sweep's finished runs by arm, and why the others failed."""

    finished: list[Run]
    failures: dict[Run, str]
    computed: int  # in this call; the rest were stored before

    def __getitem__(self, arm: str) -> list[Run]:
        if runs := [run for run in self.finished if run.arm == arm]:
            return runs
        causes = [cause for run, cause in self.failures.items() if run.arm == arm]
        why = causes[0] if causes else hint(arm, list(self))
        raise KeyError(f"arm {arm!r} has no run: {why}")

    def __iter__(self) -> Iterator[str]:
        return iter(dict.fromkeys(run.arm for run in self.finished))

    def __len__(self) -> int:
        return len({run.arm for run in self.finished})

    def __repr__(self) -> str:
        return f"Runs({len(self.finished)} of {len(self)} arms, {len(self.failures)} failed)"

    def table(self) -> pd.DataFrame:
        """A row a run: the settings in which runs differ, then its figures."""
        runs = self.finished
        names = [{"arm": run.arm, "seed": run.seed, "id": run.task.id} for run in runs]
        settings = pd.DataFrame([flat(run.task.settings) for run in runs])
        settings = settings.drop(columns="seed", errors="ignore")
        varied = settings.map(str).nunique() > 1
        figures = pd.DataFrame([run.figures() for run in runs])
        return pd.concat([pd.DataFrame(names), settings.loc[:, varied], figures], axis=1)
