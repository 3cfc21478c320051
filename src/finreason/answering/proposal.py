"""What a model offers as an answer, before it is checked against the question."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple, Protocol

from finreason.data.schema import Conversation, Report
from finreason.pointer.page import Page
from finreason.pointer.terms import Term, Turn


class Operand(NamedTuple):
    """A cell, or a number in a sentence."""

    number: str
    row: str = ""
    column: str = ""
    sentence: str | None = None


class Proposal(NamedTuple):
    term: Term
    operands: list[Operand]
    confidence: float | None


class System(Protocol):
    def start(self, reports: Sequence[Report], history: Sequence[Turn]) -> Callable[[str], Proposal]:
        """The function raises `NotFound` where the model has no answer."""

    def submit(self, conversations: Sequence[Conversation]) -> Iterable[Iterable[list[str]]]: ...


def proposal_of(term: Term, page: Page, confidence: float | None) -> Proposal:
    operands = (operand for leaf in term.leaves() for operand in _operands(leaf, page))
    return Proposal(term, list(dict.fromkeys(operands)), confidence)


def _operands(leaf: Term, page: Page) -> Iterator[Operand]:
    if leaf.fact is None:
        return
    fact = page.facts[leaf.fact]
    if not fact.in_table:
        yield Operand(leaf.text, sentence=page.sentences[fact.line])
        return
    row, header = page.rows[fact.line], page.rows[page.headers[fact.line]]
    for position, text in enumerate(row[1:], start=1) if leaf.row else [(fact.position, leaf.text)]:
        yield Operand(text, row[0], header[position] if position < len(header) and row is not header else "")
