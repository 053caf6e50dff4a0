"""Make "faces-fast" from "faces": `python experiments/faces-fast.py DATA FILE`."""

import sys
from dataclasses import replace
from pathlib import Path

import waldlab
from waldlab.detection import Search
from waldlab.learning.holdout import split, with_threshold

data, file = map(Path, sys.argv[1:])
faces = waldlab.Detector.load("faces")
fast = replace(faces.retuned(0.02), search=Search(min_size=42, scale_step=2**0.5))

config = waldlab.Config.from_dict(faces.about["config"])
photos = waldlab.load_dataset(data / "caltech_web_faces") + waldlab.load_dataset(
    data / "cuhk_faces"
)
held_out = split(photos, waldlab.load_backgrounds(data / "backgrounds"), config.hold_out)[2]
with_threshold(fast, held_out, config.false_alarms, threads=2).save(file)
