"""The public face sets, each in its publisher's layout (docs/data.md)."""

import csv
import re
from collections import defaultdict
from pathlib import Path

import numpy as np

from waldlab.arrays import Boxes, Floats
from waldlab.datasets.annotated import Dataset, Photo
from waldlab.datasets.boxes import Landmarks, around, face_boxes, face_heights, face_widths, squares
from waldlab.datasets.formats.parsing import text_of
from waldlab.datasets.images import image_files
from waldlab.datasets.readers.folder import missing_photos
from waldlab.datasets.readers.repeats import group_copies, group_lookalikes

_FDDB_FOLDS = "FDDB-folds/*-ellipseList.txt"
_POINTING_NAME = re.compile(r"personn?e?(?P<person>\d\d)\d{3}[+-]\d+(?P<pan>[+-]\d+)")


def read_face_set(path: Path) -> Dataset | None:
    """The public set that `path` is the folder or the label file of, if any."""
    if path.match(_FDDB_FOLDS):
        return _read_fddb(path.parents[1], f"FDDB-folds/{path.name}")
    readers = {
        "WebFaces_GroundThruth.txt": _read_caltech,
        "trainImageList.txt": _read_cuhk,
        "list.html": _read_mit_cmu,
        _FDDB_FOLDS: _read_fddb,
        "Person*/person*[+-]*[+-]*.txt": _read_pointing,
    }
    for telltale, read in readers.items():
        if path.name == telltale:
            return read(path.parent)
        if path.is_dir() and any(path.glob(telltale)):
            return read(path)
    return None


def _read_caltech(folder: Path) -> Dataset:
    pictures = folder / "Caltech_WebFaces" if (folder / "Caltech_WebFaces").is_dir() else folder
    extra = folder / "unlabelled_faces.csv"
    unlabelled = defaultdict(list)
    if extra.exists():
        for row in csv.DictReader(text_of(extra).splitlines()):
            unlabelled[row["image"]].append([row[key] for key in ("x", "y", "width", "height")])
    photos = []
    for name, rows in _rows_by_name(text_of(folder / "WebFaces_GroundThruth.txt")).items():
        landmarks = rows.reshape(len(rows), 4, 2) - 0.5  # pixel 1 has its centre at 0.5
        ignored = np.array(unlabelled[name], float).reshape(-1, 4)
        photos.append(Photo(name, pictures / name, face_boxes(landmarks), ignored, landmarks))
    present = _all_present(folder, photos)
    if extra.exists():
        return Dataset(folder.name, group_copies(present), "caltech")
    # The publisher's own files, in which about one photo in seven repeats another.
    note = "some faces have no label, and there is no unlabelled_faces.csv to say where they are"
    return Dataset(folder.name, group_lookalikes(present), "caltech", (note,))


def _read_cuhk(folder: Path) -> Dataset:
    lists = "\n".join(map(text_of, sorted(folder.glob("t*ImageList.txt"))))
    photos = []
    for name, rows in _rows_by_name(lists).items():
        if name.startswith("lfw_5590/"):  # from the same news photos as FDDB
            continue
        points = rows[:, 4:].reshape(len(rows), 5, 2) + 0.5  # eyes, nose, the mouth's corners
        mouths = points[:, 3:].mean(1, keepdims=True)
        landmarks = np.concatenate([points[:, :3], mouths], axis=1)
        boxes = face_boxes(landmarks)
        photos.append(Photo(name, folder / name, boxes, landmarks=landmarks, complete=False))
    return Dataset(folder.name, _all_present(folder, photos), "cuhk")


def _read_mit_cmu(folder: Path) -> Dataset:
    blocks = re.findall(r"(?is)<pre>(.*?)</pre>", (folder / "list.html").read_text("latin-1"))
    if len(blocks) < 3:
        raise ValueError("list.html is not the MIT+CMU list of faces")
    faces = _rows_by_name("\n".join(blocks[:3]))  # a fourth block has the rotated set
    # Some copies keep all three subsets in test/, so a photo is known by its file name.
    subsets = ("test", "test-low", "newtest")
    paths = {path.name: path for name in subsets for path in sorted(folder.glob(f"{name}/*.gif"))}
    for name in faces:
        paths.setdefault(name, folder / name)
    photos = []
    for path in paths.values():
        points = faces.get(path.name, np.empty(0)).reshape(-1, 6, 2)
        upright = points[:, 0, 0] < points[:, 1, 0]
        landmarks = points[upright][:, [0, 1, 2, 4]]  # without the mouth's corners
        name = path.relative_to(folder).as_posix()
        photos.append(Photo(name, path, _scoring_squares(landmarks), landmarks=landmarks))
    return Dataset(folder.name, _all_present(folder, photos), "mit_cmu")


def _scoring_squares(landmarks: Landmarks) -> Boxes:
    eyes_and_mouth = landmarks[:, [0, 1, 3]]
    return squares(eyes_and_mouth.mean(1), 1.2 * (face_widths(landmarks) + face_heights(landmarks)))


def _read_fddb(folder: Path, folds: str = _FDDB_FOLDS) -> Dataset:
    pictures = "originalPics/" if (folder / "originalPics").is_dir() else ""
    photos = []
    for fold in sorted(folder.glob(folds)):
        lines = filter(None, map(str.strip, text_of(fold).splitlines()))
        for stem in lines:
            count = int(next(lines))
            rows = [next(lines).split()[:5] for _ in range(count)]
            ellipses = np.array(rows, float).reshape(len(rows), 5)
            name = f"{pictures}{stem}.jpg"
            photos.append(Photo(name, folder / name, _bounds(ellipses), ellipses=ellipses))
    return Dataset(folder.name, _all_present(folder, photos), "fddb")


def _bounds(ellipses: Floats) -> Boxes:
    """The box around each row of major radius, minor radius, angle, centre x and centre y."""
    major, minor, angle = ellipses[:, :3].T
    cos, sin = np.cos(angle), np.sin(angle)
    widths = 2 * np.hypot(major * cos, minor * sin)
    heights = 2 * np.hypot(major * sin, minor * cos)
    return around(ellipses[:, 3:], np.column_stack([widths, heights]))


def _read_pointing(folder: Path) -> Dataset:
    photos = []
    for path in image_files(sorted(folder.glob("Person*/"))):
        if pose := _POINTING_NAME.fullmatch(path.stem):
            name = path.relative_to(folder).as_posix()
            face = np.array([path.with_suffix(".txt").read_bytes().split()[-4:]], float)
            boxes = around(face[:, :2], face[:, 2:])
            yaws = np.array([float(pose["pan"])])
            person = f"person {pose['person']}"
            photos.append(Photo(name, path, boxes, yaws=yaws, complete=False, group=person))
    return Dataset(folder.name, tuple(photos), "pointing04")


def _rows_by_name(text: str) -> dict[str, Floats]:
    """The numbers on lines that start with a photo's name, sorted by name."""
    rows = defaultdict(list)
    for name, *numbers in filter(None, map(str.split, text.splitlines())):
        rows[name.replace("\\", "/")].append(numbers)
    return {name: np.array(rows[name], float) for name in sorted(rows)}


def _all_present(folder: Path, photos: list[Photo]) -> tuple[Photo, ...]:
    if missing := [photo.name for photo in photos if not Path(str(photo.source)).exists()]:
        raise missing_photos(folder, missing, len(photos) - len(missing))
    return tuple(photos)
