"""Putting a run's outputs back into its chapter, ready to be committed."""

from pathlib import Path

import nbformat

from waldlab.errors import InputError
from waldlab.lab import results, suite
from waldlab.lab.notebook import code_cells, read_notebook, write_notebook


def keep_outputs(executed_file: Path, source: Path) -> None:
    """Give `source` the outputs of its run, and nothing that differs between runs or machines."""
    notebook = read_notebook(source)
    cells = code_cells(notebook)
    executed = code_cells(read_notebook(executed_file))
    if [cell.source for cell in cells] != [cell.source for cell in executed]:
        raise InputError(f"{source}: it was edited during the run, so it is left as it is")

    for count, (cell, done) in enumerate(zip(cells, executed, strict=True), 1):
        cell.execution_count = count
        cell.outputs = done.outputs
        for output in cell.outputs:
            _clean(output, count, source.stem)
    for cell in notebook.cells:
        tags = cell.metadata.get("tags")
        cell.metadata = {"tags": tags} if tags else {}
    notebook.metadata = {
        "kernelspec": {"display_name": "Python 3", "language": "python", "name": "python3"},
        "language_info": {"name": "python"},
        "waldlab": notebook.metadata.get("waldlab", {}),
    }
    write_notebook(notebook, source)


def _clean(output: nbformat.NotebookNode, count: int, chapter: str) -> None:
    if "execution_count" in output:
        output.execution_count = count
    shown = output.get("data", {})
    shown.pop(suite.WIDGET, None)
    if "image/jpeg" in shown:  # a Pillow image comes as both, and its PNG is far larger
        shown.pop("image/png", None)
    if "text/markdown" in shown:
        shown["text/markdown"] = results.linked(shown["text/markdown"], f"../reports/{chapter}")
