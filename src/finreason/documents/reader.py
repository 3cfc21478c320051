"""Reads any supported file into a `Document`. It fetches nothing, and runs nothing."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path
from typing import get_args

from finreason.documents.amounts import Mark, decimal_mark, with_decimal_points
from finreason.documents.companies import company_names
from finreason.documents.content import Content, content_of
from finreason.documents.facts import Document, LineItem, Passage, Place
from finreason.documents.fiscal import FiscalCalendar, calendar_of, month_of, stated_year
from finreason.documents.progress import counted
from finreason.documents.prose import sentences_of
from finreason.documents.rows import MAX_MB, MAX_NUMBERS, Section, TooLarge, Unreadable
from finreason.documents.statements import Statement
from finreason.documents.table_facts import TableReader
from finreason.documents.tables import Table, tables_of
from finreason.documents.units import Units
from finreason.documents.xbrl import Filing, tagged_items
from finreason.errors import InputError, list_some

# How far apart the parts of one statement may stand.
STATEMENT_PAGES = 2
# Later ones may speak of another company's year.
OPENING_SENTENCES = 200


def read_document(path: Path, decimal: Mark | None = None, *, progress: bool = False) -> Document:
    faults: list[str] = []
    try:
        if path.stat().st_size > MAX_MB << 20:
            raise TooLarge(f"{MAX_MB} MB")
        document = _document(content_of(path, faults, progress), decimal, faults, progress)
        if not document.items and (faults or not any(re.search(r"\d", passage.text) for passage in document.sentences)):
            raise Unreadable(list_some(faults, "; ") or "holds no number")
    except OSError as error:
        raise InputError(f"{path}: {error.strerror or error}") from error
    except Unreadable as error:
        raise InputError(f"{path}: {error}") from error
    return document


def _document(content: Content, decimal: Mark | None, faults: list[str], progress: bool) -> Document:
    mark = decimal or _decimal_mark(content)
    tables = list(_tables(content, mark, faults, progress))
    counts, seen, readers = Counter(map(_whereabouts, tables)), Counter[Place](), []
    for table in tables:
        seen[place := _whereabouts(table)] += 1
        readers.append(TableReader(table, place._replace(table=seen[place] if counts[place] > 1 else None)))
        # On a page, a cell that cannot be read is more often a reference than a slip.
        faults += [] if content.is_typeset else table.faults
    _keep_primary(readers)
    sentences = list(_sentences(content, tables, mark))
    calendar = _calendar(readers, content.filing, sentences)
    items = [*_items(readers, calendar, progress), *tagged_items(content.filing.facts, calendar)]
    names = dict.fromkeys([*content.filing.names, *company_names(content.sections, readers)])
    return Document(items, sentences, calendar, list(names), faults, content.record)


def _items(readers: list[TableReader], calendar: FiscalCalendar, progress: bool) -> Iterator[LineItem]:
    stated = Counter(reader.units for reader in readers if reader.origin.is_primary and reader.units.amounts)
    usual, on_sheet = max(stated, key=stated.__getitem__, default=Units()), dict[str | None, Units]()
    for earlier, reader in pairwise(readers):
        # The same rows again, for another year or segment.
        names = [{row.names[0] for row in own.table.rows} for own in (earlier, reader)]
        if reader.units.amounts is None and names[0] == names[1] and earlier.table.sheet == reader.table.sheet:
            reader.units = earlier.units
    for reader in counted(readers, "table", progress):
        # A sheet states its scale once, at the top.
        if (sheet := reader.table.sheet) and reader.units.amounts:
            on_sheet[sheet] = reader.units
        yield from reader.items(calendar, on_sheet.get(sheet, Units() if sheet else usual))


def _sentences(content: Content, tables: list[Table], mark: Mark) -> Iterator[Passage]:
    for section in content.sections:
        for line in section.before:
            text = line.text() if content.record else with_decimal_points(line.text(), mark)
            yield from (Passage(sentence, Place(section.sheet, line.page)) for sentence in sentences_of(text))
    # A row's name may state numbers too: "Receivables, net of allowances of $485".
    for table in (table for table in tables if len(table.rows) < 500):
        stating = (row for row in table.rows if re.search(r"\$ ?\(?\d|\d,\d{3}", row.names[0]))
        yield from (Passage(row.names[0], Place(table.sheet, row.page)) for row in stating)


def _decimal_mark(content: Content) -> Mark:
    try:
        return decimal_mark((row for section in content.sections for row in section.body), content.delimiter)
    except Unreadable:
        if content.record:
            return "point"
        raise


def _tables(content: Content, mark: Mark, faults: list[str], progress: bool) -> Iterator[Table]:
    sections, count = [section for section in content.sections if section.body], 0
    for earlier, section in pairwise(sections):
        if content.is_typeset and _runs_on(earlier, section):
            section.header, section.before = earlier.header, [*earlier.before[-3:], *section.before]
    for section in counted(sections, "table", progress):
        try:
            kinds = {"is_delimited": content.delimiter is not None, "is_typeset": content.is_typeset}
            for table in tables_of(section, mark, **kinds, most=MAX_NUMBERS - count):
                count += sum(len(row.numbers) - row.numbers.count(None) for row in table.rows)
                if any(row.numbers for row in table.rows):
                    yield table
                elif not content.is_typeset:
                    faults += table.faults
        except TooLarge:
            raise
        except Unreadable as error:
            faults.append(f"{error}. The table was left out")


def _runs_on(earlier: Section, section: Section) -> bool:
    """It has no header of its own, and as many columns as the table just above."""
    widths = {max(len(row.cells) for row in own.body) for own in (earlier, section)}
    is_near = len(section.before) < 3 and all(len(row.text()) < 80 for row in section.before)
    return not section.header and len(widths) == 1 and is_near


def _whereabouts(table: Table) -> Place:
    return Place(table.sheet, table.rows[0].page)


def _keep_primary(readers: list[TableReader]) -> None:
    """A parent's own statements may follow the group's, and a note may repeat a part of one under its title."""
    for statement in get_args(Statement):
        titled = [reader for reader in readers if reader.origin.statement == statement]
        group = [reader for reader in titled if re.search(r"(?i)consolidated|\bgroup\b", reader.title)] or titled
        fullest = max(group, key=lambda reader: len(reader.table.rows) / (1 + len(reader.qualifiers)), default=None)
        for reader in titled:
            pages = [own.table.rows[0].page or 0 for own in (reader, fullest or reader)]
            reader.origin.is_primary = reader in group and abs(pages[0] - pages[1]) <= STATEMENT_PAGES


def _calendar(readers: list[TableReader], filing: Filing, sentences: list[Passage]) -> FiscalCalendar:
    tagged = {fact.mention for fact in filing.facts if fact.start}
    primary = [reader for reader in readers if reader.origin.is_primary]
    calendar = calendar_of([list(tagged), *(list(reader.periods.mentions) for reader in primary)], filing.year_end)
    year_end, named_year = stated_year(passage.text for passage in sentences[:OPENING_SENTENCES])
    if calendar.is_assumed:
        calendar = calendar_of((list(reader.periods.mentions) for reader in readers), year_end)
    if named_year := filing.named_year or named_year:
        year, day = named_year
        calendar.offset = max(0, min(1, calendar.year_of(month_of(day)) - year))
    elif calendar.last_month < 7:
        # A retailer's "2023" may end early in 2024. The same figure under a year and under a date shows it.
        numbers = [own for reader in readers for own in reader.dated_numbers()]
        years = {(name, number): own.fiscal_year for name, number, own in numbers if own.fiscal_year and not own.month}
        offsets = Counter(
            calendar.year_of(month_of(end)) - named
            for name, number, own in numbers
            if (end := own.date) and (named := (own.year and own.fiscal_year) or years.get((name, number)))
        )
        calendar.offset = int(offsets[1] > offsets[0])
    return calendar
