"""Answers a question by rule: parses it, fills in what earlier questions gave, and calculates."""

import re
from typing import NamedTuple

from finreason.answering.calculator import Calculator, Scope
from finreason.answering.company import Company
from finreason.answering.expression import Either, Item, Node, Operation, Parser, Span, items_in
from finreason.answering.index import Index
from finreason.answering.quantity import Quantity, Trace, calculate, constant, total
from finreason.answering.question import Question, capitalised, question_of
from finreason.answering.search import NotFound
from finreason.answering.timing import Timing, timing_of
from finreason.answering.words import SOFT, Words
from finreason.documents.amounts import SCALE_NAMES
from finreason.documents.fiscal import Period

_GOES_ON = re.compile(r"^(?:and|but|now|so|ok|okay|then|same)\b|^(?:what|how) about\b|\binstead\b|\bsame\b")
_BOTH = re.compile(r"\b(?:those|these|them|both|two|the years)\b")


class Reading(NamedTuple):
    """A question as the rules understood it."""

    question: Question
    timing: Timing
    optional: Words  # the words that may be the company's name
    names: Words  # those that it had in capitals


class Turn(NamedTuple):
    node: Node | None  # None where the model answered
    period: Period | None
    answer: Quantity | None
    reading: Reading | None = None


class Rules:
    def __init__(self, index: Index, company: Company) -> None:
        self._index, self._company = index, company
        self.turns: list[Turn] = []

    def read(self, text: str) -> Reading:
        text, optional = self._company.without_name(" ".join(text.replace("\u2019", "'").replace("‡", " ").replace("§", " ").replace("¶", " ").split()))
        names = capitalised(text, self._index.glossary) - optional
        last = self.turns[-1].period if self.turns else None
        timing = timing_of(text.lower(), self._index.document.calendar, self._index.periods, last)
        return Reading(question_of(timing.text, self._index.glossary, names), timing, optional, names)

    def plan(self, reading: Reading) -> Turn:
        """The calculation, and the period of those of its items that name none."""
        question, timing = reading.question, reading.timing
        ask = f"{question.ask} {question.named_aside}".strip()
        others = " ".join([*question.asides, *(formula for _, formula in question.definitions)])
        if "§" not in ask and (aside := re.search(r"§\d+(?:[^§]{1,14}§\d+)*", " ".join(question.asides))):
            ask = f"{ask} in {aside[0]}"
        node = Parser(timing.periods, wants_percent=question.wants_percent).parse(ask)
        named = [timing.periods[int(at)] for at in re.findall(r"§(\d+)", ask if "§" in ask else others)]
        period = max(named, key=lambda own: own[:2], default=None)
        if len(set(named)) == 1:
            node = _undated(node)
        if timing.names_a_change and not _has_span(node):
            node = Span("growth", node, tuple(named[:2]))
        elif timing.count and not _has_span(node):
            node = Span("sum", node)
        if self.turns:
            return self._following(Turn(node, period, None, reading), ask, named)
        return Turn(node, period, None, reading)

    def answer(self, turn: Turn) -> Quantity:
        assert turn.reading and turn.node is not None
        question, timing, optional, names = turn.reading
        calculator = Calculator(self._index, question, timing, optional, [turn.answer for turn in self.turns[-1:]])
        calculator.names = names
        result = turn.answer or calculator.value(turn.node, Scope(turn.period))
        if question.definitions and not calculator.is_bound:
            raise NotFound("The rules cannot tell what the definition in the question defines.", is_final=True)
        if set(calculator.preferred) - result.trace.concepts:
            result = result.traced(Trace(doubts=frozenset({"unheeded"})))
        if turn.period is None and not timing.periods and (periods := {fact.period for _, fact in result.trace.sources if fact.period}):
            if len(self._index.periods) > 1 and not (self.turns and self.turns[-1].answer and set(self.turns[-1].answer.trace.sources) & set(result.trace.sources)) and not _has_span(turn.node):
                result = result.noted(f"The question names no period; this is for {self._index.document.calendar.name(max(periods, key=lambda own: own[:2]))}.", "undated")
        if self._index.document.calendar.is_assumed and any(own.months == 3 and not own.day for own in timing.periods) and any(fact.period and fact.period.day for _, fact in result.trace.sources):
            result = result.noted("The file does not say when its fiscal year ends; calendar quarters are taken.")
        return self.in_units(result, question)

    def in_units(self, result: Quantity, question: Question) -> Quantity:
        if question.currency and result.currency and question.currency != result.currency:
            raise NotFound(f"Its numbers are in {result.currency}, and it gives no exchange rate.", is_final=True)
        if re.search(r"\bhow many\b(?! (?:days|times|dollars))", question.ask) and result.currency and result.is_amount:
            raise NotFound("It has an amount of money, and no count.", is_final=True)
        if question.wants_basis_points and not result.is_amount:
            return calculate("multiply", result, constant(10_000))._replace(is_share=False)
        if question.scale is None or not result.is_amount:
            return result._replace(is_share=True) if question.wants_percent and not result.is_amount else result
        if result.scale is None:
            if (scale := self._index.likely_scale) is None:
                raise NotFound(f"The file states no scale, so {result.term.result:,} cannot be put in {SCALE_NAMES.get(question.scale, 'units')}.", is_final=True)
            result = result._replace(scale=scale).noted(f"The file states no scale; its numbers are taken to be in {SCALE_NAMES.get(scale, 'units')}.", "scale")
        return result.in_scale(question.scale)

    def _following(self, turn: Turn, ask: str, named: list[Period]) -> Turn:
        """Fills in what a follow-up leaves out."""
        assert turn.reading and turn.node is not None
        last, node, question = self.turns[-1], turn.node, turn.reading.question
        wordings = [self._index.glossary.wording(item.text, turn.reading.optional) for item in items_in(node) if not item.is_literal]
        has_subject = any(wording.required - SOFT or wording.concept for wording in wordings)
        period = turn.period or last.period
        if question.definitions or (has_subject and not (isinstance(node, Item) and _GOES_ON.search(ask))):
            return turn._replace(period=period if not _has_span(node) or not isinstance(last.node, Span) else turn.period or last.period)
        span = next((own for own in (node.readings if isinstance(node, Either) else (node,)) if isinstance(own, Span)), None)
        if not has_subject and not span and not isinstance(node, Item):
            return turn._replace(period=period)
        if span and not named and (pair := self._pair()) and not self._is_one_series() and all(own.answer for own in pair):
            first, second = (own.answer for own in pair if own.answer)
            usual = self._index.usual_scale
            if span.kind in ("sum", "average"):
                both = total([first, second], usual)
                return turn._replace(answer=calculate("divide", both, constant(2)) if span.kind == "average" else both, period=period)
            if span.kind == "change" and (_BOTH.search(ask) or "differ" in ask):
                return turn._replace(answer=calculate("subtract", first, second, usual), period=period)
        if last.node is None or last.reading is None:
            raise NotFound("The question builds on an earlier one that has no answer.", is_final=last.answer is None)
        # The earlier question's definitions still hold.
        reading = turn.reading._replace(question=_with_definitions(question, last.reading.question), timing=turn.reading.timing._replace(periods=turn.reading.timing.periods or last.reading.timing.periods))
        turn = turn._replace(reading=reading if last.reading.question.definitions and not has_subject and not any("§" in own for _, own in last.reading.question.definitions) else turn.reading)
        earlier = _main_reading(last.node)
        if span:
            inner, periods = (earlier.node, earlier.periods) if isinstance(earlier, Span) else (earlier, ())
            if not span.periods and not named and self._is_one_series():
                periods = self._series()
            elif len(named) == 1 and last.period and named[0] != last.period and not isinstance(earlier, Span):
                periods = (named[0], last.period)
            elif named:
                periods = span.periods
            is_range = span.is_range or (isinstance(earlier, Span) and earlier.is_range and not named)
            return turn._replace(node=Span(span.kind, inner, periods[-2:] if span.kind in ("change", "growth", "cagr") else periods, is_range), period=max((*periods, *filter(None, [period])), key=lambda own: own[:2], default=None))
        if has_subject:
            assert isinstance(node, Item)
            earlier = self._with_subject(earlier, node, turn.reading)
        elif not named and not (question.wants_percent or question.wants_amount or question.wants_basis_points):
            raise NotFound("The question names no line item.")
        if isinstance(earlier, Span):
            kind = "growth" if question.wants_percent and earlier.kind == "change" else "change" if question.wants_amount and earlier.kind == "growth" else earlier.kind
            earlier = earlier._replace(kind=kind, periods=() if named else earlier.periods)
        if not question.wants_percent and not question.wants_amount:
            question.scale = last.reading.question.scale
        return turn._replace(node=earlier, period=period)

    def _with_subject(self, earlier: Node, item: Item, reading: Reading | None) -> Node:
        """ "And Japan?" keeps the item, and "And operating income?" the segment."""
        if isinstance(earlier, Span | Operation):
            inner = self._with_subject(_main_reading(earlier[1]), item, reading)
            return earlier._replace(node=inner) if isinstance(earlier, Span) else earlier._replace(first=inner)
        if not isinstance(earlier, Item):
            return item
        glossary, optional = self._index.glossary, reading.optional if reading else frozenset()
        old, new = glossary.wording(earlier.text, optional), glossary.wording(item.text, optional)
        if old.concept and not new.concept:
            return Either((item._replace(text=f"{item.text} {old.concept.name}"), item))
        if new.concept and not new.rest and old.concept and old.rest - SOFT and not re.search(r"total|consolidated|overall|company", item.text):
            kept = (word for word in re.findall(r"[\w&.]+", earlier.text) if glossary.words(word) & old.rest)
            return item._replace(text=f"{item.text} {' '.join(kept)}")
        return item

    def _pair(self) -> list[Turn]:
        return self.turns[-2:] if len(self.turns) > 1 else []

    def _is_one_series(self) -> bool:
        return len(self._series()) > 1

    def _series(self) -> tuple[Period, ...]:
        """The periods of the last turns that asked for the same thing."""
        last, periods = self.turns[-1], list[Period]()
        for turn in reversed(self.turns):
            is_same = turn.node == last.node or (turn.answer and last.answer and (turn.answer.trace.concepts or turn.answer.trace.sources) and [(own.label(), own.origin.sentence is None) for own, _ in turn.answer.trace.sources] == [(own.label(), own.origin.sentence is None) for own, _ in last.answer.trace.sources])
            if not is_same or turn.node is None or not turn.period or turn.period in periods or _has_span(turn.node):
                break
            periods.insert(0, turn.period)
        return tuple(periods)


def _with_definitions(question: Question, earlier: Question) -> Question:
    return Question(**vars(question) | {"definitions": earlier.definitions, "asides": earlier.asides})


def _main_reading(node: Node) -> Node:
    if not isinstance(node, Either):
        return node
    return next((own for own in node.readings if not (isinstance(own, Item) and own.is_literal)), node) if _has_span(node) else node if not node.readings or not isinstance(node.readings[0], Item) else node.readings[0]


def _has_span(node: Node) -> bool:
    return isinstance(node, Span) or (isinstance(node, Either) and any(map(_has_span, node.readings)))


def _undated(node: Node) -> Node:
    """With one period, the calculation holds for any other too."""
    match node:
        case Item():
            return node._replace(period=None)
        case Operation(name, first, second):
            return Operation(name, _undated(first), _undated(second))
        case Span(_, inner, periods, is_range):
            return node._replace(node=_undated(inner), periods=periods if is_range else ())
        case Either(readings):
            return Either(tuple(map(_undated, readings)))
    return node
