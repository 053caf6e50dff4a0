"""Everything that decides what training learns (docs/training.md)."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, Self

from waldlab.datasets.synthesis import Synthesis
from waldlab.errors import InputError
from waldlab.features import Family, family_from
from waldlab.settings import Settings, within
from waldlab.toml import named, read_toml

# None until `prepare` decides it from the data. The learner sees only decided settings, so the type
# checker need not ask for a test at every use.
if TYPE_CHECKING:
    FromData = Any
else:
    FromData = None


@dataclass(frozen=True)
class Config(Settings):
    """Training settings. One that is None follows from the data. "Faces" stands for any object."""

    family: Family | FromData = None
    rounds: int | FromData = within(None, 1, 20_000)
    seed: int = within(0, 0, 2**63)

    # The sequential test
    alpha: float = within(0.03, 0, 0.9)  # the share of faces that may be rejected early
    beta: float = within(0.0, 0, 0.09)  # the share of background that may be accepted early
    rule: Literal["wald", "spread"] = "spread"
    bayesian: bool = True  # estimate the background above θB as (k + 1) / (n + 2)

    # Leeway for faces that the ratio set does not show: see leeway.py
    slack: float | FromData = within(None, 0, 4)  # lowers θA, in deviations of the faces' sums
    least_background: int = within(2000, 0, 10**6)  # the best windows stay, even if rejected
    relax: float = within(0.0, 0, 100)  # after training, the last θA and the cutoff fall this far

    # Boosting
    smoothing: float = within(2e-4, 1e-9, 1)  # ε in the votes
    shrinkage: float = within(0.6, 0.01, 1)  # of the votes
    hardness: float = within(0.7, 0.01, 1)  # weights are exp(-hardness · y · H)

    # The training and ratio sets
    faces: int | None = within(None, 20, 10**6)  # in the training set; the rest set thresholds
    background: int | FromData = within(None, 20, 10**6)  # windows in the training set
    ratio_share: float = within(0.25, 0.01, 0.99)  # the least share of faces in the ratio set
    ratio_windows: int | FromData = within(None, 1000, 10**8)  # its background at the start
    ratio_shift: float | None = within(None, 0, 8)  # if set, its faces are training faces, shifted
    bootstrap: Literal["full", "removal", "none"] = "full"  # "removal" draws no new faces
    resample: float = within(0.02, 0, 1)  # the share of training background replaced every round
    passes: float | FromData = within(None, 0.01, 1000)  # of mining over the photos, at most
    flip_background: bool | FromData = None  # later passes mirror and turn the photos

    # The window, and the examples in it
    window: int | FromData = within(None, 8, 96)  # the side of a square of the aligned box's area
    margin: int | FromData = within(None, 0, 32)  # pixels of surroundings on every side
    alignment: Literal["labelled", "eyes", "nose"] = "labelled"
    box_scale: float | FromData = within(None, 0.25, 3)
    realign: float = within(0.0, 0, 6)  # move each box to its maximal confidence within so many px
    outliers: float | None = None  # and drop the faces whose confidence stays below this
    synthesis: Synthesis = field(default_factory=Synthesis)
    turns: Literal[1, 2, 4] | FromData = None  # ways up: copies get half turns, or quarter turns
    context: Literal["both", "contextual", "non-contextual"] = "both"
    k_in: float = within(0.5, 0.05, 5)
    k_out: float = within(0.5, 0.05, 0.95)

    # The detector
    min_size: float | None = within(None, 4, 100_000)
    scale_step: float = within(2 ** (1 / 3), 1.02, 2)
    cutoff_windows: float | FromData = within(None, 1, 10**5)  # of background a photo, to merging
    head_rounds: int | FromData = within(None, 0, 20_000)  # weak classifiers that refine the box
    pose: bool = False  # fit a yaw head; photos with yaws but no landmarks train nothing else
    hold_out: float = within(0.15, 0, 0.9)  # the share of photos that sets the default threshold
    false_alarms: float | None = within(None, 0, 1000)  # a photo, at that threshold; unset: best F1

    def __post_init__(self) -> None:
        if isinstance(self.family, str | Mapping):
            object.__setattr__(self, "family", family_from(self.family))
        if isinstance(self.synthesis, Mapping):
            object.__setattr__(self, "synthesis", Synthesis.from_dict(self.synthesis))
        super().__post_init__()
        if self.bayesian and 0 < self.beta * (self.ratio_windows or 0) <= 1:
            raise InputError(
                f"beta = {self.beta:g} accepts nothing with ratio_windows = {self.ratio_windows}: "
                f"it needs more than {1 / self.beta:.0f}"
            )
        if self.outliers is not None and not self.realign:
            raise InputError("outliers needs realign above 0, which gives each face its confidence")

    @classmethod
    def load(cls, path: str | Path) -> Self:
        """From a TOML file, with tables for `family` and `synthesis`."""
        values = read_toml(Path(path))
        with named(path):
            return cls.from_dict(values)

    def but(self, **changes: Any) -> Self:
        """A copy with some settings changed. A dict changes part of `family` or `synthesis`."""
        family = changes.get("family")
        if isinstance(family, Mapping):
            own = self.family.to_dict() if self.family else {"name": "ferns"}
            if family.get("name") in (None, own["name"]):  # another kind starts from its defaults
                changes["family"] = {**own, **family}
        synthesis = changes.get("synthesis")
        if isinstance(synthesis, Mapping):
            changes["synthesis"] = {**self.synthesis.to_dict(), **synthesis}
        return self.from_dict(vars(self) | changes)
