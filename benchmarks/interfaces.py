"""What users do, timed: `python benchmarks/interfaces.py --data DIR`, on an idle machine."""

import argparse
import os
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path
from timeit import repeat, timeit

import numpy as np
from PIL import Image

import waldlab
from waldlab.datasets import image_files, read_grey, require
from waldlab.datasets.objects import Objects
from waldlab.datasets.synthesis import Frame, plan
from waldlab.lab import suite
from waldlab.learning.alignment import most_confident

SETS = "fddb", "mit_cmu", "caltech_web_faces", "cuhk_faces", "pointing04", "bccd"
COMMAND = [sys.executable, "-m", "waldlab"]
# Peak memory is inherited from whoever starts a process, so a small one starts it.
METER = """import resource, subprocess, sys, time
began = time.perf_counter()
subprocess.run(sys.argv[1:], check=True, capture_output=True)
print(time.perf_counter() - began, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"""


def seconds(work, times=5):
    work()
    return float(np.median(repeat(work, number=1, repeat=times)))


def process(*command, times=3, **environment):
    """The median seconds and megabytes of a whole process."""
    meter = [sys.executable, "-c", METER, *map(str, command)]
    runs = [subprocess.check_output(meter, env=os.environ | environment) for _ in range(times)]
    took, peak = np.median([list(map(float, run.split())) for run in runs], axis=0)
    return took, peak / (1e6 if sys.platform == "darwin" else 1e3)


