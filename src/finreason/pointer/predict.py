"""Beam search for one turn, and a session in which each question builds on the model's own earlier answers."""

import math
import re
from collections.abc import Sequence
from contextlib import suppress
from functools import reduce
from typing import NamedTuple

import torch

from finreason.config import Design
from finreason.data.facts import Fact, years_in
from finreason.pointer.confidence import Signals
from finreason.pointer.encoder import load_vocabulary
from finreason.pointer.features import fact_features, question_features
from finreason.pointer.grammar import STOP, Choices, GrammarState, Hypothesis
from finreason.pointer.inputs import EARLIER_TURNS, InputEncoder
from finreason.pointer.network import EncoderOutput, Network, Selector
from finreason.pointer.normal_form import normal_sentence
from finreason.pointer.page import Page, stands_alone, stems, subject_of
from finreason.pointer.terms import Term, Turn, apply, number
from finreason.program.syntax import InvalidProgram, size_of

# A hypothesis this much less likely than the best finished one is dropped.
NEGLIGIBLE = math.log(0.005)

_ASKS_FOR_GROWTH = re.compile(
    r"(?:percent\w*|%) (?:change|increase|decrease|growth|decline)|growth rate|(?:in|what) percent\w* (?:\?|did)"
)
_NAMES_A_CHANGE = re.compile(r"\b(?:change|increase|decrease|grow|decline|differ|rise|fall|drop)")
# With these, the question itself says which way round a change is taken, or that it is no difference.
_HAS_ITS_OWN_ORDER = re.compile(r"\b(?:decreas|declin|differ|fall|drop|minus|less|ratio|divid|times|factor|percent)|%")
_OTHER_YEAR = re.compile(
    r"(?P<after>\b(?:in|for|from|to|with|of|than|about|over|since) )?\b(?:the |a |one )?"
    r"(?:(?P<earlier>year (?:before|earlier)(?: that)?|(?:previous|prior|preceding) year)"
    r"|year (?:after|later)(?: that)?|(?:next|following) year)"
)


class BeamHypothesis(NamedTuple):
    term: Term
    probability: float


def search(network: Network, encoder_output: EncoderOutput, choices: Choices, beam: int) -> list[BeamHypothesis]:
    """Finished programs for a reading of one input, likeliest first. There is always one."""
    hypotheses, scores = [Hypothesis()], [0.0]
    finished: list[tuple[float, Term]] = []
    while hypotheses:
        following = network.next_actions(encoder_output, [0] * len(hypotheses), hypotheses, last=1)[:, 0]
        totals, order = (following + following.new_tensor(scores)[:, None]).flatten().sort(descending=True, stable=True)
        parents, hypotheses, scores = hypotheses, [], []
        taken = 0
        for total, index in zip(totals.tolist(), order.tolist(), strict=True):
            floor = max((score for score, _ in finished), default=-math.inf) + NEGLIGIBLE
            if taken == beam or total <= floor:
                break
            parent, action = divmod(index, following.shape[1])
            try:
                hypothesis = parents[parent].then(action, choices)
            except InvalidProgram:
                continue
            taken += 1
            if action == STOP or hypothesis.grammar_states[-1] == GrammarState.STOP:
                finished.append((total, hypothesis.steps[-1].term))
            else:
                hypotheses.append(hypothesis)
                scores.append(total)
    return [BeamHypothesis(term, math.exp(score)) for score, term in sorted(finished, key=lambda item: -item[0])]


def with_year_named(question: str, last_years: set[int | None]) -> str:
    """Spells out "the year before", where the last answer was of one year."""
    year, *others = last_years or {None}
    if year is None or others or years_in(question):
        return question
    return _OTHER_YEAR.sub(lambda m: f"{m['after'] or 'in '}{year - 1 if m['earlier'] else year + 1}", question)


def as_expected(hypotheses: list[BeamHypothesis], question: str, page: Page) -> list[BeamHypothesis]:
    """Numbers keep their signs, changes run forward in time, and programs of the wrong kind give way."""
    signed = []
    for term, probability in hypotheses:
        # A program with the constant 100 converts its percentages itself.
        converts = any(leaf.text == "const_100" for leaf in term.leaves())
        with suppress(InvalidProgram):
            written = _as_written(term, page, keep_percent=not converts)
            signed.append(BeamHypothesis(_forward_in_time(written, question, page), probability))
    signed = signed or hypotheses
    fitting = [hypothesis for hypothesis in signed if _fits(hypothesis.term, question, page)]
    if not fitting:
        return [BeamHypothesis(term, 0) for term, _ in signed]
    # What the others had is not theirs for certain, so they get half of it.
    freed = (
        sum(hypothesis.probability for hypothesis in signed) / sum(hypothesis.probability for hypothesis in fitting) - 1
    )
    return [BeamHypothesis(term, probability * (1 + freed / 2)) for term, probability in fitting]


