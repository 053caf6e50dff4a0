"""On-line Real AdaBoost, as a scikit-learn classifier over `selectors` (notebook 07)."""

import math
from dataclasses import dataclass
from typing import Any, Literal, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.multiclass import unique_labels
from sklearn.utils.validation import check_is_fitted, validate_data

from waldlab.arrays import Array, Floats, Integers
from waldlab.errors import InputError
from waldlab.features.scalar import INNER_BINS, QUANTILES
from waldlab.learning.selectors import sums, untaught, update
from waldlab.settings import Settings, within

WARM_UP = 100  # the first examples, whose quantiles give each response its range
BATCH = 1024  # examples that are scaled at once


@dataclass(frozen=True)
class _Settings(Settings):
    selectors: int = within(50, 1, 10_000)
    pool: int = within(100, 1, 100_000)
    model: Literal["binned", "gaussian"] = "binned"
    votes: Literal["real", "discrete"] = "real"
    memory: float | None = within(None, 2, 1e12)
    random_state: int = within(0, 0, 2**63)


class OnlineBoost(ClassifierMixin, BaseEstimator):
    """A two-class scikit-learn classifier of (examples, responses) that keeps no examples.

    Each of `selectors` draws `pool` responses and votes with the one of least weighted error.
    `model` is how a response is distributed in each class. `votes="discrete"` gives Oza's
    boosting instead. With `memory`, an example's weight falls to 1/e after that many more.
    How a stream is cut into batches makes no difference.
    """

    def __init__(
        self,
        selectors: int = 50,
        pool: int = 100,
        *,
        model: Literal["binned", "gaussian"] = "binned",
        votes: Literal["real", "discrete"] = "real",
        memory: float | None = None,
        random_state: int = 0,
    ) -> None:
        self.selectors = selectors
        self.pool = pool
        self.model = model
        self.votes = votes
        self.memory = memory
        self.random_state = random_state

    def fit(self, X: Any, y: Any) -> Self:
        """Start afresh, and meet each example once, in random order."""
        X, y = self._checked(X, y, reset=True)
        self._start(y)
        order = np.random.default_rng(self.random_state).permutation(len(X))
        self._learn(X[order], y[order])
        self._require_learnt()
        return self

    def partial_fit(self, X: Any, y: Any, classes: Any = None) -> Self:
        """Meet more examples, in order. If the first batch lacks a class, name both `classes`."""
        first = not hasattr(self, "classes_")
        if first or not self._plain(X, y):
            X, y = self._checked(X, y, reset=first)
        if first:
            self._start(y if classes is None else classes)
        self._learn(X, y)
        return self

    def decision_function(self, X: Any) -> Floats:
        """H of each example. It is positive for `classes_[1]`."""
        self._require_learnt()
        scaled = self.scaled(self._checked(X, reset=False))
        return sums(self.selectors_, scaled, self.votes == "real")

    def predict(self, X: Any) -> Array:
        sides = (self.decision_function(X) > 0).astype(int)
        return self.classes_[sides]

    def scaled(self, X: Floats) -> Floats:
        """Responses in bins: 1 to 15 is the range between the first examples' quantiles."""
        return np.ascontiguousarray(1 + (X - self.low_) * (INNER_BINS / self.span_))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        return tags

    def _plain(self, X: Any, y: Any) -> bool:
        """Arrays that need no further check. scikit-learn's takes as long as several updates."""
        return bool(
            type(X) is type(y) is np.ndarray
            and y.ndim == 1
            and X.shape == (len(y), self.n_features_in_)
            and len(y)
            and X.dtype.kind in "iuf"
            and not hasattr(self, "feature_names_in_")
            and np.isfinite(X).all()
        )

    def _checked(self, *data: Any, reset: bool) -> Any:
        try:
            return validate_data(self, *data, reset=reset, dtype="numeric")
        except ValueError as error:
            raise InputError(str(error).splitlines()[0].rstrip(":")) from error

    def _start(self, labels: Any) -> None:
        _Settings(**self.get_params())
        classes = unique_labels(labels)
        if len(classes) != 2:
            raise InputError(
                f"Only binary classification is supported, and the labels name {len(classes)} "
                "class(es); partial_fit can be told both with `classes`"
            )
        self.classes_ = classes
        self._first_X: Floats = np.empty((0, self.n_features_in_))  # up to WARM_UP examples
        self._first_sides = np.empty(0, int)

    def _learn(self, X: Floats, y: Array) -> None:
        sides = (y == self.classes_[1]).astype(int)
        unknown = y != self.classes_[sides]
        if unknown.any():
            raise InputError(f"the label {y[unknown][0]} is not one of {self.classes_.tolist()}")
        if len(self._first_X) < WARM_UP:  # the ranges still move, so learn these few again
            X = np.vstack([self._first_X, X])
            sides = np.append(self._first_sides, sides)
            self._restart(X[:WARM_UP], sides[:WARM_UP])
        growth = math.exp(1 / self.memory) if self.memory else 1.0
        real = self.votes == "real"
        for first in range(0, len(X), BATCH):
            batch = slice(first, first + BATCH)
            update(self.selectors_, self.scaled(X[batch]), sides[batch], real, growth)

    def _restart(self, X: Floats, sides: Integers) -> None:
        """Take each response's range from these first examples, and forget all that was learnt."""
        extent = np.ptp(X, axis=0)
        if len(X) == WARM_UP and not extent.any():
            raise InputError(f"every response is constant over the first {WARM_UP} examples")
        self._first_X = X.copy()
        self._first_sides = sides.copy()
        self.low_, high = np.quantile(X, QUANTILES, axis=0)
        span = np.where(high > self.low_, high - self.low_, extent)
        self.span_ = np.where(span > 0, span, 1)

        rng = np.random.default_rng(self.random_state)
        responses = X.shape[1]
        size = min(self.pool, responses)
        pools = [rng.choice(responses, size, replace=False) for _ in range(self.selectors)]
        self.selectors_ = untaught(np.array(pools), gaussian=self.model == "gaussian")

    def _require_learnt(self) -> None:
        check_is_fitted(self, "selectors_")
        if len(self._first_X) < 2 or not np.ptp(self._first_X, axis=0).any():
            raise InputError("too few examples to decide by, or every response is constant")
