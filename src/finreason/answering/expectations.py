"""Where a person expects another answer than the datasets' programs would give."""

import re
from contextlib import suppress

from finreason.answering.model.search import Guess
from finreason.answering.programs.terms import Term, apply, number
from finreason.answering.reading.page import Page
from finreason.data.evidence.facts import years_in
from finreason.program.syntax import InvalidProgram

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


def with_year_named(question: str, last_years: set[int | None]) -> str:
    """Spells out "the year before", where the last answer was of one year."""
    year, *others = last_years or {None}
    if year is None or others or years_in(question):
        return question
    return _OTHER_YEAR.sub(lambda m: f"{m['after'] or 'in '}{year - 1 if m['earlier'] else year + 1}", question)


def as_expected(guesses: list[Guess], question: str, page: Page) -> list[Guess]:
    """Numbers keep their signs, changes run forward in time, and programs of the wrong kind give way."""
    signed = []
    for term, probability in guesses:
        # A program with the constant 100 converts its percentages itself.
        converts = any(leaf.text == "const_100" for leaf in term.leaves())
        with suppress(InvalidProgram):
            written = _as_written(term, page, keep_percent=not converts)
            signed.append(Guess(_forward_in_time(written, question, page), probability))
    signed = signed or guesses
    fitting = [guess for guess in signed if _fits(guess.term, question, page)]
    if not fitting:
        return [Guess(term, 0) for term, _ in signed]
    # What the others had is not theirs for certain, so they get half of it.
    freed = sum(guess.probability for guess in signed) / sum(guess.probability for guess in fitting) - 1
    return [Guess(term, probability * (1 + freed / 2)) for term, probability in fitting]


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
