"""Synthesis beyond the thesis: blur, other light and things in the way."""

import numpy as np

from waldlab.arrays import Pixels
from waldlab.datasets.synthesis import Synthesis

BLURS = 0.5, 0.7, 0.9, 1.3  # standard deviations, in pixels of the window


def worn(patches: Pixels, synthesis: Synthesis, rng: np.random.Generator) -> Pixels:
    """A copy of (n, height, width) patches, with the shares that `synthesis` names changed."""
    patches = patches.copy()
    for change, share in (
        (_covered, synthesis.cover),
        (_relit, synthesis.relight),
        (_blurred, synthesis.blur),
    ):
        chosen = np.flatnonzero(rng.random(len(patches)) < share)
        if len(chosen):
            patches[chosen] = change(patches[chosen], rng)
    return patches


def _ramps(patches: Pixels, rng: np.random.Generator) -> np.ndarray:
    """For each patch, a slope in a random direction: 0 at the centre and about 1 at the edge."""
    count, height, width = patches.shape
    y, x = np.linspace(-1, 1, height), np.linspace(-1, 1, width)
    angles = rng.uniform(0, 2 * np.pi, (count, 1, 1))
    return np.cos(angles) * x + np.sin(angles) * y[:, None]


def _covered(patches: Pixels, rng: np.random.Generator) -> Pixels:
    """A side or a block is hidden behind another patch, upside down and out of place."""
    count, height, width = patches.shape
    covers = np.roll(patches[rng.permutation(count), ::-1], (height // 2, width // 2), (1, 2))
    side = _ramps(patches, rng) > rng.uniform(0.15, 0.6, (count, 1, 1))
    x, y = rng.uniform(0.2, 0.85, (2, count, 1, 1))
    across, down = rng.uniform(0.08, 0.25, (2, count, 1, 1))
    columns = abs(np.linspace(0, 1, width) - x) < across
    rows = abs(np.linspace(0, 1, height)[:, None] - y) < down
    hidden = np.where(rng.random((count, 1, 1)) < 0.5, side, rows & columns)
    return np.where(hidden, covers, patches)


def _relit(patches: Pixels, rng: np.random.Generator) -> Pixels:
    # In double precision: in single, exp and power round otherwise on another processor.
    draws = rng.random((5, len(patches), 1, 1), np.float32).astype(float)
    gamma, contrast, slope, lift, grain = draws
    contrast = 0.35 + 1.15 * contrast
    light = (patches / 255) ** np.exp(1.2 * gamma - 0.6)
    light *= contrast * np.exp(0.7 * slope * _ramps(patches, rng))
    light += 0.6 * lift * (1 - contrast)
    light += 0.02 * grain**2 * rng.standard_normal(light.shape, np.float32)
    return (255 * light).clip(0, 255).round().astype(np.uint8)


def _blurred(patches: Pixels, rng: np.random.Generator) -> Pixels:
    from scipy.ndimage import gaussian_filter  # slow to import, and only needed here

    blurs = rng.choice(BLURS, len(patches))
    for blur in BLURS:
        own = blurs == blur
        patches[own] = gaussian_filter(patches[own], blur, output=np.float32, axes=(1, 2)).round()
    return patches
