"""All that the network reads for one turn, and all that it may point at.

A number is one token, which carries its features and not its digits.
"""

import math
import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from finreason.answering.programs.actions import Choices, Operand, Place
from finreason.answering.programs.terms import Turn, number
from finreason.answering.reading.excerpt import Piece, Role, excerpt
from finreason.answering.reading.features import FACT_FEATURES, Matrix
from finreason.answering.reading.page import Page
from finreason.answering.settings import Design
from finreason.data.evidence.facts import facts_of, years_in
from finreason.data.records import Report
from finreason.program.syntax import size_of

EARLIER_TURNS = 6
QUESTION_TOKENS = 80
EARLIER_QUESTION_TOKENS = (28, 22, 18, 14, 12, 12)
MAX_LEAVES = 48
# Years are shifted to one that the encoder knows well, so that a report of any decade reads alike.
TYPICAL_YEAR = 2005
FORMS = 6
SPANS = 5
MARK_FEATURES = FACT_FEATURES + EARLIER_TURNS + 7


class Mark(NamedTuple):
    """A token that stands for a number."""

    token: int
    features: Matrix
    label: list[int]  # the tokens that name its row, or that of its question
    column: list[int]
    label_words: frozenset[str] = frozenset()  # the stems by which a question can mention it
    column_words: frozenset[str] = frozenset()


class Scene(NamedTuple):
    ids: list[int]
    roles: list[int]
    matches: list[int]  # bit 0: the word is on the other side, report or question; bit 1: in an earlier question
    asked: dict[int, str]  # the stem at each token of the question
    marks: list[Mark]
    pointers: list[tuple[int, int]]  # each operand's mark and form
    choices: Choices
    facts: list[int]  # those shown

    def pooling(self) -> Matrix:
        """[span, mark, token]: means over a mark, its label, its column, and the question's mentions of the two."""
        weights = np.zeros((SPANS, len(self.marks), len(self.ids)), dtype=np.float32)
        for at, mark in enumerate(self.marks):
            mentions = (
                [t for t, stem in self.asked.items() if stem in own] for own in (mark.label_words, mark.column_words)
            )
            for span, tokens in enumerate(([mark.token], mark.label, mark.column, *mentions)):
                weights[span, at, tokens] = 1
        # A word that few numbers answer to says more about each.
        weights[3:] /= weights[3:].sum(1, keepdims=True).clip(1)
        return weights / weights.sum(2, keepdims=True).clip(1e-6)  # type: ignore[no-any-return]


