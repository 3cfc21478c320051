"""A header and a body as one table of the datasets' shape: one row of column names, one column of row names."""

import re
from collections import Counter
from datetime import date, timedelta

from finreason.documents.amounts import (
    CURRENCY,
    Mark,
    looks_numeric,
    read_amount,
    with_decimal_points,
    without_footnotes,
)
from finreason.documents.grid import Row, Unreadable
from finreason.documents.layout import YEAR

_CLOSERS = ("", ")", "%", ")%", "%)")


def table_of(header: list[Row], body: list[Row], mark: Mark) -> list[list[str]]:
    if not body:
        return []
    width = max(len(row.cells) for row in (*header, *body))
    names = _column_names(header, body, width)
    columns = [[name, *(_cell(row, at) for row in body)] for at, name in enumerate(names)]
    columns = _joined_symbols([column for at, column in enumerate(columns) if any(column[1:]) or column[0] or not at])
    columns = _names_first(columns)
    _check_named(columns, header, body)
    labels, *values = _joined_labels([column for column in columns if not _is_reference(column, columns)])
    rows = [[labels[0], *(column[0] for column in values)]]
    for at, (row, label) in enumerate(zip(body, _distinct(labels[1:], body), strict=True), start=1):
        rows.append([label, *(_value(column[at], row, mark) for column in values)])
    return rows


def _cell(row: Row, at: int) -> str:
    return row.cells[at] if at < len(row.cells) else ""


def _column_names(header: list[Row], body: list[Row], width: int) -> list[str]:
    """An upper row's name spans the empty cells to its right."""
    lowest = header[-1].cells if header else [""]
    lacks_corner = len(lowest) == width - 1 and re.search(r"\d\d", lowest[0])
    if lacks_corner and all(len(row.cells) in (1, width) for row in body):
        header = [*header[:-1], Row(header[-1].where, ["", *lowest])]
    tiers = [[_cell(row, at) for at in range(width)] for row in header]
    for tier in tiers[:-1]:
        spanning = ""
        for at in range(1, width):
            spanning = tier[at] or spanning
            tier[at] = spanning if tiers[-1][at] else tier[at]
    names = [[_period(tier[at]) for tier in tiers] for at in range(width)]
    return [" ".join(dict.fromkeys(filter(None, parts))) for parts in names]


def _period(name: str) -> str:
    """Exports write a year as `2023.0`, and pandas an empty name as `Unnamed: 0`."""
    return name[:4] if YEAR.fullmatch(name) else re.sub(r"^Unnamed: \d+.*", "", name)


def _joined_symbols(columns: list[list[str]]) -> list[list[str]]:
    """Filings give currency signs and closing brackets columns of their own."""
    joined = columns[:1]
    for column in columns[1:]:
        left = joined[-1]
        left_is_signs = len(joined) > 1 and all(not cell or CURRENCY.fullmatch(cell) for cell in left[1:])
        if (left_is_signs and not column[0]) or (len(joined) > 1 and not column[0] and set(column[1:]) <= {*_CLOSERS}):
            joined[-1] = [left[0], *(a + b if a and b else a or b for a, b in zip(left[1:], column[1:], strict=True))]
        elif not (all(not cell or CURRENCY.fullmatch(cell) for cell in column[1:]) and not column[0]):
            joined.append(column)
    return joined


def _names_first(columns: list[list[str]]) -> list[list[str]]:
    """The rows' names may stand after their amounts, and dates may be a spreadsheet's day counts."""
    for column in columns:
        if re.search(r"(?i)\b(?:date|period)$", column[0]) and all(re.fullmatch(r"[34]\d{4}|", c) for c in column[1:]):
            column[1:] = (cell and f"{date(1899, 12, 30) + timedelta(int(cell))}" for cell in column[1:])

    def has_amounts(column: list[str]) -> bool:
        return sum(looks_numeric(cell) and not YEAR.fullmatch(cell) for cell in column[1:]) > (len(column) - 1) / 2

    names = next((column for column in columns if any(column[1:]) and not has_amounts(column)), None)
    if not has_amounts(columns[0]) or _is_reference(columns[0], columns):
        return columns
    if names is None:
        return [[""] * len(columns[0]), *columns] if re.search(r"\d\d", columns[0][0]) else columns
    return [names, *(column for column in columns if column is not names)]


def _check_named(columns: list[list[str]], header: list[Row], body: list[Row]) -> None:
    for column in columns[1:] if header else ():
        for row, cell in zip(body, column[1:], strict=True):
            if not column[0] and read_amount(cell):
                raise Unreadable(
                    f"{row.where}: {cell!r} is in a column that the header ({header[-1].where}) does not name; "
                    "name the column, or put numbers that hold a comma in quotation marks"
                )


def _is_reference(column: list[str], columns: list[list[str]]) -> bool:
    """Numbers of notes, and a running number before the rows' names, are no amounts."""
    counts = ([str(n) for n in range(first, first + len(column) - 1)] for first in (0, 1))
    if column is columns[0]:
        return len(columns) > 2 and column[1:] in counts and not any(map(read_amount, columns[1][1:]))
    return column[0].lower() in ("note", "notes") and len(columns) > 2


def _joined_labels(columns: list[list[str]]) -> list[list[str]]:
    """Leading columns without an amount, such as "Segment, Measure, Year", name the row together."""

    def names_rows(column: list[str]) -> bool:
        is_dated = bool(re.search(r"(?i)\b(?:year|fy|period)$", column[0]))
        cells = [cell for cell in column[1:] if not (is_dated and YEAR.fullmatch(cell))]
        return not re.search(r"\d\d", column[0]) and not any(map(read_amount, cells))

    count = next((at for at in range(1, len(columns)) if not names_rows(columns[at])), 1)
    labels = [" ".join(filter(None, map(_period, cells))) for cells in zip(*columns[:count], strict=True)]
    return [labels, *columns[count:]]


def _distinct(labels: list[str], body: list[Row]) -> list[str]:
    """A name that comes twice, or is missing, takes the heading above it: "Earnings per share: Basic"."""
    counts, heading, distinct = Counter(labels), "", []
    for label, row in zip(labels, body, strict=True):
        if len(row.cells) == 1:
            label = without_footnotes(label)
            heading = label.rstrip(":")
        elif heading and (counts[label] > 1 or not label):
            label = f"{heading}: {label or 'total'}"
        distinct.append(label)
    return distinct


def _value(cell: str, row: Row, mark: Mark) -> str:
    amount = read_amount(cell)
    if amount and mark in amount.readings:
        written = amount.written(mark)
        # In the datasets, a bare 2013 or 2014 is a garbled dash.
        return f"{written}.0" if YEAR.fullmatch(written) else written
    if looks_numeric(cell):
        raise Unreadable(f"{row.where}: {cell!r} is not a number with a decimal {mark}")
    return with_decimal_points(cell, mark)
