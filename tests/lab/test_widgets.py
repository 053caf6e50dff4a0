import gc
import signal
from datetime import datetime
from io import BytesIO

import numpy as np
import pytest
import small
from PIL import Image

import waldlab
from waldlab.datasets import sample_patches
from waldlab.detection.classifier import ACCEPTED, REJECTED, VOTE_UNIT
from waldlab.detection.scan import ROUNDS, SUM, VERDICT
from waldlab.lab import widgets
from waldlab.lab.widgets.panel import Panel


def click(panel, axes, x, y):
    """Send what the browser sends for a click at (x, y) in the data of one of the axes."""
    figure = panel.figure
    across, up = figure.axes[axes].transData.transform((x, y)) / figure.bbox.size
    panel._clicked(panel.picture, [across, 1 - up], [])


def upload(explorer, name, content):
    about = {"name": name, "type": "", "size": len(content), "last_modified": datetime.now()}
    explorer.upload.value = [about | {"content": memoryview(content)}]


def png(pixels):
    Image.fromarray(pixels).save(file := BytesIO(), "png")
    return file.getvalue()


def frames(panel):
    drawn = []
    panel.picture.observe(lambda change: drawn.append(change.new), "png")
    return drawn


@pytest.fixture
def explorer():
    photo = waldlab.sample_photo()[:256]
    return widgets.DecisionExplorer(waldlab.Detector.load(), {"a": photo, "b": photo[:200, 100:]})


def test_a_click_picks_a_window_there_and_draws_once(explorer):
    drawn = frames(explorer)
    for axes, point in (0, (450, 60)), (1, (60, 200)):
        click(explorer, axes, *point)
        trace, chosen = explorer.trace, explorer.chosen
        assert np.hypot(*trace.centres[chosen] - point) <= 0.15 * trace.sizes[chosen]
        assert f"rejected after {trace.found[chosen, ROUNDS]} of" in explorer.summary
    click(explorer, 0, 226, 120)
    assert explorer.trace.found[explorer.chosen, VERDICT] != REJECTED
    assert len(drawn) == 3


def test_a_chosen_size_gives_the_nearest_window_of_that_size(explorer):
    explorer.size.index = 2
    click(explorer, 0, 226, 120)
    size = explorer.trace.sizes[explorer.chosen]
    assert size == pytest.approx(explorer.size.value)
    assert abs(explorer.trace.centres[explorer.chosen] - [226, 120]).max() <= size / 12


@pytest.mark.parametrize("model", ["faces", "faces-haar"])
def test_the_path_shown_is_the_one_that_the_scan_took(model):
    trace = widgets.DecisionExplorer(waldlab.Detector.load(model)).trace
    longest = trace.found[:, ROUNDS].argsort()[-10:]
    for index in [*longest, *np.random.default_rng(0).integers(len(trace.found), size=20)]:
        total, rounds = trace.found[index, [SUM, ROUNDS]]
        assert trace.window(index)[1][rounds - 1] * VOTE_UNIT == total


