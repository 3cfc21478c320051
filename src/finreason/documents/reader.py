"""Reads any supported file into a `Document`. It fetches nothing, and runs nothing."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice, pairwise
from pathlib import Path
from typing import Any, NamedTuple, get_args

from pydantic import BaseModel, ValidationError
lazy from bs4.dammit import UnicodeDammit

from finreason.data.facts import words_of
from finreason.data.readers import in_official_schema
from finreason.data.schema import Report
from finreason.documents import grid, layout
from finreason.documents.amounts import Mark, decimal_mark, with_decimal_points
from finreason.documents.facts import Document, LineItem, Passage, Place
from finreason.documents.fiscal import FiscalCalendar, calendar_of, month_of
from finreason.documents.progress import counted
from finreason.documents.prose import sentences_of
from finreason.documents.rows import MAX_MB, MAX_NUMBERS, Row, Section, TooLarge, Unreadable, joined
from finreason.documents.statements import Statement, titled_statement
from finreason.documents.table_facts import TableReader
from finreason.documents.tables import Table, tables_of
from finreason.documents.text import delimited_rows, find_delimiter, text_sections
from finreason.documents.units import Units
from finreason.documents.xbrl import CompanyFacts, Filing, inline_filing, tagged_items
from finreason.errors import InputError, describe, list_some
from finreason.files import read_json
from finreason.periods import MONTH_PATTERN
lazy from finreason.documents.markup import page_sections, parse_page
lazy from finreason.documents.pdf import pdf_lines
lazy from finreason.documents.workbook import sheet_rows

DELIMITED = (".csv", ".tsv", ".tab")
WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".xlsb", ".ods")
PAGES = (".html", ".htm", ".xhtml")
TEXT = (".md", ".markdown", ".txt", ".text", "")
# A long file's rows also hold dates and codes, which a quick count cannot tell from its numbers.
MOST_DIGIT_GROUPS = 4 * MAX_NUMBERS
# How far apart the parts of one statement may stand.
STATEMENT_PAGES = 2

_HTML_TABLE = re.compile(r"(<table[\s>].*?(?:</table>|\Z))", re.IGNORECASE | re.DOTALL)
_LEGAL_FORM = (
    r"(?:inc|incorporated|corp|corporation|company|co|ltd|limited|plc|llc|l\.p|ag|se|s\.a|n\.v|gmbh|ab|group|holdings?)"
)
_COMPANY_LINE = re.compile(
    rf"(?i)(?:company: ?(.{{2,60}})|(.{{2,60}}?,? {_LEGAL_FORM}\b\.?)(?: and subsidiar.*|\W.{{0,80}})?)"
)


class _Content(NamedTuple):
    sections: list[Section]
    delimiter: str | None = None
    is_typeset: bool = False  # its columns follow from positions, and a stray number is likelier
    filing: Filing = Filing()
    record: Report | None = None


class _Record(BaseModel, coerce_numbers_to_str=True):
    pre_text: list[str] = []
    table: list[list[str]]
    post_text: list[str] = []


def read_document(path: Path, decimal: Mark | None = None, *, progress: bool = False) -> Document:
    faults: list[str] = []
    try:
        if path.stat().st_size > MAX_MB << 20:
            raise TooLarge(f"{MAX_MB} MB")
        document = _document(_content(path, faults, progress), decimal, faults, progress)
        if not document.items and (faults or not any(re.search(r"\d", passage.text) for passage in document.sentences)):
            raise Unreadable(list_some(faults, "; ") or "holds no number")
    except OSError as error:
        raise InputError(f"{path}: {error.strerror or error}") from error
    except Unreadable as error:
        raise InputError(f"{path}: {error}") from error
    return document


def _content(path: Path, faults: list[str], progress: bool) -> _Content:
    suffix = path.suffix.lower()
    if suffix == ".json":
        return _from_json(read_json(path), path.name)
    if suffix == ".pdf":
        return _Content(joined(layout.sections_of(pdf_lines(path, faults, progress=progress), faults)), is_typeset=True)
    if suffix in WORKBOOKS:
        sections = []
        for sheet, rows in sheet_rows(path, faults, progress=progress):
            for section in grid.sections_of(rows):
                section.sheet = sheet
                sections.append(section)
        return _Content(joined(sections))
    if suffix not in (*DELIMITED, *PAGES, *TEXT):
        raise Unreadable("not a kind of file that is read; save it as PDF, HTML, XLSX, CSV, Markdown or text")
    text = UnicodeDammit(path.read_bytes(), user_encodings=["utf-8", "windows-1252"]).unicode_markup or ""
    if "\0" in text:
        raise Unreadable("not text in UTF-8, UTF-16 or Windows-1252")
    if suffix in PAGES:
        root = parse_page(text)
        return _Content(joined(page_sections(root, faults)), is_typeset=True, filing=inline_filing(root))
    if any(islice(re.finditer(r"\d[\d.:/-]*", text), MOST_DIGIT_GROUPS, None)):
        raise TooLarge(f"{MAX_NUMBERS:,} numbers")
    delimiter, share = find_delimiter(text)
    is_export = suffix in (".txt", "") and delimiter != "|" and share > 0.5 and "  " not in text
    if suffix in DELIMITED or (is_export and not re.search(r"\d \$?\d", text)):
        return _Content(joined(grid.sections_of(delimited_rows(text, delimiter, progress=progress))), delimiter)
    return _Content(joined(_with_html_tables(text, faults)))


def _with_html_tables(text: str, faults: list[str]) -> Iterator[Section]:
    lines = 0
    for at, part in enumerate(_HTML_TABLE.split(text)):
        yield from page_sections(parse_page(part), faults) if at % 2 else text_sections("\n" * lines + part, faults)
        lines += part.count("\n")


def _from_json(content: Any, name: str) -> _Content:
    if isinstance(content, list) and len(content) != 1:
        raise Unreadable(f"holds {len(content)} records; `ask` takes one, and `predict` a whole file")
    content = content[0] if isinstance(content, list) else content
    try:
        if isinstance(content, dict) and "facts" in content:
            return _Content([], filing=CompanyFacts.model_validate(content).filing())
        record = _Record.model_validate(in_official_schema(content))
    except ValidationError as error:
        raise Unreadable(
            f"neither XBRL company facts nor a FinQA record: {list_some(describe(error), '; ')}"
        ) from error

    rows = [Row(f"table row {at}", list(map(_as_printed, cells))) for at, cells in enumerate(record.table, start=1)]
    texts = [[part for line in lines for part in sentences_of(line)] for lines in (record.pre_text, record.post_text)]
    before, after = (Section([Row("", [_as_printed(line)]) for line in lines]) for lines in texts)
    report = Report(page=name, pre_text=texts[0], table=record.table, post_text=texts[1])
    return _Content(joined([before, *grid.sections_of(rows), after]), is_typeset=True, record=report)


def _as_printed(text: str) -> str:
    """The datasets set punctuation apart, repeat negatives in brackets, and run a day into its year."""
    text = re.sub(r" (?=[,.;:)%](?: |$))|(?<=\() ", "", " ".join(words_of(text.replace("$ ", "$"))))
    return re.sub(rf"({MONTH_PATTERN}) (\d\d?)(?=\d{{4}}\b)", r"\1 \2, ", text)


def _document(content: _Content, decimal: Mark | None, faults: list[str], progress: bool) -> Document:
    sections = content.sections
    mark = decimal or _decimal_mark(content)
    tables = list(_tables(content, mark, faults, progress))
    sentences = [
        Passage(sentence, Place(section.sheet, row.page))
        for section in sections
        for row in section.before
        for sentence in sentences_of(row.text() if content.record else with_decimal_points(row.text(), mark))
    ]
    # A row's name may state numbers too: "Receivables, net of allowances of $485".
    named = (
        (table, row)
        for table in tables
        if len(table.rows) < 500
        for row in table.rows
        if re.search(r"\$ ?\(?\d|\d,\d{3}", row.names[0])
    )
    sentences += [Passage(row.names[0], Place(table.sheet, row.page)) for table, row in named]
    counts, seen, readers = Counter(map(_whereabouts, tables)), Counter[Place](), []
    for table in tables:
        seen[place := _whereabouts(table)] += 1
        readers.append(TableReader(table, place._replace(table=seen[place] if counts[place] > 1 else None)))
        # On a page, a cell that cannot be read is more often a reference than a slip.
        faults += [] if content.is_typeset else table.faults
    _keep_primary(readers)
    calendar = _calendar(readers, content.filing)
    stated = Counter(reader.units for reader in readers if reader.origin.is_primary and reader.units.amounts)
    usual = max(stated, key=stated.__getitem__, default=Units())
    items, on_sheet = list[LineItem](), dict[str | None, Units]()
    for reader in counted(readers, "table", progress):
        # A sheet states its scale once, at the top.
        if (sheet := reader.table.sheet) and reader.units.amounts:
            on_sheet[sheet] = reader.units
        items += reader.items(calendar, on_sheet.get(sheet, Units() if sheet else usual))
    items += tagged_items(content.filing.facts, calendar)
    names = [*content.filing.names, *_companies(sections, readers)]
    return Document(items, sentences, calendar, list(dict.fromkeys(names)), faults, content.record)


def _decimal_mark(content: _Content) -> Mark:
    try:
        return decimal_mark((row for section in content.sections for row in section.body), content.delimiter)
    except Unreadable:
        if content.record:
            return "point"
        raise


def _tables(content: _Content, mark: Mark, faults: list[str], progress: bool) -> Iterator[Table]:
    sections, count = [section for section in content.sections if section.body], 0
    for earlier, section in pairwise(sections):
        if content.is_typeset and _runs_on(earlier, section):
            section.header, section.before = earlier.header, [*earlier.before[-3:], *section.before]
    for section in counted(sections, "table", progress):
        try:
            for table in tables_of(
                section,
                mark,
                is_delimited=content.delimiter is not None,
                is_typeset=content.is_typeset,
                most=MAX_NUMBERS - count,
            ):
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


def _calendar(readers: list[TableReader], filing: Filing) -> FiscalCalendar:
    tagged = {fact.mention for fact in filing.facts if fact.start}
    primary = [reader for reader in readers if reader.origin.is_primary]
    calendar = calendar_of([list(tagged), *(list(reader.periods.mentions) for reader in primary)], filing.year_end)
    if calendar.is_assumed:
        calendar = calendar_of(list(reader.periods.mentions) for reader in readers)
    if filing.named_year:
        year, day = filing.named_year
        calendar.offset = max(0, min(1, calendar.year_of(month_of(day)) - year))
    elif calendar.last_month < 7:
        # A retailer's "2023" may end early in 2024. The same figure under a year and under a date shows it.
        numbers = [own for reader in readers for own in reader.dated_numbers()]
        years = {(name, number): own.fiscal_year for name, number, own in numbers if own.fiscal_year and not own.month}
        offsets = Counter(
            calendar.year_of(month_of(day)) - year
            for name, number, own in numbers
            if (day := own.date) and (year := (own.year and own.fiscal_year) or years.get((name, number)))
        )
        calendar.offset = int(offsets[1] > offsets[0])
    return calendar


def _companies(sections: list[Section], readers: list[TableReader]) -> Iterator[str]:
    """From a filing's cover, the lines above its statements, or a column."""
    opening = list(islice((row.text() for own in sections for row in (*own.before, *own.header, *own.body)), 80))
    for earlier, line in zip(["", *opening], opening, strict=False):
        if (at := line.lower().find("(exact name of registrant")) >= 0:
            yield (line[:at].strip() or earlier)[-60:]
        elif match := re.fullmatch(r"(?:Entity Registrant Name|Trading Symbol) (.{1,60})", line):
            yield match[1]
    titles = [
        *opening[:4],
        *(title for reader in readers if reader.origin.is_primary for title in reader.origin.titles),
    ]
    for line in titles:
        if (
            (match := _COMPANY_LINE.fullmatch(line))
            and not titled_statement(match[0])
            and (match[1] or match[2]).count(" ") < 7
        ):
            yield match[1] or match[2]
    for reader in readers:
        yield from reader.companies
