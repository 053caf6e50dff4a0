"""What follows from a user's data, and the troubles known from other trainers."""

import math
import re
from dataclasses import fields, replace
from pathlib import Path

import numpy as np
import pytest
from signs import QUICK, backdrops, signs

import waldlab
from waldlab import Config, Dataset, InputError, Photo, Synthesis, Training
from waldlab.evaluation import Matches
from waldlab.lab.suite import EXPERIMENTS
from waldlab.learning import defaults
from waldlab.learning.holdout import best_f1
from waldlab.learning.mining import Miner
from waldlab.learning.preparation import prepare

MAY_STAY_UNSET = {"faces", "ratio_shift", "outliers", "min_size", "false_alarms"}
FROM_DATA = {f.name for f in fields(Config) if f.default is None} - MAY_STAY_UNSET


def average_precision(detector, dataset):
    return waldlab.evaluate(detector, dataset).average_precision()


def crops_of(dataset):
    def crop(photo):
        x, y, width, height = photo.boxes[0].astype(int)
        pixels = photo.pixels()[y : y + height, x : x + width]
        return Photo(photo.name, pixels, np.array([[0.0, 0, width, height]]), complete=False)

    return Dataset("crops", tuple(map(crop, dataset.photos)))


@pytest.mark.parametrize("aspect", [1, 6, 1 / 4])
def test_thirty_boxes_of_any_shape_give_a_good_detector(aspect):
    detector = waldlab.train(signs(30, aspect), QUICK, threads=1)
    assert detector.box[2] / detector.box[3] == pytest.approx(aspect, rel=0.1)
    matches = waldlab.evaluate(detector, signs(20, aspect, seed=1))
    assert matches.average_precision() > 0.9
    kept = matches.hits[matches.scores >= detector.threshold]
    assert kept.sum() >= 17 and (~kept).sum() <= 4


def test_crops_of_one_size_find_objects_of_others_in_whole_photos():
    crops = crops_of(signs(30, side=(64, 64)))
    detector = waldlab.train(crops, QUICK, backdrops(), threads=1)
    assert average_precision(detector, signs(20, seed=1, side=(32, 100))) > 0.9
    with pytest.raises(InputError, match="--backgrounds"):
        waldlab.train(crops, QUICK, threads=1)


def test_unlabelled_objects_do_not_ruin_training():
    photos = signs(60).photos
    sloppy = [replace(p, boxes=p.boxes[:0]) if i % 3 == 0 else p for i, p in enumerate(photos)]
    detector = waldlab.train(Dataset("sloppy", tuple(sloppy)), QUICK, threads=1)
    assert average_precision(detector, signs(20, seed=1)) > 0.9


