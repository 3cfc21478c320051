"""A document's line items by their words, each with the concept that it stands for."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby

from finreason.answering.glossary import Concept, Glossary, Meaning
from finreason.answering.words import SOFT, Words, tokens_of
from finreason.documents.facts import Document, Fact, LineItem, Origin, Passage
from finreason.documents.fiscal import DAY, UNDATED, Period
from finreason.documents.prose import sentence_items
from finreason.documents.statements import Statement, named_statement
from finreason.program.syntax import read_number

MOST_SENTENCES = 150

_BRACKETS = re.compile(r"\((?![^()]*(?:basic|diluted|%|adjusted|budget|gaap|after.tax|pre.?tax|exclud|restated))[^()]*\)|/\s?\([^()]*\)", re.IGNORECASE)
_TAIL = re.compile(
    r"(?i)(?:[,\u2014\u2013-] ?| )(?:net of|less(?! than)|exclusive of|including(?! (?:non|minor))|excluding (?:current|portion|dep|amort)"
    r"|at (?:fair|carrying) value$|\$[\d.]+ par|par value).*|, and other$"
)
_OWNERS = re.compile(r"(?i)attributable to (?!non|minor|redeem|.*participat)(?P<common>.*?common)?(?:.*?(?=\W+(?:basic|diluted|per)\b)|.*)")
_SHARE_COUNT = re.compile(r"(?i)^(?=.*\bshares\b)(.*?)\bshares\b.*(?:used|comput).*?(?=\W*(?:basic|diluted)\W*$|$)")
_ABBREVIATION = re.compile(r"((?:[A-Z][\w&.,-]* (?:and |of |& )?){1,6})\((?:the |or )?[\"\u201c]?([A-Z][A-Z&]{1,6})[\"\u201d]?\)")
_OUTFLOW = re.compile(r"(?i)\b(?:expenses?|costs?|charges?|purchases?|(?:re)?payments?|paid|expenditures?)\b")
_EITHER_WAY = re.compile(r"(?i)\b(?:income|gain|proceeds|benefit|change|accrued|prepaid|deferred)\b")
_PROFIT = re.compile(r"(?i)income|profit|earning|gain")


@dataclass(eq=False, slots=True)
class Entry:
    item: LineItem
    parts: list[Words]  # of its name, and of each qualifier
    near: Words  # of its headings, and of what its name has in brackets
    far: Words  # of its table's titles
    statement: Statement | None
    meaning: Meaning | None = None
    named_by: tuple[int, ...] = ()  # the parts that name its concept
    tail: Words = frozenset()  # of what its name says that it is net of
    whole: Concept | None = None  # that of the total which it is a part of
    sign: int = 0  # -1 where it shows a cost as negative, or a loss as positive; 0 until needed

    @property
    def concept(self) -> Concept | None:
        return self.meaning.concept if self.meaning else None


class Index:
    def __init__(self, document: Document, glossary: Glossary, company: Words) -> None:
        self.document, self.glossary, self._company = document, glossary, company
        self.entries = [self._entry(item) for item in document.items]
        self._by_word: defaultdict[str, list[Entry]] = defaultdict(list)
        self._by_concept: defaultdict[Concept, list[Entry]] = defaultdict(list)
        self._by_origin: defaultdict[Origin, list[Entry]] = defaultdict(list)
        self._stated: dict[Passage, list[Entry]] = {}
        for entry in self.entries:
            self._by_origin[entry.item.origin].append(entry)
        for entries in self._by_origin.values():
            _settle_cash_flows(entries)
            self._settle_gross(entries)
            # Movements stand between two balances that name what moved.
            if len(entries) < 100 and (subject := entries[0].parts[0] & entries[-1].parts[0]) and not entries[0].concept:
                for entry in entries:
                    entry.far |= subject
        for entry in self.entries:
            if entry.concept:
                self._by_concept[entry.concept].append(entry)
        self.has_statements = any(origin.is_primary for origin in self._by_origin)
        self._mark_breakdowns()
        for entry in self.entries:
            for word in entry.near.union(entry.tail, *entry.parts):
                self._by_word[word].append(entry)

    def candidates(self, words: Words, concept: Concept | None) -> Iterable[Entry]:
        """Those that have one of the words, or stand in a table whose titles have them all."""
        found = [self._by_word.get(word, []) for word in words - SOFT or words]
        titled = [entries for entries in self._by_origin.values() if words - SOFT and words - SOFT <= entries[0].far]
        return dict.fromkeys(entry for own in (self._by_concept.get(concept, []) if concept else [], *found, *titled) for entry in own)

    def whole_company(self, concept: Concept) -> list[Entry]:
        return [entry for entry in self._by_concept.get(concept, []) if self._is_whole(entry)]

    def sentences(self, words: Words) -> Iterator[Passage]:
        """Those with a number and all of these words."""
        found = [self._sentences_by_word.get(word, set()) for word in words]
        return (self.document.sentences[at] for at in sorted(set.intersection(*found))[:MOST_SENTENCES]) if found else iter(())

    def stated_in(self, passage: Passage) -> list[Entry]:
        if passage not in self._stated:
            items, near = sentence_items(passage, self.document.calendar), self.glossary.words(passage.text)
            self._stated[passage] = [Entry(own, [self.glossary.words(own.name)], near, frozenset(), None) for own in items]
        return self._stated[passage]

    def table(self, origin: Origin) -> list[Entry]:
        return self._by_origin[origin]

    def names_a_row(self, word: str) -> bool:
        return any(word in part for entry in self._by_word.get(word, [])[:50] for part in entry.parts)

    def mentions(self, word: str) -> bool:
        return word in self._by_word or word in self._sentences_by_word or any(word in own[0].far for own in self._by_origin.values())

    def value(self, entry: Entry, fact: Fact) -> float:
        entry.sign = entry.sign or self._sign(entry)
        return entry.sign * read_number(fact.number)

    @cached_property
    def periods(self) -> list[Period]:
        """Those that the document is about, the earliest first. A note may also name years to come."""
        main = [entry for entry in self.entries if entry.item.origin.is_primary] or self.entries
        counts = Counter(fact.period for entry in main[:2000] for fact in entry.item.facts)
        dated = {period: count for period, count in counts.items() if period and period.months != DAY and period.end != UNDATED}
        least = max(dated.values(), default=0) / 10
        return sorted((period for period, count in dated.items() if count > least), key=lambda period: period[:2])

    @cached_property
    def has_undated_trailing(self) -> bool:
        return any(fact.period == Period(UNDATED, 12) for entry in self.entries[:100] for fact in entry.item.facts)

    @cached_property
    def usual_scale(self) -> int | None:
        """That of the statements, or of the first table that states one."""
        origins = sorted(self._by_origin, key=lambda origin: not origin.is_primary)
        return next((origin.scale for origin in origins if origin.scale), None)

    @cached_property
    def likely_scale(self) -> int | None:
        """Of a file that states none. No company has a billion thousands, and a listed one has more than a million."""
        largest = max((abs(read_number(fact.number)) for entry in self.entries[:500] for fact in entry.item.facts[:5]), default=0)
        is_listed = any(entry.concept and entry.concept.kind == "per share" for entry in self.entries)
        return 0 if largest > 1e9 else 6 if is_listed and largest < 5e5 else None

    @cached_property
    def abbreviations(self) -> list[tuple[Words, Words]]:
        """Those that the text explains, and the initials of long names."""
        pairs = {(match[1], match[2]) for own in self.document.sentences if "(" in own.text for match in _ABBREVIATION.finditer(own.text)}
        names = {name for entry in self.entries[:20_000] for name in (entry.item.name, *entry.item.qualifiers) if len(name) < 50}
        pairs |= {(name, initials) for name in names if len(initials := "".join(re.findall(r"\b[A-Z](?=[a-z])", name))) > 2}
        found = []
        for name, short in pairs:
            # The name may follow the first word of its sentence.
            spelt = re.search(rf"\b{short[0]}.*", name)
            found.append((self.glossary.words(spelt[0] if spelt else name), self.glossary.words(short)))
        return sorted((pair for pair in found if all(pair)), key=lambda pair: (-len(pair[0]), sorted(pair[0]), sorted(pair[1])))

    @cached_property
    def _sentences_by_word(self) -> dict[str, set[int]]:
        found: defaultdict[str, set[int]] = defaultdict(set)
        for at, passage in enumerate(self.document.sentences):
            if re.search(r"\d", passage.text):
                for word in self.glossary.words(passage.text):
                    found[word].add(at)
        return found

    def _entry(self, item: LineItem) -> Entry:
        words = self.glossary.words
        names = [_plain(name) for name in (item.name, *item.qualifiers)]
        parts = [words(name) for name in names]
        # Others write in lower case what a name has as one word in two cases.
        name = _TAIL.sub("", item.name) if len(item.name) > 12 else item.name
        near = frozenset().union(*map(words, (*item.headings, name, *item.qualifiers)), words(name.lower()))
        statement = next(filter(None, map(named_statement, item.headings)), item.origin.statement)
        entry = Entry(item, parts, near, words(item.origin.caption), statement)
        entry.tail = words(item.name) - near if name != item.name else frozenset()
        if item.tag:
            entry.meaning, entry.named_by = self.glossary.tagged(item.tag), (0,)
            return entry
        heading = _plain(item.headings[0]) if item.headings else ""
        below = [at for at, name in enumerate(names) if at and name == heading]
        term = words(heading) & words("current noncurrent") if statement != "cash flow" else frozenset()
        readings = [(parts[0] | term, (0, *below)), (parts[0] | words(heading), (0, *below))] if heading else []
        readings = [*readings[: 2 * bool(term)], *((part, (at,)) for at, part in enumerate(parts)), *readings]
        for own, named_by in readings:
            if meaning := self._meaning(own, item) or (own & self._company and self._meaning(own - self._company, item)) or None:
                entry.meaning, entry.named_by = meaning, named_by
                # "Current assets" above "Inventories" qualifies nothing.
                entry.named_by += tuple(at for at in below if term or parts[at] <= own)
                break
        return entry

    def _meaning(self, words: Words, item: LineItem) -> Meaning | None:
        cost, net = self.glossary.words("cost"), self.glossary.words("net")
        for at, own in enumerate((words, words - net - {"percent"}, words - cost, words - net - cost)):
            for meaning in self.glossary.meanings(own):
                if (at < 2 or meaning.concept.kind == "cost") and _fits(meaning.concept, item):
                    return meaning
        return None

    def _settle_gross(self, entries: list[Entry]) -> None:
        """Beside "Property and equipment, net", the same without "net" is at cost."""
        for net in {entry.concept for entry in entries if entry.concept and "net" in entry.parts[0]}:
            if gross := net.name.startswith("net ") and self.glossary.concepts.get(f"gross {net.name[4:]}"):
                for entry in (own for own in entries if own.concept is net and "net" not in own.parts[0] and not own.tail and not own.item.tag):
                    entry.meaning = Meaning(gross, 1)

    def _is_whole(self, entry: Entry) -> bool:
        return all(not part - self._company or at in entry.named_by for at, part in enumerate(entry.parts))

    def _mark_breakdowns(self) -> None:
        """The rows above a total that equals a line of the statements are its parts."""
        totals = {
            (fact.period.end, fact.number.lstrip("-")): concept
            for concept, entries in self._by_concept.items()
            for entry in entries
            if (entry.item.origin.is_primary or not self.has_statements) and self._is_whole(entry) and not entry.item.is_unitless
            for fact in entry.item.facts
            if fact.period and len(fact.number) > 2
        }
        for origin, entries in self._by_origin.items():
            columns = sorted(entries if origin.table else [], key=lambda entry: entry.item.facts[0].column)
            for _, column in groupby(columns, key=lambda entry: entry.item.facts[0].column):
                above: list[Entry] = []
                for entry in column:
                    first = entry.item.facts[0]
                    whole = totals.get((first.period.end, first.number.lstrip("-"))) if first.period else None
                    is_total = not entry.parts[0] or entry.item.name[:5].lower() == "total"
                    if is_total or (whole and entry.concept is whole):
                        are_all_parts = is_total and whole and not any(own.meaning or own.item.is_unitless for own in above)
                        for part in above if are_all_parts else _summing_to(above, first):
                            part.near |= entry.parts[0] if not origin.is_primary else frozenset()
                            if whole and not part.meaning:
                                part.whole = whole
                                self._by_concept[whole].append(part)
                    above = [] if whole else [*above[-60:], entry]

    def _sign(self, entry: Entry) -> int:
        concept, name = entry.concept or entry.whole, entry.item.name
        signs = Counter((value > 0) - (value < 0) for fact in entry.item.facts if (value := read_number(fact.number)))
        if concept and concept.name == "income tax" and (sign := self._sign_of_tax(entry)):
            return sign
        if concept and concept.kind == "cost":
            return -1 if signs[-1] > signs[1] and not re.search(r"(?i)income\W*$", name) else 1
        if concept and re.search(r"(?i)\b(?:loss|deficit)\b", name) and not _PROFIT.search(name) and not entry.item.tag:
            return -1 if not signs[-1] and entry.concept and "equity" not in name.lower() else 1
        return -1 if not concept and not signs[1] and _OUTFLOW.search(name) and not _EITHER_WAY.search(name) else 1

    def _sign_of_tax(self, tax: Entry) -> int | None:
        """A negative may be an expense or a benefit. The profit before and after it tells."""
        period, rows = tax.item.facts[0].period, self._by_origin[tax.item.origin]
        values = {
            entry.concept.name.partition(" including")[0].partition(" attributable to s")[0]: read_number(fact.number)
            for entry in reversed(rows)
            for fact in entry.item.facts
            if entry.concept and fact.period == period and entry.item.qualifiers == tax.item.qualifiers
        }
        if not {"income before tax", "net income"} <= values.keys() or not values["income tax"]:
            return None
        return 1 if (values["income before tax"] - values["net income"]) * values["income tax"] > 0 else -1


def _plain(name: str) -> str:
    """Without what a filing adds to a name for the record."""
    if len(name) < 12:
        return name
    name = _TAIL.sub("", _BRACKETS.sub(" ", name)) or name
    name = _SHARE_COUNT.sub(r"\1 shares", name)
    return _OWNERS.sub(lambda match: f"attributable to {'common' * bool(match['common'])} shareholders", name)


def _fits(concept: Concept, item: LineItem) -> bool:
    """A row called "Gross margin" may hold an amount, and one called "Revenue" shares of it."""
    numbers = [fact.number for fact in item.facts[:20]]
    if any(number.endswith("%") for number in numbers):
        return concept.is_measure
    if concept.kind == "percent":
        return sorted(abs(float(number)) for number in numbers)[len(numbers) // 2] < 1.5
    is_small = all(abs(float(number)) < 1.5 and "." in number for number in numbers)
    return concept.kind in ("per share", "ratio", "count") or not (item.is_unitless or (is_small and "margin" in item.name.lower()))


def _settle_cash_flows(entries: list[Entry]) -> None:
    """In a cash flow statement, "Inventories" is their change."""
    names = {entry.concept.name for entry in entries if entry.concept}
    is_cash_flow = "operating cash flow" in names and not names & {"total assets", "revenue", "current assets"}
    for entry in entries:
        if is_cash_flow and not entry.statement and entry.item.origin.table:
            entry.statement = "cash flow"
        if entry.statement == "cash flow" and entry.concept and entry.concept.is_balance:
            entry.meaning, entry.named_by = None, ()
            entry.parts[0] |= frozenset(() if {"end", "beginning"} & set(tokens_of(entry.item.name)) else ("chang",))


def _summing_to(above: list[Entry], total: Fact) -> list[Entry]:
    """The last of them that add up to it. Rows named by years are one line item."""
    rest = goal = read_number(total.number)
    for at, entry in reversed(list(enumerate(above))):
        rest -= sum(read_number(fact.number) for fact in entry.item.facts[: 1 if entry.parts[0] else 40] if fact.column == total.column)
        if abs(rest) <= abs(goal) / 1000:
            return above[at:]
    return []
