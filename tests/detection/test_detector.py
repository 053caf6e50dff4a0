from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest
import small
from PIL import Image

import waldlab
from waldlab.datasets.boxes import centres
from waldlab.detection import turning
from waldlab.detection.drawing import drawn
from waldlab.detection.heads import UNITS, Heads

FACE, SIDE = np.array([224, 118]), 90  # the astronaut's, roughly
PHOTO = waldlab.sample_photo()
TOP = np.ascontiguousarray(PHOTO[:256])


@pytest.fixture(scope="module", params=["faces", "faces-haar"])
def detector(request):
    return waldlab.Detector.load(request.param)


def table(found):
    return np.column_stack([found.boxes, found.scores, found.roll]).tolist()


@pytest.mark.parametrize("zoom", [0.35, 1, 1.7])
def test_it_finds_the_astronaut_at_any_size(detector, zoom):
    found = detector.detect(Image.fromarray(TOP).resize((round(512 * zoom), round(256 * zoom))))
    assert abs(centres(found.boxes[0]) / zoom - FACE).max() < 0.2 * SIDE
    assert 0.7 < found.boxes[0, 2] / zoom / SIDE < 1.5


@pytest.mark.parametrize(("roll", "most"), [(-60, 70), (40, 45), (90, 90), (180, 180)])
def test_max_roll_finds_and_reports_a_tilted_face(detector, roll, most):
    head = Image.fromarray(PHOTO[:236, 106:342]).resize((118, 118))
    tilted = Image.new("L", (220, 140), 128)
    tilted.paste(head.rotate(-roll, Image.Resampling.BILINEAR, fillcolor=128), (90, 10))
    found = detector.detect(tilted, max_roll=most)
    assert abs(centres(found.boxes[0]) - [149, 69]).max() < 10
    assert abs((found.roll[0] - roll + 180) % 360 - 180) < 20
    assert found.scores[0] > 2 * detector.detect(tilted).scores.max(initial=0)


def test_threads_change_nothing_and_can_share_a_detector(detector):
    images = [np.roll(TOP, 40 * i, 1) for i in range(8)]
    alone = [table(detector.detect(image, threshold=0)) for image in images]
    fresh = replace(detector)  # nothing is cached on it yet
    with ThreadPoolExecutor(4) as pool:
        shared = pool.map(lambda i: fresh.detect(images[i], 1 + i % 3, threshold=0), range(8))
        assert list(map(table, shared)) == alone


def test_the_kind_of_array_makes_no_difference(detector):
    frozen = TOP.copy()
    frozen.flags.writeable = False
    for image in frozen, np.asfortranarray(TOP), TOP.repeat(2, 1)[:, ::2], np.dstack([TOP] * 3):
        assert table(detector.detect(image)) == table(detector.detect(TOP))


@pytest.mark.parametrize("shape", [(1, 1), (1, 500), (23, 23), (500, 5), (24, 24), (200, 200)])
def test_tiny_and_blank_images_have_no_detections(detector, shape):
    assert detector.detect(np.zeros(shape, np.uint8), max_roll=45).boxes.shape == (0, 4)


def test_threshold_and_sizes_filter(detector):
    best = detector.detect(TOP).scores[0]
    assert len(detector.detect(TOP, threshold=best)) == 1
    assert len(detector.detect(TOP, threshold=best + 0.01)) == 0
    for sizes in {"max_size": 40}, {"min_size": 200}:
        assert detector.detect(TOP, **sizes).scores.max(initial=0) < best / 2


def test_boxes_are_cut_to_the_image(detector):
    image = TOP[78:, 188:]
    boxes = detector.detect(image, threshold=0).boxes
    assert boxes.min() == 0 and (boxes[:, :2] + boxes[:, 2:] <= image.shape[::-1]).all()


@pytest.mark.parametrize(
    "option",
    [
        {"threads": 0},
        {"threshold": float("nan")},
        {"min_size": 0},
        {"min_size": float("nan")},
        {"max_size": 10},
        {"max_roll": -1},
        {"max_roll": 181},
    ],
    ids=str,
)
def test_a_bad_option_is_named(option):
    with pytest.raises(waldlab.InputError, match=next(iter(option))):
        waldlab.Detector.load().detect(TOP, **option)


def test_heads_move_the_box_and_give_the_angles():
    plain, scene = small.detector(), small.data()[1].photos[0].pixels()
    answers = {"x": 0.25, "height": np.log(1.5), "roll": 10, "yaw": -30}
    tables = {name: np.full((1, 16), round(value / UNITS[name])) for name, value in answers.items()}
    headed = replace(plain, heads=Heads(tables))
    before, after = (detector.windows(scene)[:, :4] for detector in (plain, headed))
    np.testing.assert_allclose(centres(after), centres(before) + before[:, 2:] * [0.25, 0])
    np.testing.assert_allclose(after[:, 2:], before[:, 2:] * [1, 1.5], rtol=1e-3)
    found = headed.detect(scene)
    assert (found.roll[0], found.yaw[0]) == pytest.approx((10, -30))
    assert plain.detect(scene).yaw is None


def test_drawing_marks_the_box_on_a_copy():
    found = waldlab.Detections(np.array([[10.0, 20, 30, 40]]), np.ones(1), np.zeros(1))
    image = np.zeros((80, 80), np.uint8)
    ys, xs = np.asarray(drawn(image, found)).any(2).nonzero()
    assert (xs.min(), ys.min(), xs.max(), ys.max()) == (10, 20, 40, 60) and not image.any()


def test_the_arrow_of_a_nearly_frontal_face_is_no_taller_than_long():
    found = waldlab.Detections(np.array([[0.0, 0, 400, 400]]), np.ones(1), np.zeros(1), np.ones(1))
    ys, xs = (np.asarray(drawn(np.zeros((400, 400), np.uint8), found))[..., 2] > 0).nonzero()
    assert np.ptp(ys) <= np.ptp(xs) + 2 and xs.mean() < 200


def test_only_tilted_objects_need_more_than_the_default_threshold(detector):
    head = PHOTO[:236:2, 106:342:2]
    score = min(detector.detect(x, max_roll=180).scores[0] for x in (head, head[::-1]))
    strict = replace(detector, threshold=score - 1)
    assert len(strict.detect(head, max_roll=180)) == 1
    assert len(strict.detect(head[::-1], max_roll=180, threshold=score - 1)) == 1
    assert len(strict.detect(head[::-1], max_roll=180)) == 0


def test_wide_objects_on_their_side_stay_apart_and_whole(monkeypatch):
    """Two 90×30 objects stand side by side in a photo 80 px wide."""
    windows = np.array([[x - 45, 35, 90, 30, 50 - x / 10, 0, 1, 0] for x in (20, 56)], float)
    monkeypatch.setattr(turning, "_rolled", lambda _, pixels, angle: windows[: 2 * (angle == 90)])
    found = waldlab.Detector.load().detect(np.zeros((100, 80), np.uint8), max_roll=180)
    np.testing.assert_allclose(found.boxes, windows[:, :4])
    assert found.roll.tolist() == [90, 90]


def test_a_strip_too_long_to_turn_is_refused():
    with pytest.raises(waldlab.InputError, match="as long as wide"):
        waldlab.Detector.load().detect(np.zeros((30, 40_000), np.uint8), max_roll=45)
