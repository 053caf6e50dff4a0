"""The committed chapters follow docs/notebooks.md, so that nbval really checks them."""

import json
import re

import nbformat
import pytest

from waldlab.lab import suite
from waldlab.lab.notebook import Notebook
from waldlab.lab.prose import Prose

pytestmark = pytest.mark.parametrize("path", suite.chapters(), ids=lambda path: path.stem)


def test_it_has_the_common_parameters_and_its_own_name(path):
    defaults = Notebook.read(path).defaults
    assert defaults.items() >= {"profile": "quick", "data": "", "out": "", "seed": 0}.items()
    assert f'Chapter(\\"{path.stem}\\", profile, data, out)' in path.read_text("utf-8")


def test_every_cell_is_compared(path):
    for cell in nbformat.read(path, as_version=4).cells:
        if cell.cell_type == "code" and cell.source.strip():
            assert cell.execution_count, "nbval does not compare a cell that was never run"
            assert not re.search("nbval|raises.exception", f"{cell.source}{cell.metadata}", re.I)
            assert all(output.get("name") != "stderr" for output in cell.outputs)


def test_it_is_clean_and_small_enough_for_github(path):
    content = path.read_text("utf-8")
    assert set(json.loads(content)["metadata"]) == {"kernelspec", "language_info", "waldlab"}
    assert suite.WIDGET not in content and f"{suite.ROOT}/" not in content
    assert path.stat().st_size < 1_500_000


def test_its_formulas_become_mathml(path):
    for cell in nbformat.read(path, as_version=4).cells:
        if cell.cell_type == "markdown":
            html = Prose(path.parent, path.parent).html(cell.source)
            assert not re.findall(r'class="formula">[^<]*|<mi>\\\w+', html)
