"""An answer as a person checks it: the value, the calculation, and where each number stands."""

from typing import Literal

from pydantic import BaseModel, Field

from finreason.answering.quantity import Quantity
from finreason.documents.amounts import SCALE_NAMES
from finreason.documents.facts import Fact, LineItem
from finreason.pointer.terms import to_program
from finreason.program.syntax import to_text

Answerer = Literal["rules", "model"]


class Source(BaseModel):
    """A cell has a row and a column. A number with neither those nor a sentence was stated in a question."""

    number: str
    row: str | None = None
    column: str | None = None
    sentence: str | None = None
    scale: str | None = None  # of a cell, where the file states one
    sheet: str | None = None
    page: int | None = None
    table: int | None = None  # counted within its sheet, page or file, where that has several
    title: str | None = None  # of a primary statement


class Answer(BaseModel):
    question: str
    value: float | str | None  # None where the answer is withheld, and `note` says why
    program: str | None
    sources: list[Source]
    confidence: float | None  # the chance that the value is right; None from a model without calibration
    answered_by: Answerer | None = None
    scale: str | None = None  # of the value
    definition: str | None = None
    note: str | None = None
    # How to show it.
    is_share: bool = Field(default=False, exclude=True)
    is_year: bool = Field(default=False, exclude=True)


def answer_of(question: str, result: Quantity, answerer: Answerer, confidence: float | None) -> Answer:
    trace, term = result.trace, result.term
    sources = [_source(item, fact) for item, fact in trace.sources]
    sizes = {source.number.lstrip("-").rstrip("%") for source in sources}
    literals = dict.fromkeys(leaf.text for leaf in term.leaves() if leaf.is_number and "_" not in leaf.text)
    stated = [Source(number=text) for text in literals if text.lstrip("-").rstrip("%") not in sizes and term.parts]
    return Answer(
        question=question,
        value=result.label or term.result,
        program=None if result.label else to_text(to_program(term)),
        sources=[*sources, *stated],
        confidence=confidence and round(confidence, 3),
        answered_by=answerer,
        scale=SCALE_NAMES.get(result.scale or 0) if result.is_amount and not result.label else None,
        definition="; ".join(trace.definitions) or None,
        note=" ".join(trace.notes) or None,
        is_share=result.is_share and not result.label,
        is_year=result.is_year,
    )


def withheld(question: str, note: str) -> Answer:
    return Answer(question=question, value=None, program=None, sources=[], confidence=0, note=note)


def _source(item: LineItem, fact: Fact) -> Source:
    if item.origin.sentence:
        return Source(number=fact.number, sentence=item.origin.sentence, **item.place._asdict())
    scale = SCALE_NAMES.get(fact.scale or 0)
    return Source(number=fact.number, row=fact.row, column=fact.column, scale=scale, **item.place._asdict())
