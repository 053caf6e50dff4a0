from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

from waldlab.datasets.annotated import Dataset, Photo
from waldlab.datasets.boxes import centres, face_boxes, face_heights, face_rolls, face_widths
from waldlab.datasets.objects import Objects
from waldlab.datasets.synthesis import Frame, Synthesis, fit_laplace, plan
from waldlab.errors import InputError

FRAME = Frame(24, 24)
FACE = np.array([[-0.5, 0], [0.5, 0], [0, 0.6], [0, 1]])
DOTS = 250, 200, 150, 100  # the grey of each landmark's dot


def faces(count=200, roll=8.0, ratio=0.1, noise=0.0):
    """Faces of many sizes, rolls and ratios. Each photo has a dot on each landmark."""
    rng, photos = np.random.default_rng(1), []
    ys, xs = np.mgrid[:160, :160] + 0.5
    for i in range(count):
        angle = np.radians(rng.laplace(0, roll))
        turn = np.array([[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]])
        shape = FACE / [1, np.exp(rng.normal(0, ratio))] + rng.normal(0, noise, (4, 2))
        size = rng.uniform(12, 40)
        marks = (shape * size @ turn + rng.uniform(60, 80, 2))[None]
        pixels = np.zeros((160, 160), np.uint8)
        for (x, y), grey in zip(marks[0], DOTS, strict=True):
            pixels[np.hypot(xs - x, ys - y) < 0.19 * size] = grey
        photos.append(Photo(str(i), pixels, face_boxes(marks), landmarks=marks, yaws=np.ones(1)))
    return Dataset("dots", tuple(photos))


DATA = faces()
OBJECTS = Objects.of(DATA)


def copies(objects=OBJECTS, frame=FRAME, **changes):
    return plan(objects, replace(Synthesis.off(), **changes), frame, np.random.default_rng(0))


def ratios(landmarks):
    return face_widths(landmarks) / face_heights(landmarks)


@pytest.mark.parametrize(
    ("frame", "box"), [(FRAME, [0, 0, 24, 24]), (Frame(32, 32, 4), [4, 4, 24, 24])]
)
def test_without_synthesis_the_box_fills_the_frame_inside_its_margin(frame, box):
    plain = copies(frame=frame)
    assert np.allclose(plain.boxes, box)
    assert np.allclose(face_rolls(plain.landmarks), face_rolls(OBJECTS.landmarks))
    assert np.allclose(ratios(plain.landmarks), ratios(OBJECTS.landmarks))


def test_a_box_of_the_frames_size_is_cut_out_exactly():
    pixels = np.random.default_rng(0).integers(0, 256, (50, 60), np.uint8)
    data = Dataset("one", (Photo("a", pixels, np.array([[7.0, 11, 30, 20]])),))
    plain, mirrored = copies(Objects.of(data), Frame(30, 20), copies=2, mirror=True).patches(data)
    assert np.array_equal(plain, pixels[11:31, 7:37])
    assert np.array_equal(mirrored, plain[:, ::-1])


@pytest.mark.parametrize("cap", [None, 40])
@pytest.mark.parametrize("normalisation", ["none", "rotation", "affine"])
def test_the_pixels_go_where_the_landmarks_go(normalisation, cap):
    wild = {"identity": 0.1, "roll": 10, "scale": 0.1, "shift": 2, "mirror": True, "copies": 2}
    made = copies(OBJECTS[:20], Frame(64, 64, 12), normalisation=normalisation, **wild)
    x, y = made.landmarks.astype(int).transpose(2, 0, 1)
    greys = made.patches(DATA, cap)[np.arange(len(made))[:, None], y, x]
    expected = np.where(made.mirrored[:, None], np.array(DOTS)[[1, 0, 2, 3]], DOTS)
    assert np.abs(greys - expected).max() < 20


def test_rotation_levels_the_eyes_and_keeps_the_shape():
    upright = copies(normalisation="rotation")
    assert np.allclose(face_rolls(upright.landmarks), 0)
    assert np.allclose(ratios(upright.landmarks), ratios(OBJECTS.landmarks))
    assert np.allclose(upright.boxes, [0, 0, 24, 24])


def test_the_affine_map_puts_every_face_on_the_mean_face():
    mean_face = copies(normalisation="rotation").landmarks.mean(0)
    assert np.allclose(copies(normalisation="affine").landmarks, mean_face)


def test_the_affine_map_leaves_less_scatter_than_rotation_with_sloppy_labels():
    sloppy = Objects.of(faces(100, noise=0.05))
    none, rotation, affine = (
        copies(sloppy, normalisation=name).landmarks.var(0).sum()
        for name in ("none", "rotation", "affine")
    )
    assert none > rotation > 1.5 * affine > 0


@pytest.mark.parametrize("normalisation", ["rotation", "affine"])
@pytest.mark.parametrize("ratio", [0.8, 1.2])
def test_a_given_identity_sets_the_ratio_by_the_height_alone(normalisation, ratio):
    before = copies(normalisation=normalisation).landmarks
    after = copies(normalisation=normalisation, identity=(ratio,)).landmarks
    assert ratios(after) == pytest.approx(ratio, rel=0.02 if normalisation == "affine" else 1e-9)
    assert np.allclose(face_widths(after), face_widths(before))


