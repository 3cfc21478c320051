"""Arithmetic that respects scale and currency, and remembers where each number came from."""

from collections.abc import Sequence
from functools import reduce
from typing import NamedTuple

from finreason.answering.glossary import Concept
from finreason.answering.search import NotFound
from finreason.documents.amounts import SCALE_NAMES
from finreason.documents.facts import Fact, LineItem
from finreason.pointer.terms import Term, apply, number
from finreason.program.syntax import InvalidProgram


class Trace(NamedTuple):
    sources: tuple[tuple[LineItem, Fact], ...] = ()
    definitions: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()
    doubts: frozenset[str] = frozenset()
    concepts: frozenset[Concept] = frozenset()
    cost: float = 0  # of the worst match of a name
    model_confidence: float | None = None  # the least, where a model had a part

    def then(self, other: Trace) -> Trace:
        return Trace(
            tuple(dict.fromkeys(self.sources + other.sources)),
            tuple(dict.fromkeys(self.definitions + other.definitions)),
            tuple(dict.fromkeys(self.notes + other.notes)),
            self.doubts | other.doubts,
            self.concepts | other.concepts,
            max(self.cost, other.cost),
            min((own.model_confidence for own in (self, other) if own.model_confidence is not None), default=None),
        )


class Quantity(NamedTuple):
    term: Term
    is_amount: bool = False  # a scale applies to it, unlike a rate or a price
    scale: int | None = 0  # None where the file states none
    currency: str | None = None
    is_share: bool = False
    trace: Trace = Trace()
    label: str | None = None  # the answer, where that is a period's name

    @property
    def value(self) -> float:
        if isinstance(self.term.value, str) or self.label:
            raise NotFound("The earlier answer is no number.", is_final=True)
        return self.term.value

    def traced(self, trace: Trace) -> Quantity:
        return self._replace(trace=self.trace.then(trace))

    def noted(self, note: str, doubt: str | None = None) -> Quantity:
        return self.traced(Trace(notes=(note,), doubts=frozenset(filter(None, [doubt]))))

    def in_scale(self, scale: int) -> Quantity:
        if not self.is_amount or self.scale in (scale, None):
            return self
        factor = number(f"const_{10 ** abs(scale - (self.scale or 0))}")
        return self._replace(term=apply("divide" if scale > (self.scale or 0) else "multiply", self.term, factor), scale=scale)


def constant(value: float | str) -> Quantity:
    return Quantity(number(f"const_{value}" if isinstance(value, int) else f"{value}"))


def calculate(operation: str, first: Quantity, second: Quantity, usual_scale: int | None = None) -> Quantity:
    """Amounts of two scales meet in the report's usual one, or else in the smaller."""
    _ = first.value, second.value
    are_amounts = first.is_amount and second.is_amount
    if first.currency and second.currency and first.currency != second.currency:
        raise NotFound(f"One number is in {first.currency} and the other in {second.currency}.", is_final=True)
    if are_amounts and first.scale != second.scale and operation != "multiply":
        if first.scale is None or second.scale is None:
            stated = SCALE_NAMES.get(first.scale or second.scale or 0, "units")
            raise NotFound(f"One number is in {stated}, and the file gives no scale for the other.", is_final=True)
        scale = usual_scale if usual_scale in (first.scale, second.scale) else None
        first, second = (own.in_scale(scale or min(first.scale, second.scale)) for own in (first, second))
    if are_amounts and operation == "multiply":
        second = second.in_scale(0)
    try:
        term = apply(operation, first.term, second.term)
    except InvalidProgram as error:
        cause = "divides by zero" if operation == "divide" and second.value == 0 else "has no result"
        raise NotFound(f"The calculation {cause}.", is_final=True) from error
    trace, main = first.trace.then(second.trace), first if first.is_amount or not second.is_amount else second
    if operation in ("greater", "exp") or (operation == "divide" and second.is_amount):
        return Quantity(term, trace=trace)
    is_share = first.is_share or second.is_share if operation in ("add", "subtract") else first.is_share and not second.trace.sources
    return Quantity(term, main.is_amount, main.scale, first.currency or second.currency, is_share and not main.is_amount, trace)


def total(quantities: Sequence[Quantity], usual_scale: int | None) -> Quantity:
    """Halves are added, so that a long sum is no deep tree."""
    if len(quantities) > 50:
        quantities = [total(quantities[: len(quantities) // 2], usual_scale), total(quantities[len(quantities) // 2 :], usual_scale)]
    return reduce(lambda first, second: calculate("add", first, second, usual_scale), quantities)
