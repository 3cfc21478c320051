"""How well each line item and each sentence fits a question's words."""

import re
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from finreason.answering.entries import Entry
from finreason.answering.glossary import Concept, Wording
from finreason.answering.index import Index
from finreason.answering.series import agree
from finreason.answering.words import (
    ADJUSTED,
    HOW_MANY,
    MARKED,
    RATES,
    SCENARIOS,
    SOFT,
    Words,
    are_opposed,
    stemmed,
    stems_of,
    tokens_of,
)
from finreason.documents.statements import Statement

# What a match costs for a word that only its headings or titles have, that it lacks, or that it has besides.
IN_HEADING, IN_TITLE, LACKS_SOFT, EXTRA, EXTRA_SOFT = 0.15, 0.4, 0.3, 0.4, 0.08
LACKS_HEAD = 0.7
# And for its place.
OTHER_STATEMENT, IN_NOTES, IN_PROSE = 0.25, 0.5, 1.0
# Matches that differ by no more are equals.
TIE = 0.07
# Enough to break a tie.
NUDGE = 0.1

_NEUTRAL = SOFT - stemmed("gross cost")
_ADDS_NOTHING = stemmed("other related net")
_NET_OF = stemmed("net after including excluding")
_DEALINGS = stemmed("purchase repayment issuance maturities gain payment revenue")
_MOVES = stemmed(
    "increase decrease grew growth decline rose fell change higher lower up down impact offset reduction addition"
)
_FORESEES, _AHEAD = stemmed("expects anticipates estimate"), stemmed("will plan future due")
_SCENARIO_TITLE = re.compile(r"(?i)^(?!.*actual).*(?:budget|forecast|forma|plan\b|estimat)")
_GROUP_TITLE = re.compile(r"(?i)consolidated|\bgroup\b|\btotal\b")


class Match(NamedTuple):
    entry: Entry
    wording_cost: float
    unasked: tuple[str, ...] = ()  # its qualifiers that the question does not name
    place_cost: float = 0

    @property
    def cost(self) -> float:
        return self.wording_cost + self.place_cost

    @property
    def is_in_statements(self) -> bool:
        return self.place_cost < IN_NOTES - NUDGE - TIE


