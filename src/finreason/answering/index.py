"""A document's line items and sentences, by their words and concepts."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from functools import cached_property
from itertools import groupby

from finreason.answering.entries import Entry, entry_of, settle_table, sign_in_prose, sign_of, unnamed_costs
from finreason.answering.glossary import Concept, Glossary
from finreason.answering.words import SOFT, Words
from finreason.documents.facts import Document, Fact, LineItem, Origin, Passage
from finreason.documents.fiscal import DAY, UNDATED, Period
from finreason.documents.prose import sentence_items
from finreason.program.syntax import read_number

MOST_SENTENCES = 150
# Of one total.
MOST_PARTS = 60

_ABBREVIATION = re.compile(
    r"((?:[A-Z][\w&.,-]* (?:and |of |& )?){1,6})\((?:the |or )?[\"\u201c]?([A-Z][A-Z&]{1,6})[\"\u201d]?\)"
)


class Index:
    def __init__(self, document: Document, glossary: Glossary, company: Words) -> None:
        self.document, self.glossary, self._company = document, glossary, company
        self.entries = [entry_of(item, glossary, company) for item in document.items]
        self.tables: defaultdict[Origin, list[Entry]] = defaultdict(list)
        self._by_word: defaultdict[str, list[Entry]] = defaultdict(list)
        self._by_concept: defaultdict[Concept | None, list[Entry]] = defaultdict(list)
        self._stated: dict[Passage, list[Entry]] = {}
        for entry in self.entries:
            self.tables[entry.item.origin].append(entry)
        self.has_statements = any(origin.is_primary for origin in self.tables)
        for table in self.tables.values():
            settle_table(table, glossary)
        self._mark_breakdowns()
        costs = {entry for table in self.tables.values() for entry in unnamed_costs(table)}
        for entry in self.entries:
            entry.sign = -1 if entry in costs else sign_of(entry, self.tables[entry.item.origin])
            if concept := entry.concept or entry.whole:
                self._by_concept[concept].append(entry)
            for word in entry.near.union(entry.tail, *entry.parts):
                self._by_word[word].append(entry)
        self.abbreviations, self._sentences_by_word = self._find_abbreviations(), self._index_sentences()

    def candidates(self, words: Words, concept: Concept | None) -> Iterable[Entry]:
        """Those of the concept, those with one of the words, and those of a table whose titles have them all."""
        words = words - SOFT or words
        named = (self._by_word.get(word, []) for word in sorted(words))
        titled = (table for table in self.tables.values() if words and words <= table[0].far)
        return dict.fromkeys(entry for own in (self._by_concept.get(concept, []), *named, *titled) for entry in own)

    def whole_company(self, concept: Concept) -> list[Entry]:
        return [entry for entry in self._by_concept.get(concept, []) if entry.meaning and self._is_whole(entry)]

    def sentences(self, words: Words) -> list[Passage]:
        """Those with all of these words."""
        found = set.intersection(*(self._sentences_by_word.get(word, set()) for word in words)) if words else set()
        return [self.document.sentences[at] for at in sorted(found)[:MOST_SENTENCES]]

    def stated_in(self, passage: Passage) -> list[Entry]:
        if passage not in self._stated:
            items, words = sentence_items(passage, self.document.calendar), self.glossary.words
            self._stated[passage] = [
                Entry(item, [words(item.name)], words(passage.text), sign=sign_in_prose(item)) for item in items
            ]
        return self._stated[passage]

    def entry_of(self, item: LineItem) -> Entry:
        entries = (entry for entry in self.tables.get(item.origin, []) if entry.item is item)
        return next(entries, Entry(item, [self.glossary.words(item.name)], self.glossary.words(item.origin.caption)))

    def names_a_row(self, word: str, longest: int = 100) -> bool:
        """`longest` is in words."""
        parts = (part for entry in self._by_word.get(word, [])[:50] for part in entry.parts)
        return any(word in part and len(part) <= longest for part in parts)

    def mentions(self, word: str) -> bool:
        in_titles = any(word in table[0].far for table in self.tables.values())
        return word in self._by_word or in_titles or word in self._sentences_by_word

    @cached_property
    def periods(self) -> list[Period]:
        """Those that the document is about, the earliest first. A note may also name years to come."""
        main = [entry for entry in self.entries if entry.item.origin.is_primary] or self.entries
        counts = Counter(fact.period for entry in main[:2000] for fact in entry.item.facts)
        dated = {own: count for own, count in counts.items() if own and own.months != DAY and own.end != UNDATED}
        least = max(dated.values(), default=0) / 10
        return sorted((period for period, count in dated.items() if count > least), key=lambda period: period[:2])

    @cached_property
    def has_undated_trailing(self) -> bool:
        return any(fact.period == Period(UNDATED, 12) for entry in self.entries[:100] for fact in entry.item.facts)

    @cached_property
    def usual_scale(self) -> int | None:
        """That of the statements, or of the first table that states one."""
        origins = sorted(self.tables, key=lambda origin: not origin.is_primary)
        return next((origin.scale for origin in origins if origin.scale), None)

    @cached_property
    def likely_scale(self) -> int | None:
        """Of a file that states none. Few companies have a billion thousands, and a listed one has millions."""
        sizes = (abs(read_number(fact.number)) for entry in self.entries[:500] for fact in entry.item.facts[:5])
        largest = max(sizes, default=0)
        is_listed = any(entry.concept and entry.concept.kind == "per share" for entry in self.entries)
        return 0 if largest > 1e9 else 6 if is_listed and largest < 5e5 else None

    def _find_abbreviations(self) -> list[tuple[Words, Words]]:
        """Those that the text explains, and the initials of long names."""
        texts = (passage.text for passage in self.document.sentences if "(" in passage.text)
        pairs = {(match[1], match[2]) for text in texts for match in _ABBREVIATION.finditer(text)}
        names = {
            name for item in self.document.items[:20_000] for name in (item.name, *item.qualifiers) if len(name) < 50
        }
        pairs |= {(name, short) for name in names if len(short := "".join(re.findall(r"\b[A-Z](?=[a-z])", name))) > 2}
        pairs |= {(own[1], own[2]) for name in names if (own := re.fullmatch(r"(.+) \(([A-Z]{2,6})\)", name))}
        # The name may follow the first word of its sentence.
        spelt = ((re.sub(rf"^.*?(?=\b{short[0]})", "", name, count=1), short) for name, short in sorted(pairs))
        return [pair for name, short in spelt if all(pair := (self.glossary.words(name), self.glossary.words(short)))]

    def _index_sentences(self) -> dict[str, set[int]]:
        found: defaultdict[str, set[int]] = defaultdict(set)
        for at, passage in enumerate(self.document.sentences):
            for word in self.glossary.words(passage.text):
                found[word].add(at)
        return found

    def _is_whole(self, entry: Entry) -> bool:
        return all(at in entry.named_by or not part - self._company for at, part in enumerate(entry.parts))

    def _mark_breakdowns(self) -> None:
        """The rows above a total are its parts. A total that equals a line of the statements is that line."""
        main = (own for own in self.entries if own.item.origin.is_primary or not self.has_statements)
        lines = (own for own in main if own.concept and not own.item.is_unitless and self._is_whole(own))
        totals = {_key(fact): own.concept for own in lines for fact in own.item.facts if len(fact.number) > 2}
        for table in (table for origin, table in self.tables.items() if origin.table):
            for _, column in groupby(sorted(table, key=_column), key=_column):
                above: list[Entry] = []
                for entry in column:
                    whole = totals.get(_key(first)) if (first := entry.item.facts[0]).period else None
                    for part in _parts_of(entry, whole, above):
                        part.near |= frozenset() if entry.item.origin.is_primary else entry.parts[0]
                        part.whole = part.whole if part.meaning else whole
                    above = [] if whole else [*above[-MOST_PARTS:], entry]


def _key(fact: Fact) -> tuple[int | None, str]:
    return fact.period and fact.period.end, fact.number.lstrip("-")


def _column(entry: Entry) -> str:
    return entry.item.facts[0].column


def _parts_of(total: Entry, whole: Concept | None, above: list[Entry]) -> list[Entry]:
    """With subtotals among them, they do not add up. Rows named by years are one line item."""
    is_total, first = total.is_total or not total.parts[0], total.item.facts[0]
    if is_total and whole and not any(own.meaning or own.item.is_unitless for own in above):
        return above
    rest = goal = read_number(first.number)
    for at, entry in reversed(list(enumerate(above))) if is_total or (whole and total.concept is whole) else ():
        facts = entry.item.facts[: 1 if entry.parts[0] else MOST_PARTS]
        rest -= sum(read_number(fact.number) for fact in facts if fact.column == first.column)
        if abs(rest) <= abs(goal) / 1000:
            return above[at:]
    return []
