"""Chooses the rows and stretches of sentences that the encoder reads."""

from collections.abc import Callable, Iterator, Sequence
from enum import IntEnum
from typing import NamedTuple

from finreason.answering.reading.page import Page
from finreason.data.evidence.facts import end_of_mention

# Log-odds below which a fact is not worth its tokens.
LOWEST_SCORE = -5.0
LEAST_FACTS = 4
CELLS_A_ROW = 8
LABEL_WORDS = 14
COLUMN_WORDS = 7
WORDS_BEFORE = 13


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