class Stage:
    """Builds scenes."""

    def __init__(self, tokenizer: Any, design: Design) -> None:
        self._tokenizer, self._design = tokenizer, design
        self._encode = lru_cache(maxsize=100_000)(self._encode_word)

    def scene(
        self, page: Page, question: str, history: Sequence[Turn], features: Matrix, scores: Matrix, bare_number: bool
    ) -> Scene:
        shift = TYPICAL_YEAR - page.typical_year

        def tokens(piece: Piece) -> list[int]:
            if piece.fact is not None:
                return self._encode("#")
            is_year = len(piece.word) == 4 and years_in(piece.word)
            return self._encode(str(int(piece.word) + shift) if is_year else piece.word)

        pieces = excerpt(page, scores.tolist(), self._design.evidence_tokens, lambda piece: len(tokens(piece)))
        if self._design.without == "report_text":
            pieces = [piece for piece in pieces if piece.fact is not None]
        if self._design.without == "match_features":
            features, scores = np.zeros_like(features), np.zeros_like(scores)
        earlier = history[::-1][:EARLIER_TURNS]
        asked, on_page = _stems(question), _stems(" ".join(piece.word for piece in pieces))
        heard = _stems(" ".join(turn.question for turn in earlier))
        ids, roles, matches = [self._tokenizer.cls_token_id], [int(Role.QUESTION)], [0]
        mentions: dict[int, str] = {}
        marks: list[Mark] = []
        pointers: list[tuple[int, int]] = []
        operands: list[Operand] = []

        def write(piece: Piece, others: set[str], limit: int | None = None) -> list[int]:
            new, stem = tokens(piece)[:limit], _stem(piece.word)
            if piece.role == Role.QUESTION and stem in asked:
                mentions.update(dict.fromkeys(range(len(ids), len(ids) + len(new)), stem))
            ids.extend(new)
            roles.extend([piece.role] * len(new))
            matches.extend([(stem in others) + 2 * (stem in heard and piece.role != Role.LAST_QUESTION)] * len(new))
            return list(range(len(ids) - len(new), len(ids)))

        def offer(mark: Mark, forms: Iterator[tuple[int, Operand]]) -> None:
            for form, operand in forms:
                pointers.append((len(marks), form))
                operands.append(operand)
            marks.append(mark)

        def write_question(text: str, role: Role, limit: int, others: set[str]) -> list[int]:
            start, stated = len(ids), _stated_numbers(text)
            for at, word in enumerate(text.split()):
                written = write(Piece(role, word), others, max(0, start + limit - len(ids)))
                if written and at in stated:
                    offer(Mark(written[0], _features(stated=True), [], []), _forms(stated[at], None, Place(), None))
            return list(range(start, len(ids)))

        write_question(question, Role.QUESTION, QUESTION_TOKENS, on_page)
        for back, turn in enumerate(earlier):
            role = Role.EARLIER_QUESTION if back else Role.LAST_QUESTION
            write(Piece(role, ";"), set())
            label = write_question(turn.question, role, EARLIER_QUESTION_TOKENS[back], asked)
            (token,) = write(Piece(role, "", fact=-1), set())
            leaves = list(turn.term.leaves())
            is_operand = not isinstance(turn.term.value, str) and len(leaves) <= MAX_LEAVES
            if is_operand and self._design.without != "earlier_results":
                reused = any(part.value == turn.term.value for later in earlier[:back] for part in later.term.parts)
                own = _features(back=back, looked_up=turn.term.is_number, reused=reused)
                sizes = [size_of(leaf.text) for leaf in leaves if leaf.is_number and size_of(leaf.text) in page.sizes]
                place = _place(page, page.sizes.index(sizes[-1])) if sizes else Place()
                offer(Mark(token, own, label, []), iter([(0, Operand(turn.term, place))]))
        ids.append(self._tokenizer.sep_token_id)
        roles.append(Role.QUESTION)
        matches.append(0)

        names: dict[tuple[Role, int] | None, list[int]] = {}
        for piece in pieces:
            written = write(piece, asked)
            if piece.fact is None:
                names.setdefault(piece.names, []).extend(written)
                continue
            index, fact = piece.fact, page.facts[piece.fact]
            own = _features(features[index], score=scores[index], rank=int((scores > scores[index]).sum()))
            label, column = names.get((Role.ROW, page.lines[index]), []), names.get((Role.COLUMN, page.columns[index]))
            row = page.rows[fact.line][0] if fact.in_table and page.can_aggregate(fact.line) else None
            may_be_percent = re.match(r"percent|%", fact.qualifier) or (
                fact.in_table and "%" in fact.label + fact.qualifier
            )
            forms = _forms(fact.literal, index, _place(page, index), row, bool(may_be_percent))
            if fact.in_table:
                words = _stems(fact.label), _stems(f"{fact.qualifier} {fact.year}")
            else:
                words = _stems(" ".join([*fact.label.split()[-8:], *fact.qualifier.split()[:4]])), {str(fact.year)}
            offer(Mark(written[0], own, label, column or [], *map(frozenset, words)), forms)
        shown = [piece.fact for piece in pieces if piece.fact is not None]
        return Scene(ids, roles, matches, mentions, marks, pointers, Choices(operands, page.rows, bare_number), shown)

    def _encode_word(self, word: str) -> list[int]:
        return list(self._tokenizer.encode(f" {word}", add_special_tokens=False, split_special_tokens=True))[:6]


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


def _features(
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


def _stated_numbers(question: str) -> dict[int, str]:
    facts = facts_of(Report(page="", pre_text=[question], table=[], post_text=[]))
    return {fact.position: fact.literal for fact in facts}


def _stem(word: str) -> str:
    return word.rstrip("s")[:6]


def _stems(text: str) -> set[str]:
    return {_stem(word) for word in text.split() if len(word) > 2 and word not in ("the", "and", "was", "for")}
