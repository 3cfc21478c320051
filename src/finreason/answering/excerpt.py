"""The part of a document that a model reads for a question, in the form that it was trained on."""

import heapq
import math
from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from finreason.answering.entries import Entry
from finreason.answering.index import Index
from finreason.answering.words import Words
from finreason.data.schema import Report
from finreason.documents.facts import Fact, Origin, Passage
from finreason.documents.fiscal import Period
from finreason.documents.tables import YEAR

# A document within these is read whole.
MOST_NUMBERS, MOST_SENTENCES = 400, 80
TABLES, ROWS, COLUMNS, SENTENCES = 2, 20, 8, 8


class Excerpt(NamedTuple):
    entries: tuple[Entry, ...]
    sentences: tuple[Passage, ...]
    reports: list[Report]


def is_short(index: Index) -> bool:
    document = index.document
    numbers = sum(len(item.facts) for item in document.items[: MOST_NUMBERS + 1])
    return bool(document.record) or (numbers <= MOST_NUMBERS and len(document.sentences) <= MOST_SENTENCES)


def excerpt_of(index: Index, words: Words, periods: Sequence[Period]) -> Excerpt:
    entries, sentences = (index.entries, index.document.sentences) if is_short(index) else _retrieved(index, words)
    if index.document.record:
        return Excerpt(tuple(entries), tuple(sentences), [index.document.record])
    tables: defaultdict[Origin, list[Entry]] = defaultdict(list)
    for entry in entries:
        tables[entry.item.origin].append(entry)
    reports = [_report(origin, own, index, () if is_short(index) else periods) for origin, own in tables.items()]
    text = Report(page="", pre_text=[passage.text for passage in sentences], table=[], post_text=[])
    return Excerpt(tuple(entries), tuple(sentences), [*reports, text])


def _retrieved(index: Index, words: Words) -> tuple[list[Entry], list[Passage]]:
    """A rare word counts for more."""
    rows, sentences = Counter[Entry](), Counter[Passage]()
    for word in sorted(words):
        entries, passages = list(index.candidates(frozenset({word}), None)), list(index.sentences(frozenset({word})))
        weight = 1 / math.log(2 + len(entries) + len(passages))
        rows.update(dict.fromkeys(entries, weight))
        sentences.update(dict.fromkeys(passages, weight))
    best = [entry for entry, _ in rows.most_common(200) if not entry.item.tag or not index.has_statements]
    origins = list(dict.fromkeys(entry.item.origin for entry in best))[:TABLES]
    kept = []
    for origin in origins:
        table = index.tables[origin]
        chosen = set(heapq.nlargest(ROWS, table, key=rows.__getitem__))
        kept += [entry for entry in table if entry in chosen]
    return kept, [passage for passage, _ in sentences.most_common(SENTENCES)]


def _report(origin: Origin, entries: list[Entry], index: Index, periods: Sequence[Period]) -> Report:
    facts = [fact for entry in entries for fact in (entry.item.facts if is_short(index) else _nearest(entry, periods))]
    cells = {(fact.row, fact.column): fact.number for fact in facts}
    rows, columns = (list(dict.fromkeys(key[at] for key in cells)) for at in (0, 1))
    # In the datasets, a bare 2013 or 2014 is a garbled dash.
    cells = {key: f"{number}.0" if YEAR.fullmatch(number) else number for key, number in cells.items()}
    table = [["", *columns], *([row, *(cells.get((row, column), "") for column in columns)] for row in rows)]
    return Report(page="", pre_text=[origin.caption[:300]], table=table, post_text=[])


def _nearest(entry: Entry, periods: Sequence[Period]) -> list[Fact]:
    def distance(fact: Fact) -> int:
        end = fact.period.end if fact.period else 0
        return min((abs(end - period.end) for period in periods), default=-end)

    kept = set(heapq.nsmallest(COLUMNS, entry.item.facts, key=distance))
    return [fact for fact in entry.item.facts if fact in kept]
