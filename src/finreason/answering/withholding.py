"""Decides, turn by turn, whether `ask` gives a number or says that the report does not seem to hold one."""

import re

from finreason.answering.confidence import Calibration
from finreason.answering.programs.terms import Term
from finreason.answering.reading.normal_form import normal_sentence
from finreason.answering.reading.page import Page
from finreason.answering.reading.subjects import ASKING, stems, subject_of
from finreason.answering.signals import Signals
from finreason.data.evidence.facts import years_in


class Doubter:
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
