"""How far an answer can be trusted, by two logistic models fitted on validation, and when to give none."""

import math
import re
from collections.abc import Sequence
from statistics import fmean
from typing import Literal

from pydantic import BaseModel, Field
lazy from sklearn.linear_model import LogisticRegression

from finreason.data.facts import years_in
from finreason.pointer.normal_form import normal_sentence
from finreason.pointer.page import ASKING, Page, stems, subject_of
from finreason.pointer.terms import Term

# A dataset's own question, or one invented on its page; either may be spoiled, so that the page holds no answer.
Kind = Literal["asked", "spoiled", "invented", "invented_spoiled"]


class Signals(BaseModel):
    support: float  # the probability of all programs with this result
    inherited: float  # the product of that over the earlier turns that the program builds on
    answerable: float  # the network's log-odds that the report holds the answer
    unknown_year: bool  # the question names a year that the report does not
    unmet_year: bool  # it names one that none of the operands, all dated, belongs to
    unknown_words: float  # the share of its subject that the report does not mention
    unmet_words: float  # the share that the operands' rows, columns and sentences do not

    def building_on(self, earlier: Signals) -> Signals:
        """An answer is in as much doubt as any that it uses."""
        doubts = ("unknown_year", "unmet_year", "unknown_words", "unmet_words")
        return Signals(
            support=self.support,
            inherited=self.inherited * earlier.support * earlier.inherited,
            answerable=min(self.answerable, earlier.answerable),
            **{doubt: max(getattr(self, doubt), getattr(earlier, doubt)) for doubt in doubts},
        )


class CalibrationExample(BaseModel):
    id: str
    kind: Kind
    right: bool
    signals: Signals


CALIBRATION = "calibration.json"
CONFIDENT = 0.8
SIGNALS = len(Signals.model_fields)
_MARGIN = 1e-4


def sigmoid(log_odds: float) -> float:
    return (1 + math.tanh(log_odds / 2)) / 2


class Logistic(BaseModel):
    weights: list[float] = Field(min_length=SIGNALS, max_length=SIGNALS)
    bias: float

    def probability(self, signals: Signals) -> float:
        return sigmoid(self.bias + sum(w * x for w, x in zip(self.weights, _inputs(signals), strict=True)))


class Calibration(BaseModel):
    right: Logistic
    held: Logistic

    def holds_answer(self, signals: Signals) -> bool:
        return self.held.probability(signals) >= 0.5 and not signals.unknown_year

    def confidence(self, signals: Signals) -> float:
        """The chance that the answer is right. An answer that is withheld has none."""
        return self.right.probability(signals) if self.holds_answer(signals) else 0.0


def calibrate(examples: Sequence[CalibrationExample]) -> Calibration:
    """Invented questions are easier than people's, so they have no say in how often answers are right."""
    peoples = [example for example in examples if not example.kind.startswith("invented")]
    # Spoiled turns follow gold history, so what a turn inherits would give them away.
    alone = [
        example.model_copy(update={"signals": example.signals.model_copy(update={"inherited": 1})})
        for example in examples
    ]
    return Calibration(
        right=_fit(peoples, [example.right for example in peoples]),
        held=_fit(alone, [not example.kind.endswith("spoiled") for example in examples]),
    )


def confidence_metrics(examples: Sequence[CalibrationExample], calibration: Calibration) -> dict[str, float | None]:
    confident = [example.right for example in examples if calibration.confidence(example.signals) >= CONFIDENT]
    return {
        "n": len(examples),
        "accuracy": fmean(example.right for example in examples),
        "mean_confidence": fmean(calibration.confidence(example.signals) for example in examples),
        "withheld": fmean(not calibration.holds_answer(example.signals) for example in examples),
        "confident": len(confident) / len(examples),
        "confident_right": fmean(confident) if confident else None,
    }


def _inputs(signals: Signals) -> list[float]:
    support = min(max(signals.support, _MARGIN), 1 - _MARGIN)
    return [
        math.log(support / (1 - support)),
        math.log(max(signals.inherited, _MARGIN)),
        min(max(signals.answerable, -6), 6),
        signals.unknown_year,
        signals.unmet_year,
        signals.unknown_words,
        signals.unmet_words,
    ]


def _fit(examples: Sequence[CalibrationExample], labels: list[bool]) -> Logistic:
    # One neutral case of each outcome keeps the fit defined on a tiny validation split.
    rows = [*(_inputs(example.signals) for example in examples), *[[0.0] * SIGNALS] * 2]
    fitted = LogisticRegression(max_iter=1000).fit(rows, [*labels, False, True])
    return Logistic(weights=fitted.coef_[0].round(5).tolist(), bias=round(fitted.intercept_[0], 5))


class Abstention:
    def __init__(self, page: Page, calibration: Calibration | None) -> None:
        self._page, self._calibration = page, calibration
        self._heard = stems(f"{ASKING} balance")
        self._lacks_subject = False

    def withholds(self, question: str, term: Term, signals: Signals) -> bool:
        question = normal_sentence(question)
        self._heard |= stems(question)
        is_held = self._calibration.holds_answer(signals) if self._calibration else signals.answerable > 0
        is_doubted = (
            not is_held or _is_a_stand_in(term, signals, self._page) or _is_another_thing(term, self._heard, self._page)
        )
        # "And in 2022?" keeps the subject, so it helps only where the year was at fault.
        if subject_of(question):
            self._lacks_subject = is_doubted and not (signals.unknown_year or signals.unmet_year)
        return is_doubted or self._lacks_subject


def _is_a_stand_in(term: Term, signals: Signals, page: Page) -> bool:
    """Where a cell is empty, the model takes a constant, or the cell of another year."""
    facts = [page.facts[leaf.fact] for leaf in term.leaves() if leaf.fact is not None]
    from_columns = bool(facts) and all(fact.in_table and years_in(fact.qualifier) for fact in facts)
    from_year_rows = bool(facts) and all(fact.in_table and fact.label.isdigit() for fact in facts)
    return term.text.startswith("const_") or (signals.unmet_year and (from_columns or from_year_rows))


def _is_another_thing(term: Term, heard: set[str], page: Page) -> bool:
    """The cost of sales is no answer to a question about sales."""
    facts = [page.facts[leaf.fact] for leaf in term.leaves() if leaf.fact is not None]
    heads = [re.match(r"([a-z]+) (?:of|on) ", fact.label) if fact.in_table else None for fact in facts]
    return bool(heads) and all(head and not stems(head[1]) <= heard for head in heads)