def _as_written(term: Term, page: Page, *, keep_percent: bool) -> Term:
    if term.parts:
        return apply(term.text, *(_as_written(part, page, keep_percent=keep_percent) for part in term.parts))
    if term.fact is None or not term.is_number:
        return term
    written = page.facts[term.fact].literal
    is_percent = term.text.endswith("%") or (keep_percent and written.endswith("%"))
    return number(written.removesuffix("%") + "%" * is_percent, term.fact)


def _forward_in_time(term: Term, question: str, page: Page) -> Term:
    """A change between two years is the later number less the earlier, and a growth rate is that over the earlier."""
    is_rate = term.text == "divide" and term.parts[0].text == "subtract" and term.parts[1] in term.parts[0].parts
    pair = term.parts[0] if is_rate else term
    years = {page.facts[part.fact].year: part for part in pair.parts if part.is_number and part.fact is not None}
    dated = sorted(filter(None, years))
    if pair.text not in ("subtract", "divide") or len(dated) < 2:
        return term
    old, new = (years[year] for year in dated)
    change = apply("subtract", new, old)
    if _ASKS_FOR_GROWTH.search(question) and (is_rate or not old.text.endswith("%")):
        return apply("divide", change, old)
    if _NAMES_A_CHANGE.search(question) and not _HAS_ITS_OWN_ORDER.search(question):
        return apply("divide", change, old) if is_rate else change
    return term


def _fits(term: Term, question: str, page: Page) -> bool:
    """A percentage change divides, and a change is no single number, unless the report states it."""
    if _ASKS_FOR_GROWTH.search(question) and not any(leaf.text.endswith("%") for leaf in term.leaves()):
        return _divides(term)
    if term.is_number and term.fact is not None and _NAMES_A_CHANGE.search(question):
        fact = page.facts[term.fact]
        return bool(_NAMES_A_CHANGE.search(f"{fact.label} {fact.qualifier}")) or not fact.in_table
    return True


def _divides(term: Term) -> bool:
    return term.text == "divide" or any(map(_divides, term.parts))


class Attempt(NamedTuple):
    hypotheses: list[BeamHypothesis]
    answerable: float  # log-odds that the report holds the answer
    shown: list[int]  # the facts that the encoder read


class PointerModel:
    def __init__(self, design: Design, selector: Selector, network: Network) -> None:
        self.design, self.selector, self.network = design, selector, network
        self.input_encoder = InputEncoder(load_vocabulary(design.encoder), design)

    @torch.inference_mode()
    def attempt(self, page: Page, question: str, history: Sequence[Turn], *, bare_number: bool) -> Attempt:
        """`question` is in normal form."""
        history = history[-EARLIER_TURNS:]
        matches = question_features(page, [*(turn.question for turn in history), question])[-1]
        features = fact_features(page, matches, history)
        encoded = self.input_encoder.encoded(
            page, question, history, features, self.selector.scores(features), bare_number
        )
        encoder_output = self.network.read([encoded])
        hypotheses = search(self.network, encoder_output, encoded.choices, self.design.beam)
        return Attempt(hypotheses, float(encoder_output.answerable), encoded.facts)


class TurnResult(NamedTuple):
    term: Term
    signals: Signals
    shown: list[int]  # the facts that the encoder read


class Session:
    """With `for_people`, answers follow what a person expects where that is not the datasets' habit."""

    def __init__(
        self,
        model: PointerModel,
        page: Page,
        history: Sequence[Turn] = (),
        *,
        bare_number: bool = True,
        for_people: bool = False,
    ) -> None:
        self._model, self._page = model, page
        self._bare_number, self._for_people = bare_number, for_people
        self._history = list(history)
        self._signals: dict[Term, Signals] = {}
        self._mentioned = stems(page.text)

    def ask(self, question: str) -> TurnResult:
        question = normal_sentence(question)
        history = self._history
        if self._for_people and history:
            last_years = {fact.year for fact in self._facts_of(history[-1].term)}
            # In the datasets nearly every turn builds on the last. People change the subject.
            history = [] if stands_alone(question) else history
            question = with_year_named(question, last_years)
        attempt = self._model.attempt(self._page, question, history, bare_number=self._bare_number)
        hypotheses = as_expected(attempt.hypotheses, question, self._page) if self._for_people else attempt.hypotheses
        term = hypotheses[0].term
        subject, years = subject_of(question), set(years_in(question))
        used = self._facts_of(term)
        described = stems(" ".join(f"{fact.label} {fact.qualifier} {fact.context}" for fact in used))
        own = Signals(
            support=sum(hypothesis.probability for hypothesis in hypotheses if hypothesis.term.result == term.result),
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
        return TurnResult(term, signals, attempt.shown)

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
