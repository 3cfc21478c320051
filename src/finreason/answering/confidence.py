"""The chance that an answer is right, from what was in doubt on the way to it."""

import math
from functools import cache
from pathlib import Path

from pydantic import BaseModel

from finreason.answering.quantity import Trace
from finreason.files import read_json
from finreason.pointer.confidence import sigmoid

WEIGHTS = Path(__file__).with_name("confidence.json")
# The weight of a doubt that is too rare to fit.
PRIOR = -2

Signals = dict[str, float]


class Logistic(BaseModel):
    bias: float
    weights: dict[str, float]

    def probability(self, signals: Signals) -> float:
        return sigmoid(self.bias + sum(self.weights.get(name, PRIOR) * size for name, size in signals.items()))


def signals_of(trace: Trace) -> Signals:
    """Each is 0 for a line of the statements that has the question's own name, and grows with the doubt."""
    signals = dict.fromkeys(trace.doubts, 1.0) | {"operands": math.log(max(len(trace.sources), 1))}
    if trace.model_confidence is None:
        return signals | {"wording": trace.cost}
    return signals | {
        "model": 1.0,
        "model_doubt": -math.log(max(trace.model_confidence, 0.01)),
        "unmet_words": trace.cost,
    }


def confidence_of(trace: Trace) -> float:
    return fitted().probability(signals_of(trace))


@cache
def fitted() -> Logistic:
    return Logistic.model_validate(read_json(WEIGHTS))
