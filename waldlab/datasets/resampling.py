"""Shrinking and warping images. Training and scanning both sample the nearest larger halving."""

import math

import numpy as np

from waldlab.arrays import Floats, Pixels
from waldlab.compiled import kernel


def halvings_for(scale: float) -> int:
    """How often to halve an image so that less than a factor of 2 is left of `scale`."""
    return max(0, math.floor(math.log2(scale) + 1e-9))


def halvings(image: Pixels, count: int) -> list[Pixels]:
    """The image, then `count` copies that are each half as wide and high as the last."""
    images = [image]
    for _ in range(count):
        images.append(_halved(images[-1]))
    return images


def warped(image: Pixels, maps: Floats, height: int, width: int) -> Pixels:
    """(n, height, width) patches. Each of (n, 2, 3) `maps` takes a patch's x, y, 1 to the image.

    Beyond the image, its edge pixels repeat.
    """
    scales = np.sqrt(np.abs(maps[:, 0, 0] * maps[:, 1, 1] - maps[:, 0, 1] * maps[:, 1, 0]))
    depths = np.array([halvings_for(scale) for scale in scales.tolist()], int)
    patches = np.empty((len(maps), height, width), np.uint8)
    for depth, source in enumerate(halvings(image, depths.max(initial=0))):
        _warp(source, maps / 2**depth, np.flatnonzero(depths == depth), patches)
    return patches


@kernel
def _halved(image: Pixels) -> Pixels:
    height, width = image.shape
    half = np.empty(((height + 1) // 2, (width + 1) // 2), np.uint8)
    for y in range(len(half)):
        upper, lower, out = image[2 * y], image[min(2 * y + 1, height - 1)], half[y]
        for x in range(width // 2):
            total = np.uint16(upper[2 * x] + upper[2 * x + 1] + lower[2 * x] + lower[2 * x + 1] + 2)
            out[x] = total >> 2
        if width % 2:
            out[-1] = (np.uint16(upper[-1]) + lower[-1] + 1) >> 1
    return half


@kernel
def _warp(image: Pixels, maps: Floats, chosen: np.ndarray, patches: Pixels) -> None:
    """Fill the chosen patches by bilinear interpolation in whole numbers."""
    height, width = image.shape
    pixels = image.ravel()
    for i in chosen:
        (xx, xy, x0), (yx, yy, y0) = maps[i, 0], maps[i, 1]
        for v in range(patches.shape[1]):
            left = 256 * (xx * 0.5 + xy * (v + 0.5) + x0 - 0.5) + 0.5  # in 1/256 of a pixel
            top = 256 * (yx * 0.5 + yy * (v + 0.5) + y0 - 0.5) + 0.5
            for u in range(patches.shape[2]):
                x = min(max(int(left + 256 * xx * u), 0), 256 * (width - 1))
                y = min(max(int(top + 256 * yx * u), 0), 256 * (height - 1))
                across, down = x & 255, y & 255
                at = (y >> 8) * width + (x >> 8)
                below = at + width if down else at
                upper = _between(pixels, at, across)
                lower = _between(pixels, below, across)
                patches[i, v, u] = (upper * (256 - down) + lower * down + 32768) >> 16


@kernel
def _between(pixels: Pixels, at: int, share: int) -> int:
    """256 times the grey at `share` / 256 of the way from one pixel to the next."""
    after = at + 1 if share else at
    # Unsigned, an index needs no check for wrapping around.
    return pixels[np.uint64(at)] * (256 - share) + pixels[np.uint64(after)] * share
