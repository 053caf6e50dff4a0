"""Sliders for α and β: Wald's thresholds, and the errors and speed that follow from them."""

from typing import NamedTuple

import ipywidgets
import numpy as np

from waldlab.arrays import Floats, Integers
from waldlab.detection.classifier import NO_CEILING, NO_FLOOR, VOTE_UNIT
from waldlab.lab import style
from waldlab.lab.plots.classifiers import threshold_line, walks
from waldlab.lab.plots.shared import plain_log_ticks, thinned
from waldlab.lab.widgets.panel import SNUG, Panel, note
from waldlab.learning.examples import BACKGROUND, FACES
from waldlab.learning.thresholds import Tally, wald_ceiling, wald_floor

ALPHAS = 0.001, 0.002, 0.005, 0.01, 0.02, 0.05, 0.1, 0.2, 0.3
BETAS = 0, 0.0001, 0.0002, 0.0005, 0.001, 0.002, 0.005, 0.01, 0.02, 0.05
SHOWN = 25  # paths of each class


class Outcome(NamedTuple):
    """A sequential test. The last three are (2, T): shares of faces and background, by round."""

    floors: Floats  # NaN where there is none
    ceilings: Floats
    rejected: Floats
    accepted: Floats
    undecided: Floats


def wald_test(paths: tuple[Integers, Integers], alpha: float, beta: float) -> Outcome:
    """Set each round's thresholds on the paths that are still undecided; both are (T, n)."""
    length = len(paths[FACES])
    sizes = np.array([side.shape[1] for side in paths])
    floors = np.full(length, NO_FLOOR)
    ceilings = np.full(length, NO_CEILING)
    rejected, accepted = np.zeros((2, 2, length))
    undecided = [np.arange(size) for size in sizes]
    for t in range(length):
        faces = paths[FACES][t].take(undecided[FACES])
        background = paths[BACKGROUND][t].take(undecided[BACKGROUND])
        if not len(faces) or not len(background):
            break
        shares_left = np.array([len(faces), len(background)]) / sizes
        tally = Tally.of(faces, background, *shares_left)
        floors[t] = wald_floor(tally, alpha, beta)
        ceilings[t] = max(wald_ceiling(tally, alpha, beta), floors[t] + 1)
        for side, sums in enumerate((faces, background)):
            low = sums <= int(floors[t])
            high = sums >= int(ceilings[t])
            rejected[side, t] = np.count_nonzero(low)
            accepted[side, t] = np.count_nonzero(high)
            undecided[side] = undecided[side].compress(~(low | high))
    rejected = rejected.cumsum(1) / sizes[:, None]
    accepted = accepted.cumsum(1) / sizes[:, None]
    left = 1 - rejected - accepted
    return Outcome(threshold_line(floors), threshold_line(ceilings), rejected, accepted, left)


class ThresholdSliders(Panel):
    """On (n, T) running sums of each class, as `Classifier.paths` gives them.

    The errors are those of the same sums that set the thresholds, as on a ratio set.
    """

    def __init__(
        self, faces: Integers, background: Integers, alpha: float = 0.05, beta: float = 0.001
    ) -> None:
        super().__init__(3.5)
        self._paths = np.ascontiguousarray(faces.T), np.ascontiguousarray(background.T)
        self.alpha = _slider("α, faces lost", ALPHAS, alpha)
        self.beta = _slider("β, background accepted", BETAS, beta)

        self._sums_ax = self.axes(0.65, 0.5, 4.2, 2.2, "running sums, until they are decided")
        self._left_ax = self.axes(5.65, 0.5, 2.35, 2.2, "still undecided")
        for ax in self._sums_ax, self._left_ax:
            ax.set(xlabel="weak classifiers measured", xlim=(0.5, faces.shape[1] + 0.5))
        self._sums_ax.set(ylabel="running sum H", ylim=self._room())
        self._left_ax.set(ylabel="% of the class", yscale="log", ylim=(0.1, 150))
        plain_log_ticks(self._left_ax.yaxis, [0.1, 1, 10, 100])
        self.arrange(self.alpha, self.beta)

    def _room(self) -> tuple[float, float]:
        """Limits that hold the widest thresholds, so that the axes stand still while these move."""
        widest = wald_test(self._paths, ALPHAS[0], self.beta.value or BETAS[-1])
        seen = np.concatenate([widest.floors, widest.ceilings, [-3, 3]])
        low, high = np.nanquantile(seen, [0.02, 0.95])
        return low - 0.3 * (high - low), high + 0.4 * (high - low)

    def draw(self) -> str:
        self.outcome = test = wald_test(self._paths, self.alpha.value, self.beta.value)
        steps = np.arange(1, len(test.floors) + 1)
        for side, (name, colour) in enumerate(style.CLASSES.items()):
            sums = thinned(self._paths[side].T, SHOWN) / VOTE_UNIT
            stopped = (sums <= test.floors) | (sums >= test.ceilings)
            stopped[:, -1] = True
            walks(self._sums_ax, sums, steps[stopped.argmax(1)], colour, name)
            self._left_ax.plot(steps, 100 * test.undecided[side], color=colour)
            note(self._left_ax, 0.13 - 0.09 * side, name, colour)
        self._draw_threshold(test.floors, "θA", "reject below", style.BACKGROUND, 0.04)
        self._draw_threshold(test.ceilings, "θB", "accept above", style.FACE, 0.92)

        lost = test.rejected[FACES, -1]
        let_through = test.accepted[BACKGROUND, -1]
        measured = 1 + test.undecided[:, :-1].sum(1)
        return (
            f"{lost:.2%} of the faces are lost, and {let_through:.3%} of the background is "
            f"accepted.\nA face takes {measured[FACES]:.1f} weak classifiers on average, and a "
            f"background window {measured[BACKGROUND]:.2f}."
        )

    def _draw_threshold(self, line: Floats, name: str, rule: str, colour: str, at: float) -> None:
        edges = np.arange(len(line) + 1) + 0.5
        self._sums_ax.hlines(line, edges[:-1], edges[1:], colour, lw=2.5, zorder=3)
        words = f"{rule} {name}" if np.isfinite(line).any() else f"no {name}"
        note(self._sums_ax, at, words, colour)


def _slider(name: str, usual: tuple[float, ...], value: float) -> ipywidgets.SelectionSlider:
    options = [(f"{option:g}", option) for option in sorted({*usual, value})]
    return ipywidgets.SelectionSlider(
        options=options, value=value, description=name, style=SNUG, layout={"width": "430px"}
    )
