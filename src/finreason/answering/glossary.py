"""Line items with their synonyms and XBRL concepts, and measures with their definitions. See docs/glossary.md."""

import csv
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import Literal, NamedTuple

from pydantic import BaseModel, Field, ValidationError, field_validator

from finreason.answering.words import EVENTS, FILLER, GENERIC, LETTERED, SOFT, Words, only_asks, stems_of, tokens_of
from finreason.documents.rows import Unreadable
from finreason.documents.statements import Statement
from finreason.documents.text import text_of
from finreason.errors import InputError, describe

SHIPPED = Path(__file__).with_name("glossary.csv")

Kind = Literal["amount", "cost", "per share", "count", "percent", "ratio"]


class _Row(BaseModel, extra="forbid", str_strip_whitespace=True):
    name: str = Field(min_length=1, max_length=200)
    kind: Kind | Literal["word", ""] = ""
    statement: Statement | Literal[""] = ""
    also_called: str = ""
    tags: str = ""
    definition: str = Field(default="", max_length=500)

    @field_validator("definition")
    @classmethod
    def _is_whole(cls, text: str) -> str:
        for own in filter(None, text.split("|")):
            if own.count("(") != own.count(")") or own.count("[") != own.count("]"):
                raise ValueError("a bracket has no partner")
            if re.search(r"(?:^|[(+*/]) *[+*/)]|[-+*/] *$", own):
                raise ValueError("a sign lacks a name or a number on one side")
        return text

    @property
    def names(self) -> list[str]:
        return [self.name, *filter(None, map(str.strip, self.also_called.split(";")))]


@dataclass(eq=False)
class Concept:
    name: str
    kind: Kind = "amount"
    statement: Statement | None = None
    synonyms: list[tuple[str, ...]] = field(default_factory=list)  # as stems; the earlier is the likelier
    definitions: list[str] = field(default_factory=list)  # the first that the file allows is used
    is_users: bool = False  # defined in a user's glossary, whose definition comes before a row of its name

    @property
    def is_measure(self) -> bool:
        return self.kind in ("percent", "ratio")

    @property
    def is_balance(self) -> bool:
        return self.statement == "balance"

    @property
    def is_money(self) -> bool:
        return self.kind in ("amount", "cost")

    @property
    def adds_up(self) -> bool:
        """Over periods."""
        return self.is_money and not self.is_balance


class Meaning(NamedTuple):
    concept: Concept
    rank: int  # of the synonym or XBRL concept


class Wording(NamedTuple):
    """What a question calls one thing."""

    text: str
    required: Words
    optional: Words
    concept: Concept | None = None
    rest: Words = frozenset()  # the required words that are not the concept's
    head: Words = frozenset()  # of "the allowance against receivables": the allowance

    @property
    def spellings(self) -> list[Words]:
        """Of its concept: the question's own, and then every synonym."""
        synonyms = (
            frozenset(own)
            for own in (self.concept.synonyms if self.concept else ())
            if own[1:] or own[0] not in GENERIC
        )
        return list(dict.fromkeys([self.required - self.rest, *synonyms]))

    def qualified(self, words: Words) -> Wording:
        return self._replace(required=self.required | words, rest=self.rest | words)


