"""Other face detectors, on one thread, from a grey array to boxes and scores."""

from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import cv2
import dlib
import numpy as np

cv2.setNumThreads(1)
HAAR = Path(cv2.data.haarcascades, "haarcascade_frontalface_alt2.xml")
YUNET_LEAST = 33  # pixels each way; on less, its results vary from call to call, and may be NaN


class Found(NamedTuple):
    boxes: np.ndarray
    scores: np.ndarray


Detect = Callable[[np.ndarray], Found]


def _found(boxes: object, scores: object) -> Found:
    return Found(np.array(boxes, float).reshape(-1, 4), np.array(scores, float).ravel())


def cascade(file: Path, scale_step: float) -> Detect:
    """An OpenCV cascade from 24 px. A detection's score is its number of windows."""
    classifier = cv2.CascadeClassifier(str(file))
    return lambda image: _found(*classifier.detectMultiScale2(image, scale_step, 1, 0, (24, 24)))


def yunet(file: Path, shrink: float) -> Detect:
    """YuNet on OpenCV's network module, on the photo at 1 / `shrink` of its size."""
    network = cv2.FaceDetectorYN.create(str(file), "", (320, 320), 0.3, 0.3)

    def detect(image: np.ndarray) -> Found:
        if shrink != 1:
            size = [max(1, round(side / shrink)) for side in image.shape[::-1]]
            image = cv2.resize(image, size, interpolation=cv2.INTER_AREA)
        if min(image.shape) < YUNET_LEAST:
            image = np.pad(image, [(0, max(YUNET_LEAST - side, 0)) for side in image.shape])
        network.setInputSize(image.shape[::-1])
        faces = network.detect(cv2.cvtColor(image, cv2.COLOR_GRAY2BGR))[1]
        return _found([], []) if faces is None else _found(faces[:, :4] * shrink, faces[:, -1])

    return detect


def dlib_hog() -> Detect:
    """dlib's HOG detector on the photo at twice its size, which finds faces from 40 px."""
    detector = dlib.get_frontal_face_detector()

    def detect(image: np.ndarray) -> Found:
        boxes, scores, _ = detector.run(image, 1, -0.6)
        return _found([(b.left(), b.top(), b.width(), b.height()) for b in boxes], scores)

    return detect
