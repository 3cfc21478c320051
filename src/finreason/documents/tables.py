"""A section's cells as a table: the columns that name its rows, and those that hold its numbers."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date, timedelta
from typing import NamedTuple

from finreason.documents.amounts import CURRENCY, Amount, Mark, looks_numeric, read_amount, without_footnotes
from finreason.documents.dates import split_period
from finreason.documents.rows import MAX_NUMBERS, Row, Section, TooLarge, Unreadable
from finreason.documents.units import without_units
from finreason.periods import YEAR_PATTERN

YEAR = re.compile(rf"{YEAR_PATTERN}(?:\.0+)?")
NO_VALUE = re.compile(r"(?i)n[./]?[am]\.?|nan|null|none|tbd|#.*|\*+")
# Of a column, to tell names from numbers.
SAMPLE = 200
LONGEST_NAME = 300

_CODES = re.compile(
    r"(?i)(?:.*[ _])?(?:code|id|key|no\.|number)|#|acc(?:oun)?t\.?(?: ?#| no)?|g/?l(?: account)?|gvkey|cik"
)
_DATE_NUMBER = re.compile(rf"(?:[0-5]?\d|[34]\d{{4}}|{YEAR_PATTERN}\d{{0,4}})(?:\.0)?")
_CLOSERS = {"", ")", "%", ")%", "%)"}
_DATES = re.compile(
    r"(?i)(?:\b|_|^(?:fiscal|calendar|report|data|f))(?:year|fy|period|date|quarter|qtr|month)(?: end\w*)?$"
)


class Number(NamedTuple):
    text: str  # plain, with its sign and any percent sign
    scale: int | None
    currency: str | None


class TableRow(NamedTuple):
    names: list[str]  # one for each key
    numbers: list[Number | None]  # one for each column; none at all for a heading
    indent: float
    page: int | None


@dataclass
class Table:
    caption: list[str]  # the lines of text before it
    sheet: str | None
    keys: list[str]  # the header of each column that names the rows
    columns: list[str]
    rows: list[TableRow]
    faults: list[str]  # each cell that was left out


def tables_of(section: Section, mark: Mark, *, is_delimited: bool, is_typeset: bool, most: int) -> Iterator[Table]:
    """Several, where they stand side by side. `most` is the count of numbers that the file has left."""
    header, body = section.header, section.body
    width = max(len(row.cells) for row in (*header, *body))
    names = _column_names(header, body, width)
    padded = (row.cells + [""] * (width - len(row.cells)) for row in body)
    columns = [[name, *cells] for name, cells in zip(names, zip(*padded, strict=True), strict=True)]
    for own in _side_by_side(columns):
        own = _joined_symbols([column for at, column in enumerate(own) if any(column[1:]) or column[0] or not at])
        own = [column for column in own if not _is_reference(column, own)]
        keys = [_dated(column) for column in own if _is_key(column, is_first=column is own[0])]
        values = [column for column in own if not _is_key(column, is_first=column is own[0])]
        if header and any(column[0] for column in values):
            if is_delimited:
                _check_named(values, header, body)
            values = [column for column in values if column[0]]
        if not values:
            continue
        if (most := most - sum(len(column) - 1 - column[1:].count("") for column in values)) < 0:
            raise TooLarge(f"{MAX_NUMBERS:,} numbers")
        has_money = any(map(_starts_with_money, values))
        values = [_with_percent_signs(column, has_money) for column in values] if is_typeset else values
        keys, faults = keys or [[""] * (len(body) + 1)], list[str]()
        rows = []
        for at, row in enumerate(body, start=1):
            numbers = [_number(column[at], row, mark, faults) for column in values]
            labels = [key[at][:LONGEST_NAME] for key in keys]
            is_heading = not any(column[at] for column in values) and sum(map(bool, labels)) == 1
            if is_heading or any(numbers):
                labels = [without_footnotes("".join(labels))] if is_heading else labels
                rows.append(TableRow(labels, [] if is_heading else numbers, row.indent, row.page))
        caption = [row.text() for row in section.before]
        yield Table(caption, section.sheet, [key[0] for key in keys], [column[0] for column in values], rows, faults)


def _column_names(header: list[Row], body: list[Row], width: int) -> list[str]:
    """An upper row's name spans the empty cells to its right."""
    tiers = [row.cells for row in header]
    lacks_corner = tiers and len(tiers[-1]) == width - 1 and re.search(r"\d\d", tiers[-1][0])
    if lacks_corner and all(len(row.cells) in (1, width) for row in body):
        tiers[-1] = ["", *tiers[-1]]
    tiers = [tier + [""] * (width - len(tier)) for tier in tiers]
    for tier in tiers[:-1]:
        spanning = ""
        for at in range(1, width):
            spanning = tier[at] or spanning
            tier[at] = spanning if tiers[-1][at] else tier[at]
    names = [[_period(tier[at]) for tier in tiers] for at in range(width)]
    return [" ".join(dict.fromkeys(filter(None, parts)))[:LONGEST_NAME] for parts in names]


def _period(name: str) -> str:
    """Exports write a year as `2023.0`, and pandas an empty name as `Unnamed: 0`."""
    return name[:4] if YEAR.fullmatch(name) else re.sub(r"^Unnamed: \d+.*", "", name)


def _side_by_side(columns: list[list[str]]) -> Iterator[list[list[str]]]:
    """A column of names between columns of numbers starts a table, after an empty column or before a repeated name."""
    start = 0
    for at in range(2, len(columns) - 1):
        left = columns[start:at]
        is_apart = not any(left[-1]) or columns[at + 1][0] in [column[0] for column in left[1:] if column[0]]
        if is_apart and _has_names(columns[at]) and any(map(_has_amounts, left)) and _has_amounts(columns[at + 1]):
            yield left
            start = at
    yield columns[start:]


