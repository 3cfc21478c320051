"""Arithmetic that respects scale and currency, and remembers where each number came from."""

from collections.abc import Sequence
from functools import reduce
from typing import NamedTuple

from finreason.answering.errors import Cause, NotFound
from finreason.answering.glossary import Concept
from finreason.answering.search import Found
from finreason.documents.amounts import SCALE_NAMES, narrowed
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
    is_year: bool = False

    @property
    def value(self) -> float:
        if isinstance(self.term.value, str) or self.label:
            raise NotFound("The earlier answer is no number.", Cause.IMPOSSIBLE)
        return self.term.value

    def traced(self, trace: Trace) -> Quantity:
        return self._replace(trace=self.trace.then(trace))

    def noted(self, note: str) -> Quantity:
        return self.traced(Trace(notes=(note,)))

    def doubted(self, doubt: str) -> Quantity:
        return self.traced(Trace(doubts=frozenset({doubt})))

    def defined(self, definition: str, *concepts: Concept) -> Quantity:
        """A measure's definition comes before those of its parts."""
        return self._replace(trace=Trace(definitions=(definition,), concepts=frozenset(concepts)).then(self.trace))

    def negated(self) -> Quantity:
        if not self.term.is_number:
            return self._replace(term=apply("multiply", self.term, number("const_m1")))
        return self._replace(term=number(self.term.text[1:] if self.term.text[0] == "-" else f"-{self.term.text}"))

    def in_scale(self, scale: int) -> Quantity:
        if not self.is_amount or self.scale in (scale, None):
            return self
        factor = number(f"const_{10 ** abs(scale - (self.scale or 0))}")
        return self._replace(
            term=apply("divide" if scale > (self.scale or 0) else "multiply", self.term, factor), scale=scale
        )


def quantity_of(found: Found, concept: Concept | None, usual_scale: int | None) -> Quantity:
    """A cost in brackets counts by its size."""
    added, subtracted = list[Quantity](), list[Quantity]()
    for sign, entry, fact in found.facts:
        kind = entry.concept.kind if entry.concept else "amount"
        is_share = fact.number.endswith("%") or kind == "percent"
        is_amount = not (is_share or entry.item.is_unitless or kind in ("per share", "ratio"))
        trace = Trace(((entry.item, fact),))
        own = Quantity(number(fact.number), is_amount, fact.scale if is_amount else 0, fact.currency, is_share, trace)
        (added if sign > 0 else subtracted).append(own.negated() if entry.sign < 0 and own.value else own)
    result = reduce(
        lambda one, other: calculate("subtract", one, other, usual_scale), subtracted, total(added, usual_scale)
    )
    notes, concepts = tuple(filter(None, [found.note])), frozenset(filter(None, [concept]))
    return result.traced(Trace((), (), notes, found.doubts, concepts, max(found.match.wording_cost, 0)))


def constant(value: float | str) -> Quantity:
    return Quantity(number(f"const_{value}" if isinstance(value, int) else f"{value}"))


def common_currency(first: str | None, second: str | None) -> str | None:
    if narrowed(first, second) != narrowed(second, first):
        raise NotFound(f"It has {first} beside {second}, and gives no exchange rate.", Cause.IMPOSSIBLE)
    return narrowed(first, second)


def calculate(operation: str, first: Quantity, second: Quantity, usual_scale: int | None = None) -> Quantity:
    """Amounts of two scales meet in the report's usual one, or else in the smaller."""
    _ = first.value, second.value
    are_amounts = first.is_amount and second.is_amount
    currency = common_currency(first.currency, second.currency)
    if are_amounts and first.scale != second.scale and operation != "multiply":
        if first.scale is None or second.scale is None:
            stated = SCALE_NAMES.get(first.scale or second.scale or 0, "units")
            raise NotFound(f"One number is in {stated}, and the file gives no scale for the other.", Cause.IMPOSSIBLE)
        scale = usual_scale if usual_scale in (first.scale, second.scale) else None
        first, second = (own.in_scale(scale or min(first.scale, second.scale)) for own in (first, second))
    if are_amounts and operation == "multiply":
        second = second.in_scale(0)
    try:
        term = apply(operation, first.term, second.term)
    except InvalidProgram as error:
        cause = "divides by zero" if operation == "divide" and second.value == 0 else "has no result"
        raise NotFound(f"The calculation {cause}.", Cause.IMPOSSIBLE) from error
    trace, main = first.trace.then(second.trace), first if first.is_amount or not second.is_amount else second
    if operation in ("greater", "exp") or (operation == "divide" and second.is_amount):
        return Quantity(term, trace=trace)
    is_share = (
        first.is_share or second.is_share
        if operation in ("add", "subtract")
        else first.is_share and not second.trace.sources
    )
    return Quantity(term, main.is_amount, main.scale, currency, is_share and not main.is_amount, trace)


def total(quantities: Sequence[Quantity], usual_scale: int | None) -> Quantity:
    """Halves are added, so that a long sum is no deep tree."""
    if len(quantities) > 50:
        quantities = [
            total(quantities[: len(quantities) // 2], usual_scale),
            total(quantities[len(quantities) // 2 :], usual_scale),
        ]
    return reduce(lambda first, second: calculate("add", first, second, usual_scale), quantities)
