"""Answers a question by rule: parses it, fills in what earlier questions gave, and calculates."""

import re

from finreason.answering.calculator import Calculator, Reading
from finreason.answering.company import Company
from finreason.answering.errors import Cause, NotFound
from finreason.answering.expression import Item, Span, span_of, undated
from finreason.answering.follow_up import Turn, followed_up
from finreason.answering.grammar import Parser
from finreason.answering.index import Index
from finreason.answering.quantity import Quantity, calculate, common_currency, constant
from finreason.answering.question import Question, capitalised, question_of
from finreason.answering.timing import Timer
from finreason.answering.words import ESTIMATE, HOW_MANY, SCENARIOS, SHARE, stemmed
from finreason.documents.amounts import SCALE_NAMES

# The parser's own marks.
_PLAIN = str.maketrans({"\u2019": "'"} | dict.fromkeys('§¶‡~#\u201c\u201d"', " "))
_ADDED = stemmed("added")
_CENTS = re.compile(r"(?i)\b(?:cents|pence)\b|\([cp]\)")
_FORESEEN = re.compile(r"^(?!.*\b(?:was|were|did|had|actual\w*|reported)\b)")
_ASKS_FOR_SHARE = re.compile(rf"\bwhat {SHARE} (?:is|was|of|did|does)\b|\bas an? {SHARE} of\b|\bin relation to\b")


