"""`waldlab run`, on a small suite of its own."""

import argparse
import json
import re
import sys

import nbformat
import pytest
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook

from waldlab.cli import run
from waldlab.errors import InputError
from waldlab.lab import report, suite
from waldlab.lab.notebook import Notebook
from waldlab.lab.prose import Prose
from waldlab.lab.running import CellError, run_notebook
from waldlab.lab.updating import keep_outputs

PARAMETERS = 'profile = "quick"\ndata = ""\nout = ""\nseed = 0\nalpha = 0.1\nsizes = (1, 2)'


def write(path, *cells, prose="# Title\n\nQuestion.", **asks):
    parameters = new_code_cell(PARAMETERS, metadata={"tags": ["parameters"]})
    cells = [new_markdown_cell(prose), parameters, *map(new_code_cell, cells)]
    nbformat.write(new_notebook(cells=cells, metadata={"waldlab": asks}), path)
    return path


def waldlab_run(*arguments):
    parser = argparse.ArgumentParser()
    run.add_to(parser.add_subparsers())
    args = parser.parse_args(["run", *map(str, arguments)])
    return args.handler(args)


def printed(path):
    cells = nbformat.read(path, as_version=4).cells
    return "".join(output.get("text", "") for cell in cells for output in cell.get("outputs", ()))


@pytest.fixture
def notebooks(tmp_path, monkeypatch):
    for name, folder in [("NOTEBOOKS", "notebooks"), ("REPORTS", "reports")]:
        monkeypatch.setattr(suite, name, tmp_path / folder)
    monkeypatch.setattr(suite, "IN_CHECKOUT", True)
    suite.NOTEBOOKS.mkdir()
    return suite.NOTEBOOKS


@pytest.mark.parametrize("wanted", ["5", "05", "05_two_words", "Two-Words", "05_two_words.ipynb"])
def test_a_chapter_is_found_by_number_or_name(notebooks, wanted):
    write(notebooks / "00_tour.ipynb")
    chapter = write(notebooks / "05_two_words.ipynb")
    assert suite.find(wanted) == chapter


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["7"], "7: no such chapter.*01_a, 02_b"),
        (["-p", "sead", "1"], "sead: no such parameter.*seed"),
        (["-p", "seed", "1.5"], "seed: '1.5' is not"),
        (["-p", "alpha", "low"], "alpha: 'low' is not"),
        (["-p", "profile", "fast"], "profile: 'fast'"),
        (["--profile", "full", "--data", "nowhere"], "fddb"),
        (["-p", "profile", "full", "--data", "nowhere"], "fddb"),
        (["--update", "-p", "seed", "1"], "leave out -p"),
    ],
)
def test_a_mistake_is_refused_before_any_work(notebooks, tmp_path, arguments, message):
    write(notebooks / "01_a.ipynb")
    write(notebooks / "02_b.ipynb", needs=["fddb"])
    with pytest.raises(InputError, match=message):
        waldlab_run(*arguments, "--out", tmp_path / "out")
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("content", ["", "text", "[]", "{}", '{"nbformat": 4}'])
def test_a_damaged_notebook_is_named(tmp_path, content):
    (tmp_path / "bad.ipynb").write_text(content)
    with pytest.raises(InputError, match=r"bad\.ipynb: cannot be read"):
        waldlab_run(tmp_path / "bad.ipynb")
    assert report.write(tmp_path).is_file()  # lying in the output folder, it is passed over


def test_the_output_never_replaces_the_source(notebooks):
    before = write(notebooks / "01_a.ipynb").read_bytes()
    with pytest.raises(InputError, match="overwrite"):
        waldlab_run("--out", notebooks)
    assert (notebooks / "01_a.ipynb").read_bytes() == before


def test_values_take_the_kind_of_their_default(tmp_path):
    notebook = Notebook.read(write(tmp_path / "a.ipynb"))
    given = {"data": "007", "seed": "3", "alpha": "1e-3", "sizes": "[4, 5]"}
    assert notebook.share_of(given) == {"data": "007", "seed": 3, "alpha": 1e-3, "sizes": [4, 5]}


