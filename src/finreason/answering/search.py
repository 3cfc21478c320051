"""Finds the number that a wording and a period name, or says what is missing."""

import heapq
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from finreason.answering.glossary import Wording
from finreason.answering.index import Entry, Index
from finreason.answering.words import MARKED, SCENARIOS, SOFT, Words, stems_of, tokens_of
from finreason.documents.facts import Fact
from finreason.documents.fiscal import DAY, INSTANT, Period
from finreason.documents.statements import Statement
from finreason.errors import list_some

# What a match costs for each way in which it falls short.
IN_HEADING, IN_TITLE, LACKS_SOFT, EXTRA, EXTRA_SOFT = 0.15, 0.4, 0.3, 0.4, 0.08
OTHER_STATEMENT, IN_NOTES, IN_PROSE, QUALIFIED = 0.25, 0.5, 1.0, 0.8
# Matches that cost this little more are as good, and those that cost this much more are another thing.
TIE, REACH = 0.07, 1.6
NEAREST = 4

_ADDS_NOTHING = frozenset(stems_of(["other", "related", "net"]))
_FLOW = re.compile(r"(?i)revenue|sales|income|expens|cost|profit|loss|earnings|paid|payment|purchase|proceeds|cash flow|spend|sold")
_NO_FLOW = re.compile(r"(?i)deferred|accrued|accumul|retained|payable|receivable|prepaid|unearned|growth|margin|average|\bper\b|rate|price")


class NotFound(Exception):
    """The message is for the user. With `is_final`, the rules understood the question, and no model is asked."""

    def __init__(self, message: str, *, is_final: bool = False) -> None:
        super().__init__(message)
        self.is_final = is_final
        self.is_ambiguous = "could be" in message


class Match(NamedTuple):
    cost: float
    entry: Entry
    unasked: tuple[str, ...] = ()  # its qualifiers that the question does not name
    wording_cost: float = 0  # the part of `cost` that is not for its place


class Found(NamedTuple):
    facts: list[tuple[int, Entry, Fact]]  # to add, or with -1 to subtract
    match: Match
    doubts: frozenset[str] = frozenset()
    note: str | None = None