def mosaic(photos, height, width):
    """Real photos side by side, so that every size has as many faces for its area."""
    tiles = [
        photo[:240, :320] for photo in photos if photo.shape[0] >= 240 and photo.shape[1] >= 320
    ]
    across = -(-width // 320)
    rows = [
        np.hstack([tiles[(y * across + x) % len(tiles)] for x in range(across)])
        for y in range(-(-height // 240))
    ]
    return np.ascontiguousarray(np.vstack(rows)[:height, :width])


def ratios(name, folder):
    """The command on two cores, taking turns with three ways to do the same on one."""
    files = image_files([folder])
    detect = waldlab.Detector.load().detect
    detect(files[0])

    def command(threads):
        return process(*COMMAND, "detect", folder, "--threads", threads, times=1)[0]

    def loop(read):
        return timeit(lambda: [detect(read(file)) for file in files], number=1)

    def plain(file):
        return np.array(Image.open(file).convert("L"))

    turns = np.array([[command(2), loop(plain), loop(read_grey), command(1)] for _ in range(7)])
    shares = " / ".join(f"{share:.2f}" for share in np.median(turns[:, :1] / turns[:, 1:], axis=0))
    yield f"`detect`, 2,000 JPEGs {name}", f"{np.median(turns[:, 0]):.2f} s: {shares}", "0.6"


def commands(data, photos, folder):
    files = image_files([data / "fddb", data / "caltech_web_faces"])[:2000]
    yield "`import waldlab`", f"{process(sys.executable, '-c', 'import waldlab')[0]:.2f} s", ""
    yield "`waldlab --help`", f"{process(*COMMAND, '--help')[0]:.2f} s", "0.3 s"
    one = *COMMAND, "detect", files[0]
    yield "`detect`, one photo", f"{process(*one)[0]:.2f} s", "1.2 s"
    cold = process(*one, times=1, NUMBA_CACHE_DIR=str(folder / "cache"))[0]
    yield "the same, compiling", f"{cold:.1f} s", "12 s"

    for i, file in enumerate(files):
        link = folder / "photos" / str(i // 200) / f"{i}.jpg"
        link.parent.mkdir(parents=True, exist_ok=True)
        link.symlink_to(file.resolve())
    yield from ratios("of 0.12 megapixels", folder / "photos")
    peak = process(*COMMAND, "detect", folder / "photos", "--threads", 2, times=1)[1]
    few = process(*COMMAND, "detect", folder / "photos/0", "--threads", 2, times=1)[1]
    yield "its largest process", f"{peak:.0f} MB; {few:.0f} MB for 200", "flat"

    (folder / "vga").mkdir()
    for i in range(2000):
        picture = Image.fromarray(mosaic(photos[i % 1400 :][:20], 480, 640))
        picture.convert("RGB").save(folder / "vga" / f"{i}.jpg")
    yield from ratios("of 640×480", folder / "vga")

    Image.fromarray(mosaic(photos, 6000, 8000)).convert("RGB").save(folder / "large.jpg")
    took, peak = process(*COMMAND, "detect", folder / "large.jpg", times=1)
    yield "`detect`, a 48-megapixel JPEG", f"{took:.1f} s, {peak:.0f} MB", "under 1 GB"


def detection(photos):
    detect, rng = waldlab.Detector.load().detect, np.random.default_rng(0)
    usual = [mosaic(photos[first : first + 20], 480, 640) for first in range(0, 1400, 14)]
    base = seconds(lambda: [detect(image) for image in usual], 3) / len(usual)
    yield "640×480, four photos side by side", f"{1000 * base:.2f} ms", ""
    large = mosaic(photos, 6000, 8000)
    ratio = seconds(partial(detect, large), 3) / large.size / (base / usual[0].size)
    yield "48 megapixels", f"{ratio:.2f} times the time a pixel", "1.3"
    video = mosaic(photos, 1080, 1920)
    turns = [[seconds(partial(detect, video, threads)) for threads in (1, 2)] for _ in range(15)]
    one, two = np.median(turns, axis=0)
    yield "1920×1080", f"{1000 * one:.1f} ms; {one / two:.2f} times as fast on two threads", "1.7"
    face = np.array(Image.fromarray(waldlab.sample_photo()[50:190, 155:295]).resize((40, 40)))
    for name, image in {
        "a 64×64 thumbnail": usual[0][:64, :64].copy(),
        "640×480, blank": np.zeros((480, 640), np.uint8),
        "640×480, noise": rng.integers(256, size=(480, 640), dtype=np.uint8),
        "640×480, a crowd of 192": np.tile(face, (12, 16)),
        "640×480, as an RGB array": np.dstack([usual[0]] * 3),
    }.items():
        yield name, f"{1000 * seconds(partial(detect, image), 21):.2f} ms", ""
    turned = seconds(partial(detect, usual[0], max_roll=180))
    yield "640×480, `max_roll=180`", f"{1000 * turned:.0f} ms", ""


def notebooks(folder):
    """Each quick chapter once compiled, through papermill's own command; then all of them."""
    every = *COMMAND, "run", "--out", folder / "out"
    cold = process(*every, times=1, NUMBA_CACHE_DIR=str(folder / "suite"))[0]
    yield "`waldlab run`, all chapters, compiling", f"{cold:.0f} s", "3 minutes"
    warm = partial(process, times=1, NUMBA_CACHE_DIR=str(folder / "suite"))
    yield "the same, compiled", f"{warm(*every)[0]:.0f} s", ""
    for chapter in suite.chapters():
        run = sys.executable, "-m", "papermill", chapter, folder / "done.ipynb"
        took, _ = warm(*run, "-p", "out", folder / chapter.stem)
        yield f"`papermill {chapter.name}`", f"{took:.0f} s", ""


def library(data):
    for name in SETS:
        label = "WBC" if name == "bccd" else None
        took = seconds(partial(waldlab.load_dataset, data / name, label), 1)
        yield f"load `{name}`", f"{took:.2f} s", ""
    yield "load the model", f"{1000 * seconds(waldlab.Detector.load):.0f} ms", ""
    detector, faces = waldlab.Detector.load(), waldlab.load_dataset(data / "cuhk_faces").decoded()
    retuning = seconds(partial(detector.retuned, 0.05))
    yield "retune to another α", f"{1000 * retuning:.1f} ms", "seconds"
    objects, frame, rng = Objects.of(faces), Frame(36, 36, 6), np.random.default_rng(0)
    made = seconds(
        lambda: plan(objects, waldlab.Synthesis(copies=10), frame, rng).patches(faces), 1
    )
    yield "synthesis", f"{10 * len(objects) / made:,.0f} copies a second", ""
    aligned = seconds(
        partial(most_confident, detector.classifier[:100], faces, objects[:1000], frame, 1), 1
    )
    yield "alignment to maximal confidence", f"{1000 / aligned:,.0f} faces a second", ""
    scored = process(*COMMAND, "evaluate", data / "fddb", times=1)[0]
    yield "`evaluate` on FDDB, with intervals", f"{scored:.1f} s", ""


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default="data")
    data = parser.parse_args().data
    require(data, *SETS)
    photos = [photo.pixels() for photo in waldlab.load_dataset(data / "fddb").photos]
    print("| what | measured | target |\n| --- | --- | --- |")
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        parts = detection(photos), commands(data, photos, scratch), library(data)
        for rows in *parts, notebooks(scratch):
            for row in rows:
                print("|", " | ".join(row), "|", flush=True)


if __name__ == "__main__":
    main()
