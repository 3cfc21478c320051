"""A conversation on one report, in which each question builds on the model's own earlier answers."""

from collections.abc import Sequence
from functools import reduce
from typing import NamedTuple

from finreason.answering.answerer import Answerer
from finreason.answering.expectations import as_expected, with_year_named
from finreason.answering.programs.terms import Term, Turn
from finreason.answering.reading.normal_form import normal_sentence
from finreason.answering.reading.page import Page
from finreason.answering.reading.subjects import stands_alone, stems, subject_of
from finreason.answering.signals import Signals
from finreason.data.evidence.facts import Fact, years_in
from finreason.program.syntax import size_of


class Outcome(NamedTuple):
    term: Term
    signals: Signals
    shown: list[int]  # the facts that the encoder read


class Thread:
    """With `for_people`, answers follow what a person expects where that is not the datasets' habit."""

    def __init__(
        self,
        answerer: Answerer,
        page: Page,
        history: Sequence[Turn] = (),
        *,
        bare_number: bool = True,
        for_people: bool = False,
    ) -> None:
        self._answerer, self._page = answerer, page
        self._bare_number, self._for_people = bare_number, for_people
        self._history = list(history)
        self._signals: dict[Term, Signals] = {}
        self._mentioned = stems(page.text)

    def ask(self, question: str) -> Outcome:
        question = normal_sentence(question)
        history = self._history
        if self._for_people and history:
            last_years = {fact.year for fact in self._facts_of(history[-1].term)}
            # In the datasets nearly every turn builds on the last. People change the subject.
            history = [] if stands_alone(question) else history
            question = with_year_named(question, last_years)
        attempt = self._answerer.attempt(self._page, question, history, bare_number=self._bare_number)
        guesses = as_expected(attempt.guesses, question, self._page) if self._for_people else attempt.guesses
        term = guesses[0].term
        subject, years = subject_of(question), set(years_in(question))
        used = self._facts_of(term)
        described = stems(" ".join(f"{fact.label} {fact.qualifier} {fact.context}" for fact in used))
        own = Signals(
            support=sum(guess.probability for guess in guesses if guess.term.result == term.result),
            inherited=1,
            answerable=attempt.answerable,
            unknown_year=bool(years - self._page.years),
            unmet_year=all(fact.year for fact in used) and bool(years - {fact.year for fact in used}),
            unknown_words=len(subject - self._mentioned) / max(len(subject), 1),
            unmet_words=len(subject - described) / max(len(subject), 1),
        )
        signals = reduce(Signals.building_on, self._built_on(term), own)
        self._history.append(Turn(question, term))
        self._signals[term] = signals
        return Outcome(term, signals, attempt.shown)

    def _facts_of(self, term: Term) -> list[Fact]:
        """A table operation uses its whole row, and gold history knows its numbers only by size."""
        page, leaves = self._page, list(term.leaves())
        rows = {page.lines[leaf.fact] for leaf in leaves if leaf.row and leaf.fact is not None}
        sizes = {size_of(leaf.text) for leaf in leaves if leaf.fact is None and "_" not in leaf.text}
        pointed = {leaf.fact for leaf in leaves}
        return [
            f for at, f in enumerate(page.facts) if at in pointed or page.lines[at] in rows or page.sizes[at] in sizes
        ]

    def _built_on(self, term: Term) -> list[Signals]:
        found = (self._signals.get(part) for part in dict.fromkeys(term.parts))
        deeper = (used for part in term.parts if part not in self._signals for used in self._built_on(part))
        return [*filter(None, found), *deeper]