def test_a_failing_cell_is_named_and_the_rest_is_reported(notebooks, tmp_path, monkeypatch, capsys):
    decoy = tmp_path / "jupyter" / "kernels" / "python3" / "kernel.json"
    decoy.parent.mkdir(parents=True)
    decoy.write_text(json.dumps({"argv": ["false"], "display_name": "", "language": "python"}))
    monkeypatch.setenv("JUPYTER_PATH", str(tmp_path / "jupyter"))
    prose = "# A\n\nIs $a<b$? See [b](02_b.ipynb).\n\n## Part one"
    write(notebooks / "01_a.ipynb", "import sys; print(sys.prefix, seed + 1, '<b>')", prose=prose)
    write(notebooks / "02_b.ipynb", "x = 1", "y = x / 0", "print('never')")
    out = tmp_path / "out {a} é"

    assert waldlab_run("--out", out, "-p", "seed", "6") == 1

    said = capsys.readouterr()
    assert re.search(r"01_a: done in \d+ s", said.out)
    assert "02_b: cell 3 (`y = x / 0`) failed: ZeroDivisionError" in said.err
    assert printed(out / "01_a.ipynb") == f"{sys.prefix} 7 <b>\n"
    assert printed(out / "02_b.ipynb") == ""
    index, page = ((out / name).read_text("utf-8") for name in ("index.html", "01_a.html"))
    assert 'href="01_a.html"' in index and "ZeroDivisionError" in index
    for part in ('<a href="02_b.html">b</a>', 'href="#Part-one"', "<math", "7 &lt;b&gt;"):
        assert part in page


def test_a_dead_kernel_is_named(tmp_path):
    source = write(tmp_path / "a.ipynb", "import os; os._exit(1)", "1")
    with pytest.raises(CellError, match=r"a: cell 2 .*kernel died"):
        run_notebook(source, tmp_path / "out.ipynb")


def test_update_stores_the_full_results_and_cleans_the_notebook(notebooks, tmp_path):
    start = f"""
import pathlib, ipywidgets, matplotlib.pyplot as plt
from waldlab.lab import suite
from waldlab.lab.chapter import Chapter
suite.REPORTS = pathlib.Path({str(suite.REPORTS)!r})
chapter = Chapter("01_a", profile, data, out)
chapter.figure(plt.subplots()[0], "curve", "A curve.")
chapter.finding(f"{{chapter.pick(quick=2, full=900)}} rounds.", "rounds")
chapter.widget(ipywidgets.IntSlider(), plt.subplots()[0], "Slide.")
"""
    source = write(notebooks / "01_a.ipynb", start, "seed")
    assert waldlab_run("--profile", "full", "--out", tmp_path / "out") == 0
    assert not suite.REPORTS.exists()

    assert waldlab_run("--profile", "full", "--out", tmp_path / "out", "--update") == 0

    assert "900 rounds." in (suite.REPORTS / "01_a" / "README.md").read_text("utf-8")
    kept = source.read_text("utf-8")
    for part in ("2 rounds.", "900 rounds.", "![curve](../reports/01_a/curve.png)"):
        assert part in kept
    for part in ("papermill", "widget-view", "widget-state", "base64", "# Parameters"):
        assert part not in kept
    last = nbformat.read(source, as_version=4).cells[-1]
    assert last.execution_count == last.outputs[0].execution_count == 3

    edited = write(source, "'an edit'").read_bytes()
    with pytest.raises(InputError, match="edited during the run"):
        keep_outputs(tmp_path / "out" / "quick" / "01_a.ipynb", source)
    assert source.read_bytes() == edited


def test_an_answer_stays_inside_its_fold(tmp_path):
    source = "<details><summary>Answer</summary>\n\nH<sub>2</sub>\n\n</details>"
    html = Prose(tmp_path, tmp_path).html(source)
    assert html.split() == [
        "<details><summary>Answer</summary>",
        "<p>H<sub>2</sub></p>",
        "</details>",
    ]
