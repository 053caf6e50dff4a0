"""The cost of training: `python benchmarks/training.py --data DIR`, on an idle machine.

Times the thesis's reference experiment, then one boosting round beside a LightGBM stump.
"""

import argparse
import resource
import sys
import time
from functools import partial
from timeit import timeit

import lightgbm
import numpy as np
import pandas as pd

import waldlab
from waldlab.datasets import require
from waldlab.features import BINS, Windows
from waldlab.features.search import histograms, judge, z_value
from waldlab.lab import profiling, suite, text
from waldlab.learning import boosting
from waldlab.learning.preparation import prepare

DATA = "caltech_web_faces"
THREADS = 2
REPEATS = 15


def whole_experiment(photos, config):
    small = config.but(rounds=20, faces=1000, background=1000, ratio_windows=10_000)
    waldlab.train(photos.split(0.9)[0], small, threads=THREADS)  # compiles
    clock, processor = time.perf_counter(), time.process_time()
    waldlab.train(photos, config, threads=THREADS)
    clock, processor = time.perf_counter() - clock, time.process_time() - processor
    unit = 1 if sys.platform == "darwin" else 1024
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit
    measured = f"{clock:.1f} s ({processor:.1f} s of processor time)"
    yield f"whole experiment, {THREADS} threads", measured, "at most 10 s"
    yield "peak memory, with the decoded photos", f"{peak / 1e9:.2f} GB", "under 2 GB"


def cpu_seconds(works):
    """(repeats, works). They take turns, so that drift hits all alike."""
    once = partial(timeit, timer=time.process_time, number=1)
    return np.array([[once(work) for work in works] for _ in range(REPEATS)])


def lightgbm_stump(bins, classes):
    """A function that fits one more stump, once LightGBM has its own copy of the bins."""
    settings = {"objective": "binary", "num_leaves": 2, "max_bin": BINS, "num_threads": 1}
    # Column-wise suits many features with few bins. The rest only shortens building its copy.
    settings |= {"force_col_wise": True, "enable_bundle": False, "bin_construct_sample_cnt": 1000}
    settings |= {"verbose": -1}
    labels = np.repeat([1, 0], [len(side.weights) for side in classes])
    weights = np.concatenate([side.weights for side in classes]) * len(labels) / 2
    rows = np.ascontiguousarray(bins.T).astype(np.float32)
    matrix = lightgbm.Dataset(rows, labels, weight=weights, params=settings)
    booster = lightgbm.Booster(settings, matrix)

    def stump():
        assert not booster.update(), "LightGBM found no split"

    return stump


def one_round(ladder):
    """On the training set and weights that the last round left."""
    family, classes = ladder.material.family, ladder.weighted()
    faces, background = (side.weights for side in classes)
    pool = judge(family, family.candidates(np.random.default_rng(0)), classes, THREADS)[0]
    windows = Windows.joined(family, [side.windows for side in classes])
    bins = family.bins(pool, windows.columns())[:, : len(windows)].copy()

    def on_the_matrix():
        return z_value(
            histograms(bins, 0, faces), histograms(bins, len(faces), background)
        ).argmin()

    def from_the_images(rung):
        search = profiling.search_job(
            classes, 2 * max(len(faces), len(background)), len(pool), rung
        )

        def work():
            feature = search()
            weights = (boosting.bin_weights(feature, side) for side in ladder.weighted())
            votes = boosting.rounded(boosting.votes(*weights, ladder.config.smoothing))
            return [s.voted(s.windows.bins(feature), votes) for s in ladder.training.sides]

        return work

    screened = f"screened on {family.draws:,} draws to a shortlist of {family.shortlist}"
    ours = [
        ("exhaustive search, the same bins given", on_the_matrix, ""),
        ("round from the images, exhaustive", from_the_images(profiling.EXHAUSTIVE), ""),
        (f"round from the images, {screened}", from_the_images(profiling.SCREENED), "at least 5 ×"),
    ]
    peer, *times = cpu_seconds([lightgbm_stump(bins, classes), *(work for _, work, _ in ours)]).T
    name = f"LightGBM {lightgbm.__version__} stump, {bins.shape[1]:,} × {len(bins):,} bins given"
    yield name, f"{1000 * np.median(peer):.0f} ms", ""
    for (name, _, target), seconds in zip(ours, times, strict=True):
        ratio = np.median(peer / seconds)
        yield name, f"{1000 * np.median(seconds):.0f} ms, {ratio:.1f} × LightGBM's speed", target


def screening(table):
    z = table.pivot(index="round", columns="rung", values="z")
    excess = z[profiling.SCREENED] - z[profiling.EXHAUSTIVE]
    yield (
        "compared rounds where screening chose otherwise",
        f"{(~table.same).sum()} of {len(z)}",
        "",
    )
    yield "its excess Z: mean, largest", f"{excess.mean():.5f}, {excess.max():.5f}", ""
    yield "a round's gain, 1 − Z: mean", f"{1 - z[profiling.EXHAUSTIVE].mean():.5f}", ""


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", default="", help="the folder of real data sets")
    parser.add_argument("--config", default=suite.EXPERIMENTS / "reference.toml")
    arguments = parser.parse_args()
    folder, config = suite.data_folder(arguments.data), waldlab.Config.load(arguments.config)
    require(folder, DATA)
    photos = waldlab.load_dataset(folder / DATA).decoded()

    rows = list(whole_experiment(photos, config))  # first, so that the peak is its own
    ladder = profiling.Ladder(prepare(photos, None, config), every=2)
    for _ in ladder:
        pass
    rows += [*one_round(ladder), *screening(ladder.table())]
    print(text.markdown_table(pd.DataFrame(rows, columns=["what", "measured", "target"])))
    print(f"\nA round is the median processor time of {REPEATS}, on one thread.")


if __name__ == "__main__":
    try:
        main()
    except waldlab.InputError as error:
        sys.exit(str(error))
