"""What a notebook asks for, and whether the parameters given to it will do."""

import ast
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import nbformat
import yaml

from waldlab import datasets
from waldlab.errors import InputError
from waldlab.files import replacing
from waldlab.lab import suite

Parameters = dict[str, Any]


@dataclass(frozen=True)
class Notebook:
    """What can be known of a notebook without running it."""

    path: Path
    defaults: Parameters  # its `parameters` cell
    needs: tuple[str, ...]  # the data sets of its full profile
    alone: bool  # its full profile measures time, so nothing may run beside it
    cells: int  # of code

    @classmethod
    def read(cls, path: str | Path) -> "Notebook":
        content = read_notebook(path)
        cells = code_cells(content)
        tagged = [cell.source for cell in cells if has_tag(cell, "parameters")]
        try:
            defaults = _literals(tagged[0]) if tagged else {}
        except (SyntaxError, ValueError) as error:
            raise InputError(f"{path}: the parameters cell may only assign literals") from error
        asks = content.metadata.get("waldlab", {})
        return cls(
            path=Path(path).resolve(),
            defaults=defaults,
            needs=tuple(asks.get("needs", ())),
            alone=asks.get("alone", False),
            cells=len(cells),
        )

    @property
    def name(self) -> str:
        return self.path.stem

    def share_of(self, given: Mapping[str, Any]) -> Parameters:
        """Those of the parameters that it has, each as the kind of value that its default is."""
        return {
            name: _like(self.defaults[name], name, value)
            for name, value in given.items()
            if name in self.defaults
        }

    def is_full(self, given: Mapping[str, Any]) -> bool:
        """Whether these parameters run it in the full profile."""
        parameters = self.defaults | self.share_of(given)
        return suite.is_full(parameters.get("profile", "quick"))


def check_parameters(notebooks: Sequence[Notebook], given: Mapping[str, Any]) -> None:
    """Refuse a name that no notebook has, a value of the wrong kind, and a missing data set."""
    known = {name for notebook in notebooks for name in notebook.defaults}
    for name in given:
        if name not in known:
            raise InputError(f"{name}: no such parameter; there are {', '.join(sorted(known))}")
    needs = {name for notebook in notebooks if notebook.is_full(given) for name in notebook.needs}
    datasets.require(suite.data_folder(given.get("data")), *sorted(needs))


def read_notebook(path: str | Path) -> nbformat.NotebookNode:
    try:
        return nbformat.read(path, as_version=4)
    except (OSError, ValueError, AttributeError, TypeError, nbformat.ValidationError) as error:
        cause = str(error).splitlines()[0]
        raise InputError(f"{path}: cannot be read as a notebook: {cause}") from error


def write_notebook(content: nbformat.NotebookNode, path: Path) -> None:
    with replacing(path) as draft:
        nbformat.write(content, draft)


def code_cells(content: nbformat.NotebookNode) -> list[nbformat.NotebookNode]:
    """The cells that "Run All" numbers: code that is not blank, and that papermill did not add."""
    return [
        cell
        for cell in content.cells
        if cell.cell_type == "code" and cell.source.strip() and not is_injected(cell)
    ]


def is_injected(cell: nbformat.NotebookNode) -> bool:
    return has_tag(cell, "injected-parameters")


def has_tag(cell: nbformat.NotebookNode, tag: str) -> bool:
    return tag in cell.metadata.get("tags", ())


def _literals(source: str) -> Parameters:
    """The values of a cell's assignments. papermill's own inspection gives only their text."""
    values = {}
    for statement in ast.parse(source).body:
        match statement:
            case (
                ast.Assign(targets=[ast.Name(name)], value=value)
                | ast.AnnAssign(target=ast.Name(name), value=ast.expr() as value)
            ):
                values[name] = ast.literal_eval(value)
            case _:
                raise ValueError(ast.unparse(statement))
    return values


def _like(default: Any, name: str, given: Any) -> Any:
    """`given` as a value of the default's kind. Text is read as YAML, as papermill's -y is."""
    if isinstance(default, str):
        return str(given)
    unlike = InputError(f"{name}: {given!r} is not a value like its default, {default!r}")
    value = given
    if isinstance(given, str):
        read: Any = float if isinstance(default, float) else yaml.safe_load  # 1e-3 is text to YAML
        try:
            value = read(given)
        except (ValueError, yaml.YAMLError) as error:
            raise unlike from error
    if isinstance(value, tuple):  # papermill would pass a tuple as text
        value = list(value)
    kinds: dict[type, tuple[type, ...]] = {float: (float, int), tuple: (list,)}
    if default is not None and type(value) not in kinds.get(type(default), (type(default),)):
        raise unlike
    return value
