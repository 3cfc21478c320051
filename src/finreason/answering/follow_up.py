"""Fills in what a follow-up leaves out, from the questions before it."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from finreason.answering.calculator import Reading
from finreason.answering.errors import Cause, NotFound
from finreason.answering.expression import CHANGES, Either, Item, Node, Operation, Span, items_in, readings_of, span_of
from finreason.answering.grammar import without_cues
from finreason.answering.index import Index
from finreason.answering.quantity import Quantity, calculate, constant, total
from finreason.answering.words import SCENARIOS, SOFT, Words, stemmed
from finreason.documents.fiscal import Period

_GOES_ON = re.compile(r"^(?:and|but|now|so|ok|okay|then)\b|^(?:what|how) about\b|\binstead\b|\bsame\b")
# After a change, "the value in 2023" is no change.
_LEVEL = re.compile(r"\b(?:value|amount|balance|level|figure|number|total)\b")
# Such a follow-up does more than it names.
_BUILDS_ON = re.compile(r"\b(?:includ\w+|represent\w*|in relation|again|original|subsequent|them|quotient|product)\b")
_HAS_A_VERB = re.compile(r"\b(?:was|were|is|are)\b(?! (?:it|that)\b(?! [a-z]{4}))(?!.* (?:same|instead)\b)")
_OF_THE_CHANGE = re.compile(
    r"\b(?:that|this|the) (?:net )?(?:change|difference|variation|increase|decrease|decline) "
    r"(?:over the §\d+ \w|(?:divided by|as an? \S+ of|(?:represent )?(?:in relation|relative) to) .*§)"
)
_RELATING = stemmed("relation")
_COMPARES = re.compile(r"\b(?:compar\w+|versus|vs)\b")
_BOTH = re.compile(r"\b(?:those|these|them|both|two|differ\w*)\b")


class Turn(NamedTuple):
    reading: Reading | None = None
    node: Node | None = None  # None where the rules did not answer
    period: Period | None = None  # of those of its items that name none
    answer: Quantity | None = None
    is_relative: bool = False  # it calculates with the answer before it


def followed_up(turn: Turn, earlier: Sequence[Turn], index: Index) -> Turn:
    assert turn.reading and turn.node is not None
    last, node, reading = earlier[-1], turn.node, turn.reading
    question, wishes, span = reading.question, reading.question.wishes, span_of(node)
    items = (item for item in items_in(span or node) if not item.is_literal)
    wordings = [index.glossary.wording(item.text, reading.optional) for item in items]
    has_subject = any(wording.required - SOFT or wording.concept for wording in wordings)
    dated = turn._replace(period=turn.period or last.period)
    if isinstance(node, Item) and turn.period and not has_subject and _COMPARES.search(question.ask):
        span = Span("growth" if wishes.is_percent else "change", node)
    if _OF_THE_CHANGE.search(question.ask):
        return _over_its_base(turn, earlier, index)
    if isinstance(node, Item) and isinstance(last.node, Item) and wordings and wordings[0].required == {"margin"}:
        return dated._replace(node=Item(f"{last.node.text} margin"))
    # After a change, "and in Europe?" asks for another, and "and what was revenue?" does not.
    keeps_more = isinstance(last.node, Item) or not _HAS_A_VERB.search(question.ask)
    goes_on = isinstance(node, Item) and _GOES_ON.search(question.ask) and keeps_more
    series = _series(earlier)
    spans = (span_of(own.node) for own in reversed(earlier[-2:]) if own.node is not None)
    if reading.timing.refers_back and has_subject and (same := next(filter(None, spans), None)) and same.periods[1:]:
        if not span:
            raise NotFound("The question before names several periods; say which you mean.", Cause.AMBIGUOUS)
        return dated._replace(node=span._replace(periods=same.periods, is_range=same.is_range))
    if question.definitions or not (goes_on if has_subject else span or isinstance(node, Item)):
        if span and span.kind in CHANGES and series[1:] and not turn.period:
            return dated._replace(node=span._replace(periods=series[-2:]))
        return dated._replace(is_relative=any(not own.required for own in wordings))
    if _BUILDS_ON.search(question.ask) and not (span and span.kind == "growth" and not turn.period):
        raise NotFound("The rules cannot tell what it refers to.")
    if (
        not has_subject
        and not turn.period
        and not span
        and (wishes.is_percent or wishes.is_amount)
        and _is_worked_out(last)
    ):
        return dated._replace(answer=last.answer)
    if span and not turn.period and len(series) < 2 and (both := _of_both(span, question.ask, earlier, index)):
        return dated._replace(answer=both, is_relative=True)
    if last.node is None or last.reading is None or (last.is_relative and last.answer):
        raise NotFound("It builds on a question that has no answer.", is_final=last.answer is None)
    before, earlier_question = _main_reading(last.node), last.reading.question
    if not has_subject and not any("§" in own.formula for own in earlier_question.definitions):
        question = replace(question, definitions=earlier_question.definitions, asides=earlier_question.asides)
    if not wishes.is_percent and not wishes.is_amount:
        question = replace(question, wishes=wishes._replace(scale=earlier_question.wishes.scale))
    reading = reading._replace(question=question, optional=reading.optional | last.reading.optional)
    dated = dated._replace(reading=reading)
    if span:
        return _across(
            span, _last_span(earlier, before) if len(series) < 2 else before, series, dated, turn.period, last.period
        )
    if isinstance(node, Item) and has_subject:
        before = _with_subject(before, node, reading, index)
    elif not (turn.period or wishes.is_percent or wishes.is_amount or wishes.is_basis_points):
        raise NotFound("It names no line item.")
    elif isinstance(before, Span) and turn.period and _LEVEL.search(question.ask):
        before = before.node
    if isinstance(before, Span):
        kind = "growth" if wishes.is_percent and before.kind == "change" else before.kind
        before = before._replace(kind=kind, periods=() if turn.period else before.periods)
    return dated._replace(node=before)


def _over_its_base(turn: Turn, earlier: Sequence[Turn], index: Index) -> Turn:
    """ "What is that change over the 2023 value?" is its rate, where it was a change from 2023."""
    assert turn.reading
    base = index.glossary.wording(without_cues(turn.reading.question.ask), turn.reading.optional)
    for own in reversed(earlier[-3:]):
        if own.node is not None and own.answer and (span := span_of(own.node)) and span.kind == "change":
            first = min((fact.period.end for _, fact in own.answer.trace.sources if fact.period), default=None)
            changed = index.glossary.words(" ".join(item.text for item in items_in(span)))
            if turn.period and turn.period.end == first and base.required - SOFT <= changed | _RELATING:
                return own._replace(node=span._replace(kind="growth"), answer=None)
    raise NotFound("The rules cannot tell what it refers to.")


def _is_worked_out(turn: Turn) -> bool:
    """Its tree would mean something else by now, as "that" is the last answer."""
    return bool(turn.answer and (turn.node is None or turn.is_relative))


def _last_span(earlier: Sequence[Turn], node: Node) -> Node:
    """A percentage may be asked of a change, after a look at its base."""
    spans = (span for turn in earlier[-2:-1] if turn.node is not None and (span := span_of(turn.node)))
    rows = [{item for item, _ in turn.answer.trace.sources} for turn in earlier[-2:] if turn.answer]
    return next(spans, node) if isinstance(node, Item) and len(rows) == 2 and rows[1] <= rows[0] else node


def _across(
    span: Span, before: Node, series: tuple[Period, ...], turn: Turn, named: Period | None, last: Period | None
) -> Turn:
    """ "What is the change?" is of the last thing, between the periods that it was asked for."""
    earlier = before if isinstance(before, Span) else Span(span.kind, before)
    if span.periods:
        periods = span.periods
    elif named:
        periods = (named, last) if last and named != last and earlier is not before else ()
    else:
        periods = series if series[1:] else earlier.periods
    is_range = span.is_range or (earlier.is_range and not named)
    node = Span(span.kind, earlier.node, periods[-2:] if span.kind in CHANGES else periods, is_range)
    return turn._replace(node=node, period=max(periods, key=lambda own: own[:2], default=turn.period))


def _of_both(span: Span, ask: str, earlier: Sequence[Turn], index: Index) -> Quantity | None:
    """ "What is their sum?" after two different things, and "their average" after that."""
    answers = [turn.answer for turn in earlier[-2:] if turn.answer]
    last = earlier[-1]
    before = span_of(last.node) if last.is_relative and last.node is not None else None
    if span.kind == "average" and before and before.kind == "sum" and last.answer:
        return calculate("divide", last.answer, constant(2))
    if len(answers) < 2 or set(answers[0].trace.sources) <= set(answers[1].trace.sources):
        return None
    if span.kind == "change" and _BOTH.search(ask):
        return calculate("subtract", answers[0], answers[1], index.usual_scale)
    if span.kind not in ("sum", "average"):
        return None
    both = total(answers, index.usual_scale)
    return calculate("divide", both, constant(2)) if span.kind == "average" else both


def _with_subject(before: Node, item: Item, reading: Reading, index: Index) -> Node:
    """ "And Japan?" keeps the item, and "And operating income?" the segment."""
    if isinstance(before, Span):
        return before._replace(node=_with_subject(_main_reading(before.node), item, reading, index))
    if isinstance(before, Operation):
        return before._replace(first=_with_subject(_main_reading(before.first), item, reading, index))
    if not isinstance(before, Item):
        return item
    old, new = (index.glossary.wording(own.text, reading.optional) for own in (before, item))

    def kept(stems: Words) -> list[str]:
        return [word for word in re.findall(r"[\w&.]+", before.text) if index.glossary.words(word) & stems - SOFT]

    if new.required <= SCENARIOS:
        return item._replace(text=f"{item.text} {before.text}")
    if old.concept and not new.concept:
        # "And software?" keeps a region, as some row has both.
        rows = (entry.parts for entry in index.candidates(new.required, None) if new.required in entry.parts)
        beside = frozenset().union(*(part for parts in rows for part in parts if part <= old.rest))
        return Either((item._replace(text=" ".join([item.text, old.concept.name, *kept(old.rest & beside)])), item))
    if (
        old.concept
        and not new.rest
        and not re.search(r"total|consolidated|overall|company|unadjusted|reported|actual|gaap", item.text)
    ):
        return item._replace(text=" ".join([item.text, *kept(old.rest)]))
    return item


def _series(earlier: Sequence[Turn]) -> tuple[Period, ...]:
    """The periods of the last turns that asked for the same thing."""

    def subject(turn: Turn) -> object:
        return [item.label() for item, _ in turn.answer.trace.sources] if turn.answer else turn.node

    periods: list[Period] = []
    for turn in reversed(earlier):
        is_same = turn.node == earlier[-1].node or subject(turn) == subject(earlier[-1])
        if not is_same or turn.node is None or span_of(turn.node) or not turn.period or turn.period in periods:
            break
        periods.insert(0, turn.period)
    return tuple(periods)


def _main_reading(node: Node) -> Node:
    readings = readings_of(node)
    return span_of(node) or (readings[0] if readings and isinstance(readings[0], Item) else node)
