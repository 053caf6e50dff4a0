import json
import shutil
from dataclasses import dataclass, replace
from pathlib import Path

import nbformat
import numpy as np
import pandas as pd
import pytest
from PIL import Image

import waldlab.measuring
from waldlab import Config, Haar, InputError
from waldlab.cli import main
from waldlab.lab import suite
from waldlab.lab.sweeps import comparison, identity, sweep, tasks
from waldlab.lab.sweeps.data import Data
from waldlab.lab.sweeps.plan import planned

THESIS = suite.EXPERIMENTS / "thesis.toml"
TINY = f"""
settings = {json.dumps(str(THESIS))}
seeds = 2
[data]
train = "sample"
backgrounds = "sample"
[base]
rounds = 6
faces = 200
background = 400
ratio_windows = 20_000
passes = 0.2
family = {{ features = 300, draws = 128, shortlist = 8 }}
"""
ARMS = "[arms]\nbase = {}\nsame = { shrinkage = 1.0 }\nsymmetric = { beta = 0.01 }\n"


def written(folder, text):
    (folder / "sweep.toml").write_text(text)
    return folder / "sweep.toml"


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sweep")
    return folder, sweep(written(folder, TINY + ARMS), out=folder, workers=0)


@pytest.fixture
def own_set(tmp_path):
    """A few photos with a table of boxes, as a user has them."""
    folder, rows = tmp_path / "data" / "things", []
    folder.mkdir(parents=True)
    for index, photo in enumerate(waldlab.sample_set(4).photos):
        Image.fromarray(photo.pixels()).save(folder / f"{index}.png")
        rows += [(f"{index}.png", *box) for box in photo.boxes.round()]
    table = pd.DataFrame(rows, columns=["image", "x", "y", "width", "height"])
    table.to_csv(folder / "boxes.csv", index=False)
    return folder


def test_equal_arms_share_their_runs(finished):
    _, runs = finished
    assert (len(runs.finished), runs.computed) == (6, 4)
    assert [run.folder for run in runs["same"]] == [run.folder for run in runs["base"]]


def test_a_stored_run_is_the_training_that_its_settings_give(finished):
    run = finished[1]["symmetric"][1]
    sets, config = run.task.data.sets(), Config.from_dict(run.record["settings"])
    direct = waldlab.train(sets.training, config, sets.backgrounds, threads=1)
    assert (config.seed, config.beta, config.rounds) == (1, 0.01, 6)
    assert np.array_equal(run.detector().classifier.votes, direct.classifier.votes)
    assert run.history["theta_a"].tolist() == [row["theta_a"] for row in direct.history]
    assert run.record["libraries"]["numpy"] == np.__version__
    for one_sided, classifier in enumerate([direct.classifier, direct.classifier.one_sided()]):
        matches = waldlab.evaluate(replace(direct, classifier=classifier), sets.held_out)
        assert np.array_equal(run.matches("held_out", one_sided).scores, matches.scores)


def test_the_table_agrees_with_the_thesis_table(finished):
    runs = finished[1]
    run, row = runs["symmetric"][0], runs.table().set_index(["arm", "seed"]).loc["symmetric", 0]
    sets = run.task.data.sets()
    [direct] = waldlab.measuring.thesis_table(
        run.detector(), sets.held_out, sets.held_out_backgrounds
    )
    assert direct["TP"] > 0 and row["beta"] == 0.01
    ours = ["held_out FN", "held_out TP", "held_out speed", "background FP", "background TN"]
    theirs = [direct[name] for name in ("FN", "TP", "speed_faces", "FP", "TN")]
    assert row[ours].tolist() == pytest.approx(theirs)
    assert comparison.early([run], "background", "TN")[0][0] == pytest.approx(100 * direct["TN"])
    recalls = row.filter(regex=r"recall at \d+$")
    assert comparison.recall([run])[0][0] == pytest.approx(100 * recalls.mean())


def test_no_held_out_photo_is_trained_on(finished):
    sets = finished[1]["base"][0].task.data.sets()
    assert not {p.group for p in sets.training.photos} & {p.group for p in sets.held_out.photos}
    assert not set(sets.backgrounds.photos) & set(sets.held_out_backgrounds.photos)


def test_only_what_is_missing_or_half_stored_is_made_again(finished, tmp_path):
    folder, before = finished
    shutil.copytree(folder / "runs", tmp_path / "runs")
    assert sweep(folder / "sweep.toml", out=tmp_path).computed == 0
    for run, name in zip(before["base"], ["run.json", "scores.npz"], strict=True):
        (tmp_path / "runs" / run.task.id / name).unlink()
    after = sweep(folder / "sweep.toml", out=tmp_path, workers=0)
    assert after.computed == 2
    tables = (runs.table().drop(columns="cpu_seconds") for runs in (before, after))
    pd.testing.assert_frame_equal(*tables)


