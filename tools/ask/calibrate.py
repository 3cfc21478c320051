"""Fits `confidence` on the outcomes of answers that were given."""

from collections.abc import Sequence
from itertools import chain

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_expit

from finreason.answering.confidence import PRIOR, Logistic
from tools.ask.outcomes import Outcome

# Of the squared distance from the prior.
PENALTY = 0.25


def fit(*sets: Sequence[Outcome]) -> Logistic:
    """Each set weighs as much as the largest. A doubt never raises the confidence."""
    answered = [[(own.signals, own) for own in outcomes if own.signals is not None] for outcomes in sets]
    given = list(chain.from_iterable(answered))
    shares = np.array([max(map(len, answered)) / len(own) for own in answered for _ in own])
    names = sorted({name for signals, _ in given for name in signals})
    inputs = np.array([[1, *(signals.get(name, 0) for name in names)] for signals, own in given])
    signs = np.array([1 if own.is_right else -1 for _, own in given])

    def loss(weights: np.ndarray) -> float:
        return float(PENALTY * ((weights[1:] - PRIOR) ** 2).sum() - shares @ log_expit(signs * (inputs @ weights)))

    bounds = [(None, None), *[(None, 0)] * len(names)]
    bias, *weights = minimize(loss, np.zeros(len(bounds)), bounds=bounds).x.round(3).tolist()
    return Logistic(bias=bias, weights=dict(zip(names, weights, strict=True)))
