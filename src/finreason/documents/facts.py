"""What every reader yields: numbers with their line item, period, units, qualifiers and place."""

from dataclasses import dataclass, field
from typing import NamedTuple

from finreason.data.schema import Report
from finreason.documents.fiscal import FiscalCalendar, Period
from finreason.documents.statements import Statement
from finreason.documents.tables import Table


class Place(NamedTuple):
    sheet: str | None = None
    page: int | None = None
    table: int | None = None  # counted within its sheet, page or file, where that has several
    title: str | None = None  # of a primary statement


class Fact(NamedTuple):
    number: str  # plain, with its sign and any percent sign
    period: Period | None
    scale: int | None  # a power of ten; None where the file states none
    currency: str | None
    row: str
    column: str


@dataclass(eq=False)
class Origin:
    """A table, a sentence, or a file's tagged facts."""

    caption: str = ""
    titles: tuple[str, ...] = ()  # the short lines above it, and its sheet's name
    statement: Statement | None = None
    is_primary: bool = False
    sentence: str | None = None
    table: Table | None = None
    scale: int | None = None  # as its title or header states
    has_parts: bool = False  # its rows of one name belong to parts of one company, and so add up


@dataclass(eq=False, slots=True)
class LineItem:
    name: str
    qualifiers: tuple[str, ...]  # what tells it from others of its name: a segment, a company, "budget"
    headings: tuple[str, ...]  # those that it stands under, the nearest first
    origin: Origin
    place: Place
    facts: list[Fact] = field(default_factory=list)
    aliases: tuple[str, ...] = ()  # such as a ticker
    tag: str | None = None  # its XBRL concept
    is_balance: bool = False  # the file says that it holds at a date
    is_unitless: bool = False  # per share, or a rate: no scale applies

    def label(self) -> str:
        return ", ".join(filter(None, (self.name, *self.qualifiers)))


class Passage(NamedTuple):
    text: str
    place: Place


@dataclass
class Document:
    items: list[LineItem]
    sentences: list[Passage]
    calendar: FiscalCalendar
    names: list[str]  # of the company
    faults: list[str]  # what was left out, and why
    record: Report | None = None  # a dataset's page, as the models were trained on it