@pytest.mark.parametrize("aspect", [1, 16])
def test_counts_follow_from_the_data_and_stay_within_the_memory_budget(aspect):
    photo, rounds = signs(1, aspect).photos[0], []
    for boxes in 30, 1000, 100_000:
        own = photo.boxes.repeat(boxes // 10, axis=0)
        many = Dataset("many", tuple(replace(photo, name=str(i), boxes=own) for i in range(10)))
        material = prepare(many, None, Config())
        config = material.config
        assert [name for name in FROM_DATA if getattr(config, name) is None] == []
        pool = len(material.objects) * config.synthesis.copies
        assert pool >= 10_000
        assert pool * math.prod(config.family.cells) <= defaults.POOL_BYTES
        assert len(material.objects) == boxes or f"of {boxes} objects" in " ".join(material.notes)
        rounds.append(config.rounds)
    assert rounds[0] < rounds[1] < rounds[2]


@pytest.mark.parametrize("name", ["thesis", "reference"])
def test_the_thesis_leaves_nothing_to_the_defaults(name):
    config = Config.load(EXPERIMENTS / f"{name}.toml")
    assert [name for name in FROM_DATA if getattr(config, name) is None] == []


def test_a_count_beyond_the_data_does_not_abort_training():
    config = QUICK.but(faces=500_000, background=50_000, rounds=3, synthesis={"copies": 20})
    assert len(waldlab.train(signs(12), config, threads=1).classifier) == 3


def test_mining_is_bounded_and_training_says_why_it_stopped():
    def on_grey(photo):
        x, y, width, height = photo.boxes[0].astype(int)
        pixels = np.full((60, 60), 128, np.uint8)
        pixels[10 : 10 + height, 10 : 10 + width] = photo.pixels()[y : y + height, x : x + width]
        return Photo(photo.name, pixels, np.array([[10.0, 10, width, height]]))

    plain = Dataset("plain", tuple(map(on_grey, signs(30).photos)))
    training = Training(plain, QUICK, threads=1)
    assert len(list(training)) == QUICK.rounds
    assert training.bootstrap.background.miner.visits <= QUICK.passes * len(plain)
    detector = training.detector()
    assert "mining ran short of background" in detector.about["notes"][-1]
    assert average_precision(detector, plain) > 0.9

    short = waldlab.train(plain, QUICK.but(least_background=0), threads=1)
    assert len(short.classifier) < 5  # so few that the box heads are solved in a few steps
    assert "background ran out" in short.about["stopped"]


def test_skipped_boxes_are_counted_and_explained():
    first, *others = signs(120).photos
    tiny = replace(first, boxes=np.array([[5.0, 5, 4, 4], [50, 5, 3, 5]]))
    notes = prepare(Dataset("tiny", (tiny, *others)), None, Config()).notes
    assert re.fullmatch(r"skipped 2 objects under \d+ px", notes[0])


def test_no_photo_has_copies_on_both_sides_of_a_split():
    training = Training(signs(40), QUICK, threads=1)
    run = training.bootstrap
    copies, _ = run.material.pool()
    in_ratio = run.faces.ratio.parts[0].slots
    photos = np.array([photo.name for photo in run.material.dataset.photos])[copies.objects.photos]
    ratio, trained = set(photos[in_ratio]), set(np.delete(photos, in_ratio))
    held_out = {photo.name for photo in training.held_out.photos}
    assert ratio and trained and held_out
    assert len(ratio) + len(trained) + len(held_out) == len(ratio | trained | held_out) == 40


def test_every_unreadable_photo_is_named_before_training(tmp_path):
    (tmp_path / "a.jpg").write_text("no photo")
    bad = Dataset("bad", (Photo("a", tmp_path / "a.jpg"), Photo("b", tmp_path / "b.jpg")))
    with pytest.raises(InputError, match=r"a\.jpg: not an image.*b\.jpg: No such file"):
        waldlab.train(signs(12), QUICK, bad, progress=pytest.fail)


@pytest.mark.parametrize(
    ("mark", "aspect", "turns"),
    [("flag", 1, 1), ("flag", 3, 1), ("bar", 1, 2), ("dot", 3, 2), ("dot", 1, 4)],
)
def test_copies_are_turned_only_as_the_objects_allow(mark, aspect, turns):
    dataset = signs(30, aspect, mark=mark)
    assert prepare(dataset, None, Config()).config.turns == turns
    assert prepare(dataset, None, Config(synthesis={"mirror": False})).config.turns == 1


def test_faces_are_not_turned_even_without_landmarks():
    photos = tuple(replace(photo, landmarks=None) for photo in waldlab.sample_set(12).photos)
    assert prepare(Dataset("faces", photos), None, Config()).config.turns == 1


def test_a_turned_copy_shows_its_object_and_its_box_turned():
    dataset, plain = signs(16, 1.2), Synthesis.off()
    material = prepare(dataset, None, Config(turns=4))
    upright = replace(material, config=replace(material.config, turns=1))
    turned, straight = (m.copies(plain, np.random.default_rng(0)) for m in (material, upright))
    seen = set()
    for i, (patch, original) in enumerate(
        zip(turned.patches(dataset).astype(int), straight.patches(dataset), strict=True)
    ):
        (quarters,) = [k for k in range(4) if abs(patch - np.rot90(original, k)).mean() < 1]
        sides = straight.boxes[i, 2:]
        assert turned.boxes[i, 2:] == pytest.approx(sides[::-1] if quarters % 2 else sides)
        seen.add(quarters)
    assert seen == {0, 1, 2, 3}


@pytest.mark.parametrize("mirror", [True, False])
def test_background_is_mirrored_only_if_the_object_is(mirror):
    material = prepare(signs(2), None, Config(synthesis={"mirror": mirror}, window=16))
    miner = Miner(material.background[:1], material.box, material.search, material.config, 1)
    views = {miner._view(visit)[0].pixels().tobytes() for visit in range(8)}
    assert (len(views) > 1) == mirror


def test_the_threshold_lies_in_the_gap_between_objects_and_false_alarms():
    scores = np.array([50.0, 45, 40, 10, 8])
    matches = Matches(scores, hits=scores > 20, photos=np.zeros(5, int), objects=np.array([3]))
    assert best_f1(matches) == pytest.approx(25, abs=2)
    assert best_f1(replace(matches, hits=scores > 99)) == 0


def test_the_manual_has_every_setting():
    manual = (Path(__file__).parents[2] / "docs" / "training.md").read_text(encoding="utf-8")
    names = [f.name for kind in (Config, Synthesis) for f in fields(kind)]
    assert [name for name in names if f"`{name}`" not in manual] == []