class Glossary:
    def __init__(self, extra: Sequence[Path] = ()) -> None:
        rows = [(row, path is not SHIPPED) for path in (SHIPPED, *extra) for row in _rows(path)]
        self._same: dict[tuple[str, ...], tuple[str, ...]] = {}
        self._starts: set[str] = set()
        for row, _ in (own for own in rows if own[0].kind == "word"):
            spelt = self.stems(row.name)
            phrases = [phrase for name in row.names[1:] if (phrase := tuple(stems_of(tokens_of(name))))]
            self._same |= dict.fromkeys(phrases, spelt)
            self._starts.update(phrase[0] for phrase in phrases)
        self.concepts: dict[str, Concept] = {}
        self._meanings: defaultdict[Words, list[Meaning]] = defaultdict(list)
        self._squeezed: dict[str, Words] = {}
        self._tags: dict[str, Meaning] = {}
        for row, is_users in (own for own in rows if own[0].kind != "word"):
            self._add(row, is_users)
        self.words = lru_cache(1 << 17)(self._words)

    def meanings(self, words: Words, text: str = "") -> list[Meaning]:
        """ "Gross margin" may be an amount or a share. Names that differ only by repeating words go by `text`."""
        found = self._meanings.get(words, [])
        if not (found[1:] and text):
            return found
        length = sum(stem in words for stem in self.stems(text))
        return sorted(found, key=lambda own: abs(len(own.concept.synonyms[own.rank]) - length))

    def tagged(self, tag: str) -> Meaning | None:
        """By an XBRL concept, with or without its prefix, or by a vendor's code."""
        return self._tags.get(re.sub(r"^[a-z-]+[:_](?=[A-Z])", "", tag).lower())

    def wording(self, text: str, optional: Words = frozenset(), names: Words = frozenset()) -> Wording:
        """Its concept is the one with the longest synonym among its words. One of `names` never merely asks."""
        stems = self._marked_stems(text)
        order = [stem for stem, _ in stems]
        every = frozenset(order)
        required = frozenset(stem for stem, asks in stems if not asks or stem in names) - optional
        found = [
            (len(words & required), len(words), meaning.concept.is_measure, words, meaning.concept)
            for words in self._meanings
            if words <= every
            and (words & required or not required - SOFT)
            and not (len(words) == 1 and words <= GENERIC and required - words - SOFT - {"cash"})
            for meaning in self.meanings(words, text)
            if not meaning.concept.is_measure or _is_in_order(words, meaning.concept, order)
        ]
        phrases = (self.words(phrase) & required for phrase in re.split(r" (?:against|on|for|of|from) ", text))
        head = next(filter(None, phrases), required)
        if not found:
            return Wording(text, required, (every - required) | optional, None, required, head - SOFT)
        *_, words, concept = max(found, key=lambda own: own[:3])
        rest = required.difference(*(own[3] for own in found if own[4] is concept))
        if concept.is_balance:
            rest |= self.words(" ".join(EVENTS.intersection(tokens_of(text)))) - words
        rest -= {"percent", "ratio"} if concept.is_measure else set()
        head = frozenset() if head & words else head - SOFT
        return Wording(text, rest | words, (every - rest - words) | optional, concept, rest, head)

    def _words(self, name: str) -> Words:
        """A name in capitals may have lost the breaks between its words."""
        squeezed = name.lower().removeprefix("total")
        return self._squeezed.get(squeezed) or frozenset(self.stems(name))

    def stems(self, text: str) -> tuple[str, ...]:
        return tuple(stem for stem, _ in self._marked_stems(text))

    def _marked_stems(self, text: str) -> list[tuple[str, bool]]:
        """Each with whether it only asks."""
        tokens = tokens_of(text)
        stems, found, at = stems_of(tokens), [], 0
        while at < len(tokens):
            sizes = range(min(4, len(tokens) - at), 0, -1) if stems[at] in self._starts else ()
            size = next((size for size in sizes if tuple(stems[at : at + size]) in self._same), 0)
            asks = size < 2 and only_asks(tokens[at], stems[at])
            if size:
                found += [(stem, asks) for stem in self._same[tuple(stems[at : at + size])]]
            elif tokens[at] not in FILLER or (at and tokens[at] == "a" and tokens[at - 1] in LETTERED):
                found.append((stems[at], asks))
            at += size or 1
        return found

    def _add(self, row: _Row, is_users: bool) -> None:
        concept = self.concepts.setdefault(row.name.lower(), Concept(row.name))
        assert row.kind != "word"
        concept.kind, concept.statement = row.kind or concept.kind, row.statement or concept.statement
        if row.definition:
            concept.definitions, concept.is_users = [own.strip() for own in row.definition.split("|")], is_users
        for name in row.names:
            stems = self.stems(name)
            words = self._squeezed[re.sub(r"\W", "", name.lower()).removeprefix("total")] = frozenset(stems)
            others = self._meanings[words]
            if words and concept not in [meaning.concept for meaning in others]:
                self._meanings[words] = [*([] if is_users else others), Meaning(concept, len(concept.synonyms))]
                concept.synonyms.append(stems)
        self._tags |= {tag.lower(): Meaning(concept, rank) for rank, tag in enumerate(row.tags.split())}


def _is_in_order(words: Words, concept: Concept, order: list[str]) -> bool:
    """Debt to equity is not equity to debt."""
    stems = next(own for own in concept.synonyms if frozenset(own) == words)
    return (
        concept.kind == "percent"
        or " to " not in concept.name
        or order.index(stems[0]) <= order.index(stems[min(1, len(stems) - 1)])
    )


def _rows(path: Path) -> Iterator[_Row]:
    try:
        lines = text_of(path).splitlines()
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error
    except Unreadable as error:
        raise InputError(f"{path}: {error}") from error
    header = lines[0] if lines else ""
    reader = csv.DictReader(lines, delimiter=max(",;\t", key=header.count), restkey="a cell without a column")
    reader.fieldnames = [name.strip().lower().replace(" ", "_") for name in reader.fieldnames or []]
    for cells in reader:
        try:
            if any(cells.values()):
                choices = {key: cells[key].lower().strip() for key in ("kind", "statement") if cells.get(key)}
                yield _Row.model_validate({key: cell for key, cell in cells.items() if cell} | choices)
        except ValidationError as error:
            raise InputError(f"{path}: line {reader.line_num}: {'; '.join(describe(error))}") from error
