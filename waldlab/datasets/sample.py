"""A face set that needs no download, made from the pictures that scikit-image ships.

The 100 faces are real, 25 pixels wide, and come from Labeled Faces in the Wild. Everything else is
simulated: the scenes, the landmarks (the mean face's, with noise) and the turn of the head (a
cylinder's). They share their source with FDDB, so never score a model trained on them there.
"""

import inspect
import math
from functools import cache
from pathlib import Path

import numpy as np
from PIL import Image

from waldlab.arrays import Floats, Pixels
from waldlab.datasets.annotated import Dataset, Photo
from waldlab.datasets.boxes import Landmarks, face_boxes
from waldlab.datasets.images import read_grey

HEIGHT, WIDTH = 240, 320
SMALLEST, LARGEST = 25, 70  # a face's box, in pixels
MAX_ROLL, MAX_YAW = 12, 40  # degrees

# How often each photo is a backdrop: the cluttered ones make harder background than the textures.
_BACKDROPS = {
    "motorcycle_left.png": 6,
    "coffee.png": 3,
    "rocket.jpg": 2,
    "ihc.png": 2,
    "brick.png": 1,
    "grass.png": 1,
    "gravel.png": 1,
    "moon.png": 1,
    "page.png": 1,
    "text.png": 1,
}
_TILE = 25  # the side of scikit-image's faces; the lengths below are in their pixels
_ZOOM, _BORDER = 4, 8
_MIDDLE = np.array([11.2, 11.8])  # the mean face's box has its centre here
_LANDMARKS = np.array([[7.0, 8.7], [15.4, 8.7], [11.2, 13.6], [11.2, 17.7]]) - _MIDDLE
_SIDE = face_boxes(_LANDMARKS[None])[0, 2]
_HEAD_RADIUS = 10.5
_REACH = 17  # a pasted tile has faded out this far from its middle
_FACES = 100  # the first tiles; as many decoys follow them
_FACES_IN_GROUP = 2


def sample_set(scenes: int = 300, seed: int = 0) -> Dataset:
    """Grey scenes with two or three faces each. A split keeps every source face on one side."""
    return Dataset("sample set", tuple(_photo_with_faces(index, seed) for index in range(scenes)))


def sample_backgrounds(scenes: int = 100, seed: int = 0) -> Dataset:
    """Scenes like the sample set's, without faces."""
    photos = (
        Photo(f"background {index:04}", _scene(np.random.default_rng([seed, index, 1]), [])[0])
        for index in range(scenes)
    )
    return Dataset("sample backgrounds", tuple(photos), "backgrounds")


def sample_photo() -> Pixels:
    """NASA's portrait of the astronaut Eileen Collins, in grey."""
    return read_grey(_shipped("astronaut.png"))


def sample_patches(scenes: int = 600, seed: int = 0) -> tuple[Pixels, Pixels]:
    """(faces, non_faces) as (n, 16, 16), about 2.5 and 5 a scene.

    The faces are in the order of their sources, so cutting the array in two shares next to none.
    """
    rng = np.random.default_rng(seed)
    faces, non_faces = [], []
    for photo in sorted(sample_set(scenes, seed).photos, key=lambda photo: str(photo.group)):
        faces += [_patch(photo.pixels(), *box[:3]) for box in photo.boxes]
    for photo in sample_backgrounds(math.ceil(scenes / 4), seed).photos:
        for side in rng.uniform(SMALLEST, LARGEST, 20):
            x, y = rng.uniform(0, [WIDTH - side, HEIGHT - side])
            non_faces.append(_patch(photo.pixels(), x, y, side))
    return np.array(faces), np.array(non_faces)