def test_a_spread_of_identity_multiplies_each_faces_own_ratio():
    made = copies(normalisation="rotation", identity=0.2, copies=20)
    change = np.log(ratios(made.landmarks) / ratios(made.objects.landmarks))
    assert stats.kstest(change, stats.norm(0, 0.2).cdf).pvalue > 0.01


def test_fitted_laws_are_log_normal_and_laplace_with_the_sets_parameters():
    made = copies(normalisation="rotation", identity="fitted", roll="fitted", copies=20).landmarks
    logs, rolls = np.log(ratios(OBJECTS.landmarks)), face_rolls(OBJECTS.landmarks)
    assert stats.kstest(np.log(ratios(made)), stats.norm(*stats.norm.fit(logs)).cdf).pvalue > 0.01
    assert stats.kstest(face_rolls(made), "laplace", stats.laplace.fit(rolls)).pvalue > 0.01
    assert fit_laplace(rolls) == pytest.approx(stats.laplace.fit(rolls))


@pytest.mark.parametrize("measure", [ratios, face_rolls])
def test_observed_laws_draw_only_values_of_the_set(measure):
    made = copies(normalisation="rotation", identity="observed", roll="observed", copies=5)
    distances = np.abs(measure(made.landmarks)[:, None] - measure(OBJECTS.landmarks))
    assert distances.min(1).max() < 1e-9
    assert len(set(distances.argmin(1))) > 150


def test_a_given_roll_is_the_copys_roll_even_when_mirrored():
    made = copies(normalisation="rotation", roll=(15,), identity=0.2, mirror=True, copies=2)
    assert np.allclose(face_rolls(made.landmarks), 15)
    assert np.allclose(centres(made.boxes), 12)


def test_without_normalisation_the_roll_is_added_to_the_faces_own():
    assert np.allclose(
        face_rolls(copies(roll=(-10,)).landmarks), face_rolls(OBJECTS.landmarks) - 10
    )
    made = copies(roll=4, copies=20)
    added = face_rolls(made.landmarks) - face_rolls(made.objects.landmarks)
    assert stats.kstest(added, "laplace", (0, 4)).pvalue > 0.01


def test_scale_and_shift_are_uniform_within_their_limits():
    scaled, shifted = copies(scale=0.2, copies=20).boxes, copies(shift=2, copies=20).boxes
    assert np.allclose(centres(scaled), 12)
    assert stats.kstest(np.log(scaled[:, 2] / 24), "uniform", (-0.2, 0.4)).pvalue > 0.01
    assert np.allclose(shifted[:, 2:], 24)
    assert stats.kstest(shifted[:, :2].ravel(), "uniform", (-2, 4)).pvalue > 0.01


@pytest.mark.parametrize("count", [1, 2, 3, 4])
def test_half_of_the_copies_are_mirrored_and_look_the_other_way(count):
    made = copies(mirror=True, copies=count)
    assert made.mirrored.mean() == 0.5
    assert set(made.mirrored.reshape(-1, count).sum(1)) <= {count // 2, (count + 1) // 2}
    assert np.array_equal(made.yaws, np.where(made.mirrored, -1, 1))
    assert np.allclose(face_rolls(made.landmarks), made.yaws * face_rolls(made.objects.landmarks))


def test_patches_follow_the_order_of_the_copies_on_any_number_of_threads():
    made, order = copies(shift=1, copies=2), np.random.default_rng(0).permutation(400)
    assert np.array_equal(made[order].patches(DATA, threads=2), made.patches(DATA)[order])
    assert made[:0].patches(DATA).shape == (0, 24, 24)


@pytest.mark.parametrize(
    "change",
    [
        {"identity": "fitted"},
        {"identity": (1.0,)},
        {"roll": "observed"},
        {"normalisation": "rotation"},
        {"normalisation": "affine"},
    ],
)
def test_a_setting_that_needs_landmarks_is_refused_without_them(change):
    bare = replace(OBJECTS, landmarks=np.full_like(OBJECTS.landmarks, np.nan))
    with pytest.raises(InputError, match="needs landmarks"):
        copies(bare, **change)


@pytest.mark.parametrize("normalisation", ["none", "rotation", "affine"])
@pytest.mark.parametrize(
    "marks",
    [
        np.nan,
        70.0,
        [[60, 70], [80, 70], [70, 70], [70, 70]],
        [[60, 70], [80, 70], [70, 60], [70, 50]],
    ],
    ids=["missing", "one point", "one line", "mouth above the eyes"],
)
def test_a_face_with_unusable_landmarks_keeps_its_box(normalisation, marks):
    sloppy = replace(DATA.photos[0], landmarks=np.full((1, 4, 2), marks, float))
    objects = Objects.of(Dataset("sloppy", (sloppy, *DATA.photos)))
    made = copies(objects, normalisation=normalisation, identity=(1.0,))
    assert not made.mirrored.any()
    assert made.boxes[0] == pytest.approx([0, 0, 24, 24], abs=1)


def test_a_ratio_must_be_positive():
    with pytest.raises(InputError, match="positive"):
        copies(identity=(1.0, -0.2))


@pytest.mark.parametrize(("name", "value"), [("identity", 1.2), ("roll", -10), ("roll", 270)])
def test_a_value_that_may_be_listed_is_refused_as_a_spread(name, value):
    assert getattr(Synthesis(**{name: [value]}), name) == (value,)
    with pytest.raises(InputError, match=f"{name} must be from 0 to"):
        Synthesis(**{name: value})
