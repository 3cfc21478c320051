"""All that the network reads for one turn: the question, the earlier turns and an excerpt of the report.

A number is one token, which carries its features and not its digits.
"""

import math
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from enum import IntEnum
from functools import lru_cache, partial
from typing import NamedTuple

import numpy as np

from finreason.config import Design
from finreason.data.facts import end_of_mention, facts_of, stem, years_in
from finreason.data.schema import Report
from finreason.pointer.features import FACT_FEATURES, Matrix
from finreason.pointer.grammar import Choices, Operand, Place
from finreason.pointer.page import Page
from finreason.pointer.terms import Turn, number
from finreason.program.syntax import size_of
lazy from finreason.pointer.encoder import Vocabulary

# Log-odds below which a fact is not worth its tokens.
LOWEST_SCORE = -5.0
LEAST_FACTS = 4
CELLS_A_ROW = 8
LABEL_WORDS = 14
COLUMN_WORDS = 7
WORDS_BEFORE = 13

EARLIER_TURNS = 6
FORMS = 6
SPANS = 5
NUMBER_FEATURES = FACT_FEATURES + EARLIER_TURNS + 7

QUESTION_TOKENS = 80
EARLIER_QUESTION_TOKENS = (28, 22, 18, 14, 12, 12)
TOKENS_A_WORD = 6
MAX_LEAVES = 48
# Years are shifted to one that the encoder knows well, so that a report of any decade reads alike.
TYPICAL_YEAR = 2005


class Role(IntEnum):
    QUESTION = 0
    LAST_QUESTION = 1
    EARLIER_QUESTION = 2
    CAPTION = 3
    COLUMN = 4
    ROW = 5
    SENTENCE = 6


class Piece(NamedTuple):
    """A word, or the place of a fact."""

    role: Role
    word: str
    fact: int | None = None
    names: tuple[Role, int] | None = None  # the row or column that the word names