def test_the_work_map_is_hot_on_the_face(explorer):
    work = explorer.trace.work()
    assert work[116 // 4, 224 // 4] > 3 * np.median(work) >= 3


def test_an_early_acceptance_is_called_one():
    detector = small.finished(beta=0.01, alpha=0.1).detector()
    explorer = widgets.DecisionExplorer(detector, {"scene": small.data()[1].photos[0].pixels()})
    assert explorer.trace.found[explorer.chosen, VERDICT] == ACCEPTED
    assert "accepted after" in explorer.summary


def test_photos_can_be_picked_and_uploaded(explorer):
    explorer.photo.value = "b"
    assert explorer.trace.pixels.shape == (200, 412)
    upload(explorer, "large.png", png(waldlab.sample_photo().repeat(4, 1)))
    assert explorer.photo.value == "large.png" and explorer.trace.pixels.shape == (140, 560)


@pytest.mark.parametrize("length", [0, 200, None])
def test_a_bad_upload_is_named_and_the_photo_stays(explorer, length):
    upload(explorer, "bad.png", png(waldlab.sample_photo()[:20, :20])[:length])
    assert explorer.problem.value.startswith("bad.png: ") and explorer.photo.value == "a"
    click(explorer, 0, 450, 60)
    assert explorer.problem.value == "" and "rejected" in explorer.summary


def test_features_come_best_first_and_move_with_a_click():
    browser = widgets.FeatureBrowser(*sample_patches(40), features=300)
    assert "ranks 1 of 300" in browser.summary
    browser.rank.value = 300
    assert "ranks 300 of 300" in browser.summary
    drawn = frames(browser)
    browser.kind.label = "diagonal"
    assert "diagonal" in browser.summary and browser.rank.value == 1 and len(drawn) == 1
    click(browser, 0, 15.9, 0.1)
    _, x, y, width, _ = browser.shape
    assert (x + 2 * width, y) == (16, 0)


def test_every_control_of_the_playground_changes_the_copies():
    playground = widgets.SynthesisPlayground(small.data()[0], waldlab.Synthesis.off())
    assert (playground.patches == playground.patches[0]).all()
    for name, control in playground.controls.items():
        before = playground.patches
        control.value = {"normalisation": "affine", "mirror": True}.get(name) or control.max
        assert getattr(playground.synthesis, name) == control.value
        assert (playground.patches != before).any(), name


def test_alpha_and_beta_trade_errors_for_speed():
    rng = np.random.default_rng(0)
    sides = (rng.normal(drift, 20, (5000, 40)).round().cumsum(1).astype(int) for drift in (8, -8))
    sliders = widgets.ThresholdSliders(*sides, alpha=0.01, beta=0)
    careful = sliders.outcome
    assert np.isnan(careful.ceilings).all() and not careful.accepted.any()
    sliders.alpha.value, sliders.beta.value = 0.2, 0.02
    hasty = sliders.outcome
    assert careful.rejected[0, -1] <= 0.01 < hasty.rejected[0, -1] <= 0.2 / 0.98
    assert 0 < hasty.accepted[1, -1] <= 0.02 / 0.8
    assert (hasty.undecided.sum(1) < careful.undecided.sum(1)).all()


def test_an_interrupt_keeps_the_model_and_training_can_go_on(monkeypatch):
    live, handler = widgets.LiveTraining(small.training()), signal.getsignal(signal.SIGINT)
    run = live.training.bootstrap
    thresholds = run._thresholds

    def stop_within_round_five():
        if len(run.classifier) == 4:
            signal.raise_signal(signal.SIGINT)
        return thresholds()

    monkeypatch.setattr(run, "_thresholds", stop_within_round_five)
    detector = live.run()
    assert len(detector.classifier) == len(detector.history) == 5 and "stopped" in live.summary
    assert signal.getsignal(signal.SIGINT) is handler
    assert small.numbers(live.run()) == small.numbers(small.finished().detector())


def test_a_second_interrupt_does_not_wait():
    live = widgets.LiveTraining(small.training())
    live.progress.observe(lambda _: [signal.raise_signal(signal.SIGINT) for _ in range(2)], "value")
    with pytest.raises(KeyboardInterrupt):
        live.run()


def test_a_new_widget_leaves_no_full_collection_due():
    rng = np.random.default_rng(0)
    before = gc.get_stats()[-1]["collections"]
    sliders = widgets.ThresholdSliders(*rng.integers(-99, 99, (2, 200, 10)).cumsum(2))
    opened = gc.get_stats()[-1]["collections"]
    for index in range(5):
        sliders.alpha.index = index
    assert before < opened == gc.get_stats()[-1]["collections"]


def test_redrawing_leaves_nothing_behind(explorer):
    first = explorer.picture.png
    for _ in range(3):
        Panel.refresh(explorer)
    assert explorer.picture.png == first
