"""Finds the number that a wording and a period name, or says what is missing."""

import heapq
import re
from collections import defaultdict
from collections.abc import Sequence
from statistics import mode
from typing import NamedTuple

from finreason.answering.entries import Entry
from finreason.answering.errors import Cause, NotFound
from finreason.answering.glossary import Wording
from finreason.answering.index import Index
from finreason.answering.matching import IN_NOTES, IN_PROSE, TIE, Match, Matcher, by_cost
from finreason.answering.series import ALL_TIME, Signed, agree, derived, is_daily, latest, size_of, stated_for
from finreason.answering.wishes import Wishes
from finreason.answering.words import MARKED, SOFT, tokens_of
from finreason.documents.amounts import narrowed
from finreason.documents.companies import LEGAL_FORM
from finreason.documents.facts import Fact
from finreason.documents.fiscal import DAY, Period
from finreason.errors import list_some
from finreason.periods import YEAR_PATTERN

# What a match costs for a qualifier that was not asked for, and how much more than the best one it may cost.
QUALIFIED, REACH = 0.8, 1.6
# A match within this of the best one casts doubt on it.
NEAR = 0.6
NEAREST = 4
MOST_PARTS = 2000

_NO_PART = re.compile(rf"(?i)total|\b{LEGAL_FORM}\.?$")
_PRESENT = re.compile(r"\b(?:has|have|employs?|operates?|owns?|our) (?:approximately |about |over |some )?\d")
_FLOW = re.compile(
    r"(?i)revenue|sales|income|expens|cost|profit|loss|earning|paid|payment|purchase|proceeds|flow|spend|sold"
)
_NO_FLOW = re.compile(
    r"(?i)deferred|accru|accumul|retained|payable|receivable|prepaid|unearned|growth|margin|average|\bper\b|rate|price"
)


class Found(NamedTuple):
    facts: list[tuple[int, Entry, Fact]]  # to add, or with -1 to subtract
    match: Match
    doubts: frozenset[str]
    note: str | None


class _Candidate(NamedTuple):
    match: Match
    facts: Signed

    def equals(self, other: _Candidate) -> bool:
        return size_of(self.match.entry, self.facts).is_close(size_of(other.match.entry, other.facts))


