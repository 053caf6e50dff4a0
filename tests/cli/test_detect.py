"""`waldlab detect` and `waldlab evaluate`."""

import csv
import os
import re
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import small
from PIL import Image

import waldlab
from waldlab.cli import main


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Image.fromarray(waldlab.sample_photo()[:240, 100:350]).save("face.jpg")


@pytest.fixture
def run(capsys):
    """(exit status, standard output, lines of complaint)"""

    def run(*arguments):
        try:
            status = main(arguments)
        except SystemExit as stop:
            status = stop.code
        out, said = capsys.readouterr()
        return status, out, [x for x in said.splitlines() if not x.startswith(("Compil", "Found"))]

    return run


def rows(text):
    return list(csv.DictReader(text.splitlines(keepends=True)))


def files():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


def test_it_lists_what_the_library_finds(run):
    status, out, complaints = run("detect", "face.jpg")
    found = waldlab.Detector.load().detect("face.jpg")
    listed = [[float(row[name]) for name in ("x", "y", "width", "height")] for row in rows(out)]
    assert (status, complaints) == (0, []) and listed and listed == found.boxes.round(1).tolist()
    assert "roll" in rows(run("detect", "face.jpg", "--max-roll", "40")[1])[0]
    assert rows(run("detect", "face.jpg", "--threshold", "1e6")[1]) == []


@pytest.mark.parametrize("length", [None, 0, 3, 3000], ids=["missing", "empty", "text", "cut"])
@pytest.mark.parametrize("threads", ["1", "2"])
def test_a_bad_image_gets_one_line_and_the_others_are_done(run, length, threads):
    if length is not None:
        content = b"abc" if length == 3 else Path("face.jpg").read_bytes()
        Path("bad.jpg").write_bytes(content[:length])
    status, out, [line] = run("detect", "bad.jpg", "face.jpg", "--draw", "d", "--threads", threads)
    assert status == 1 and re.match(r"waldlab: bad\.jpg: \w", line)
    assert {row["image"] for row in rows(out)} == {"face.jpg"}
    assert [path.name for path in Path("d").iterdir()] == ["face.jpg"]


def test_a_run_that_fails_altogether_keeps_the_earlier_list(run):
    Path("found.csv").write_text("earlier")
    before = files()
    assert run("detect", "gone.jpg", "--csv", "found.csv")[0] == 1 and files() == before


@pytest.mark.parametrize("command", ["detect", "evaluate"])
def test_a_damaged_model_gets_one_line(run, command):
    small.detector().save("model.json")
    Path("model.json").write_bytes(Path("model.json").read_bytes()[:2000])
    status, out, [line] = run(command, "face.jpg", "--model", "model.json")
    assert (status, out) == (1, "") and line.startswith("waldlab: model.json: damaged")


@pytest.mark.parametrize("option", ["--threads=0", "--min-size=1", "--max-roll=400"])
def test_a_bad_option_gets_one_line_for_the_whole_batch(run, option):
    shutil.copy("face.jpg", "other.jpg")
    status, out, [line] = run("detect", ".", option)
    assert (status, out) == (1, "") and option[2:5] in line


@pytest.mark.parametrize(
    "outputs",
    ["--draw .", "--draw link", "--csv face.jpg", "--csv model.json", "--csv d/face.jpg --draw d"],
)
def test_an_output_never_overwrites_an_input_or_another_output(run, outputs):
    small.detector().save("model.json")
    Path("link").symlink_to(".")
    before = files()
    status, _, [line] = run("detect", "face.jpg", "--model", "model.json", *outputs.split())
    assert status == 1 and re.search("overwritten|twice", line) and files() == before


def test_a_list_never_overwrites_a_photo_that_was_taken_for_its_name(run):
    """As in `waldlab detect --csv *.jpg`."""
    shutil.copy("face.jpg", "other.jpg")
    before = files()
    status, _, [line] = run("detect", "--csv", "face.jpg", "other.jpg")
    assert status == 1 and "face.jpg" in line and files() == before


def test_drawings_of_equal_names_stay_apart(run):
    for name in "a/x.jpg", "b/x.jpg", "b/x.tif":
        Path(name).parent.mkdir(exist_ok=True)
        Image.open("face.jpg").save(name)
    assert run("detect", "a", "b", "--draw", "d")[0] == 0
    drawings = sorted(path for path in Path("d").rglob("*") if path.is_file())
    assert [path.as_posix() for path in drawings] == ["d/a/x.jpg", "d/b/x.jpg", "d/b/x.tif.png"]
    assert np.ptp(np.asarray(Image.open(drawings[-1])), axis=2).max() == 255  # a coloured box


@pytest.mark.parametrize("name", ["=1+1", "+1", "-1", "@SUM(A1)", " =1", 'a,"b"', "é\nz"])
def test_a_name_stays_text_and_still_names_its_file(run, name):
    Path("face.jpg").rename(f"{name}.jpg")
    assert run("detect", ".", "--csv", "found.csv")[0] == 0
    listed = rows(Path("found.csv").read_text("utf-8"))[0]["image"]
    assert listed.lstrip()[0] not in "=+-@" and Path(listed).samefile(f"{name}.jpg")


@pytest.fixture
def annotated():
    small.detector().save("model.json")
    lines = ["image,x,y,width,height"]
    for name, photos in ("set", small.data()[1].photos), ("empty", small.data()[2].photos[:2]):
        Path(name).mkdir()
        for i, photo in enumerate(photos):
            Image.fromarray(photo.pixels()).save(f"{name}/{i}.png", compress_level=0)
            lines += [",".join([f"{i}.png", *map(str, box)]) for box in photo.boxes]
    Path("set/boxes.csv").write_text("\n".join(lines))


