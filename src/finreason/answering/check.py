"""Holds a model's answer to what the rules are held to: its sources must account for the whole question."""

import re
from collections.abc import Sequence
from contextlib import suppress

from finreason.answering.calculator import Reading
from finreason.answering.entries import Entry
from finreason.answering.errors import NotFound
from finreason.answering.excerpt import Excerpt
from finreason.answering.grammar import without_cues
from finreason.answering.index import Index
from finreason.answering.proposal import Operand, Proposal
from finreason.answering.quantity import Quantity, Trace
from finreason.answering.words import MARKED, SCENARIOS, SOFT, Words
from finreason.documents.amounts import SCALE_NAMES
from finreason.documents.facts import Fact, LineItem, Origin, Place
from finreason.documents.fiscal import Period
from finreason.program.execute import read_cell
from finreason.program.syntax import InvalidProgram, size_of

# Of the question's words. People say more than a row's name does.
MOST_UNMET = 1 / 3

_ASKS_FOR_SHARE = re.compile(r"percent|%|\brate|share of|portion|margin|grow|return")


def checked(proposal: Proposal, excerpt: Excerpt, reading: Reading, index: Index) -> Quantity:
    """Raises `NotFound`."""
    sources = [_typed(operand, excerpt, index) for operand in proposal.operands]
    _check_periods([fact for _, fact in sources], [entry for entry, _ in sources], reading.timing.periods, index)
    unmet = _unmet_words([entry for entry, _ in sources], reading, index, is_lookup=proposal.term.is_number)
    amounts = [fact for entry, fact in sources if not entry.item.is_unitless and not fact.number.endswith("%")]
    term, scales = proposal.term, {fact.scale for fact in amounts if fact.scale}
    converts = any(leaf.text.startswith("const_1000") for leaf in term.leaves())
    if len(scales) > 1 and not converts:
        raise NotFound(f"The model mixed numbers in {' and '.join(SCALE_NAMES[own] for own in sorted(scales))}.")
    is_ratio = term.text in ("divide", "greater") and not (
        term.parts[1].is_number and term.parts[1].text.startswith("const_")
    )
    is_amount = bool(amounts) and not is_ratio and not converts and term.text != "multiply"
    is_share = (not amounts and bool(sources) and sources[0][1].number.endswith("%")) or (
        term.text == "divide" and bool(_ASKS_FOR_SHARE.search(reading.question.ask))
    )
    trace = Trace(tuple((entry.item, fact) for entry, fact in sources), cost=unmet)
    scale = max(scales, default=amounts[0].scale if amounts else 0)
    return Quantity(term, is_amount, scale, amounts[0].currency if is_amount else None, is_share, trace)


def _typed(operand: Operand, excerpt: Excerpt, index: Index) -> tuple[Entry, Fact]:
    """A number that the reader took for no fact, as one in a header, keeps the words that the model saw."""
    words, size = index.glossary.words, None
    with suppress(InvalidProgram):
        size = abs(read_cell(operand.number.replace("%", "")))
    passage = next((own for own in excerpt.sentences if own.text == operand.sentence), None)
    entries = index.stated_in(passage) if passage else () if operand.sentence else excerpt.entries
    found = [(entry, fact) for entry in entries for fact in entry.item.facts if size_of(fact.number) == size]
    if found:
        return max(
            found,
            key=lambda own: (
                own[1].row == operand.row,
                len(words(own[1].row) & words(operand.row)),
                len(words(own[1].column) & words(operand.column)),
            ),
        )
    item = LineItem(operand.row, (), (), Origin(sentence=operand.sentence), passage.place if passage else Place())
    fact = Fact(operand.number, None, None, None, operand.row, operand.column)
    return Entry(
        item, [words(operand.row)], words(f"{operand.column} {operand.sentence or ''}"), frozenset(), None
    ), fact


def _check_periods(facts: list[Fact], entries: list[Entry], named: Sequence[Period], index: Index) -> None:
    """A change may also use the period before."""
    dated = [(fact.period, entry) for fact, entry in zip(facts, entries, strict=True) if fact.period]
    name = index.document.calendar.name
    for period in named:
        ending = [(own, entry) for own, entry in dated if own.end == period.end]
        is_met = any(
            own.months == period.months or min(own.months, period.months) <= 0 or entry.item.is_balance
            for own, entry in ending
        )
        is_undated = (
            len(dated) < len(facts)
            and period.months in (0, 12)
            and index.mentions(str(index.document.calendar.year_of(period.end)))
        )
        if not is_met and not is_undated and facts:
            raise NotFound(f"The model's numbers are not those of {name(period)}.")
    ends = [period.end for period in named]
    for own, _ in dated if named else ():
        if not min(ends) - 12 <= own.end <= max(ends) + 12:
            raise NotFound(f"The model used a number of {name(own)}.")


def _unmet_words(entries: list[Entry], reading: Reading, index: Index, *, is_lookup: bool) -> float:
    glossary = index.glossary
    wording = glossary.wording(without_cues(reading.question.ask), reading.optional)
    known: Words = frozenset().union(*(words for own in entries for words in (*own.parts, own.near, own.far, own.tail)))
    concept, asked = wording.concept, wording.required - SOFT
    is_named = concept and (
        concept.is_measure
        or any(set(own) - SOFT <= known for own in concept.synonyms)
        or any(concept in (own.concept, own.whole) for own in entries)
    )
    unmet = (wording.rest - SOFT if is_named else asked) - known
    # Another row's name is no mere figure of speech.
    elsewhere = {word for word in unmet if index.names_a_row(word)}
    if entries and (
        unmet & (reading.names | SCENARIOS) or len(unmet) + len(elsewhere) > MOST_UNMET * len(asked) + 0.01
    ):
        raise NotFound("The model's numbers do not match all that the question names.")
    every = glossary.words(reading.question.ask)
    for entry in entries if asked else ():
        is_other = entry.concept and not any(set(own) - SOFT <= every for own in entry.concept.synonyms)
        is_marked = not entry.item.origin.sentence and frozenset().union(*entry.parts) & MARKED - every
        if (
            (is_lookup and (is_other or is_marked))
            or frozenset().union(*entry.parts) & SCENARIOS - every
            and not entry.item.origin.sentence
        ):
            raise NotFound(f'The model took "{entry.item.label()}", which is another thing.')
    return len(unmet) / max(len(asked), 1)
