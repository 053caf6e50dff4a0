"""A sweep file, checked and turned into one task for each arm and seed."""

import itertools
import math
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

from waldlab.errors import InputError
from waldlab.lab import suite
from waldlab.lab.sweeps import tasks
from waldlab.lab.sweeps.data import Data
from waldlab.lab.sweeps.identity import flat
from waldlab.lab.sweeps.tasks import DetectorTask, NotebookTask, Task
from waldlab.learning import Config
from waldlab.settings import hint
from waldlab.toml import named, read_toml

MOST_RUNS = 20_000
Table = dict[str, Any]
Plan = dict[tuple[str, int], Task]  # by arm and seed, in the order of the file
Maker = Callable[[Table, int], Task]  # from an arm's settings and a seed

_SWEEP = {
    "settings": str,
    "notebook": str,
    "seeds": object,
    "data": dict,
    "base": dict,
    "arms": dict,
    "grid": dict,
}
_DATA = {"train": object, "backgrounds": str, "test": object, "label": str, "test_photos": int}
_KINDS = {str: "text", int: "a whole number", dict: "a table"}


def planned(file: Path, data_folder: Path) -> Plan:
    content = read_toml(file)
    with named(file):
        _check(content, _SWEEP)
        maker = _notebooks if "notebook" in content else _detectors
        make = maker(content, file, data_folder)
        plan: Plan = {}
        for arm, changes in _arms(content).items():
            with named(f"arm {arm}"):
                settings = {"seeds": content.get("seeds", 3)} | changes
                if "seed" in settings:
                    raise InputError("write seeds, not seed: a count, or a list")
                for seed in _seeds(settings.pop("seeds")):
                    plan[arm, seed] = make(settings, seed)
            _refuse_past_limit(len(plan))
    return plan


def _check(table: Table, kinds: dict[str, type]) -> None:
    for name, value in table.items():
        if name not in kinds:
            raise InputError(f"unknown key {name!r}; {hint(name, kinds)}")
        if not isinstance(value, kinds[name]):
            raise InputError(f"{name} must be {_KINDS[kinds[name]]}")


def _refuse_past_limit(runs: int) -> None:
    if runs > MOST_RUNS:
        raise InputError(f"more than {MOST_RUNS:,} runs; split the sweep")


def _arms(content: Table) -> dict[str, Table]:
    """Each named arm at each point of the grid, with its settings flat and laid over the base's."""
    base = flat(content.get("base", {}))
    grid = flat(content.get("grid", {}))
    arms = content.get("arms") or {"": {}}
    _check(arms, dict.fromkeys(arms, dict))
    for name, values in grid.items():
        if not isinstance(values, list) or not values:
            raise InputError(f"grid: {name} must be a list of values")
    _refuse_past_limit(len(arms) * math.prod(map(len, grid.values())))
    points = [dict(zip(grid, values, strict=True)) for values in itertools.product(*grid.values())]
    found = {}
    for arm, point in itertools.product(arms, points):
        own = flat(arms[arm])
        if both := own.keys() & flat(point).keys():
            raise InputError(f"arm {arm}: {both.pop()} is also in the grid")
        words = [arm, *(f"{name}={value}" for name, value in point.items())]
        title = " ".join(words).strip() or "base"
        found[title] = base | own | flat(point)
    return found


def _nested(settings: Table) -> Table:
    """Undo `flat`, for tables one deep."""
    found: Table = {}
    for name, value in settings.items():
        table, dot, key = name.partition(".")
        if not dot:
            found[name] = value
        elif table in settings:
            raise InputError(f"{table} is given both whole and in part, as {name}")
        else:
            found.setdefault(table, {})[key] = value
    return found


def _seeds(given: Any) -> list[int]:
    if type(given) is int and given > 0:
        _refuse_past_limit(given)
        return list(range(given))
    if isinstance(given, list) and given and all(type(seed) is int for seed in given):
        return given
    raise InputError(f"seeds must be a count above 0 or a list of whole numbers, not {given!r}")


def _detectors(content: Table, file: Path, data_folder: Path) -> Maker:
    config = Config.load(file.parent / content["settings"]) if "settings" in content else Config()
    with named("data"):
        data = _data(content.get("data", {}), data_folder)
    return lambda settings, seed: DetectorTask(config.but(**_nested(settings), seed=seed), data)


def _data(table: Table, folder: Path) -> Data:
    _check(table, _DATA)
    given = dict(table)
    for role in "train", "test":
        names = table.get(role, [])
        given[role] = tuple(names) if isinstance(names, list) else (names,)
        if not all(isinstance(name, str) for name in given[role]):
            raise InputError(f"{role} must be the name of a set, or a list of names")
    return Data(folder, **given)


def _notebooks(content: Table, file: Path, data_folder: Path) -> Maker:
    from waldlab.lab.notebook import Notebook, check_parameters  # nbformat is slow to import

    if extra := content.keys() & {"settings", "data"}:
        raise InputError(f"{extra.pop()} does not go with notebook; set its parameters in [base]")
    beside = file.parent / content["notebook"]
    notebook = Notebook.read(beside if beside.is_file() else suite.find(content["notebook"]))
    source = notebook.path.read_bytes()
    package_digest = tasks.package_digest()
    places = notebook.share_of({"data": data_folder, "out": ""})  # the worker fills in `out`

    @cache
    def data_digest(full: bool) -> str:
        return tasks.files_digest(data_folder / name for name in notebook.needs) if full else ""

    def make(settings: Table, seed: int) -> Task:
        for name in places:
            if name in settings:
                raise InputError(f"{name} is set by --{name}, not in the file")
        given = _nested(settings) | places
        if "seed" in notebook.defaults:
            given["seed"] = seed
        elif seed:
            raise InputError(f"{notebook.name} has no parameter called seed: write seeds = 1")
        check_parameters([notebook], given)
        parameters = notebook.defaults | notebook.share_of(given)
        own = {name: value for name, value in parameters.items() if name not in places}
        digest = data_digest(notebook.is_full(given))
        return NotebookTask(notebook.name, source, own, places, digest, package_digest)

    return make