def _sample(column: list[str]) -> list[str]:
    cells = [cell for cell in column[1:] if cell]
    return [cell for cell in cells[:: len(cells) // SAMPLE + 1] if not NO_VALUE.fullmatch(cell)]


def _has_amounts(column: list[str]) -> bool:
    return 3 * sum(map(looks_numeric, cells := _sample(column))) > len(cells)


def _has_names(column: list[str]) -> bool:
    return any(len(cell) > 3 for cell in _sample(column)) and not _has_amounts(column)


def _is_key(column: list[str], *, is_first: bool) -> bool:
    """Whether it names the rows. Years, day counts and codes may."""
    name, cells = column[0], _sample(column)
    is_years = is_first and 2 * sum(map(bool, map(YEAR.fullmatch, cells))) >= len(cells)
    if split_period(name)[0].has_year:
        return is_first and (is_years or not _has_amounts(column))
    if not _has_amounts(column):
        return is_first or bool(cells)
    if _CODES.fullmatch(name) and all(map(str.isdigit, cells)):
        return True
    is_dates = _DATES.search(name) and all(map(_DATE_NUMBER.fullmatch, cells)) and "to date" not in name.lower()
    return bool(is_dates and (is_first or len(name) < 16)) or is_years


def _dated(key: list[str]) -> list[str]:
    """Dates may be a spreadsheet's day counts, and quarters and months mere numbers."""
    name, *cells = key
    if not _DATES.search(name):
        return [name, *(cell[:4] if cell[4:5] == "." and YEAR.fullmatch(cell) else cell for cell in cells)]

    def spelt(cell: str) -> str:
        if re.fullmatch(r"[34]\d{4}", cell):
            return f"{date(1899, 12, 30) + timedelta(int(cell))}"
        if re.fullmatch(r"[1-4]", cell) and re.search(r"(?i)quarter|qtr", name):
            return f"Q{cell}"
        if re.fullmatch(r"0?[1-9]|1[0-2]", cell) and "month" in name.lower():
            return f"{date(2000, int(cell), 1):%B}"
        return re.sub(rf"^({YEAR_PATTERN})(\d\d)(\d\d)$", r"\1-\2-\3", _period(cell))

    spellings = {cell: spelt(cell) for cell in set(cells)}
    return [name, *map(spellings.__getitem__, cells)]


def _joined_symbols(columns: list[list[str]]) -> list[list[str]]:
    """Filings give currency signs and closing brackets columns of their own."""
    joined = columns[:1]
    for column in columns[1:]:
        left = joined[-1]
        is_signs = not column[0] and all(not cell or CURRENCY.fullmatch(cell) for cell in column[1:])
        follows_signs = not column[0] and all(not cell or CURRENCY.fullmatch(cell) for cell in left[1:])
        if len(joined) > 1 and (follows_signs or (not column[0] and set(column[1:]) <= _CLOSERS)):
            joined[-1] = [left[0], *(a + b if a and b else a or b for a, b in zip(left[1:], column[1:], strict=True))]
        elif not is_signs:
            joined.append(column)
    return joined


def _starts_with_money(column: list[str]) -> bool:
    return bool(CURRENCY.search(next(filter(None, column[1:]), "")))


def _with_percent_signs(column: list[str], is_beside_money: bool) -> list[str]:
    """A column of percentages may have the sign in its first and last rows alone, or beside money in its first."""
    cells = [cell for cell in column[1:] if cell] or [""]
    is_signed = "%" in cells[0] and (is_beside_money or ("%" in cells[-1] and len(cells) < 60))
    if not is_signed or any(CURRENCY.search(cell) or re.search(r"\d,\d{3}|\d{4}", cell) for cell in cells):
        return column
    is_named = not is_beside_money or re.search(r"(?i)%|percent|change|rate|margin|growth", column[0])
    signed = (f"{cell}%" if "%" not in cell and read_amount(f"{cell}%") else cell for cell in column[1:])
    return [column[0] if is_named else f"{column[0]} %", *signed]


def _check_named(columns: list[list[str]], header: list[Row], body: list[Row]) -> None:
    """An unquoted `1,234` shifts the rest of its row."""
    for column in (column for column in columns if not column[0]):
        for row, cell in zip(body, column[1:], strict=True):
            if read_amount(cell):
                raise Unreadable(
                    f"{row.where}: {cell!r} is in a column that the header ({header[-1].where}) does not name; "
                    "name the column, or put numbers that hold a comma in quotation marks"
                )


def _is_reference(column: list[str], columns: list[list[str]]) -> bool:
    """Numbers of notes, and a running number before the rows' names, are no amounts."""
    if len(columns) < 3:
        return False
    if column is columns[0]:
        first = int(column[1] == "1")
        return not _has_amounts(columns[1]) and all(cell == str(n) for n, cell in enumerate(column[1:], start=first))
    is_named = re.fullmatch(r"(?i)notes?|pages?", split_period(without_units(column[0]))[1])
    return bool(is_named) and all(len(cell) < 8 for cell in _sample(column))


def _number(cell: str, row: Row, mark: Mark, faults: list[str]) -> Number | None:
    if not cell:
        return None
    amount: Amount | None = read_amount(cell)
    if amount and (text := amount.point if mark == "point" else amount.comma):
        return Number(text, amount.scale, amount.currency)
    if looks_numeric(cell):
        faults.append(f"{row.where}: {cell!r} is not a number with a decimal {mark}, and was left out")
    return None