def test_a_failed_arm_is_reported_and_the_others_are_kept(finished, tmp_path, capsys):
    shutil.copytree(finished[0] / "runs", tmp_path / "runs")
    file = written(tmp_path, TINY + ARMS + '"=huge" = { min_size = 5000 }\n"=base" = {}')
    options = ["--out", str(tmp_path), "--workers", "0", "--compare", "base"]
    assert main(["sweep", str(file), *options]) == 1
    out, err = capsys.readouterr()
    assert "arm =huge, seed 1 failed: " in err and "min_size = 5000" in err
    assert "symmetric" in out
    table = pd.read_csv(tmp_path / "runs" / "sweep.csv")
    assert list(table["arm"].unique()) == ["base", "same", "symmetric", "'=base"]


def test_a_grid_multiplies_the_arms(tmp_path):
    grid = "[grid]\nalpha = [0.01, 0.1]\nsynthesis.copies = [2]\n[arms]\na = {}\nb.seeds = [7]"
    plan = planned(written(tmp_path, TINY + grid), tmp_path)
    config = plan["b alpha=0.1 synthesis.copies=2", 7].config
    assert len(plan) == 6
    assert (config.alpha, config.seed, config.synthesis.copies) == (0.1, 7, 2)
    assert (config.synthesis.shift, config.family.features) == (0.75, 300)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (TINY + ARMS + "late = { alpah = 0.1 }", "arm late: .*'alpah'; did you mean 'alpha'"),
        (TINY + ARMS + "late = { synthesis.copys = 2 }", "arm late: .*'copys'"),
        (TINY + ARMS + "late = { alpha = 2 }", "arm late: alpha must be from"),
        (TINY + ARMS + "late = { beta = 1e-7 }", "arm late: beta = 1e-07 accepts nothing"),
        (TINY + ARMS + "late = { seed = 1 }", "write seeds"),
        (TINY + ARMS + "late = { seeds = 0 }", "seeds must be"),
        (TINY + ARMS + "late = { seeds = 1_000_000_000 }", "more than 20,000 runs"),
        (TINY + ARMS + "late = 3", "late must be a table"),
        (TINY + ARMS + "[grid]\nbeta = [0]", "beta is also in the grid"),
        (TINY + "[grid]\nalpha = 0.1", "alpha must be a list"),
        (TINY + "[arm.a]", "'arm'; did you mean 'arms'"),
        (TINY + "[[", "sweep.toml: .*end of document"),
        (TINY.replace("backgrounds =", "background ="), "data: .*did you mean 'backgrounds'"),
        (TINY.replace('train = "sample"', 'train = "fddb"'), "waldlab data fetch fddb"),
        (TINY.replace("[base]", 'test = "sample"\n[base]'), "sample is in both"),
        ("seeds = 1", "train names no set"),
    ],
    ids=lambda value: value[-30:],
)
def test_a_mistake_is_refused_by_name_before_any_training(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        sweep(written(tmp_path, text), tmp_path, tmp_path, workers=0)
    assert not (tmp_path / "runs").exists()


@pytest.mark.parametrize("name", ["quick", "study"])
def test_the_bundled_sweeps_have_no_two_arms_alike(name, tmp_path):
    plan = planned(suite.EXPERIMENTS / f"{name}.toml", tmp_path)
    assert len({identity.identity(task.config, "") for task in plan.values()}) == len(plan)


def test_the_studys_runs_keep_their_identity(tmp_path):
    """If this fails, state the new setting in thesis.toml and in identity.NEUTRAL."""
    config = planned(suite.EXPERIMENTS / "study.toml", tmp_path)["base", 0].config
    assert identity.identity(config, "07a53c038197e635") == "1bfeda60e4023a4e"


def test_an_identity_follows_settings_data_and_version(monkeypatch):
    config = Config.load(THESIS)
    changes = {}, {"seed": 1}, {"slack": 1}, {"synthesis": {"shift": 1}}, {"family": {"draws": 999}}
    found = [identity.identity(config.but(**change), "a") for change in changes]
    found.append(identity.identity(config, "b"))
    monkeypatch.setattr(identity, "VERSION", identity.VERSION + 1)
    assert len({*found, identity.identity(config, "a")}) == 7


def test_a_new_setting_counts_only_once_it_is_used(monkeypatch):
    @dataclass(frozen=True)
    class Later(Config):
        novelty: float = 0

    settings = Config.load(THESIS).to_dict()
    before = identity.identity(Config(**settings), "")
    monkeypatch.setitem(identity.NEUTRAL, "novelty", 0)
    assert identity.identity(Later(**settings), "") == before
    assert identity.identity(Later(**settings, novelty=1), "") != before


def test_editing_ones_own_family_makes_new_runs():
    class First(Haar):
        def planes(self, image):
            return super().planes(image)

    class Edited(Haar):
        def planes(self, image):
            return super().planes(255 - image)

    assert len({identity.identity(Config(kind()), "") for kind in (Haar, First, Edited)}) == 3


def test_the_digest_follows_pixels_and_labels_but_not_the_place(own_set, tmp_path):
    def digest(folder=own_set.parent):
        return Data(folder, ("things",)).digest

    seen = [digest()]
    assert digest(shutil.copytree(own_set.parent, tmp_path / "moved")) == seen[0]
    with Image.open(own_set / "2.png") as image:
        image.point(lambda grey: grey ^ 1).save(own_set / "2.png")
    seen.append(digest())
    table = pd.read_csv(own_set / "boxes.csv")
    table[:-1].to_csv(own_set / "boxes.csv", index=False)
    assert len({*seen, digest()}) == 3


def test_a_large_test_set_is_thinned_evenly(own_set):
    data = Data(own_set.parent, test=("things",), test_photos=3)
    assert [photo.name for photo in data.sets().tests["things"].photos] == ["0.png", "2.png"]
    assert data.digest != replace(data, test_photos=None).digest


def test_a_worker_with_other_data_or_code_refuses(own_set, monkeypatch):
    task = tasks.DetectorTask(Config(), Data(own_set.parent, ("things",)))
    assert task.id
    shutil.copy(own_set / "0.png", own_set / "1.png")
    with pytest.raises(InputError, match="other data"):
        tasks.perform(task)
    monkeypatch.setattr(identity, "VERSION", 0)
    with pytest.raises(InputError, match="another version"):
        tasks.perform(task)


def test_a_notebook_is_a_task(tmp_path, monkeypatch, capsys):
    def save(formula):
        parameters = nbformat.v4.new_code_cell('size = 1\nseed = 0\nout = ""')
        parameters.metadata.tags = ["parameters"]
        work = nbformat.v4.new_code_cell(f"open(out + '/answer', 'w').write(str({formula}))")
        nbformat.write(nbformat.v4.new_notebook(cells=[parameters, work]), tmp_path / "own.ipynb")

    monkeypatch.setattr(tasks, "package_digest", lambda: "")
    save("seed / size")
    file = written(tmp_path, 'notebook = "own.ipynb"\nseeds = [6]\n[grid]\nsize = [2, 0]')
    runs = sweep(file, out=tmp_path, workers=0)
    [run] = runs.finished
    assert (run.folder / "answer").read_text() == "3.0"
    assert "ZeroDivisionError" in next(iter(runs.failures.values()))
    assert runs.table()["arm"].tolist() == ["size=2"]
    assert planned(file, tmp_path)["size=2", 6].id == run.task.id
    save("seed * size")
    assert planned(file, tmp_path)["size=2", 6].id != run.task.id
    assert main(["sweep", str(file), "--out", str(tmp_path), "--compare", "size=2"]) == 1
    assert "no recall to compare" in capsys.readouterr().err
    with pytest.raises(InputError, match="arm base: sise: no such parameter"):
        planned(written(tmp_path, 'notebook = "own.ipynb"\nbase.sise = 2'), Path())


def test_an_arm_does_not_differ_from_itself(finished):
    table = comparison.compared(finished[1], "base")
    assert table.loc["same", ["difference", "low", "high"]].tolist() == [0, 0, 0]
    assert table.loc["symmetric", "low"] < table.loc["symmetric", "high"]


@pytest.mark.parametrize(("of_seeds", "of_photos"), [(1, 0), (0, 1), (1, 1)])
def test_intervals_cover_noise_from_seeds_and_from_photos(of_seeds, of_photos):
    rng, covered = np.random.default_rng(0), []
    weights = comparison._weights("test", 100) / 100
    for _ in range(2000):
        by_photo = of_seeds * rng.normal(size=(3, 1)) + of_photos * 10 * rng.normal(size=100)
        _, low, high = comparison.interval(pd.DataFrame(by_photo @ weights.T))
        covered.append(low < 0 < high)
    assert 0.92 < np.mean(covered) < 0.98


def test_differences_use_the_seeds_that_both_arms_have():
    first, second = pd.DataFrame([5, 7, 90]), pd.DataFrame([4, 4])
    assert comparison.interval(first - second) == pytest.approx((2, -10.706, 14.706), abs=1e-3)
    assert np.isnan(comparison.interval(first[:1])[1])


def test_a_misspelt_arm_to_compare_with_is_refused_before_training(tmp_path, capsys):
    file = written(tmp_path, TINY + ARMS)
    assert main(["sweep", str(file), "--out", str(tmp_path), "--compare", "bass"]) == 1
    assert "did you mean 'base'" in capsys.readouterr().err
    assert not (tmp_path / "runs").exists()


def test_sample_backgrounds_are_the_same_for_sweeps_and_commands(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    sets = Data(tmp_path, backgrounds="sample").sets()
    swept = sets.backgrounds.photos + sets.held_out_backgrounds.photos
    loaded = waldlab.load_backgrounds(Path("sample")).photos
    assert {photo.name for photo in loaded} == {photo.name for photo in swept}


def test_settings_that_follow_from_the_data_need_not_be_given(tmp_path):
    text = 'seeds = 1\n[data]\ntrain = "sample"\n[base]\nrounds = 3\npasses = 0.1\nfaces = 200\n'
    runs = sweep(written(tmp_path, text), out=tmp_path, workers=0)
    assert not runs.failures and len(runs["base"][0].detector().classifier) == 3