class Search:
    def __init__(self, index: Index, wishes: Wishes) -> None:
        self._currency = wishes.currency
        self._index, self._calendar, self._matcher = index, index.document.calendar, Matcher(index, wishes.statements)

    def find(self, wording: Wording, period: Period | None, *, in_prose: bool = True) -> Found:
        """With no period, the latest. Sentences are read only where no table fits well."""
        matches = self._matcher.matches(wording)
        try:
            found = self._among(matches, wording, period)
            if found.match.cost < IN_PROSE + TIE or not in_prose:
                return found
        except NotFound as error:
            if not in_prose or error.cause is Cause.AMBIGUOUS or not self._matcher.matches(wording, in_prose=True):
                raise
        return self._among(by_cost([*matches, *self._matcher.matches(wording, in_prose=True)]), wording, period)

    def _among(self, matches: list[Match], wording: Wording, period: Period | None) -> Found:
        if not matches:
            raise self._missing(wording)
        tables = defaultdict(list)
        for match in matches:
            tables[match.entry.item.origin].append(match)
        # A qualifier that nothing else in its table differs by does not make a part.
        alone = [own[0] for own in tables.values() if len(own) == 1 and self._is_harmless(own[0])]
        wholes = [match for match in matches if not match.unasked]
        usable = by_cost([*wholes, *(own._replace(wording_cost=own.wording_cost + QUALIFIED) for own in alone)])
        if not usable:
            return self._sum_of_parts(tables[matches[0].entry.item.origin], wording, period)
        usable = [match for match in usable if match.cost <= usable[0].cost + REACH]
        period = period or self._default_period(usable[0].entry, wording)
        for read in (self._stated, self._derived):
            candidates = [_Candidate(own, facts) for own in usable if (facts := read(own.entry, wording, period))]
            for candidate in candidates[:20]:
                # A better match lacks the period. This one may fill in only if it is the same thing.
                match = candidate.match
                better = [own for own in usable[:6] if own.cost < match.cost - 2 * TIE]
                verdicts = {agree(own.entry, match.entry) for own in better}
                is_far = match.entry.parts[0] and any(
                    own.wording_cost < match.wording_cost - IN_NOTES for own in better
                )
                if True in verdicts or not (False in verdicts or is_far):
                    return self._chosen(candidate, candidates, wording, is_unchecked=verdicts == {None})
        raise self._lacks_period(usable, period)

    def _default_period(self, entry: Entry, wording: Wording) -> Period | None:
        """The latest, but a ledger's total is of all its days."""
        last = latest(entry, self._calendar)
        is_total = last and last.months == DAY and "total" in wording.text.split() and _FLOW.search(entry.item.label())
        return ALL_TIME if is_total else last

    def _is_harmless(self, match: Match) -> bool:
        is_marked = any(self._index.glossary.words(own) & MARKED or re.search(r"\d", own) for own in match.unasked)
        return bool(match.unasked) and match.entry.item.name not in match.unasked and not is_marked

    def _chosen(self, best: _Candidate, candidates: list[_Candidate], wording: Wording, *, is_unchecked: bool) -> Found:
        """Of equals that differ: that which most others confirm, the longer series, or that named to the letter."""
        asked, candidates = set(tokens_of(wording.text)), [best, *(own for own in candidates[:40] if own is not best)]

        def support(own: _Candidate) -> tuple[int, float, int, bool]:
            item, votes = own.match.entry.item, sum(map(own.equals, candidates))
            return votes, -round(own.match.cost, 3), min(len(item.facts), 3), set(tokens_of(item.name)) <= asked

        tied = [own for own in candidates if abs(own.match.cost - best.match.cost) <= TIE]
        if not all(map(best.equals, tied)):
            best = max(tied, key=support)
        if (rivals := [own for own in tied if not own.equals(best)]) and max(map(support, rivals)) == support(best):
            raise _ambiguous([own.match for own in (best, *rivals)])
        match, facts = best
        if len({fact.period for _, fact in facts}) < len(facts) and not is_daily(facts[0][1]):
            values = [f'{fact.number} (column "{fact.column}")' for _, fact in facts]
            raise NotFound(f'"{match.entry.item.label()}" could be any of {list_some(values)}.', Cause.AMBIGUOUS)
        is_contested = any(own.match.cost < match.cost + NEAR and not own.equals(best) for own in candidates)
        doubts = {
            "rival": bool(rivals),
            "near_rival": is_contested and match.cost > IN_NOTES / 2,
            "unchecked": is_unchecked or (bool(match.entry.item.origin.sentence) and not facts[0][1].period),
            "assumed": len(facts) > 1 and is_daily(facts[0][1]),
            "qualified": bool(match.unasked),
            "record": bool(self._index.document.record),
            "prose": bool(match.entry.item.origin.sentence),
            "notes": not match.is_in_statements and not match.entry.item.origin.sentence,
        }
        note = f"The file has no figure for this period; it is derived from {len(facts)} others." if facts[1:] else None
        signed = [(sign, match.entry, fact) for sign, fact in facts]
        return Found(signed, match, frozenset(name for name, holds in doubts.items() if holds), note)

    def _sum_of_parts(self, parts: list[Match], wording: Wording, period: Period | None) -> Found:
        first, concept = parts[0], wording.concept
        item, period = first.entry.item, period or self._default_period(first.entry, wording)
        found = [
            self._stated(p.entry, wording, period) or self._derived(p.entry, wording, period)
            for p in parts[:MOST_PARTS]
        ]
        if not any(found):
            raise self._lacks_period(parts, period)
        names = [", ".join(part.unasked) for part in parts]
        adds_up = concept.is_money if concept else bool(_FLOW.search(item.label()))
        are_alike = (
            len({(part.wording_cost, len(part.unasked)) for part in parts}) == 1 and 1 < len(parts) <= MOST_PARTS
        )
        are_plain = not any(
            self._index.glossary.words(own) & MARKED - {"other"} or _NO_PART.search(own) for own in names
        )
        are_clear = is_daily(item.facts[0]) or all(0 < len(own) == len({f.period for _, f in own}) for own in found)
        is_whole_table = item.origin.has_parts and (item.origin.is_primary or not self._index.has_statements)
        if not (adds_up and are_alike and are_plain and are_clear and is_whole_table) or item.is_unitless:
            raise _ambiguous(parts)
        facts = [(sign, part.entry, fact) for part, own in zip(parts, found, strict=True) for sign, fact in own]
        return Found(
            facts, first, frozenset({"assumed"}), f"The file has no total; this is the sum of {list_some(names)}."
        )

    def _stated(self, entry: Entry, wording: Wording, period: Period | None) -> Signed:
        """Several, where the line item has figures for the period that differ."""
        if period is None:
            facts = [fact for fact in entry.item.facts if fact.period is None]
        else:
            is_balance, is_flow = _nature(entry, wording)
            facts = stated_for(entry.item.facts, period, self._calendar, is_balance=is_balance, is_flow=is_flow)
        if period and self._is_of_the_present(entry, period):
            facts = entry.item.facts[:1]
        # A column may repeat another in a second currency.
        if len({fact.currency for fact in facts}) > 1:
            wanted = self._currency or mode(fact.currency for fact in entry.item.facts)
            facts = [fact for fact in facts if narrowed(wanted, fact.currency) == fact.currency] or facts
        distinct = list({fact.number: fact for fact in reversed(facts)}.values())
        return [(1, fact._replace(period=period) if distinct[1:] else fact) for fact in distinct]

    def _is_of_the_present(self, entry: Entry, period: Period) -> bool:
        """A sentence in the present tense, without a date, speaks of the end of the report's last period."""
        sentence, held = entry.item.origin.sentence, self._index.periods
        is_undated = sentence and _PRESENT.search(sentence) and not re.search(YEAR_PATTERN, sentence)
        return bool(is_undated and held and period.end == held[-1].end)

    def _derived(self, entry: Entry, wording: Wording, period: Period | None) -> Signed:
        item, (is_balance, is_flow) = entry.item, _nature(entry, wording)
        if concept := entry.concept or entry.whole:
            adds_up = concept.adds_up
        else:
            adds_up = (is_flow or bool(_FLOW.search(item.label()))) and not _NO_FLOW.search(item.label())
        is_possible = adds_up and not is_balance and not item.is_unitless
        return derived(item.facts, period) if is_possible and period and period.months > 0 else []

    def _missing(self, wording: Wording) -> NotFound:
        index, required = self._index, wording.required
        typed = {word: token for token in tokens_of(wording.text) for word in index.glossary.words(token)}
        bare = wording._replace(required=wording.spellings[0], rest=frozenset())
        nearest = [match.entry for match in self._matcher.matches(bare)[:NEAREST]] if wording.concept else []
        similar = [entry for entry in index.candidates(required, None) if entry.parts[0] & required]
        nearest += heapq.nlargest(
            20, similar, key=lambda own: len(own.parts[0] & required) / len(own.parts[0] | required)
        )
        labels = [f'"{label}"' for label in dict.fromkeys(entry.item.label() for entry in nearest)][:NEAREST]
        unknown = [word for word in sorted(wording.rest - SOFT) if not index.mentions(word)]

        def spelt(words: Sequence[str]) -> str:
            return " ".join(dict.fromkeys(token for word, token in typed.items() if word in words)) or " ".join(words)

        cause = (
            f'It does not mention "{spelt(unknown)}".' if unknown else f'No row matches "{spelt(sorted(required))}".'
        )
        # A model can make nothing of a name that the file lacks, or of a question that is mostly about something else.
        is_final = (bool(wording.concept and not wording.rest) and not similar) or 2 * len(unknown) > len(required)
        return NotFound(
            cause + f" The nearest rows are {', '.join(labels)}." * bool(labels), Cause.NO_ROW, is_final=is_final
        )

    def _lacks_period(self, matches: Sequence[Match], period: Period | None) -> NotFound:
        name, best = self._calendar.name, matches[0]
        facts = (fact for match in matches if match.cost <= best.cost + TIE for fact in match.entry.item.facts)
        held = {fact.period[:2]: fact.period for fact in facts if fact.period}
        nearest = sorted(heapq.nsmallest(NEAREST, held, key=lambda own: abs(own[0] - (period.end if period else 0))))
        others = (
            f"The nearest periods are {'; '.join(name(held[own]) for own in nearest)}." if held else "It has no date."
        )
        what = "The nearest sentence" if best.entry.item.origin.sentence else f'"{best.entry.item.label()}"'
        message = f"{what} has no figure for {name(period) if period else 'that period'}. {others}"
        return NotFound(
            message, Cause.NO_PERIOD, is_final=bool(held) and (best.cost < IN_NOTES or bool(best.entry.meaning))
        )


