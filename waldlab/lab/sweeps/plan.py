"""A sweep file, checked and turned into one task for each arm and seed."""

import itertools
import math
from collections.abc import Callable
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

_SWEEP = {"settings": str, "notebook": str, "seeds": object}
_SWEEP |= dict.fromkeys(("data", "base", "arms", "grid"), dict)
_DATA = {"train": object, "backgrounds": str, "test": object, "label": str, "test_photos": int}
_KINDS = {str: "text", int: "a whole number", dict: "a table"}


def planned(file: Path, data_folder: Path) -> Plan:
    content = read_toml(file)
    with named(file):
        _check(content, _SWEEP)
        make = (_notebooks if "notebook" in content else _detectors)(content, file, data_folder)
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
    grid, arms = flat(content.get("grid", {})), content.get("arms") or {"": {}}
    _check(arms, dict.fromkeys(arms, dict))
    for name, values in grid.items():
        if not isinstance(values, list) or not values:
            raise InputError(f"grid: {name} must be a list of values")
    _refuse_past_limit(len(arms) * math.prod(map(len, grid.values())))
    found = {}
    for arm, values in itertools.product(arms, itertools.product(*grid.values())):
        point, own = dict(zip(grid, values, strict=True)), flat(arms[arm])
        if both := own.keys() & flat(point).keys():
            raise InputError(f"arm {arm}: {both.pop()} is also in the grid")
        title = " ".join([arm, *(f"{name}={value}" for name, value in point.items())]).strip()
        found[title or "base"] = flat(content.get("base", {})) | own | flat(point)
    return found


def _nested(settings: Table) -> Table:
    found: Table = {}
    for name, value in settings.items():
        table, dot, key = name.partition(".")
        if dot and table in settings:
            raise InputError(f"{table} is given both whole and in part, as {name}")
        found[table] = found.get(table, {}) | {key: value} if dot else value
    return found


def _seeds(given: Any) -> list[int]:
    if type(given) is int:
        _refuse_past_limit(given)
    seeds = list(range(given)) if type(given) is int else given
    if not seeds or not isinstance(seeds, list) or any(type(seed) is not int for seed in seeds):
        raise InputError(f"seeds must be a count above 0 or a list of whole numbers, not {given!r}")
    return seeds


def _detectors(content: Table, file: Path, data_folder: Path) -> Maker:
    config = Config.load(file.parent / content["settings"]) if "settings" in content else Config()
    with named("data"):
        given = dict(content.get("data", {}))
        _check(given, _DATA)
        for role in "train", "test":
            names = given.get(role, [])
            given[role] = tuple(names) if isinstance(names, list) else (names,)
            if not all(isinstance(name, str) for name in given[role]):
                raise InputError(f"{role} must be the name of a set, or a list of names")
        data = Data(data_folder, **given)
    return lambda settings, seed: DetectorTask(config.but(**_nested(settings), seed=seed), data)


def _notebooks(content: Table, file: Path, data_folder: Path) -> Maker:
    from waldlab.lab.running import checked  # papermill is slow to import

    if extra := content.keys() & {"settings", "data"}:
        raise InputError(f"{extra.pop()} does not go with notebook; set its parameters in [base]")
    beside = file.parent / content["notebook"]
    notebook = suite.Notebook.read(beside if beside.is_file() else suite.find(content["notebook"]))
    source, package, defaults = (
        notebook.path.read_bytes(),
        tasks.package_digest(),
        notebook.defaults,
    )
    places: Table = {name: str(data_folder) for name in ("data", "out") if name in defaults}
    digests = {False: ""}

    def make(settings: Table, seed: int) -> Task:
        if given := settings.keys() & places.keys():
            raise InputError(f"{(name := given.pop())} is set by --{name}, not in the file")
        if seed and "seed" not in defaults:
            raise InputError(f"{notebook.name} has no parameter called seed: write seeds = 1")
        seeded = {"seed": seed} if "seed" in defaults else {}
        [parameters] = checked([notebook], _nested(settings) | seeded | places)
        own = {name: v for name, v in (defaults | dict(parameters)).items() if name not in places}
        full = own.get("profile") == "full"
        if full not in digests:
            digests[full] = tasks.files_digest(data_folder / name for name in notebook.needs)
        return NotebookTask(notebook.name, source, own, places, digests[full], package)

    return make
