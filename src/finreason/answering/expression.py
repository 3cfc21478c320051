"""The calculation that a question or a definition describes, as a tree."""

from collections.abc import Iterator
from typing import Literal, NamedTuple

from finreason.documents.fiscal import Period

Across = Literal[
    "change", "growth", "cagr", "rose", "fell", "average", "sum", "highest", "lowest", "when highest", "when lowest"
]
CHANGES: tuple[Across, ...] = ("change", "growth", "cagr", "rose", "fell")


class Item(NamedTuple):
    """A line item or a measure. With no words, it is what the question before was about."""

    text: str
    period: Period | None = None
    is_literal: bool = False  # only a row with all these words in its name will do
    is_optional: bool = False  # it counts as nothing where the statements lack it


class Constant(NamedTuple):
    text: str
    scale: int | None = None


class Operation(NamedTuple):
    name: str  # one of the programs' own, `share` or `exclude`
    first: Node
    second: Node


class Span(NamedTuple):
    """Of one thing, across periods."""

    kind: Across
    node: Node
    periods: tuple[Period, ...] = ()
    is_range: bool = False


class Either(NamedTuple):
    """Readings, of which the first that the file allows holds. With none, the text names periods to no purpose."""

    readings: tuple[Node, ...]


type Node = Item | Constant | Operation | Span | Either


def readings_of(node: Node) -> tuple[Node, ...]:
    return node.readings if isinstance(node, Either) else (node,)


def span_of(node: Node) -> Span | None:
    return next((reading for reading in readings_of(node) if isinstance(reading, Span)), None)


def items_in(node: Node) -> Iterator[Item]:
    match node:
        case Item():
            yield node
        case Operation(_, first, second):
            yield from (*items_in(first), *items_in(second))
        case Span(_, inner):
            yield from items_in(inner)
        case Either(readings):
            yield from (item for reading in readings for item in items_in(reading))


def undated(node: Node) -> Node:
    """A calculation of one period holds for any other too."""
    match node:
        case Item():
            return node._replace(period=None)
        case Operation(name, first, second):
            return Operation(name, undated(first), undated(second))
        case Span(_, inner, periods, is_range):
            return node._replace(node=undated(inner), periods=periods if is_range else ())
        case Either(readings):
            return Either(tuple(map(undated, readings)))
    return node