def _nature(entry: Entry, wording: Wording) -> tuple[bool, bool]:
    """Whether it is known to be a balance, and whether a flow."""
    is_as_asked = wording.rest <= SOFT or entry.item.origin.sentence
    concept = entry.concept or entry.whole or (wording.concept if is_as_asked else None)
    if concept and concept.statement:
        return concept.is_balance, not concept.is_balance
    is_balance = entry.item.is_balance or entry.statement == "balance"
    return is_balance, not is_balance and entry.statement is not None


def _ambiguous(matches: Sequence[Match]) -> NotFound:
    def described(entry: Entry) -> str:
        item = entry.item
        place = f"sheet {item.place.sheet}" if item.place.sheet else item.place.page and f"page {item.place.page}"
        heading = None if item.qualifiers else "".join(item.headings[:1])
        return f'"{item.label()[:100]}"' + "".join(f" ({own})" for own in (heading, place) if own)

    labels = list(dict.fromkeys(described(match.entry) for match in matches))
    if len(labels) == 1:
        return NotFound(
            f"It has only {labels[0]}, or several rows of that name.", Cause.AMBIGUOUS if matches[1:] else Cause.NO_ROW
        )
    return NotFound(f"It could be any of {list_some(labels)}; say which you mean.", Cause.AMBIGUOUS)