class Matcher:
    def __init__(self, index: Index, statements: frozenset[Statement]) -> None:
        """`statements` are those that the question says to look in."""
        self._index, self._statements = index, statements
        self._found: dict[tuple[Wording, bool], list[Match]] = {}

    def matches(self, wording: Wording, *, in_prose: bool = False) -> list[Match]:
        """The best first."""
        if (wording, in_prose) not in self._found:
            search, best = self._in_prose if in_prose else self._in_tables, dict[Entry, Match]()
            for match in by_cost([match for own in (wording, *self._respelt(wording)) for match in search(own)]):
                best.setdefault(match.entry, match)
            self._found[wording, in_prose] = list(best.values())
        return self._found[wording, in_prose]

    def _respelt(self, wording: Wording) -> Iterator[Wording]:
        for pair in self._index.abbreviations if wording.rest else ():
            for own, other in (pair, pair[::-1]):
                if own <= wording.required | wording.optional and own & wording.rest:
                    yield wording._replace(required=wording.required - own | other, rest=wording.rest - own | other)

    def _in_tables(self, wording: Wording) -> Iterator[Match]:
        for entry in self._index.candidates(wording.rest - SOFT or wording.required, wording.concept):
            best = min(filter(None, self._readings(entry, wording)), key=lambda own: own.cost, default=None)
            if best and self._is_apt(entry, wording):
                lacks_head = bool(wording.head and entry.parts[0] - SOFT) and not any(
                    own & wording.head for own in entry.parts
                )
                yield Match(
                    entry, best.wording_cost + LACKS_HEAD * lacks_head, best.unasked, self._place_cost(entry, wording)
                )

    def _readings(self, entry: Entry, wording: Wording) -> Iterator[Match | None]:
        """By its concept, by that of the total which it is a part of, or by its words."""
        concept, spellings, said = wording.concept, wording.spellings, wording.required | wording.optional
        if entry.meaning and entry.concept is concept:
            # Of two rows with one meaning, that with the question's own name is the likelier.
            cost = 0.004 * min(entry.meaning.rank, 8) + 0.08 * (entry.parts[entry.named_by[0]] != spellings[0])
            yield _fit(entry, wording.rest, wording.optional, cost, named_by=entry.named_by)
            return
        synonyms = map(frozenset, entry.concept.synonyms if entry.concept else [()])
        if not (
            entry.parts[entry.named_by[0] if entry.named_by else 0] <= wording.required
            or any(own <= said | more for own in synonyms for more in spellings)
        ):
            return
        if concept and entry.whole is concept and wording.rest:
            yield _fit(entry, wording.rest, wording.optional, NUDGE)
        known = self._words_for(concept, entry)
        # A title does not complete a name: "gross profit" is no operating profit under "Operating segments".
        beside = entry.near.union(*entry.parts)
        for spelling in (
            own for own in spellings if own - SOFT <= known and (own - SOFT <= beside or not own & entry.parts[0])
        ):
            # Nor does it make "Adjusted EBITDA" an adjusted net result.
            if concept and not spelling & entry.parts[0] and self._names_another(entry, concept):
                continue
            match = _fit(entry, wording.rest | spelling, wording.optional, NUDGE, strict=spelling)
            if match and concept and not wording.rest:
                # "Customers payable" is no idle "customers" before the payables.
                is_fuller = spellings[0] < entry.parts[0] <= said and entry.item.origin.is_primary and not entry.concept
                match = match._replace(wording_cost=-NUDGE) if is_fuller else match
                match = match if is_fuller or self._may_stand_for(match, wording) else None
            yield match

    def _names_another(self, entry: Entry, concept: Concept) -> bool:
        named = self._index.glossary.wording(entry.item.name)
        return named.concept not in (None, concept) and bool(named.rest & MARKED)

    def _words_for(self, concept: Concept | None, entry: Entry) -> Words:
        """Those of the entry that may name the concept."""
        if concept and concept.is_measure:
            return frozenset().union(*entry.parts, *map(self._index.glossary.words, entry.item.headings[:1]))
        # A statement's title names none of its rows.
        is_of_another = concept and (
            entry.whole not in (None, concept) or (entry.item.origin.is_primary and entry.item.place.title)
        )
        return entry.near.union(*entry.parts, () if is_of_another else entry.far)

    def _may_stand_for(self, match: Match, wording: Wording) -> bool:
        """Plan assets are not the total assets, but "Research and development, restated" may do."""
        entry = match.entry
        if entry.item.tag:
            return False
        is_main = entry.item.origin.is_primary or not self._index.has_statements
        is_named = not entry.concept and any(
            own - SOFT <= entry.parts[0] and (len(own - SOFT) > 1 or entry.is_total) for own in wording.spellings
        )
        is_unnamed_total = not entry.parts[0] and not entry.whole and not is_main
        return (is_named and is_main) or (
            match.cost < 2 * NUDGE + TIE and bool(entry.item.qualifiers or is_unnamed_total)
        )

    def _is_apt(self, entry: Entry, wording: Wording) -> bool:
        """Whether its numbers are of the kind asked for."""
        concept, fact = wording.concept, entry.item.facts[0]
        is_percent, own = fact.number.endswith("%"), entry.concept or entry.whole
        if fact.currency and not entry.item.is_unitless and HOW_MANY.search(wording.text):
            return False
        if are_opposed(wording.required | wording.optional, entry.parts[0]):
            return False
        if "cost" in wording.required and own and own.name == "revenue":
            return False
        # "The ratio" is none in particular.
        if not concept and wording.required - SOFT <= RATES and entry.parts[0] - wording.required:
            return False
        if ADJUSTED in wording.required - entry.near.union(*entry.parts) and self._index.names_a_row(ADJUSTED):
            return False
        # A title may say "except per share".
        if "per share" in wording.text and not (entry.item.is_unitless or entry.concept or "per" in entry.near):
            return False
        if not concept or entry.concept is concept:
            return not (concept and self._is_the_total(entry, wording, concept))
        if wording.rest - SOFT and entry.parts[0] == wording.required:
            return True
        if concept.kind == "percent":
            return is_percent or (bool(wording.rest) and abs(float(fact.number)) < 1.5)
        if concept.kind == "per share":
            return entry.item.is_unitless
        if concept.kind == "count" and (fact.currency or "$" in entry.item.name):
            return False
        if concept.is_money and self._index.usual_scale and entry.item.place.page and fact.scale is None:
            return False
        return (
            concept.is_measure
            or is_percent == bool(wording.rest & RATES)
            or (entry.item.is_unitless and not is_percent)
        )

    def _is_the_total(self, entry: Entry, wording: Wording, concept: Concept) -> bool:
        """A qualifier that only the titles have does not make the whole company's figure its own."""
        if not wording.rest - SOFT - entry.near.union(*entry.parts, entry.tail):
            return False
        totals = [own for own in self._index.whole_company(concept) if own.item.origin.is_primary]
        return bool(entry.item.place.page) if entry in totals else any(agree(own, entry) for own in totals)

    def _place_cost(self, entry: Entry, wording: Wording) -> float:
        origin, home = entry.item.origin, wording.concept and wording.concept.statement
        said, cost = wording.required | wording.optional, 0.0
        if self._index.has_statements and not origin.is_primary:
            cost += IN_NOTES - NUDGE * bool(entry.item.tag and entry.meaning)
        if entry.statement not in self._statements:
            if self._statements and (not home or home in self._statements):
                cost += OTHER_STATEMENT + TIE
            elif origin.is_primary and home and entry.statement != home:
                cost += OTHER_STATEMENT
            elif not home and entry.statement == "cash flow":
                cost += 2 * TIE + IN_NOTES * bool(entry.parts[0] & _DEALINGS - said)
        # Of sheets with the same rows, the group's is meant.
        cost += NUDGE * bool(
            entry.item.place.sheet and not wording.rest and not any(map(_GROUP_TITLE.search, origin.titles))
        )
        cost += NUDGE * (not entry.meaning and not entry.is_total and "total" in wording.text.split())
        if entry.item.is_unitless and not entry.concept and not said & (RATES | {"per", "price"}):
            return cost + (IN_NOTES if entry.item.facts[0].number.endswith("%") else 2 * TIE)
        return cost

    def _in_prose(self, wording: Wording) -> Iterator[Match]:
        for words in (wording.rest | spelling for spelling in wording.spellings):
            for passage in self._index.sentences(words - SOFT or words):
                stated = [] if passage.text.endswith("?") else self._index.stated_in(passage)
                # In "5 of federal and 7 of state losses", "federal" is the first number's alone.
                taken = frozenset().union(*(own.parts[0] for own in stated if len(own.parts[0]) < 3)) & wording.rest
                costs = ((own, self._prose_cost(own, words, wording)) for own in stated if taken <= own.parts[0])
                # A sentence gives the whole before its parts.
                for at, (entry, cost) in enumerate((entry, cost) for entry, cost in costs if cost is not None):
                    yield Match(entry, cost + NUDGE * bool(at), (), IN_PROSE)

    def _prose_cost(self, entry: Entry, words: Words, wording: Wording) -> float | None:
        """`entry.parts` has the words around the number, and `entry.near` those of its whole sentence."""
        own, fact, concept = entry.parts[0], entry.item.facts[0], wording.concept
        extra, elsewhere = own - words - wording.optional, words - own - SOFT
        asks_for_rate = bool(words & RATES or (concept and concept.kind == "percent"))
        if fact.number.endswith("%") != asks_for_rate or extra & _MOVES or 2 * len(elsewhere) > len(words - SOFT):
            return None
        if fact.currency and (HOW_MANY.search(wording.text) or (concept and concept.kind == "count")):
            return None
        if own & _FORESEES and not (words | wording.optional) & (_FORESEES | _AHEAD):
            return None
        named = self._index.glossary.wording(entry.item.name, wording.optional)
        if concept:
            theirs = named.spellings[0] - SOFT
            is_another = named.concept not in (None, concept) and theirs & words and not theirs <= words
            is_a_part = concept.is_money and not wording.rest and len(named.rest - SOFT) > 1
            is_a_sale = concept.name == "revenue" and not re.search(r"(?i)sales|revenue", entry.item.name)
            if is_another or is_a_part or is_a_sale or (concept.is_money and not (fact.currency or fact.scale)):
                return None
        # "Accumulated depreciation" is no depreciation.
        stems = self._index.glossary.stems(entry.item.name)
        if any(first in extra & MARKED and second in words - SOFT for first, second in pairwise(stems)):
            return None
        extra &= named.required
        return (
            EXTRA * len(elsewhere)
            + NUDGE * len(words & SOFT - own)
            + 0.06 * min(len(extra), 10)
            + 0.3 * len(extra & MARKED)
        )


