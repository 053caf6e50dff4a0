"""Detections drawn on their photo."""

import math

import numpy as np
from PIL import Image, ImageDraw

from waldlab.arrays import Floats
from waldlab.datasets.images import ImageSource, read_colour
from waldlab.detection.detector import Detections

BOX, ARROW = "#ffc400", "#00c8ff"
CORNERS = np.array([[-1, -1], [1, -1], [1, 1], [-1, 1], [-1, -1], [1, -1]]) / 2
BARBS = np.array([[-1, -0.6], [0, 0], [-1, 0.6]])


def drawn(image: ImageSource, found: Detections) -> Image.Image:
    """A colour copy with each box, turned by its roll, and an arrow where each head looks."""
    picture = read_colour(image)
    pen = ImageDraw.Draw(picture)
    for i, box in enumerate(found.boxes):
        size = box[2:]
        centre = box[:2] + size / 2
        roll = math.radians(found.roll[i])
        turn = [[math.cos(roll), math.sin(roll)], [-math.sin(roll), math.cos(roll)]]
        thickness = 1 + int(size.min() / 50)
        lines = [(CORNERS, BOX)]
        if found.yaw is not None:
            lines += [(stroke, ARROW) for stroke in _arrow(found.yaw[i])]
        for points, colour in lines:
            placed = (points * size) @ turn + centre
            pen.line(placed.ravel().tolist(), colour, width=thickness, joint="curve")
    return picture


def _arrow(yaw: float) -> tuple[Floats, Floats]:
    """Its head and its shaft, in shares of the box from the box's centre."""
    tip = -0.9 * math.sin(math.radians(yaw))
    head = [tip, 0] + math.copysign(min(abs(tip) / 2, 0.1), tip) * BARBS
    return head, np.array([[0, 0], [tip, 0]])
