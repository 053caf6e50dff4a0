"""Recall against time, beside the peers: `python benchmarks/detection.py --data DIR --yunet FILE`.

Every detector runs on one thread, from a decoded grey array to merged boxes. Recall is over all
photos of both test sets; a peer's is kept in --cache, since it never changes. Times are taken anew,
on an idle machine, with the detectors taking turns on every twelfth photo.
"""

import argparse
import time
from dataclasses import asdict, replace
from functools import partial
from itertools import product
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import peers

import waldlab
from waldlab.datasets import require
from waldlab.detection import Search
from waldlab.evaluation import Matches, match, resamplings, usual_false_positives
from waldlab.files import replacing
from waldlab.lab import style

SETS = {"fddb": ("FDDB folds 1–5", 145), "mit_cmu": ("MIT+CMU", 10)}
TIMED_EVERY = 12
PASSES = 5  # over the timed photos; the median counts
OURS = "waldlab"
# The smallest face, sizes an octave and α of our further points; no α means as trained.
CURVE = (20, 3, None), (24, 3, 0.02), (24, 2, 0.02), (32, 2, 0.02), (56, 2, 0.02), (80, 2, 0.03)


def contenders(args):
    """(detector, setting, detect). The first setting of each is its usual one."""
    faces = waldlab.Detector.load("faces")
    yield f"{OURS} faces", "from 24 px", partial(faces.detect, threshold=0)
    for size, sizes, alpha in CURVE:
        tuned = faces.retuned(alpha) if alpha else faces
        tuned = replace(tuned, search=Search(size, None, 2 ** (1 / sizes)))
        setting = f"from {size} px, {sizes} sizes an octave" + (f", α = {alpha}" if alpha else "")
        yield f"{OURS} faces", setting, partial(tuned.detect, threshold=0)
    for name in "faces-fast", "faces-haar":
        detector = waldlab.Detector.load(name)
        setting = f"from {detector.search.min_size:g} px"
        yield f"{OURS} {name}", setting, partial(detector.detect, threshold=0)
    for shrink in 1, 2, 3, 4, 6:
        setting = f"1/{shrink} size" if shrink > 1 else "full size"
        yield "YuNet", setting, peers.yunet(args.yunet, shrink)
    for name, file in ("OpenCV Haar", peers.HAAR), ("OpenCV LBP", args.lbp):
        for step in 1.1, 1.25, 1.5:
            yield name, f"step {step}", peers.cascade(file, step)
    yield "dlib HOG", "from 40 px", peers.dlib_hog()


def matches_of(name, setting, detect, dataset, cache):
    path = cache / f"{dataset.name} {name} {setting.replace('/', '-')}.npz"
    if path.exists():
        return Matches(**np.load(path))
    matches = match(dataset, [detect(photo.pixels()) for photo in dataset.photos])
    if not name.startswith(OURS):
        with replacing(path) as draft:
            np.savez(draft, **asdict(matches))
    return matches


def milliseconds(detects, dataset):
    """Each detector's mean time for 640 × 480 pixels. They take turns, so drift hits all alike."""
    images = [photo.pixels() for photo in dataset.photos[::TIMED_EVERY]]
    seconds = np.zeros((PASSES, len(detects)))
    for turn, first in product(range(PASSES), range(0, len(images), 30)):
        for i, detect in enumerate(detects):
            detect(images[first - 1])
            began = time.perf_counter()
            for image in images[first : first + 30]:
                detect(image)
            seconds[turn, i] += time.perf_counter() - began
    return 1000 * np.median(seconds, axis=0) * 640 * 480 / sum(image.size for image in images)