def by_cost(matches: list[Match]) -> list[Match]:
    return sorted(matches, key=lambda match: match.cost)


def _fit(
    entry: Entry,
    words: Words,
    optional: Words,
    cost: float,
    strict: Words = frozenset(),
    named_by: tuple[int, ...] = (),
) -> Match | None:
    """Every word must be the entry's, and the entry must have no word that makes it another thing."""
    for word in words.difference(*entry.parts):
        if word in entry.tail and word not in SOFT:
            # "Receivables, net of allowances" are no allowances.
            if not (words | optional) & _NET_OF:
                return None
            cost += EXTRA_SOFT
        elif word in entry.near or (word in entry.far and word in SOFT):
            cost += IN_HEADING
        elif word in entry.far:
            cost += IN_TITLE
        elif word in SOFT and word not in strict - {"net"}:
            cost += LACKS_SOFT
        else:
            return None
    unasked, is_touched = list[str](), bool(named_by)
    for at, (name, part) in enumerate(zip((entry.item.name, *entry.item.qualifiers), entry.parts, strict=True)):
        extra, shared = part - words - optional, part & words - SOFT or (part if part <= words else frozenset())
        if at in named_by:
            continue
        if not (extra - _NEUTRAL or shared):
            cost += EXTRA_SOFT * len(part - words)
        elif shared and not _is_another(name, part, extra, shared | optional, len(shared)):
            is_touched = True
            cost += EXTRA_SOFT * len(extra & SOFT) + min(EXTRA * len(extra - SOFT), 3 * EXTRA) / (2 if at else 1)
        elif shared and not at:
            return None
        else:
            unasked.append(name)
    if entry.aliases & words and unasked:
        unasked, is_touched = unasked[1:], True
    if not is_touched and any(part - SOFT for part in entry.parts):
        return None
    if entry.far & SCENARIOS - words and not entry.item.place.page:
        unasked += [title for title in entry.item.origin.titles if _SCENARIO_TITLE.match(title)][:1]
    return Match(entry, cost, tuple(unasked))


def _is_another(name: str, part: Words, extra: Words, said: Words, shared: int) -> bool:
    if extra & MARKED or ("cost" in extra and "revenu" in part) or len(extra - SOFT) > 2 * shared + 1:
        return True
    # "31-60 days" are not those over 60.
    if any(word.isdigit() for word in extra) and any(word.isdigit() for word in part & said):
        return True
    # "Latin America and Canada" is more than Canada.
    members = [
        frozenset(stems_of(tokens_of(own))) for own in re.split(r" and | & |/", re.split(r"\(| net of ", name)[0])
    ]
    unmet = [own for own in members if not own & (said | _ADDS_NOTHING) and own - SOFT - {"expens"}]
    return bool(extra) and len(members) > 1 and bool(unmet)
