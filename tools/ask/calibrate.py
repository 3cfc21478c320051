"""Fits `confidence` on the outcomes of answers that were given."""

from collections.abc import Sequence

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_expit

from finreason.answering.confidence import Logistic
from tools.ask.outcomes import Outcome

# A doubt that is too rare to fit keeps about this weight, and the penalty holds it there.
PRIOR, PENALTY = -2, 0.25


def fit(outcomes: Sequence[Outcome]) -> Logistic:
    """A doubt never raises the confidence."""
    given = [(own.signals, own) for own in outcomes if own.signals is not None]
    names = sorted({name for signals, _ in given for name in signals})
    inputs = np.array([[1, *(signals.get(name, 0) for name in names)] for signals, own in given])
    signs = np.array([1 if own.is_right else -1 for _, own in given])

    def loss(weights: np.ndarray) -> float:
        return float(PENALTY * ((weights[1:] - PRIOR) ** 2).sum() - log_expit(signs * (inputs @ weights)).sum())

    bounds = [(None, None), *[(None, 0)] * len(names)]
    bias, *weights = minimize(loss, np.zeros(len(bounds)), bounds=bounds).x.round(3).tolist()
    return Logistic(bias=bias, weights=dict(zip(names, weights, strict=True)))
