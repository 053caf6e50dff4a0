"""Live training curves, with a way to stop that keeps the rounds so far."""

import signal
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import anywidget
import ipywidgets
import traitlets

from waldlab.detection import Detector
from waldlab.lab import style
from waldlab.lab.plots.shared import plain_log_ticks
from waldlab.lab.widgets.panel import Panel, note
from waldlab.learning import Training

PAUSE = 0.7  # seconds between frames, so that drawing takes little from training


class StopButton(anywidget.AnyWidget):
    """Interrupts the kernel from the page, since a busy kernel reads no widget's messages."""

    active = traitlets.Bool(False).tag(sync=True)

    _esm = """
    export default { render({ model, el }) {
        const kernel = model.widget_manager?.kernel;
        if (!kernel?.interrupt) {
            el.textContent = "Interrupt the kernel to stop, and keep the rounds so far.";
            return;
        }
        const button = el.appendChild(document.createElement("button"));
        button.className = "jupyter-widgets jupyter-button widget-button";
        [button.textContent, button.title] = ["Stop", "Keep the rounds so far"];
        button.onclick = () => { button.disabled = true; kernel.interrupt(); };
        const update = () => { button.disabled = !model.get("active"); };
        model.on("change:active", update);
        update();
    } }
    """


class LiveTraining(Panel):
    """Show it, then `run()`. Stop, or the kernel's interrupt, ends training after the round."""

    def __init__(self, training: Training) -> None:
        super().__init__(2.9)
        self.training = training
        self._stopping = False
        self.stop = StopButton()
        self.progress = ipywidgets.IntProgress(0, max=training.bootstrap.config.rounds)

        self._z_ax = self.axes(0.45, 0.5, 1.95, 1.75, "Z of each weak classifier")
        self._background_ax = self.axes(3.3, 0.5, 1.95, 1.75, "background not rejected, %")
        self._faces_ax = self.axes(6.0, 0.5, 1.95, 1.75, "faces lost, %")
        for ax in self.figure.axes:
            ax.set_xlabel("round")
        self._z_ax.set_ylim(0.3, 1.3)
        self._background_ax.set(yscale="log", ylim=(0.0001, 200))
        plain_log_ticks(self._background_ax.yaxis, [100, 1, 0.01, 0.0001])
        self.arrange(self.stop, self.progress)
        self.progress.unobserve(self._moved, "value")

    def run(self) -> Detector:
        """Train until the end or a stop. Running again goes on from there."""
        self._stopping = False
        drawn = time.monotonic()
        with self._interruptible():
            self.stop.active = True
            try:
                for record in self.training:
                    self.progress.value = record["round"]
                    if self._stopping:
                        break
                    if time.monotonic() > drawn + PAUSE:
                        self.refresh()
                        drawn = time.monotonic()
            finally:
                self.stop.active = False
            self.refresh()
            return self.training.detector()

    @contextmanager
    def _interruptible(self) -> Iterator[None]:
        """An interrupt waits for the round, which it would leave half done. A second one raises."""

        def interrupted(*_: Any) -> None:
            self._stopping = True
            signal.signal(signal.SIGINT, before)

        if threading.current_thread() is not threading.main_thread():
            yield  # only the main thread gets signals
            return
        before = signal.signal(signal.SIGINT, interrupted)
        try:
            yield
        finally:
            signal.signal(signal.SIGINT, before)

    def draw(self) -> str:
        run = self.training.bootstrap
        rounds = self._column("round")
        # The axes grow in rare steps, so that the curves stay both large and still.
        end = 100
        while end < len(rounds):
            end *= 2
        for ax in self.figure.axes:
            ax.set_xlim(0, min(end, run.config.rounds))

        self._z_ax.plot(rounds, self._column("z_training"), color=style.SERIES[0], lw=1.2)
        self._z_ax.plot(rounds, self._column("z_ratio"), color=style.SERIES[1], lw=1.2)
        note(self._z_ax, 0.14, "training set", style.SERIES[0], left=0.55)
        note(self._z_ax, 0.04, "ratio set", style.SERIES[1], left=0.55)

        left = [100 * (1 - share) for share in [0, *self._column("background_rejected")]]
        self._background_ax.plot([0, *rounds], left, color=style.BACKGROUND)

        lost = [100 * share for share in [0, *self._column("faces_rejected")]]
        allowed = 100 * run.config.alpha
        self._faces_ax.plot([0, *rounds], lost, color=style.FACE)
        self._faces_ax.axhline(allowed, color=style.NEUTRAL, ls="--", lw=1)
        self._faces_ax.text(0, allowed, " α", color=style.NEUTRAL, va="bottom")
        self._faces_ax.set_ylim(0, 1.25 * max(allowed, lost[-1], 0.1))

        state = f"Round {len(rounds)} of {run.config.rounds}"
        if run.stopped:
            return f"{state}: {run.stopped}."
        return f"{state}: stopped, and the rounds so far are kept." if self._stopping else state

    def _column(self, name: str) -> list[float]:
        return [record[name] for record in self.training.bootstrap.history]
