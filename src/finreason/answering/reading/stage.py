"""Writes a scene: the question, the earlier turns from the last one back, and an excerpt of the report."""

import math
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import lru_cache, partial
from typing import Any

import numpy as np

from finreason.answering.programs.actions import Choices, Operand, Place
from finreason.answering.programs.terms import Turn, number
from finreason.answering.reading.excerpt import Piece, Role, excerpt
from finreason.answering.reading.features import Matrix
from finreason.answering.reading.page import Page
from finreason.answering.reading.scene import EARLIER_TURNS, Mark, Scene, mark_features
from finreason.answering.settings import Design
from finreason.data.evidence.facts import facts_of, stem, years_in
from finreason.data.records import Report
from finreason.program.syntax import size_of

QUESTION_TOKENS = 80
EARLIER_QUESTION_TOKENS = (28, 22, 18, 14, 12, 12)
TOKENS_A_WORD = 6
MAX_LEAVES = 48
# Years are shifted to one that the encoder knows well, so that a report of any decade reads alike.
TYPICAL_YEAR = 2005


class Stage:
    def __init__(self, tokenizer: Any, design: Design) -> None:
        self._tokenizer, self._design = tokenizer, design
        self._encode = lru_cache(maxsize=100_000)(self._encode_word)

    def scene(
        self, page: Page, question: str, history: Sequence[Turn], features: Matrix, scores: Matrix, bare_number: bool
    ) -> Scene:
        tokens, without = partial(self._tokens, shift=TYPICAL_YEAR - page.typical_year), self._design.without
        pieces = excerpt(page, scores.tolist(), self._design.evidence_tokens, lambda piece: len(tokens(piece)))
        if without == "report_text":
            pieces = [piece for piece in pieces if piece.fact is not None]
        if without == "match_features":
            features, scores = np.zeros_like(features), np.zeros_like(scores)
        earlier = history[::-1][:EARLIER_TURNS]
        script = _Script(page, tokens, _stems(question), _stems(" ".join(turn.question for turn in earlier)))
        script.write_control(self._tokenizer.cls_token_id)
        script.write_question(question, Role.QUESTION, QUESTION_TOKENS, _stems(" ".join(p.word for p in pieces)))
        for back, turn in enumerate(earlier):
            script.write_turn(turn, earlier[:back], offered=without != "earlier_results")
        script.write_control(self._tokenizer.sep_token_id)
        script.write_excerpt(pieces, features, scores)
        choices, shown = (
            Choices(script.operands, page.rows, bare_number),
            [p.fact for p in pieces if p.fact is not None],
        )
        return Scene(
            script.ids, script.roles, script.matches, script.mentions, script.marks, script.pointers, choices, shown
        )

    def _tokens(self, piece: Piece, shift: int) -> list[int]:
        if piece.fact is not None:
            return self._encode("#")
        is_year = len(piece.word) == 4 and years_in(piece.word)
        return self._encode(str(int(piece.word) + shift) if is_year else piece.word)

    def _encode_word(self, word: str) -> list[int]:
        ids = self._tokenizer.encode(f" {word}", add_special_tokens=False, split_special_tokens=True)
        return list(ids)[:TOKENS_A_WORD]


class _Script:
    """A scene as it grows. `asked` and `heard` are the stems of the question and of the earlier ones."""

    def __init__(self, page: Page, tokens: Callable[[Piece], list[int]], asked: set[str], heard: set[str]) -> None:
        self._page, self._tokens, self._asked, self._heard = page, tokens, asked, heard
        self.ids: list[int] = []
        self.roles: list[int] = []
        self.matches: list[int] = []
        self.mentions: dict[int, str] = {}
        self.marks: list[Mark] = []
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
                    Mark(written[0], mark_features(stated=True), [], []), _forms(stated[at], None, Place(), None)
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
            own = mark_features(back=len(later), looked_up=term.is_number, reused=reused)
            sizes = [size_of(leaf.text) for leaf in leaves if leaf.is_number and size_of(leaf.text) in page.sizes]
            place = _place(page, page.sizes.index(sizes[-1])) if sizes else Place()
            self._offer(Mark(token, own, label, []), [(0, Operand(term, place))])

    def write_excerpt(self, pieces: Sequence[Piece], features: Matrix, scores: Matrix) -> None:
        names: dict[tuple[Role, int] | None, list[int]] = {}
        for piece in pieces:
            written = self._write(piece, self._asked)
            if (index := piece.fact) is None:
                names.setdefault(piece.names, []).extend(written)
                continue
            own = mark_features(features[index], score=scores[index], rank=int((scores > scores[index]).sum()))
            label = names.get((Role.ROW, self._page.lines[index]), [])
            column = names.get((Role.COLUMN, self._page.columns[index]), [])
            self._offer_fact(index, Mark(written[0], own, label, column))

    def _offer_fact(self, index: int, mark: Mark) -> None:
        page, fact = self._page, self._page.facts[index]
        if fact.in_table:
            label, column = fact.label, f"{fact.qualifier} {fact.year}"
        else:
            label, column = " ".join([*fact.label.split()[-8:], *fact.qualifier.split()[:4]]), str(fact.year)
        row = page.rows[fact.line][0] if fact.in_table and page.can_aggregate(fact.line) else None
        names_percent = fact.in_table and "%" in fact.label + fact.qualifier
        may_be_percent = names_percent or bool(re.match(r"percent|%", fact.qualifier))
        mark = mark._replace(label_words=frozenset(_stems(label)), column_words=frozenset(_stems(column)))
        self._offer(mark, _forms(fact.literal, index, _place(page, index), row, may_be_percent))

    def _offer(self, mark: Mark, forms: Iterable[tuple[int, Operand]]) -> None:
        for form, operand in forms:
            self.pointers.append((len(self.marks), form))
            self.operands.append(operand)
        self.marks.append(mark)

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