def test_evaluate_prints_the_librarys_figure_and_the_thesiss_table(run, annotated):
    status, out, _ = run("evaluate", "set", "--model", "model.json", "--backgrounds", "empty")
    wanted = waldlab.evaluate(small.detector(), small.data()[1]).average_precision()
    assert status == 0 and re.search(rf"average precision +{wanted:.3f} ", out)
    assert out.splitlines()[-1].split()[0] == str(len(small.detector().classifier))


def test_evaluate_names_a_missing_set(run):
    status, out, [line] = run("evaluate", "gone")
    assert (status, out) == (1, "") and "gone" in line


@pytest.mark.parametrize("length", [None, 0, 3000], ids=["missing", "empty", "cut"])
def test_evaluate_never_leaves_a_photo_out_in_silence(run, annotated, length):
    photo = Path("set/3.png")
    photo.unlink() if length is None else photo.write_bytes(photo.read_bytes()[:length])
    status, _, [line] = run("evaluate", "set", "--model", "model.json")
    assert status == 1 and "3.png" in line


@pytest.mark.parametrize(
    ("outputs", "cause"),
    [
        ("--csv pipe", "pipe is not an ordinary file"),
        ("--csv notes/found.csv", "notes is not a folder"),
        ("--draw notes", "notes is not a folder"),
    ],
)
def test_an_output_that_cannot_be_a_file_is_refused_before_any_work(run, outputs, cause):
    os.mkfifo("pipe")
    Path("notes").touch()
    status, out, [line] = run("detect", "face.jpg", *outputs.split())
    assert (status, out) == (1, "") and cause in line and Path("pipe").is_fifo()


def test_the_list_goes_through_a_link_and_a_dash_is_standard_output(run):
    Path("link.csv").symlink_to("found.csv")
    assert run("detect", "face.jpg", "--csv", "link.csv")[0] == 0
    assert Path("found.csv").read_text() == run("detect", "face.jpg", "--csv", "-")[1]


def test_a_drawing_that_cannot_be_saved_is_named_and_the_others_are_done(capsys):
    Image.new("L", (66_000, 1)).save("a.jpg", "PNG")  # too wide for a JPEG
    assert main(["detect", ".", "--draw", "d"]) == 1
    said = capsys.readouterr().err
    assert "d/a.jpg cannot be written" in said and "in 1 photo; 1 failed." in said
    assert [path.name for path in Path("d").iterdir()] == ["face.jpg"]


def test_drawings_among_the_inputs_are_explained(run):
    assert run("detect", ".", "--draw", "d")[0] == 0
    assert "a folder outside those that are searched" in run("detect", ".", "--draw", "d")[2][0]


def test_a_phones_photo_is_explained(run):
    Path("phone.HEIC").write_bytes(b"\0\0\0\x18ftypheic")
    assert "export the photo as JPEG" in run("detect", "phone.HEIC")[2][0]


def test_evaluate_prints_the_precision_at_the_models_threshold(run, annotated):
    matches = waldlab.evaluate(small.detector(), small.data()[1])
    wanted = matches.hits[matches.scores >= small.detector().threshold].mean()
    assert f", precision {wanted:.3f}, " in run("evaluate", "set", "--model", "model.json")[1]


@pytest.mark.filterwarnings("ignore:.*multi-threaded.*fork")  # pytest's own threads
def test_a_large_folder_gives_the_same_on_any_number_of_cores(run):
    Path("many").mkdir()
    for i in range(40):
        Image.open("face.jpg").crop((i, 0, 250, 240 - i)).save(f"many/{i:02}.jpg")
    Path("many/33.jpg").write_text("no photo")
    alone = run("detect", "many", "--threads", "1")
    assert run("detect", "many", "--threads", "2", "--draw", "d") == alone
    assert len({row["image"] for row in rows(alone[1])}) == len(list(Path("d").iterdir())) == 39
    assert alone[0] == 1 and "33.jpg" in alone[2][0]


def test_it_starts_without_the_slow_imports_and_leaves_them_importable():
    script = """
import sys
from waldlab.cli import main
assert main(["detect", "face.jpg"]) == 0
assert not {"scipy.linalg", "coverage", "cffi", "pandas", "matplotlib"} & set(sys.modules)
import scipy.linalg.cython_blas
"""
    subprocess.run([sys.executable, "-c", script], check=True)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("labels.csv", "Title\nimage;x;y;width;height\nfa\xe7ade.jpg;1;2;3;4"),
        ("info.dat", "face.jpg 1 10 10 40 40"),
        ("set.json", '{"images": [{"id": 1, "file_name": "face.jpg"}], "annotations": []}'),
    ],
)
def test_a_list_replaces_an_earlier_list_but_never_labels(run, name, content):
    Path(name).write_text(content, "latin-1")
    before = files()
    status, _, [line] = run("detect", "face.jpg", "--csv", name)
    assert status == 1 and "holds labels" in line and files() == before
    for _ in range(2):
        assert run("detect", "face.jpg", "--csv", f"found{Path(name).suffix}")[0] == 0


def test_a_terminated_run_leaves_no_draft(run, monkeypatch):
    monkeypatch.setattr("waldlab.cli.detect._write", lambda *_: signal.raise_signal(signal.SIGTERM))
    before = files()
    assert run("detect", "face.jpg", "--csv", "found.csv")[0] == 130 and files() == before


def test_evaluate_passes_over_other_tables_in_any_encoding(run, annotated):
    wanted = run("evaluate", "set", "--model", "model.json")
    Path("set/budget.csv").write_text("caf\xe9,3", "latin-1")
    Path("set/found.csv").write_text("image,x,y,width,height,score\n\xe9.jpg,1,1,9,9,1", "latin-1")
    assert run("evaluate", "set", "--model", "model.json") == wanted and wanted[0] == 0