class Rules:
    def __init__(self, index: Index, company: Company) -> None:
        self._index, self._company, self._calendar = index, company, index.document.calendar
        self.turns: list[Turn] = []

    def read(self, text: str) -> Reading:
        text, optional = self._company.without_name(" ".join(text.translate(_PLAIN).split()))
        # A word of the file's name may tell its rows apart.
        optional -= {word for word in optional - self._company.words if self._index.names_a_row(word, longest=2)}
        names = capitalised(text, self._index.glossary) - optional
        # "How many were added?" is not how many there are.
        names |= self._index.glossary.words(text) & _ADDED if HOW_MANY.search(text.lower()) else set()
        timer = Timer(self._calendar, self._index.periods, self.turns[-1].period if self.turns else None)
        timing = timer.timing(text.lower())
        question = question_of(timing.text, self._index.glossary, names, optional)
        # A span may run from actual figures into estimates.
        scenarios = self._index.glossary.words(" ".join([*timing.scenarios, question.ask])) & SCENARIOS
        if timing.periods[1:] and ESTIMATE in scenarios:
            optional |= scenarios
        else:
            question.ask = " ".join([question.ask, *timing.scenarios])
        # "EBITDA in 2030?" may have an estimate where the file has nothing else, and "What was it?" may not.
        optional |= {ESTIMATE} if timing.periods and not scenarios and _FORESEEN.match(text.lower()) else set()
        return Reading(question, timing, optional, names)

    def plan(self, reading: Reading) -> Turn:
        question, timing, ask = reading.question, reading.timing, reading.question.ask
        if "§" not in ask + question.last_step and (
            dated := re.findall(r"§\d+(?:[^§]{1,24}§\d+)*", " ".join(question.asides))
        ):
            periods = re.findall(r"§\d+", dated[0])
            ask += " in " + (" to " if re.search(r" (?:to|through|-) ", dated[0]) else " and ").join(periods)
        ask = re.sub(rf"^(?:and )?(?=as an? (?:{SHARE}|%|share) of)", "that ", ask)
        node = Parser(timing.periods, wants_percent=question.wishes.is_percent).parse(ask, question.last_step)
        if "ratio" in ask and any(own.is_inline for own in question.definitions) and not span_of(node):
            # Its name may look like a calculation, as "book-to-bill ratio" does.
            node = Item(re.sub(r"§\d+", " ", ask))
        named = [timing.periods[int(at)] for at in re.findall(r"§(\d+)", ask)] or timing.periods
        node = undated(node) if len(set(named)) == 1 else node
        if (
            timing.length
            and not span_of(node)
            and not timing.names_a_change
            and not re.search(r"\b(?:total|over|across)\b", ask)
        ):
            raise NotFound("It names several periods; ask for one, or for their change, sum or average.")
        if not span_of(node) and (timing.names_a_change or timing.length):
            node = Span("growth", node, tuple(named[:2])) if timing.names_a_change else Span("sum", node)
        turn = Turn(reading, node, max(named, key=lambda own: own[:2], default=None))
        return followed_up(turn, self.turns, self._index) if self.turns else turn

    def answer(self, turn: Turn) -> Quantity:
        assert turn.reading and turn.node is not None
        earlier, ask = [own.answer for own in self.turns[-1:]], turn.reading.question.ask
        result = turn.answer or Calculator(self._index, turn.reading, earlier).answer(turn.node, turn.period)
        _check_kind(result, turn.reading.question)
        used = [fact.period for _, fact in result.trace.sources if fact.period]
        named = {turn.reading.timing.periods[int(at)].end for at in re.findall(r"§(\d+)", ask)}
        if len(named) > 1 and len({own.end for own in used}) == 1 and not re.search(r"\b(?:due|expected)\b", ask):
            raise NotFound("It names several periods, and the rules find a use for only one.")
        qualifiers = " ".join(name for item, _ in result.trace.sources for name in item.qualifiers)
        if ESTIMATE in self._index.glossary.words(qualifiers) - self._index.glossary.words(ask):
            result = result.noted("It rests on an estimate.").doubted("estimate")
        is_new = not any(own and set(own.trace.sources) & set(result.trace.sources) for own in earlier)
        if used and not turn.period and self._index.periods[1:] and is_new and not span_of(turn.node):
            if re.search(r"\b(?:annual|yearly)\b(?! recurring)", ask) and all(0 < own.months < 12 for own in used):
                raise NotFound("It has this only for a part of a year.", Cause.NO_PERIOD, is_final=True)
            name = self._calendar.name(max(used, key=lambda own: own[:2]))
            result = result.noted(f"The question names no period; this is for {name}.").doubted("undated")
        asks_for_quarter = any(own.months == 3 and not own.day for own in turn.reading.timing.periods)
        if self._calendar.is_assumed and asks_for_quarter and any(own.day for own in used):
            result = result.noted("The file does not say when its fiscal year ends; calendar quarters are taken.")
        return self.in_units(result, turn.reading.question)

    def in_units(self, result: Quantity, question: Question) -> Quantity:
        wishes = question.wishes
        common_currency(result.currency, wishes.currency)
        if not (result.is_amount or result.is_share or result.label) and (wishes.is_cents or wishes.currency):
            is_cents = any(_CENTS.search(f"{fact.row} {fact.column}") for _, fact in result.trace.sources)
            if is_cents != wishes.is_cents:
                result = calculate("divide" if is_cents else "multiply", result, constant(100))
        if wishes.is_unsigned and result.term.result not in ("yes", "no") and not result.label and result.value < 0:
            result = result.negated()
        if not result.is_amount:
            in_points = wishes.is_basis_points and calculate("multiply", result, constant(10_000))._replace(
                is_share=False
            )
            return in_points or result._replace(is_share=result.is_share or wishes.is_percent)
        if wishes.scale is None:
            return result
        if result.scale is None:
            # A dataset's page has often lost the line that states it.
            if (scale := wishes.scale if self._index.document.record else self._index.likely_scale) is None:
                asked = SCALE_NAMES.get(wishes.scale, "units")
                raise NotFound(
                    f"It states no scale, so {result.term.result:,} cannot be put in {asked}.", Cause.IMPOSSIBLE
                )
            note = f"The file states no scale; its numbers are taken to be in {SCALE_NAMES.get(scale, 'units')}."
            result = result._replace(scale=scale).noted(note).doubted("scale")
        return result.in_scale(wishes.scale)


def _check_kind(result: Quantity, question: Question) -> None:
    """A question that was only half understood still finds some number."""
    if result.term.is_number and not result.trace.sources:
        raise NotFound("It names no line item.")
    if re.match(r"why\b", question.ask):
        raise NotFound("It asks for a reason, and only numbers are given.", is_final=True)
    if result.label or result.is_year:
        return
    if re.search(r"\b(?:which|in what) (?:fiscal )?(?:year|quarter|month)\b", question.ask):
        raise NotFound("The rules can name only the period of a highest or a lowest figure.", is_final=True)
    if result.is_amount and (question.wishes.is_percent or _ASKS_FOR_SHARE.search(question.ask)):
        raise NotFound("It asks for a share, and the rules cannot tell of what.")
