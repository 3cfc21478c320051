"""Holds a model's answer to what the rules are held to: its sources must account for the whole question."""

import re
from collections.abc import Sequence
from contextlib import suppress
from functools import reduce
from itertools import pairwise

from finreason.answering.calculator import Reading
from finreason.answering.entries import Entry
from finreason.answering.errors import NotFound
from finreason.answering.excerpt import Excerpt
from finreason.answering.grammar import cue_in, without_cues
from finreason.answering.index import Index
from finreason.answering.proposal import Operand, Proposal
from finreason.answering.quantity import Quantity, Trace, common_currency
from finreason.answering.question import Question
from finreason.answering.words import ADJUSTED, HOW_MANY, MARKED, SCENARIOS, SOFT, Words, are_opposed
from finreason.documents.amounts import SCALE_NAMES
from finreason.documents.facts import Fact, LineItem, Origin, Place
from finreason.documents.fiscal import Period
from finreason.pointer.terms import Term
from finreason.program.execute import read_cell
from finreason.program.syntax import InvalidProgram, size_of

# Of the question's words, on a dataset's record, as its questions say much that no row does. In any other file, none.
MOST_UNMET = 0.67

_AFTER_A_PREPOSITION = re.compile(r"\b(?:in|from|for|at|outside) (?:the |its )?(?!relation|terms)([a-z]+)")
_SHOWN_AS_PERCENT = re.compile(r"percent|%|\brate|share of|portion|margin|grow|return")
_LAST_OPERATIONS = {
    "change": ("subtract",),
    "growth": ("divide", "subtract"),
    "average": ("divide", "table_average"),
    "cagr": ("subtract",),
}

type Sources = list[tuple[Entry, Fact]]


def checked(
    proposal: Proposal, excerpt: Excerpt, reading: Reading, index: Index, earlier: Sequence[Quantity]
) -> Quantity:
    """Raises `NotFound`. A number from an earlier answer keeps that answer's sources and doubts."""
    term, trace = proposal.term, Trace(model_confidence=proposal.confidence)
    sources = [_typed(operand, excerpt, index) for operand in proposal.operands]
    reused = {leaf.text for leaf in term.leaves() if leaf.fact is None and not leaf.text.startswith("const_")}
    for answer in earlier:
        numbers = {leaf.text for leaf in answer.term.leaves() if not leaf.text.startswith("const_")}
        if numbers and numbers <= reused:
            trace = trace.then(answer.trace._replace(definitions=(), notes=(), cost=0))
            sources += [(index.entry_of(item), fact) for item, fact in answer.trace.sources]
    if not sources and term.is_number:
        raise NotFound("The model gave a number that is not in the report.")
    if term.is_number and sources[0][1].currency and HOW_MANY.search(reading.question.ask):
        raise NotFound("The model gave an amount of money for a count.")
    _check_periods(sources, len(proposal.operands), reading.timing.periods, index)
    if not index.document.record:
        _check_operation(term, reading.question)
    is_new = bool(proposal.operands) or term.is_number
    unmet = _unmet_words([entry for entry, _ in sources], reading, index, is_lookup=term.is_number, is_new=is_new)
    doubts = frozenset(() if index.document.record else {"unfamiliar"})
    trace = Trace(tuple((entry.item, fact) for entry, fact in sources), doubts=doubts, cost=unmet).then(trace)
    return _with_units(term, sources, reading.question.ask)._replace(trace=trace)


def _check_operation(term: Term, question: Question) -> None:
    kind = cue.kind if (cue := cue_in(question.ask)) else None
    kind = "growth" if kind == "change" and question.wishes.is_percent else kind
    if kind in _LAST_OPERATIONS and term.text not in _LAST_OPERATIONS[kind]:
        raise NotFound(f"The model's calculation is no {kind}.")


def _typed(operand: Operand, excerpt: Excerpt, index: Index) -> tuple[Entry, Fact]:
    """A number that the reader took for no fact, as one in a header, keeps the words that the model saw."""
    words, size = index.glossary.words, None
    with suppress(InvalidProgram):
        size = abs(read_cell(operand.number.replace("%", "")))
    said = (own for own in excerpt.sentences if operand.sentence and words(own.text) == words(operand.sentence))
    passage = next(said, None)
    entries = index.stated_in(passage) if passage else () if operand.sentence else excerpt.entries

    def likeness(source: tuple[Entry, Fact]) -> tuple[bool, int, bool]:
        fact = source[1]
        return fact.row == operand.row, len(words(fact.row) & words(operand.row)), fact.column == operand.column

    if found := [(entry, fact) for entry in entries for fact in entry.item.facts if size_of(fact.number) == size]:
        return max(found, key=likeness)
    origin = Origin(operand.sentence or "", sentence=operand.sentence)
    item = LineItem(operand.row, (), (), origin, passage.place if passage else Place())
    entry = Entry(item, [words(operand.row)], words(f"{operand.column} {operand.sentence or ''}"))
    return entry, Fact(operand.number, None, None, None, operand.row, operand.column)


