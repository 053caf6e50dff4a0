"""Executing notebooks through papermill."""

import tempfile
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from multiprocessing.pool import ThreadPool
from pathlib import Path
from typing import Any

import nbformat
import papermill
import zmq
from jupyter_client.kernelspec import KernelSpecManager
from jupyter_client.manager import AsyncKernelManager
from nbclient.exceptions import DeadKernelError

from waldlab.compiled import cores
from waldlab.errors import InputError
from waldlab.lab.notebook import (
    Notebook,
    Parameters,
    check_parameters,
    code_cells,
    is_injected,
    read_notebook,
    write_notebook,
)

OnCell = Callable[[], object]  # called after each of the notebook's own code cells


class CellError(RuntimeError):
    """A notebook stopped. The message is one line: the notebook, the cell and the cause."""


@dataclass(frozen=True)
class Outcome:
    notebook: Notebook
    seconds: float
    failure: str | None  # as a CellError's message


def run_notebook(
    source: str | Path, target: str | Path, parameters: Mapping[str, Any] | None = None
) -> None:
    """Execute `source` in a fresh kernel and save it as `target`, even if a cell fails.

    Raises InputError before starting, or CellError. Several threads may call it at once.
    """
    notebook = Notebook.read(source)
    given = parameters or {}
    check_parameters([notebook], given)
    _refuse_overwrite(notebook, Path(target))
    outcome = _run(notebook, Path(target), notebook.share_of(given), on_cell=lambda: None)
    if outcome.failure:
        raise CellError(outcome.failure)


def run_side_by_side(
    notebooks: Sequence[Notebook], given: Mapping[str, Any], folder: Path, on_cell: OnCell
) -> Iterator[Outcome]:
    """Execute notebooks into `folder`, one a core, and yield each outcome as it comes."""
    check_parameters(notebooks, given)
    for notebook in notebooks:
        _refuse_overwrite(notebook, folder / notebook.path.name)
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"{folder}: cannot be the output folder: {error.strerror}") from error

    def run(notebook: Notebook) -> Outcome:
        return _run(notebook, folder / notebook.path.name, notebook.share_of(given), on_cell)

    alone = [notebook for notebook in notebooks if notebook.alone and notebook.is_full(given)]
    together = [notebook for notebook in notebooks if notebook not in alone]
    # This pool's threads are daemons, so Ctrl-C does not wait for a long cell.
    with ThreadPool(cores()) as pool:
        yield from pool.imap_unordered(run, together)
        for notebook in alone:
            yield pool.apply(run, [notebook])


def _refuse_overwrite(notebook: Notebook, target: Path) -> None:
    if target.exists() and target.samefile(notebook.path):
        raise InputError(f"{target}: the output would overwrite the notebook; choose another place")


def _run(notebook: Notebook, target: Path, parameters: Parameters, on_cell: OnCell) -> Outcome:
    start = time.perf_counter()
    executed, cause = _executed(notebook, parameters, on_cell)
    failure = f"{notebook.name}: {_last_run_cell(executed)} failed: {cause}" if cause else None
    executed.metadata.papermill.update(input_path=str(notebook.path), output_path=str(target))
    executed.metadata.setdefault("waldlab", {})["failure"] = failure
    write_notebook(executed, target)
    return Outcome(notebook, time.perf_counter() - start, failure)


def _executed(
    notebook: Notebook, parameters: Parameters, on_cell: OnCell
) -> tuple[nbformat.NotebookNode, str | None]:
    """The notebook with its outputs, and why it stopped if it did."""

    def after(cell: nbformat.NotebookNode, **_: Any) -> None:
        if not is_injected(cell):
            on_cell()

    cause = None
    # papermill takes braces in a path for a template, so it is given neither of the user's paths.
    with tempfile.TemporaryDirectory() as scratch:
        saved = Path(scratch, "executed.ipynb")
        try:
            papermill.execute_notebook(
                read_notebook(notebook.path),
                saved,
                parameters,
                kernel_name="python3",
                language="python",
                progress_bar=False,
                kernel_manager_class=_ThisPython,
                on_cell_executed=after,
                # Shutting down interrupts the kernel, which at times logs that as an error.
                extra_arguments=["--IPKernelApp.log_level=CRITICAL"],
            )
        except papermill.PapermillExecutionError as error:
            cause = f"{error.ename}: {error.evalue}".splitlines()[0]
        except DeadKernelError:
            cause = "the kernel died, perhaps for lack of memory"
        return read_notebook(saved), cause


class _ThisPython(AsyncKernelManager):
    """Starts the running interpreter, whatever kernels the user has registered."""

    def __init__(self, **options: Any) -> None:
        super().__init__(kernel_spec_manager=KernelSpecManager(kernel_dirs=[]), **options)
        if zmq.has("curve"):  # or else ipykernel warns that its messages are not encrypted
            self.transport_encryption = "auto"


def _last_run_cell(executed: nbformat.NotebookNode) -> str:
    """The cell, numbered as after "Run All" in the source notebook, with its first line."""
    started = [cell for cell in code_cells(executed) if cell.metadata.papermill.get("start_time")]
    first_line = started[-1].source.strip().splitlines()[0]
    return f"cell {len(started)} (`{first_line}`)"
