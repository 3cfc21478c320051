"""Finds the tables in rows of cells, as a sheet or a delimited file holds them."""

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise

from finreason.documents.amounts import looks_numeric, without_footnotes
from finreason.documents.dates import split_period
from finreason.documents.rows import MAX_COLUMNS, Row, Section, TooLarge
from finreason.documents.tables import NO_VALUE, YEAR
from finreason.documents.units import is_units


def sections_of(rows: Sequence[Row]) -> Iterator[Section]:
    are_data = list(map(_is_data, rows))
    starts = (
        next(at for at, cell in enumerate(row.cells) if cell) for row, own in zip(rows, are_data, strict=True) if own
    )
    margin = min(starts, default=0)
    section = Section()
    pending: list[Row] = []  # what came after the last row of numbers
    for row, is_data in zip(rows, are_data, strict=True):
        row = _trimmed(row, margin)
        if not (is_data and (not margin or _is_data(row))) or _names_years(row, section, pending):
            pending.append(row)
            continue
        text, header, headings = _split(pending, section, row) if pending else ([], [], [])
        pending = []
        if section.body and not header:
            section.body += headings
        else:
            # Numbers without a header, just above a table, are its particulars: "Report no., 17".
            if section.header or len(section.body) > 2:
                yield section
                section = Section()
            section = Section([*section.before, *section.body, *text], header, headings)
        section.body.append(row)
    yield section
    yield Section([row for row in pending if row.cells])


def _trimmed(row: Row, margin: int) -> Row:
    cells = row.cells if any(row.cells[:margin]) else row.cells[margin:]
    while cells and not cells[-1]:
        cells.pop()
    if len(cells) > MAX_COLUMNS:
        raise TooLarge(f"{MAX_COLUMNS:,} columns ({row.where})")
    return row._replace(cells=list(map(without_footnotes, cells)) if any(cells[:-1]) else cells)


def _is_data(row: Row) -> bool:
    """A row of units may hold a dash for none."""
    dashes = 0
    for cell in filter(None, reversed(row.cells[1:])):
        if looks_numeric(without_footnotes(cell)) and not is_units(cell):
            if any(map(str.isdigit, cell)):
                return True
            dashes += 1
    return 0 < dashes == sum(map(bool, row.cells[1:]))


def _names_years(row: Row, section: Section, pending: list[Row]) -> bool:
    """Amounts may look like years. Within a table, only a break or a missing name makes them a header."""
    is_repeat = row.cells[0] in [header.cells[0] for header in section.header]
    if section.header and row.cells[0] and not (pending or is_repeat):
        return False
    numbers = []
    for cell in reversed(row.cells[1:]):
        if YEAR.fullmatch(cell):
            numbers.append(cell)
        elif looks_numeric(cell) and any(map(str.isdigit, cell)) and not split_period(cell)[0].has_year:
            return False
    if not section.header:
        named = [
            r for r in pending if len(r.cells) >= len(row.cells) and any(re.search(r"\d{4}", c) for c in r.cells[1:])
        ]
        return not (row.cells[0] and named and numbers)
    steps = {abs(float(later) - float(earlier)) for earlier, later in pairwise(numbers)}
    return is_repeat or not row.cells[0] or (len(pending) + len(numbers) > 2 and bool(pending) and steps <= {0, 1})


def _split(pending: list[Row], section: Section, data: Row) -> tuple[list[Row], list[Row], list[Row]]:
    """The rows above a row of numbers as text, header, and headings within the table."""
    last = max((at for at, row in enumerate(pending) if _is_header(row, at, pending, section, data)), default=None)
    if last is None:
        rest = [row for row in pending if row.cells]
        return ([], [], _headings(rest)) if section.body else (rest, [], [])
    first = last
    while first and _is_upper_tier(pending[first - 1]):
        first -= 1
    header = [row for row in pending[first : last + 1] if not _is_units(row)]
    text = [row for at, row in enumerate(pending) if row.cells and (at < first or _is_units(row))]
    headings = _headings([row for row in pending[last + 1 :] if row.cells and not _is_units(row)])
    if [row.cells for row in header] == [row.cells for row in section.header] and not text:
        return [], [], headings
    return text, header, headings


def _headings(rows: list[Row]) -> list[Row]:
    """A heading may stand in any column."""
    return [row if row.cells[0] or any(row.cells[:-1]) else row._replace(cells=row.cells[-1:]) for row in rows]


def _is_header(row: Row, at: int, pending: list[Row], section: Section, data: Row) -> bool:
    """A row such as "Goodwill, n/a, n/a" has no number either."""
    values = [cell for cell in row.cells[1:] if cell]
    if len(row.cells) == 2 and row.cells[0].endswith(":") and not YEAR.search(row.cells[1]):
        return False
    if not values or _is_units(row) or all(map(NO_VALUE.fullmatch, values)):
        return False
    periods = [split_period(value) for value in values]
    is_dated = any(mention.has_year and len(rest) < 20 for mention, rest in periods)
    has_header = section.body or any(len(above.cells) > 2 for above in pending[:at])
    if len(values) == 1 and has_header and (values[0].endswith(":") or (len(data.cells) > 2 and not is_dated)):
        return False
    # A row of text within a table, such as "Term, 12 months", is none.
    follows_a_break = any(not above.cells for above in pending[:at]) or (at and len(values) > 1)
    return (
        not section.body
        or not row.cells[0]
        or (is_dated and len(row.cells) >= len(data.cells))
        or bool(follows_a_break)
    )


def _is_upper_tier(row: Row) -> bool:
    values = [cell for cell in row.cells[1:] if cell]
    if len(values) != 1:
        return bool(values)
    mention, rest = split_period(values[0])
    # A typed title, "Year ended May 31, 2024", falls apart at its comma.
    if split_period(row.cells[0])[0].day and YEAR.fullmatch(values[0]) and not row.cells[2:]:
        return False
    return not row.cells[0] or (not rest and bool(mention.months or YEAR.fullmatch(values[0])))


def _is_units(row: Row) -> bool:
    return sum(map(bool, row.cells)) == 1 and is_units(row.cells[-1])
