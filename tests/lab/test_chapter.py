import re
from base64 import b64decode
from io import BytesIO

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from nbconvert.filters import markdown2html
from nbval.plugin import get_sanitize_patterns
from PIL import Image

from waldlab.errors import InputError
from waldlab.lab import style, suite, text
from waldlab.lab.chapter import Chapter
from waldlab.lab.results import Results, linked


@pytest.fixture
def shown(monkeypatch, tmp_path):
    outputs = []
    monkeypatch.setattr("waldlab.lab.chapter.display", lambda data, raw: outputs.append(data))
    monkeypatch.setattr(suite, "REPORTS", tmp_path / "reports")
    with plt.rc_context():
        yield outputs


def full(tmp_path):
    return Chapter("demo", "full", out=str(tmp_path / "out"))


def figure_of_an_image():
    figure, ax = plt.subplots()
    ax.imshow(np.eye(4))
    return figure


def as_compared(output):
    rules = (suite.NOTEBOOKS / "sanitize.cfg").read_text()
    for pattern, replacement in get_sanitize_patterns(rules):
        output = re.sub(pattern, replacement, output)
    return output


def test_photos_are_never_stored(shown, tmp_path):
    chapter = full(tmp_path)
    with pytest.raises(InputError, match="photos=True"):
        chapter.figure(figure_of_an_image(), "unsaid", "")
    chapter.figure(figure_of_an_image(), "crop", "", photos=True)
    chapter.figure(figure_of_an_image(), "average", "", photos=False)
    assert [path.name for path in tmp_path.rglob("*.png")] == ["average.png"]


def test_a_figure_carries_the_name_of_its_data(shown):
    for name in ("one", "one", "other"):
        Chapter("demo").figure(plt.subplots()[0], "curve", "", data=name)
    first, same, other = (b64decode(part["image/png"]) for part in shown if "image/png" in part)
    assert first == same != other


def test_a_quick_run_shows_what_is_stored_or_says_that_nothing_is(shown, tmp_path):
    chapter = full(tmp_path)
    chapter.table(pd.DataFrame({"rate": [0.91234]}), "rates", "Rates.", data="fddb")
    Results(chapter.out / "results").publish(suite.REPORTS / "demo")
    shown.clear()

    Chapter("demo").table(pd.DataFrame({"rate": [0.5]}), "rates", "Rates.")
    Chapter("demo").finding("New.", "new")

    live, stored, _, absent = (output["text/markdown"] for output in shown)
    assert "sample set" in live and "| 0.500 |" in live
    assert "Stored full profile** (fddb)" in stored and "| 0.912 |" in stored
    assert re.search("<blockquote>.*<table>.*</blockquote>", markdown2html(stored), re.DOTALL)
    assert "No full-profile result" in absent
    assert pd.read_csv(suite.REPORTS / "demo" / "rates.csv").rate[0] == 0.91234


def test_stored_text_is_no_formula_to_a_spreadsheet(shown, tmp_path):
    chapter = full(tmp_path)
    chapter.table(pd.DataFrame({"=photo": ["=1+1.jpg"], "score": [-2]}), "worst", "")
    assert (chapter.out / "results" / "worst.csv").read_text() == "'=photo,score\n'=1+1.jpg,-2\n"


def test_publishing_drops_old_results_and_keeps_other_files(shown, tmp_path):
    report = suite.REPORTS / "demo"
    for name in ("old", "new"):
        chapter = full(tmp_path)
        chapter.table(pd.DataFrame({"a": [1]}), name, "")
        Results(chapter.out / "results").publish(report)
        (report / f"beside_{name}.txt").touch()
    assert not (report / "old.csv").exists()
    assert (report / "new.csv").exists() and (report / "beside_old.txt").exists()


def test_the_quick_training_and_test_sets_share_no_face(shown):
    sides = Chapter("demo").training_set(scenes=40), Chapter("demo").test_set("fddb", scenes=60)
    training, test = ({photo.group for photo in side.photos} for side in sides)
    assert training and test and not training & test


def test_the_full_profile_loads_real_sets(shown, real_data, tmp_path):
    chapter = Chapter("demo", "full", str(real_data), str(tmp_path))
    assert len(chapter.test_set("mit_cmu")) == 130
    assert chapter.patches()[0].shape[1:] == (16, 16)
    assert chapter.data_name == "mit_cmu, patches_16x16.npz"


def test_only_timings_and_stored_pictures_escape_the_comparison():
    def table(seconds, rate):
        frame = pd.DataFrame({"seconds": [seconds], "rate": [rate]})
        return as_compared(text.markdown_table(frame, timed=["seconds"]))

    assert table(1.5e-7, 0.5) == table(12345.0, 0.5) == table(0.25, 0.5) != table(0.25, 0.501)
    assert as_compared("≈ 0.5 s") != as_compared("≈ 0.6 s")
    live = "![curve](data:image/png;base64,AAAA) 0.5"
    assert as_compared(live) == as_compared(linked(live, "../reports/demo")) == "![curve] 0.5"


@pytest.mark.parametrize(
    ("value", "written"),
    [(0.95, "0.950"), (-0.0, "0"), (99.97, "100"), (12345.6, "12,346"), (1.234e-5, "1.23e-05")],
)
def test_numbers(value, written):
    assert text.number(value) == written


def test_table_cells_stay_text():
    table = pd.DataFrame({"a|b": ["<i>*x*_", "face_1"], "n": [20000.0, np.nan]})
    assert text.markdown_table(table).splitlines() == [
        "| a&#124;b | n |",
        "| :--- | ---: |",
        "| &lt;i>&#42;x&#42;&#95; | 20,000 |",
        "| face_1 | – |",
    ]


def test_the_small_png_keeps_greys_and_class_colours():
    figure = plt.figure(figsize=(2.56, 1), dpi=100)
    figure.figimage(np.tile(np.arange(256), (50, 1)), cmap="gray")
    figure.figimage(np.full((50, 256, 3), plt.matplotlib.colors.to_rgb(style.FACE)), yo=50)
    exact = BytesIO()
    figure.savefig(exact, bbox_inches="tight")
    plt.close(figure)
    images = (Image.open(file).convert("RGB") for file in (exact, BytesIO(style.png(figure))))
    assert np.abs(np.subtract(*map(np.asarray, images), dtype=int)).max() <= 4