def _photo_with_faces(index: int, seed: int) -> Photo:
    rng = np.random.default_rng([seed, index])
    group = index % (_FACES // _FACES_IN_GROUP)
    faces = group * _FACES_IN_GROUP + np.arange(rng.integers(2, 4)) % _FACES_IN_GROUP
    pixels, landmarks, yaws = _scene(rng, faces.tolist())
    return Photo(
        f"scene {index:04}",
        pixels,
        face_boxes(landmarks),
        landmarks=landmarks,
        yaws=yaws,
        group=f"sample faces {group}",
    )


def _patch(pixels: Pixels, x: float, y: float, side: float) -> Pixels:
    box = (x, y, x + side, y + side)
    return np.asarray(Image.fromarray(pixels).resize((16, 16), Image.Resampling.BILINEAR, box))


def _shipped(name: str) -> Path:
    """The pictures lie beside the functions that load them, in a package whose name varies."""
    from skimage.data import astronaut

    return Path(inspect.getfile(astronaut)).parent / name


@cache
def _backdrop_photo(name: str) -> Image.Image:
    return Image.fromarray(read_grey(_shipped(name)))


@cache
def _tiles() -> Pixels:
    """The faces, then their decoys: extended by a border and enlarged, to be sampled anywhere."""
    faces = (np.load(_shipped("lfw_subset.npy"))[:_FACES] * 255).round().astype(np.uint8)
    rng = np.random.default_rng(0)
    tiles = np.array([*faces, *(_decoy(rng, face) for face in faces)])
    tiles = np.pad(tiles, [(0, 0), (_BORDER, _BORDER), (_BORDER, _BORDER)], "edge")
    size = (tiles.shape[1] * _ZOOM,) * 2
    return np.array([Image.fromarray(tile).resize(size) for tile in tiles])


def _decoy(rng: np.random.Generator, face: Pixels) -> Pixels:
    """A scrap of a cluttered photo, repainted in the face's own grey levels."""
    photo = _backdrop_photo(rng.choice(list(_BACKDROPS)[:2]))
    side = rng.uniform(60, 160)
    corner = rng.uniform(0, np.subtract(photo.size, side))
    scrap = photo.resize(face.shape, Image.Resampling.BICUBIC, (*corner, *corner + side))
    ranks = np.argsort(np.argsort(np.asarray(scrap), axis=None, kind="stable"))
    return np.sort(face, axis=None)[ranks].reshape(face.shape)


def _backdrop(rng: np.random.Generator) -> Pixels:
    shares = np.array(list(_BACKDROPS.values()))
    photo = _backdrop_photo(rng.choice(list(_BACKDROPS), p=shares / shares.sum()))
    scale = min(photo.width / WIDTH, photo.height / HEIGHT) * rng.uniform(0.3, 1)
    size = scale * np.array([WIDTH, HEIGHT])
    corner = rng.uniform(0, photo.size - size)
    crop = photo.resize((WIDTH, HEIGHT), Image.Resampling.BILINEAR, (*corner, *corner + size))
    tones = 255 * np.linspace(0, 1, 256) ** rng.uniform(0.7, 1.4)
    down, across = rng.choice([-1, 1], 2)
    return np.asarray(crop.point(tones.round().astype(int).tolist()))[::down, ::across].copy()


def _scene(rng: np.random.Generator, faces: list[int]) -> tuple[Pixels, Landmarks, Floats]:
    """Decoys are pasted just as the faces are, so that a pasted look says nothing."""
    scene = _backdrop(rng)
    cells = rng.permutation(6)  # three across and two down, so that no face covers another
    tiles = [*rng.integers(_FACES, 2 * _FACES, 5 - len(faces)), *faces]
    cell_size = np.array([WIDTH / 3, HEIGHT / 2])
    landmarks, yaws = [], []
    for tile, cell in zip(tiles, cells, strict=False):
        side = SMALLEST * (LARGEST / SMALLEST) ** rng.random()
        corner = cell_size * [cell % 3, cell // 3]
        centre = corner + rng.uniform(0.72 * side, cell_size - 0.72 * side)
        roll, yaw = rng.triangular(-1, 0, 1, 2) * [MAX_ROLL, MAX_YAW]
        points = _paste(scene, tile, centre, side / _SIDE, roll, yaw, rng.random() < 0.5)
        if tile < _FACES:
            landmarks.append(points + rng.normal(0, 0.008 * side, (4, 2)))
            yaws.append(yaw)
    return scene, np.reshape(landmarks, (-1, 4, 2)), np.array(yaws)


def _paste(
    scene: Pixels, tile: int, centre: Floats, scale: float, roll: float, yaw: float, mirror: bool
) -> Floats:
    """Blend a turned and rolled tile into the scene, and return where its landmarks went."""
    left, top = np.maximum(centre - _REACH * scale, 0).astype(int)
    right, bottom = (centre + _REACH * scale + 1).astype(int)
    region = scene[top:bottom, left:right]
    ys, xs = np.ogrid[top : top + region.shape[0], left : left + region.shape[1]]
    xs, ys = (xs + 0.5 - centre[0]) / scale, (ys + 0.5 - centre[1]) / scale
    cos, sin = np.cos(np.radians(roll)), np.sin(np.radians(roll))
    across, down = cos * xs + sin * ys, cos * ys - sin * xs

    before, after = _turn(yaw)
    source_x = np.interp(across, after, before) * (-1 if mirror else 1)
    columns = ((source_x + _MIDDLE[0] + _BORDER) * _ZOOM).astype(int)
    rows = ((down + _MIDDLE[1] + _BORDER) * _ZOOM).astype(int)
    last = (_TILE + 2 * _BORDER) * _ZOOM - 1
    pasted = _tiles()[tile][rows.clip(0, last), columns.clip(0, last)]

    fade = ((_REACH - np.hypot(1.1 * across, down)) / 5).clip(0, 1)
    opacity = fade * fade * (3 - 2 * fade)
    region[:] = region + opacity * (pasted.astype(np.float32) - region) + 0.5

    points = np.column_stack([np.interp(_LANDMARKS[:, 0], before, after), _LANDMARKS[:, 1]])
    return centre + scale * points @ [[cos, sin], [-sin, cos]]


def _turn(yaw: float) -> tuple[Floats, Floats]:
    """Where columns lie before and after a shallow cylinder turns; those beside it stay put."""
    before = np.linspace(-2 * _REACH, 2 * _REACH, 137)
    depth = 0.5 * _HEAD_RADIUS * (1 - (before / _HEAD_RADIUS) ** 2).clip(0)
    return before, before - depth * np.sin(np.radians(yaw))
