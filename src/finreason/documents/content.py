"""What a file holds, by its kind: sections of text and cells, and tagged facts."""

import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

from pydantic import BaseModel, ValidationError

from finreason.data.facts import words_of
from finreason.data.readers import in_official_schema
from finreason.data.schema import Report
from finreason.documents import grid, layout
from finreason.documents.prose import sentences_of
from finreason.documents.rows import MAX_LINES, MAX_NUMBERS, Row, Section, TooLarge, Unreadable, joined
from finreason.documents.text import delimited_rows, find_delimiter, text_of, text_sections
from finreason.documents.xbrl import CompanyFacts, Filing, inline_filing
from finreason.errors import describe, list_some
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

_HTML_TABLE = re.compile(r"(<table[\s>].*?(?:</table>|\Z))", re.IGNORECASE | re.DOTALL)


class Content(NamedTuple):
    sections: list[Section]
    delimiter: str | None = None
    is_typeset: bool = False  # its columns follow from positions, and a stray number is likelier
    filing: Filing = Filing()
    record: Report | None = None


class _Record(BaseModel, coerce_numbers_to_str=True):
    pre_text: list[str] = []
    table: list[list[str]]
    post_text: list[str] = []


def content_of(path: Path, faults: list[str], progress: bool) -> Content:
    suffix = path.suffix.lower()
    if suffix == ".json":
        return _from_json(read_json(path), path.name)
    if suffix == ".pdf":
        return Content(joined(layout.sections_of(pdf_lines(path, faults, progress=progress), faults)), is_typeset=True)
    if suffix in WORKBOOKS:
        sections = []
        for sheet, rows in sheet_rows(path, faults, progress=progress):
            for section in grid.sections_of(rows):
                section.sheet = sheet
                sections.append(section)
        return Content(joined(sections))
    if suffix not in (*DELIMITED, *PAGES, *TEXT):
        raise Unreadable("not a kind of file that is read; save it as PDF, HTML, XLSX, CSV, Markdown or text")
    text = text_of(path)
    if suffix in PAGES:
        root = parse_page(text)
        return Content(joined(page_sections(root, faults)), is_typeset=True, filing=inline_filing(root))
    if text.count("\n") > MAX_LINES:
        raise TooLarge(f"{MAX_LINES:,} lines")
    if any(islice(re.finditer(r"\d[\d.:/-]*", text), MOST_DIGIT_GROUPS, None)):
        raise TooLarge(f"{MAX_NUMBERS:,} numbers")
    delimiter, share = find_delimiter(text)
    is_export = suffix in (".txt", "") and delimiter != "|" and share > 0.5 and "  " not in text
    if suffix in DELIMITED or (is_export and not re.search(r"\d \$?\d", text)):
        return Content(joined(grid.sections_of(delimited_rows(text, delimiter, progress=progress))), delimiter)
    return Content(joined(_with_html_tables(text, faults)))


def _with_html_tables(text: str, faults: list[str]) -> Iterator[Section]:
    lines = 0
    for at, part in enumerate(_HTML_TABLE.split(text)):
        yield from page_sections(parse_page(part), faults) if at % 2 else text_sections("\n" * lines + part, faults)
        lines += part.count("\n")


def _from_json(content: Any, name: str) -> Content:
    if isinstance(content, list) and len(content) != 1:
        raise Unreadable(f"holds {len(content)} records; `ask` takes one, and `predict` a whole file")
    content = content[0] if isinstance(content, list) else content
    try:
        if isinstance(content, dict) and "facts" in content:
            return Content([], filing=CompanyFacts.model_validate(content).filing())
        record = _Record.model_validate(in_official_schema(content))
    except ValidationError as error:
        raise Unreadable(
            f"neither XBRL company facts nor a FinQA record: {list_some(describe(error), '; ')}"
        ) from error

    rows = [Row(f"table row {at}", list(map(_as_printed, cells))) for at, cells in enumerate(record.table, start=1)]
    texts = [[part for line in lines for part in sentences_of(line)] for lines in (record.pre_text, record.post_text)]
    before, after = (Section([Row("", [_as_printed(line)]) for line in lines]) for lines in texts)
    report = Report(page=name, pre_text=texts[0], table=record.table, post_text=texts[1])
    return Content(joined([before, *grid.sections_of(rows), after]), is_typeset=True, record=report)


def _as_printed(text: str) -> str:
    """The datasets set punctuation apart, repeat negatives in brackets, and run a day into its year."""
    text = re.sub(r" (?=[,.;:)%](?: |$))|(?<=\() ", "", " ".join(words_of(text.replace("$ ", "$"))))
    return re.sub(rf"({MONTH_PATTERN}) (\d\d?)(?=\d{{4}}\b)", r"\1 \2, ", text)
