"""The files here were written by 0.1.0 from the sample set. They must open whole, for good."""

import json
import shutil
from pathlib import Path

import pytest

import waldlab
from waldlab.lab.sweeps import sweep

HERE = Path(__file__).parent
[HAAR] = HERE.glob("runs/*/model.json")


@pytest.mark.parametrize(
    ("path", "count", "box", "score"),
    [
        (HERE / "ferns.json", 23, [232.904, 92.354, 35.458, 35.458], 16.8125),
        (HAAR, 80, [375.006, 109.783, 26.261, 26.261], 10),
    ],
    ids=["ferns", "haar"],
)
def test_a_model_finds_what_it_found_and_loses_nothing(path, count, box, score, tmp_path):
    detector = waldlab.Detector.load(path)
    found = detector.detect(waldlab.sample_photo(), threshold=0)
    assert (len(found), found.scores[0]) == (count, score)
    assert found.boxes[0] == pytest.approx(box, abs=1e-3)
    detector.save(tmp_path / "again.json")
    assert json.loads((tmp_path / "again.json").read_bytes()) == json.loads(path.read_bytes())


def test_a_stored_run_is_recognised_and_read(tmp_path):
    shutil.copytree(HERE / "runs", tmp_path / "runs")
    runs = sweep(HERE / "sweep.toml", out=tmp_path, workers=0)
    [row] = runs.table().to_dict("records")
    assert runs.computed == 0
    assert row["held_out average precision"] == pytest.approx(0.260967, abs=1e-6)
    assert row["windows_scanned"] == 705_577