class Search:
    def __init__(self, index: Index, statements: frozenset[Statement] = frozenset()) -> None:
        self._index, self._statements = index, statements
        self._matches: dict[tuple[Wording, bool], list[Match]] = {}

    def find(self, wording: Wording, period: Period | None, *, in_prose: bool = True) -> Found:
        """With no period, the latest."""
        matches = self.matches(wording)
        try:
            found = self._among(matches, wording, period)
            if found.match.cost < IN_PROSE + TIE or not in_prose:
                return found
        except NotFound as error:
            if not in_prose or not self.matches(wording, in_prose=True) or "could be" in str(error):
                raise
        return self._among(sorted([*matches, *self.matches(wording, in_prose=True)], key=_cost), wording, period)

    def matches(self, wording: Wording, *, in_prose: bool = False) -> list[Match]:
        """The best first."""
        if (wording, in_prose) not in self._matches:
            wordings = [wording, *(self._respelt(wording) if wording.rest else ())]
            best: dict[Entry, Match] = {}
            for match in sorted((m for own in wordings for m in (self._in_prose if in_prose else self._in_tables)(own)), key=_cost):
                best.setdefault(match.entry, match)
            self._matches[wording, in_prose] = list(best.values())
        return self._matches[wording, in_prose]

    def _respelt(self, wording: Wording) -> Iterator[Wording]:
        for pair in self._index.abbreviations:
            for own, other in (pair, pair[::-1]):
                if own <= wording.required | wording.optional and own & wording.rest:
                    yield wording._replace(required=wording.required - own | other, rest=wording.rest - own | other)

    def _variants(self, wording: Wording) -> list[Words]:
        """The ways to write its concept."""
        own = wording.required - wording.rest
        return list(dict.fromkeys([own, *map(frozenset, wording.concept.synonyms if wording.concept else ())]))

    def _in_tables(self, wording: Wording) -> Iterator[Match]:
        concept, variants = wording.concept, self._variants(wording)
        for entry in self._index.candidates(wording.rest - SOFT or wording.required, concept):
            if concept and entry.meaning and entry.concept is concept:
                # Of two rows with one meaning, the question's own name is the likelier.
                cost = 0.004 * min(entry.meaning.rank, 8) + 0.08 * (entry.parts[entry.named_by[0]] != variants[0])
                found = [_matched(entry, wording.rest, wording.optional, frozenset(), entry.named_by, cost)]
            elif entry.concept and not entry.parts[0] <= wording.required and not any(set(own) <= wording.required | wording.optional | variant for own in entry.concept.synonyms for variant in variants):
                continue
            else:
                found = [_matched(entry, wording.rest, wording.optional, frozenset(), (), 0.1)] if concept and entry.whole is concept and wording.rest else []
                known = entry.near.union(*entry.parts) | (entry.far if not concept or entry.whole in (None, concept) else frozenset())
                known = entry.parts[0].union(*entry.parts, *map(self._index.glossary.words, entry.item.headings[:1])) if concept and concept.is_measure else known
                found += [_matched(entry, wording.rest | own, wording.optional, own, (), 0.1) for own in variants if own - SOFT <= known]
                if concept and not wording.rest:
                    found = [match for match in found if match and self._may_stand_for(match, wording)]
            if (best := min(filter(None, found), key=_cost, default=None)) and self._is_apt(entry, wording):
                yield best._replace(cost=best.cost + self._place_cost(entry, wording), wording_cost=best.cost)

    def _may_stand_for(self, match: Match, wording: Wording) -> bool:
        """ "Plan assets" are not the total assets, but "Research and development, restated" may do."""
        entry, concept = match.entry, wording.concept
        is_named = len(entry.parts[0] & wording.required - SOFT) > 1 or entry.item.name[:5].lower() == "total"
        is_main = entry.item.origin.is_primary or not self._index.has_statements
        is_sum = not entry.parts[0] and not entry.whole and not is_main
        return bool(concept) and not entry.item.tag and ((is_named and is_main) or (match.cost < 0.2 and bool(entry.item.qualifiers)) or (is_sum and match.cost < 0.3))

    def _is_apt(self, entry: Entry, wording: Wording) -> bool:
        concept, is_percent = wording.concept, entry.item.facts[0].number.endswith("%")
        if "cost" in wording.required and (entry.concept or entry.whole) is self._index.glossary.concepts["revenue"]:
            return False
        if concept and concept.kind == "count" and (entry.item.facts[0].currency or "$" in entry.item.name) and entry.concept is not concept:
            return False
        if not concept or entry.concept is concept:
            return not (concept and wording.rest and self._is_the_total(entry, wording))
        if concept.kind in ("amount", "cost") and self._index.usual_scale and entry.item.place.page and entry.item.facts[0].scale is None:
            return False
        if concept.is_measure and concept.kind == "percent":
            return is_percent or not wording.rest <= wording.optional and abs(float(entry.item.facts[0].number)) < 1.5
        asks_for_rate = bool(wording.rest & _RATES)
        return is_percent == asks_for_rate or (not is_percent and entry.item.is_unitless) or concept.is_measure

    def _is_the_total(self, entry: Entry, wording: Wording) -> bool:
        """A qualifier that only the titles have does not make the whole company's figure its own."""
        assert wording.concept is not None
        if not wording.rest - SOFT - entry.near.union(*entry.parts):
            return False
        totals = [own for own in self._index.whole_company(wording.concept) if own.item.origin.is_primary]
        return any(own is not entry and self.agree(own, entry) for own in totals) or (entry in totals and bool(entry.item.place.page))

    def _place_cost(self, entry: Entry, wording: Wording) -> float:
        origin, home = entry.item.origin, wording.concept and wording.concept.statement
        cost = 0.0 if origin.is_primary or not self._index.has_statements else IN_NOTES - 0.1 * bool(entry.item.tag and entry.meaning)
        if self._statements and entry.statement not in self._statements and not (home and home not in self._statements):
            cost += OTHER_STATEMENT + TIE
        elif origin.is_primary and entry.statement != (home or entry.statement) and entry.statement not in self._statements:
            cost += OTHER_STATEMENT
        elif not home and entry.statement == "cash flow" and not self._statements:
            cost += 2 * TIE + IN_NOTES * bool(entry.parts[0] & _DEALINGS - wording.required - wording.optional)
        if not wording.rest and not any(re.search(r"(?i)consolidated|\bgroup\b|\btotal\b", title) for title in origin.titles[:1] + origin.titles[-2:]) and entry.item.place.sheet:
            cost += 0.1
        if entry.item.is_unitless and not entry.concept and not (wording.required | wording.optional) & (_RATES | {"per", "price"}):
            cost += 2 * TIE
        return cost + 0.1 * (entry.item.name[:5].lower() != "total" and "total" in wording.text.split() and not entry.meaning)

    def _in_prose(self, wording: Wording) -> Iterator[Match]:
        for variant in self._variants(wording):
            words = wording.rest | variant
            for passage in self._index.sentences(words - SOFT or words):
                for entry in self._index.stated_in(passage):
                    if (cost := self._prose_cost(entry, words, wording)) is not None:
                        yield Match(IN_PROSE + cost, entry, (), cost)

    def _prose_cost(self, entry: Entry, words: Words, wording: Wording) -> float | None:
        own, fact = entry.parts[0], entry.item.facts[0]
        extra, elsewhere = own - words - wording.optional, words - own - SOFT
        asks_for_rate = bool(words & _RATES) or bool(wording.concept and wording.concept.kind == "percent")
        if fact.number.endswith("%") != asks_for_rate or extra & _MOVES or 2 * len(elsewhere) > len(words - SOFT):
            return None
        if wording.concept and wording.concept.kind in ("amount", "cost") and not (fact.currency or fact.scale):
            return None
        # A sentence about the revenue of a part names the revenue too.
        named = self._index.glossary.wording(entry.item.name, wording.optional)
        if (named.concept and wording.concept and named.concept is not wording.concept and not named.required - named.rest - SOFT <= words) or (wording.concept and not wording.rest and len(named.rest - SOFT) > 1):
            return None
        extra = extra & named.required
        return 0.4 * len(elsewhere) + 0.1 * len(words & SOFT - own) + 0.06 * min(len(extra), 10) + 0.3 * len(extra & MARKED)

    def _among(self, matches: list[Match], wording: Wording, period: Period | None) -> Found:
        if not matches:
            raise self._missing(wording)
        wholes = [match for match in matches if not match.unasked]
        siblings = defaultdict(list)
        for match in matches:
            siblings[match.entry.item.origin].append(match)
        # A qualifier that nothing else in its table differs by does not make a part.
        alone = [own[0] for own in siblings.values() if len(own) == 1 and own[0].unasked and self._is_harmless(own[0])]
        usable = sorted([*wholes, *(match._replace(cost=match.cost + QUALIFIED) for match in alone)], key=_cost)
        if not usable:
            return self._sum_of_parts(siblings[matches[0].entry.item.origin], wording, period)
        usable = [match for match in usable if match.cost <= usable[0].cost + REACH]
        if period is None:
            period = _latest(usable[0].entry)
        for derive in (False, True):
            having = [(match, facts) for match in usable if (facts := self._facts(match.entry, wording, period, derive))]
            for match, facts in having:
                better = [own for own in usable if own.cost < match.cost - 2 * TIE]
                agreement = [self.agree(own.entry, match.entry) for own in better[:6]]
                if True in agreement or not (False in agreement or (match.entry.parts[0] and any(own.wording_cost < match.wording_cost - 0.5 for own in better[:6]))):
                    doubts = {"unchecked"} if better and True not in agreement else set()
                    return self._chosen(match, facts, having, wording, doubts)
        raise self._lacks_period(usable, period)

    def _is_harmless(self, match: Match) -> bool:
        item = match.entry.item
        return item.name not in match.unasked and not any(self._index.glossary.words(own) & MARKED for own in match.unasked)

    def _chosen(self, match: Match, facts: _Signed, having: list[tuple[Match, _Signed]], wording: Wording, doubts: set[str]) -> Found:
        """Among equals that differ, the one that most others confirm, or else the one named to the letter."""
        sizes = {id(own): self._size(own.entry, found) for own, found in having}
        tied = [(own, found) for own, found in having if abs(own.cost - match.cost) <= TIE]
        if any(not _is_close(sizes[id(own)], sizes[id(match)]) for own, _ in tied):
            asked = set(tokens_of(wording.text))

            def support(own: Match) -> tuple[int, float, int, bool]:
                votes = sum(_is_close(sizes[id(other)], sizes[id(own)]) for other, _ in having)
                return votes, -round(own.cost, 3), min(len(own.entry.item.facts), 3), set(tokens_of(own.entry.item.name)) <= asked

            tied.sort(key=lambda own: support(own[0]), reverse=True)
            match, facts = tied[0]
            rivals = [own for own, _ in tied if not _is_close(sizes[id(own)], sizes[id(match)])]
            if support(rivals[0]) == support(match):
                raise self._ambiguous([match, *rivals])
            doubts.add("rival")
        if len({fact.period for _, fact in facts}) < len(facts):
            values = [f'{fact.number} (column "{fact.column}")' for _, fact in facts]
            raise NotFound(f'"{match.entry.item.label()}" could be any of {list_some(values)}.', is_final=True)
        others = [own for own, _ in having if own is not match and own.cost < match.cost + 0.6]
        if any(not _is_close(sizes[id(own)], sizes[id(match)]) for own in others) and match.cost > 0.3:
            doubts.add("near_rival")
        note = f"The file has no figure for this period; it is derived from {len(facts)} others." if facts[1:] else None
        return Found([(sign, match.entry, fact) for sign, fact in facts], match, frozenset(doubts | ({"qualified"} if match.unasked else set())), note)

    def _sum_of_parts(self, parts: list[Match], wording: Wording, period: Period | None) -> Found:
        first, concept = parts[0].entry, wording.concept
        period = period or _latest(first)
        are_parts = (
            first.item.origin.has_parts
            and not (self._index.has_statements and not first.item.origin.is_primary)
            and 1 < len(parts) <= 200
            and not first.item.is_unitless
            and (concept.kind in ("amount", "cost") if concept else bool(_FLOW.search(first.item.label())))
            and all(part.wording_cost == parts[0].wording_cost and len(part.unasked) == len(parts[0].unasked) for part in parts)
            and not any(self._index.glossary.words(own) & MARKED - _ADDS_NOTHING or re.search(r"(?i)total", own) for part in parts for own in part.unasked)
        )
        found = [self._facts(part.entry, wording, period, False) or self._facts(part.entry, wording, period, True) for part in parts]
        if not any(found):
            raise self._lacks_period(parts, period)
        if not are_parts or not all(found):
            raise self._ambiguous(parts)
        note = f"The file has no total; this is the sum of {list_some([', '.join(part.unasked) for part in parts])}."
        facts = [(sign, part.entry, fact) for part, own in zip(parts, found, strict=True) for sign, fact in own]
        return Found(facts, parts[0], frozenset({"assumed"}), note)

    def _facts(self, entry: Entry, wording: Wording, period: Period | None, derive: bool) -> _Signed:
        """Several of one period, where they differ."""
        item, concept = entry.item, entry.concept or entry.whole or (wording.concept if wording.rest <= SOFT or entry.item.origin.sentence else None)
        is_balance = concept.is_balance if concept and concept.statement else item.is_balance or entry.statement == "balance"
        if derive:
            adds_up = concept.adds_up if concept else entry.statement in ("income", "cash flow") or bool(_FLOW.search(item.label()))
            adds_up = adds_up and not is_balance and not item.is_unitless and (bool(entry.concept) or not _NO_FLOW.search(item.label()))
            return _derived(item.facts, period) if adds_up and period and period.months > 0 else []
        if period is None:
            facts = [fact for fact in item.facts if fact.period is None]
        else:
            is_flow = bool(concept and concept.statement and not is_balance) or entry.statement in ("income", "cash flow")
            facts = self._at(item.facts, period, is_balance=is_balance, is_flow=is_flow)
        return [(1, fact) for fact in {fact.number: fact._replace(period=period) if facts[1:] else fact for fact in facts}.values()]

    def _at(self, facts: list[Fact], period: Period, *, is_balance: bool, is_flow: bool) -> list[Fact]:
        ending = [(fact, fact.period) for fact in facts if fact.period and (fact.period.end == period.end or (period.day and fact.period.day == period.day))]
        same_day = [(fact, own) for fact, own in ending if period.day and own.day == period.day]
        ending = same_day or [(fact, own) for fact, own in ending if DAY not in (own.months, period.months)]
        if exact := [fact for fact, own in ending if own.months == period.months]:
            return exact
        if is_balance:
            return [fact for fact, _ in ending]
        if period.months <= INSTANT:
            # A date alone closes the year, where one ends then.
            is_year_end = self._index.document.calendar.part_of(period.end) == 12
            years = [fact for fact, own in ending if own.months == 12 and is_year_end]
            return years or [fact for fact, _ in ending]
        # A column with only a date is a year's where it closes one, and otherwise a quarter's.
        length = 12 if self._index.document.calendar.part_of(period.end) == 12 else 3
        return [fact for fact, own in ending if own.months == INSTANT and (period.months == length or not (is_flow or length == 12))]

    def _size(self, entry: Entry, facts: _Signed) -> tuple[float, float]:
        """In units, with the most that rounding may have changed it."""
        scale = 10 ** (facts[0][1].scale or 0)
        decimals = min(len(fact.number.rstrip("%").partition(".")[2]) + 2 * fact.number.endswith("%") for _, fact in facts)
        return abs(sum(sign * self._index.value(entry, fact) for sign, fact in facts)) * scale, 0.51 * len(facts) * scale / 10**decimals

    def agree(self, first: Entry, second: Entry) -> bool | None:
        """Whether they have one value for a period. None where they share no period."""
        results = []
        for one, other in ((first, second), (second, first)):
            by_end = defaultdict(list)
            for fact in other.item.facts:
                by_end[fact.period and fact.period.end].append(fact)
            for fact in (fact for fact in one.item.facts[:12] if fact.period and fact.period.end in by_end):
                assert fact.period is not None
                same = [(1, own) for own in by_end[fact.period.end] if own.period and (own.period.months == fact.period.months or own.period.months * fact.period.months == 0)]
                is_sum = not same and not one.item.is_unitless and not (one.concept and not one.concept.adds_up)
                if found := same[:1] or (_derived(other.item.facts, fact.period) if is_sum else []):
                    results.append(_is_close(self._size(one, [(1, fact)]), self._size(other, found), 0.002))
        return any(results) if results else None

    def _missing(self, wording: Wording) -> NotFound:
        glossary, index = self._index.glossary, self._index
        typed = {word: token for token in tokens_of(wording.text) for word in glossary.words(token)}
        named = " ".join(dict.fromkeys(token for word, token in typed.items() if word in wording.required)) or wording.text
        own = wording.required - wording.rest
        bare = self.matches(wording._replace(required=own, rest=frozenset())) if wording.concept and wording.rest else []
        shared = [(len(entry.parts[0] & wording.required) / len(entry.parts[0] | wording.required), entry) for entry in index.candidates(wording.required, None)]
        nearest = [match.entry for match in bare[:NEAREST]] + [entry for share, entry in heapq.nlargest(20, shared, key=lambda own: own[0]) if share]
        labels = [f'"{label}"' for label in dict.fromkeys(entry.item.label() for entry in nearest) if label][:NEAREST]
        unknown = [typed.get(word, word) for word in sorted(wording.rest - SOFT) if not index.mentions(word)]
        cause = f'It does not mention "{" ".join(dict.fromkeys(unknown))}".' if unknown else f'No row matches "{named}".'
        is_final = bool(wording.concept and (not wording.rest or unknown)) or len(unknown) * 4 > len(wording.required)
        return NotFound(cause + (f" The nearest rows are {', '.join(labels)}." if labels else ""), is_final=is_final)

    def _lacks_period(self, matches: Sequence[Match], period: Period | None) -> NotFound:
        name, entry = self._index.document.calendar.name, matches[0].entry
        held = {fact.period[:2]: fact.period for match in matches if match.cost <= matches[0].cost + TIE for fact in match.entry.item.facts if fact.period}
        nearest = sorted(held.values(), key=lambda own: abs(own.end - (period.end if period else 0)))[:NEAREST]
        others = f"The nearest periods are {'; '.join(map(name, sorted(nearest, key=lambda own: own[:2])))}." if held else "The file does not date it."
        what = "The nearest sentence" if entry.item.origin.sentence else f'"{entry.item.label()}"'
        return NotFound(f"{what} has no figure for {name(period) if period else 'that period'}. {others}", is_final=matches[0].cost < IN_NOTES or bool(entry.meaning))

    def _ambiguous(self, matches: Sequence[Match]) -> NotFound:
        def described(entry: Entry) -> str:
            item = entry.item
            place = f"sheet {item.place.sheet}" if item.place.sheet else f"page {item.place.page}" if item.place.page else ""
            heading = "" if item.qualifiers else "".join(item.headings[:1])
            return f'"{item.label()[:80]}"' + "".join(f" ({own})" for own in (heading, place) if own)

        labels = list(dict.fromkeys(described(match.entry) for match in matches))
        return NotFound(f"It could be {'any of ' * (len(labels) > 1)}{list_some(labels)}; say which you mean.", is_final=True)