def _check_periods(sources: Sources, new: int, named: Sequence[Period], index: Index) -> None:
    """The first `new` sources are from the report. A change may leave its first period unsaid."""
    calendar, dated = index.document.calendar, [(entry, fact.period) for entry, fact in sources if fact.period]
    for period in named if sources else ():
        ending = [(entry, own.months) for entry, own in dated if own.end == period.end]
        is_met = any(
            months == period.months or min(months, period.months) <= 0 or e.item.is_balance for e, months in ending
        )
        # The reader may have missed a year that a sentence or a title states.
        year = str(calendar.year_of(period.end))
        texts = (
            f"{fact.row} {fact.column} {entry.item.origin.caption}"
            for entry, fact in sources
            if not fact.period or entry.item.origin.sentence
        )
        is_undated = len(dated) < len(sources) and index.document.record and index.mentions(year)
        if not is_met and not is_undated and not (period.months in (0, 12) and any(year in text for text in texts)):
            raise NotFound(f"The model's numbers are not those of {calendar.name(period)}.")
    ends = [period.end for period in named]
    for own in filter(None, (fact.period for _, fact in sources[:new])) if len(named) > (len(sources) > 1) else ():
        if not min(ends) - 12 <= own.end <= max(ends) + 12:
            raise NotFound(f"The model used a number of {calendar.name(own)}.")


def _unmet_words(entries: list[Entry], reading: Reading, index: Index, *, is_lookup: bool, is_new: bool) -> float:
    """The share of the question's words that the sources lack. None of them may be one that qualifies.

    A calculation on earlier answers alone, which is not `is_new`, may be called anything.
    """
    words, ask = index.glossary.words, reading.question.ask
    wording = index.glossary.wording(without_cues(ask), reading.optional, reading.names)
    concept, asked, said = wording.concept, wording.required - SOFT, words(ask)
    known: Words = frozenset().union(
        *(own for entry in entries for own in (*entry.parts, entry.near, entry.far - {ADJUSTED}, entry.tail))
    )
    is_named = any(own - SOFT <= known for own in wording.spellings) or any(
        concept in (e.concept, e.whole) for e in entries
    )
    unmet = (wording.rest - SOFT if is_named else asked) - known
    # A dataset's record is one page, all of whose text is about its table.
    if index.document.record:
        unmet = frozenset(word for word in unmet if index.names_a_row(word) or not index.mentions(word))
    qualifying = reading.names | SCENARIOS | words(" ".join(_AFTER_A_PREPOSITION.findall(ask)))
    if concept:
        pairs = pairwise(map(words, ask.split()))
        qualifying = qualifying.union(
            wording.spellings[0], *(first for first, second in pairs if second & wording.spellings[0])
        )
    most = MOST_UNMET if index.document.record else 0
    weight = len(unmet) + sum(map(index.names_a_row, unmet))
    if entries and (unmet & qualifying or (is_new and weight > most * len(asked))):
        raise NotFound("The model's numbers do not match all that the question names.")
    if is_lookup and "per share" in ask and not (index.document.record or entries[0].item.is_unitless):
        raise NotFound("The model's number is not one per share.")
    # The rules know the glossary's names better.
    if is_lookup and concept and not index.document.record and concept not in (entries[0].concept, entries[0].whole):
        raise NotFound(f"The model's number is not known to be {concept.name}.")
    for entry in (own for own in entries if asked and not own.item.origin.sentence):
        is_another = entry.concept and not any(set(own) - SOFT <= said for own in entry.concept.synonyms)
        # As one company's row is, where the question names none.
        name = entry.parts[0] - SOFT
        is_another = is_another or (bool(name) and not (name & said or entry.concept or index.document.record))
        marks = frozenset().union(*entry.parts) & MARKED - said
        is_opposed = are_opposed(said, frozenset().union(*entry.parts))
        if marks & SCENARIOS or is_opposed or (is_lookup and (is_another or marks)):
            raise NotFound(f'The model took "{entry.item.label()}", which is another thing.')
    return len(unmet) / max(len(asked), 1)


def _with_units(term: Term, sources: Sources, ask: str) -> Quantity:
    amounts = [fact for entry, fact in sources if not entry.item.is_unitless and not fact.number.endswith("%")]
    currency = reduce(common_currency, [fact.currency for fact in amounts] or [None])
    scales = {fact.scale for fact in amounts if fact.scale}
    converts = any(leaf.text.startswith("const_1000") for leaf in term.leaves())
    if len(scales) > 1 and not converts:
        raise NotFound(f"The model mixed numbers in {' and '.join(SCALE_NAMES[own] for own in sorted(scales))}.")
    is_ratio = term.text in ("divide", "greater") and not term.parts[1].text.startswith("const_")
    if amounts and not (is_ratio or converts or term.text == "multiply"):
        return Quantity(term, True, max(scales, default=amounts[0].scale), currency)
    is_percent = bool(sources) and all(fact.number.endswith("%") for _, fact in sources) and not is_ratio
    return Quantity(term, is_share=is_percent or (term.text == "divide" and bool(_SHOWN_AS_PERCENT.search(ask))))