def excerpt(page: Page, scores: Sequence[float], budget: int, cost: Callable[[Piece], int]) -> list[Piece]:
    """The likeliest facts that fit in `budget` tokens, in the page's order and with their neighbours."""
    ranked = sorted(range(len(scores)), key=lambda fact: -scores[fact])
    by_line: dict[int, list[int]] = {}
    for fact in ranked:
        by_line.setdefault(page.lines[fact], []).append(fact)
    shown: dict[tuple[int, ...], Piece] = {}
    spent = 0
    for rank, fact in enumerate(ranked[: budget // 2]):
        if rank >= LEAST_FACTS and scores[fact] < LOWEST_SCORE:
            break
        around = _around_cell if page.facts[fact].in_table else _around_mention
        new = {key: piece for key, piece in around(page, fact, by_line[page.lines[fact]]) if key not in shown}
        price = sum(map(cost, new.values()))
        if spent + price <= budget:
            shown |= new
            spent += price
    return [shown[key] for key in sorted(shown)]


_Placed = Iterator[tuple[tuple[int, ...], Piece]]


def _around_cell(page: Page, index: int, in_line: list[int]) -> _Placed:
    line = page.facts[index].line
    table = page.headers[line]
    for at, word in enumerate([*page.captions[table].split(), ":"]):
        yield (0, table, -2, at), Piece(Role.CAPTION, word)
    label = max((page.facts[cell].label for cell in in_line), key=len)
    for at, word in enumerate([";", *label.split()[:LABEL_WORDS]]):
        yield (0, table, line, 0, at), Piece(Role.ROW, word, names=(Role.ROW, page.lines[index]))
    # Where columns have long names, only the wanted cell is worth its column's tokens.
    for cell in dict.fromkeys([index, *in_line[:CELLS_A_ROW]]):
        fact = page.facts[cell]
        words = fact.qualifier.split()[-COLUMN_WORDS:]
        if cell == index or len(words) < 2:
            yield (0, table, line, 1, cell), Piece(Role.ROW, fact.literal, cell)
            for at, word in enumerate(["|", *words] if words else []):
                yield (
                    (0, table, -1, fact.position, at),
                    Piece(Role.COLUMN, word, names=(Role.COLUMN, page.columns[cell])),
                )


def _around_mention(page: Page, index: int, in_line: list[int]) -> _Placed:
    fact = page.facts[index]
    words = fact.context.split()
    facts = {page.facts[other].position: other for other in in_line}
    end = end_of_mention(words, fact.position, WORDS_BEFORE)
    yield (1, fact.line, -1), Piece(Role.SENTENCE, ";")
    for at in range(max(0, fact.position - WORDS_BEFORE), min(end, len(words))):
        if words[at] not in ",.":
            yield (1, fact.line, at), Piece(Role.SENTENCE, words[at], facts.get(at))


class NumberToken(NamedTuple):
    """A token that stands for a number."""

    token: int
    features: Matrix
    label: list[int]  # the tokens that name its row, or that of its question
    column: list[int]
    label_words: frozenset[str] = frozenset()  # the stems by which a question can mention it
    column_words: frozenset[str] = frozenset()


class EncodedExample(NamedTuple):
    ids: list[int]
    roles: list[int]
    matches: list[int]  # bit 0: the word is on the other side, report or question; bit 1: in an earlier question
    asked: dict[int, str]  # the stem at each token of the question
    number_tokens: list[NumberToken]
    pointers: list[tuple[int, int]]  # each operand's number and form
    choices: Choices
    facts: list[int]  # those shown

    def pooling(self) -> Matrix:
        """[span, number, token]: means over a number, its label, its column, and the question's mentions of the two."""
        weights = np.zeros((SPANS, len(self.number_tokens), len(self.ids)), dtype=np.float32)
        for at, number_token in enumerate(self.number_tokens):
            mentions = (
                [t for t, stem in self.asked.items() if stem in own]
                for own in (number_token.label_words, number_token.column_words)
            )
            for span, tokens in enumerate(([number_token.token], number_token.label, number_token.column, *mentions)):
                weights[span, at, tokens] = 1
        # A word that few numbers answer to says more about each.
        weights[3:] /= weights[3:].sum(1, keepdims=True).clip(1)
        return weights / weights.sum(2, keepdims=True).clip(1e-6)


def number_features(
    of_fact: Matrix | None = None,
    *,
    score: float = 0,
    rank: int = 0,
    stated: bool = False,
    back: int | None = None,
    looked_up: bool = False,
    reused: bool = False,
) -> Matrix:
    is_fact = of_fact is not None
    own = [
        is_fact,
        score / 3,
        is_fact / (1 + rank),
        is_fact / (1 + math.exp(-max(score, -30))),
        stated,
        looked_up,
        reused,
    ]
    distance = [back == turn for turn in range(EARLIER_TURNS)]
    return np.concatenate([np.zeros(FACT_FEATURES) if of_fact is None else of_fact, own, distance], dtype=np.float32)


class InputEncoder:
    def __init__(self, vocabulary: Vocabulary, design: Design) -> None:
        self._vocabulary, self._design = vocabulary, design
        self._encode = lru_cache(maxsize=100_000)(self._encode_word)

    def encoded(
        self, page: Page, question: str, history: Sequence[Turn], features: Matrix, scores: Matrix, bare_number: bool
    ) -> EncodedExample:
        tokens, without = partial(self._tokens, shift=TYPICAL_YEAR - page.typical_year), self._design.without
        pieces = excerpt(page, scores.tolist(), self._design.evidence_tokens, lambda piece: len(tokens(piece)))
        if without == "report_text":
            pieces = [piece for piece in pieces if piece.fact is not None]
        if without == "match_features":
            features, scores = np.zeros_like(features), np.zeros_like(scores)
        earlier = history[::-1][:EARLIER_TURNS]
        builder = _InputBuilder(page, tokens, _stems(question), _stems(" ".join(turn.question for turn in earlier)))
        builder.write_control(self._vocabulary.summary)
        builder.write_question(question, Role.QUESTION, QUESTION_TOKENS, _stems(" ".join(p.word for p in pieces)))
        for back, turn in enumerate(earlier):
            builder.write_turn(turn, earlier[:back], offered=without != "earlier_results")
        builder.write_control(self._vocabulary.separator)
        builder.write_excerpt(pieces, features, scores)
        choices, shown = (
            Choices(builder.operands, page.rows, bare_number),
            [p.fact for p in pieces if p.fact is not None],
        )
        return EncodedExample(
            builder.ids,
            builder.roles,
            builder.matches,
            builder.mentions,
            builder.number_tokens,
            builder.pointers,
            choices,
            shown,
        )

    def _tokens(self, piece: Piece, shift: int) -> list[int]:
        if piece.fact is not None:
            return self._encode("#")
        is_year = len(piece.word) == 4 and years_in(piece.word)
        return self._encode(str(int(piece.word) + shift) if is_year else piece.word)

    def _encode_word(self, word: str) -> list[int]:
        ids = self._vocabulary.encode(f" {word}")
        return list(ids)[:TOKENS_A_WORD]


class _InputBuilder:
    """An input as it grows. `asked` and `heard` are the stems of the question and of the earlier ones."""

    def __init__(self, page: Page, tokens: Callable[[Piece], list[int]], asked: set[str], heard: set[str]) -> None:
        self._page, self._tokens, self._asked, self._heard = page, tokens, asked, heard
        self.ids: list[int] = []
        self.roles: list[int] = []
        self.matches: list[int] = []
        self.mentions: dict[int, str] = {}
        self.number_tokens: list[NumberToken] = []
        self.pointers: list[tuple[int, int]] = []
        self.operands: list[Operand] = []

    def write_control(self, token: int) -> None:
        self._append([token], Role.QUESTION, 0)

    def write_question(self, text: str, role: Role, limit: int, others: set[str]) -> list[int]:
        start, stated = len(self.ids), _stated_numbers(text)
        for at, word in enumerate(text.split()):
            written = self._write(Piece(role, word), others, max(0, start + limit - len(self.ids)))
            if written and at in stated:
                self._offer(
                    NumberToken(written[0], number_features(stated=True), [], []),
                    _forms(stated[at], None, Place(), None),
                )
        return list(range(start, len(self.ids)))

    def write_turn(self, turn: Turn, later: Sequence[Turn], *, offered: bool) -> None:
        page, term, role = self._page, turn.term, Role.EARLIER_QUESTION if later else Role.LAST_QUESTION
        self._write(Piece(role, ";"), set())
        label = self.write_question(turn.question, role, EARLIER_QUESTION_TOKENS[len(later)], self._asked)
        (token,) = self._write(Piece(role, "", fact=-1), set())
        leaves = list(term.leaves())
        if offered and not isinstance(term.value, str) and len(leaves) <= MAX_LEAVES:
            reused = any(part.value == term.value for other in later for part in other.term.parts)
            own = number_features(back=len(later), looked_up=term.is_number, reused=reused)
            sizes = [size_of(leaf.text) for leaf in leaves if leaf.is_number and size_of(leaf.text) in page.sizes]
            place = _place(page, page.sizes.index(sizes[-1])) if sizes else Place()
            self._offer(NumberToken(token, own, label, []), [(0, Operand(term, place))])

    def write_excerpt(self, pieces: Sequence[Piece], features: Matrix, scores: Matrix) -> None:
        names: dict[tuple[Role, int] | None, list[int]] = {}
        for piece in pieces:
            written = self._write(piece, self._asked)
            if (index := piece.fact) is None:
                names.setdefault(piece.names, []).extend(written)
                continue
            own = number_features(features[index], score=scores[index], rank=int((scores > scores[index]).sum()))
            label = names.get((Role.ROW, self._page.lines[index]), [])
            column = names.get((Role.COLUMN, self._page.columns[index]), [])
            self._offer_fact(index, NumberToken(written[0], own, label, column))

    def _offer_fact(self, index: int, number_token: NumberToken) -> None:
        page, fact = self._page, self._page.facts[index]
        if fact.in_table:
            label, column = fact.label, f"{fact.qualifier} {fact.year}"
        else:
            label, column = " ".join([*fact.label.split()[-8:], *fact.qualifier.split()[:4]]), str(fact.year)
        row = page.rows[fact.line][0] if fact.in_table and page.can_aggregate(fact.line) else None
        names_percent = fact.in_table and "%" in fact.label + fact.qualifier
        may_be_percent = names_percent or bool(re.match(r"percent|%", fact.qualifier))
        number_token = number_token._replace(
            label_words=frozenset(_stems(label)), column_words=frozenset(_stems(column))
        )
        self._offer(number_token, _forms(fact.literal, index, _place(page, index), row, may_be_percent))

    def _offer(self, number_token: NumberToken, forms: Iterable[tuple[int, Operand]]) -> None:
        for form, operand in forms:
            self.pointers.append((len(self.number_tokens), form))
            self.operands.append(operand)
        self.number_tokens.append(number_token)

    def _write(self, piece: Piece, others: set[str], limit: int | None = None) -> list[int]:
        """The places of its tokens. `others` are the stems on the other side, report or question."""
        own = stem(piece.word)
        match = (own in others) + 2 * (own in self._heard and piece.role != Role.LAST_QUESTION)
        places = self._append(self._tokens(piece)[:limit], piece.role, match)
        if piece.role == Role.QUESTION and own in self._asked:
            self.mentions.update(dict.fromkeys(places, own))
        return places

    def _append(self, ids: list[int], role: Role, match: int) -> list[int]:
        self.ids += ids
        self.roles += [role] * len(ids)
        self.matches += [match] * len(ids)
        return list(range(len(self.ids) - len(ids), len(self.ids)))


def _forms(
    literal: str, fact: int | None, place: Place, row: str | None, may_be_percent: bool = False
) -> Iterator[tuple[int, Operand]]:
    """The datasets' programs often drop a minus or a percent sign, or add the one that the column implies."""
    spellings = {0: literal}
    if literal.endswith("%"):
        spellings[1] = literal.removesuffix("%")
    elif may_be_percent:
        spellings[2] = f"{literal}%"
    if literal.startswith("-"):
        spellings |= {form + 3: spelling[1:] for form, spelling in spellings.items()}
    for form, spelling in spellings.items():
        yield form, Operand(number(spelling, fact), place._replace(percent="%" in spelling), None if form else row)


def _place(page: Page, index: int) -> Place:
    column, year = page.columns[index], page.facts[index].year
    return Place(
        page.lines[index], column if column >= 0 else math.nan, year or math.nan, index, page.scales[index] or math.nan
    )


def _stated_numbers(question: str) -> dict[int, str]:
    facts = facts_of(Report(page="", pre_text=[question], table=[], post_text=[]))
    return {fact.position: fact.literal for fact in facts}


def _stems(text: str) -> set[str]:
    return {stem(word) for word in text.split() if len(word) > 2 and word not in ("the", "and", "was", "for")}