type _Signed = list[tuple[int, Fact]]

_NEUTRAL = SOFT - {"gross", "cost"}
_DEALINGS = frozenset(stems_of(["purchase", "repayment", "issuance", "maturities", "gain", "payment", "revenue"]))
_NET_OF = frozenset(stems_of(["net", "after", "including", "excluding"]))
_RATES = frozenset(stems_of(["rate", "percent", "margin", "growth", "yield", "return", "ratio"]))
_MOVES = frozenset(stems_of(["increase", "decrease", "grew", "growth", "decline", "rose", "fell", "change", "higher", "lower", "up", "down", "impact", "offset", "reduction", "reduced"]))


def _cost(match: Match) -> float:
    return match.cost


def _matched(entry: Entry, words: Words, optional: Words, strict: Words, named_by: tuple[int, ...], cost: float) -> Match | None:
    """Every word must be the entry's, and the entry must have no word that makes it another thing."""
    for word in words.difference(*entry.parts):
        if word in entry.near:
            cost += IN_HEADING
        elif word in entry.tail and (words | optional) & _NET_OF:
            cost += EXTRA_SOFT
        elif word in entry.far:
            cost += IN_TITLE if word not in SOFT else IN_HEADING
        elif word in SOFT and word not in strict - {"net"}:
            cost += LACKS_SOFT
        else:
            return None
    names, unasked, is_touched = (entry.item.name, *entry.item.qualifiers), [], bool(named_by)
    for at, part in enumerate(entry.parts):
        extra, shared = part - words - optional, part & words - SOFT or (part if part <= words else frozenset())
        if at in named_by or not (extra - _NEUTRAL or shared):
            cost += EXTRA_SOFT * len(part - words) * (at not in named_by)
            continue
        is_other = extra & MARKED or {"cost", "revenu"} <= part and "cost" in extra or (extra and _is_broader(names[at], shared | optional))
        if not shared or is_other or len(extra - SOFT) > 2 * len(shared) + 1:
            if shared and not at:
                return None
            unasked.append(names[at])
        else:
            is_touched = True
            cost += EXTRA_SOFT * len(extra & SOFT) + min(EXTRA * len(extra - SOFT), 1.2) / (2 if at else 1)
    if not is_touched and any(part - SOFT for part in entry.parts):
        return None
    if entry.far & SCENARIOS - words and not entry.item.place.page:
        unasked += [title for title in entry.item.origin.titles if re.search(r"(?i)budget|forecast|forma|plan\b|estimat", title) and not re.search(r"(?i)actual", title)][:1]
    return Match(cost, entry, tuple(unasked))


