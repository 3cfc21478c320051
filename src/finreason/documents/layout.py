"""Tells a file's rows apart: text, the header of a table, and its body."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import pairwise

from finreason.documents.amounts import looks_numeric, read_amount, without_footnotes
from finreason.documents.grid import Exact, Row
from finreason.periods import YEAR_PATTERN

YEAR = re.compile(rf"{YEAR_PATTERN}(?:\.0+)?")
_UNITS = re.compile(r"\b(?:in|amounts|figures)\b.*\b(?:thousands|[mb]illions)\b|unaudited", re.IGNORECASE)


@dataclass
class Section:
    before: list[str] = field(default_factory=list)
    header: list[Row] = field(default_factory=list)
    body: list[Row] = field(default_factory=list)


def sections_of(rows: Sequence[Row]) -> Iterator[Section]:
    """The last has no table where the file ends in text."""
    filled = [row for row in rows if any(row.cells)]
    margin = min((next(at for at, cell in enumerate(row.cells) if cell) for row in filled if _is_data(row)), default=0)
    section = Section()
    pending: list[Row] = []  # what came after the last row of numbers
    for row in rows:
        row = _trimmed(row, margin)
        if not _is_data(row) or _names_years(row, section, pending):
            pending.append(row)
            continue
        text, header, headings = _split(pending, section)
        pending = []
        if section.body and not header:
            section.body += headings
        else:
            # Numbers without a header, just above a table, are its particulars: "Report no., 17".
            if section.header or len(section.body) > 2:
                yield section
                section = Section()
            section = Section([*section.before, *map(_line, section.body), *text], header, headings)
        section.body.append(row)
    yield section
    yield Section([_line(row) for row in pending if row.cells])


def _trimmed(row: Row, margin: int) -> Row:
    cells = row.cells if any(row.cells[:margin]) else row.cells[margin:]
    if sum(map(bool, cells)) > 1:
        cells = [cell if isinstance(cell, Exact) else without_footnotes(cell) for cell in cells]
    return Row(row.where, cells[: max((at + 1 for at, cell in enumerate(cells) if cell), default=0)])


def _is_data(row: Row) -> bool:
    """A row of units may hold a dash for none."""
    cells = [without_footnotes(cell) for cell in row.cells[1:]]
    numbers = [cell for cell in cells if looks_numeric(cell)]
    return any(map(str.isdigit, "".join(numbers))) or (bool(numbers) and len(numbers) == sum(map(bool, cells)))


def _names_years(row: Row, section: Section, pending: list[Row]) -> bool:
    """Amounts may look like years. Within a table, only a break or a missing name makes them a header."""
    numbers = [cell for cell in row.cells[1:] if read_amount(cell) and any(map(str.isdigit, cell))]
    if not numbers or not all(map(YEAR.fullmatch, numbers)):
        return False
    if not section.header:
        named = [
            r for r in pending if len(r.cells) >= len(row.cells) and any(re.search(r"\d{4}", c) for c in r.cells[1:])
        ]
        return not (row.cells[0] and named)
    steps = {abs(float(later) - float(earlier)) for earlier, later in pairwise(numbers)}
    is_repeat = row.cells in [header.cells for header in section.header]
    return is_repeat or not row.cells[0] or (len(pending) + len(numbers) > 2 and bool(pending) and steps <= {0, 1})


def _split(pending: list[Row], section: Section) -> tuple[list[str], list[Row], list[Row]]:
    """The rows above a row of numbers as text, header, and headings within the table."""
    last = max((at for at, row in enumerate(pending) if _is_header(row, at, pending, section)), default=None)
    if last is None:
        rest = [row for row in pending if row.cells]
        return ([], [], rest) if section.body else ([_line(row) for row in rest], [], [])
    first = last
    while first and _is_upper_tier(pending[first - 1]):
        first -= 1
    header = [row for row in pending[first : last + 1] if not _is_units(row)]
    text = [_line(row) for at, row in enumerate(pending) if row.cells and (at < first or _is_units(row))]
    headings = [row for row in pending[last + 1 :] if row.cells and not _is_units(row)]
    if [row.cells for row in header] == [row.cells for row in section.header] and not text:
        return [], [], headings
    return text, header, headings


def _is_header(row: Row, at: int, pending: list[Row], section: Section) -> bool:
    """A row such as "Goodwill, n/a, n/a" has no number either."""
    values = [cell for cell in row.cells[1:] if cell]
    if len(row.cells) == 2 and row.cells[0].endswith(":") and not YEAR.search(row.cells[1]):
        return False
    if (
        not values
        or _is_units(row)
        or all(re.fullmatch(r"(?i)n[./]?[am]\.?|nan|null|none|tbd|#.*|\*+", v) for v in values)
    ):
        return False
    is_dated = any(re.search(r"\d\d", value) for value in values)
    return not section.body or not row.cells[0] or is_dated or any(len(above.cells) < 2 for above in pending[:at])


def _is_upper_tier(row: Row) -> bool:
    values = sum(map(bool, row.cells[1:]))
    return values > 1 or (values == 1 and (not row.cells[0] or bool(YEAR.fullmatch(row.cells[-1]))))


def _is_units(row: Row) -> bool:
    return sum(map(bool, row.cells)) == 1 and bool(_UNITS.search(row.cells[-1]))


def _line(row: Row) -> str:
    return " ".join(filter(None, row.cells))