def measured(dataset, runners, cache):
    """A row for each runner. `lead` is what our first one finds more, on the same resamplings."""
    count = SETS[dataset.layout][1]
    found = [matches_of(*runner, dataset, cache) for runner in runners]
    weights = list(resamplings(len(dataset)))
    draws = np.array([[own.recall_at(count, w) for w in weights] for own in found])
    table = pd.DataFrame([runner[:2] for runner in runners], columns=["detector", "setting"])
    table["ms"] = milliseconds([runner[2] for runner in runners], dataset)
    table["recall"] = [own.recall_at(count) for own in found]
    table[["low", "high"]] = np.quantile(draws, [0.025, 0.975], axis=1).T
    table[["lead low", "lead high"]] = np.quantile(draws[0] - draws, [0.025, 0.975], axis=1).T
    counts = usual_false_positives(dataset)
    table["curve"] = [" / ".join(f"{own.recall_at(n):.3f}" for n in counts) for own in found]
    ours = table[table.detector.str.startswith(OURS)]
    fastest = [ours.ms[ours.recall >= recall].min() for recall in table.recall]
    table["ratio"] = table.ms / fastest
    return table


def markdown(dataset, table):
    title, count = SETS[dataset.layout]
    counts = " / ".join(map(str, usual_false_positives(dataset)))
    lines = [
        f"## {title}\n",
        f"| detector | setting | ms | recall at {count} FP (95 %) | lead of `faces` (95 %) "
        f"| time over ours at this recall | recall at {counts} FP |",
        "| --- " * 7 + "|",
    ]
    for row in table.to_dict("records"):
        peer = not row["detector"].startswith(OURS)
        lead = f"{row['lead low']:+.3f} to {row['lead high']:+.3f}" if peer else ""
        ratio = "not reached" if np.isnan(row["ratio"]) else f"{row['ratio']:.1f}×"
        lines.append(
            f"| {row['detector']} | {row['setting']} | {row['ms']:.2f} "
            f"| {row['recall']:.3f} ({row['low']:.3f}–{row['high']:.3f}) | {lead} "
            f"| {ratio if peer else ''} | {row['curve']} |"
        )
    return "\n".join(lines)


def plot(ax, layout, table):
    title, count = SETS[layout]
    ours = {"faces": "o", "faces-fast": "*", "faces-haar": "s"}
    colours = iter(style.SERIES)
    for name, rows in table.groupby("detector", sort=False):
        rows, model = rows.sort_values("ms"), name.removeprefix(f"{OURS} ")
        ax.errorbar(
            rows.ms,
            rows.recall,
            [(rows.recall - rows.low).clip(0), (rows.high - rows.recall).clip(0)],
            color=style.FACE if model in ours else next(colours),
            marker=ours.get(model, "o"),
            markersize=11 if model == "faces-fast" else 4.5,
            linestyle="-" if len(rows) > 1 else "",
            elinewidth=0.6,
            label=name,
        )
    ax.set(title=title, xscale="log", ylim=(0.5, 1), xlabel="ms for 640×480, one thread")
    ax.set_ylabel(f"faces found at {count} false positives")
    ax.xaxis.set_major_formatter("{x:g}")
    ax.grid()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default="data")
    parser.add_argument("--yunet", type=Path, required=True, help="YuNet's ONNX file")
    lbp = "/usr/share/opencv4/lbpcascades/lbpcascade_frontalface.xml"  # Debian's opencv-data
    parser.add_argument("--lbp", type=Path, default=lbp)
    parser.add_argument("--cache", type=Path, default="out/peers")
    parser.add_argument("--out", type=Path, default="reports/detection")
    args = parser.parse_args()
    require(args.data, *SETS)

    style.use()
    figure, axes = plt.subplots(1, 2, figsize=(9.5, 4))
    runners, pages = list(contenders(args)), []
    for name, ax in zip(SETS, axes, strict=True):
        dataset = waldlab.load_dataset(args.data / name).decoded()
        table = measured(dataset, runners, args.cache)
        pages.append(markdown(dataset, table))
        plot(ax, name, table)
    figure.legend(*axes[0].get_legend_handles_labels(), loc="outside lower center", ncols=7)
    page = "\n\n".join(
        [
            "# Recall against time",
            "Made by `benchmarks/detection.py`; "
            "[the method and the machine](../../docs/benchmarks.md#detection).",
            "![Recall against time](recall_and_time.png)",
            *pages,
        ]
    )
    args.out.mkdir(parents=True, exist_ok=True)
    (args.out / "recall_and_time.png").write_bytes(style.png(figure))
    (args.out / "README.md").write_text(page + "\n", encoding="utf-8")
    print(page)


if __name__ == "__main__":
    main()