def _is_broader(name: str, words: Words) -> bool:
    """As "Latin America and Canada" is than Canada."""
    members = [frozenset(stems_of(tokens_of(own))) for own in re.split(r" and | & |/", re.split(r"\(| net of ", name)[0])]
    return len(members) > 1 and any(not own & (words | _ADDS_NOTHING) and own - SOFT - {"expens"} for own in members)


def _is_close(first: tuple[float, float], second: tuple[float, float], share: float = 0) -> bool:
    return abs(first[0] - second[0]) <= max(first[1], second[1], share * first[0])


def _latest(entry: Entry) -> Period | None:
    """Of the spans that end last, the year or else the shortest."""
    periods = [fact.period for fact in entry.item.facts if fact.period]
    return max(periods, key=lambda own: (own.end, own.months == 12 and len(periods) < 12, -own.months), default=None)


def _derived(facts: list[Fact], period: Period) -> _Signed:
    """The fewest spans that add up to the period: four quarters to a year, or a year less nine months."""
    steps: defaultdict[int, list[tuple[int, int, Fact]]] = defaultdict(list)
    for fact in facts:
        if fact.period and fact.period.months > 0 and abs(fact.period.end - period.end) <= 36:
            steps[fact.period.start].append((fact.period.end, 1, fact))
            steps[fact.period.end].append((fact.period.start, -1, fact))
    paths: dict[int, _Signed] = {period.start: []}
    for at in (queue := [period.start]):
        for to, sign, fact in steps[at]:
            if to not in paths:
                paths[to] = [*paths[at], (sign, fact)]
                queue.append(to)
    return sorted(paths.get(period.end, []), key=lambda step: -step[0])
