"""CSV and its kin."""

import csv
import io
import re

from finreason.documents.amounts import read_amount, without_footnotes
from finreason.documents.grid import Row, Unreadable, without_markup

# Of those that do equally well, the first is taken, as a comma may be part of a number.
DELIMITERS = "\t;|,"
SAMPLE_CHARACTERS = 20_000


def find_delimiter(text: str) -> tuple[str, float]:
    """The one that sets the most numbers apart, and the share of lines in which it sets one apart."""
    if declared := re.match(r'"?sep=(.)', text):
        return declared[1], 1
    lines = [line for line in text[:SAMPLE_CHARACTERS].splitlines() if line.strip()]
    numbers = {
        delimiter: [
            sum(read_amount(without_footnotes(_plain(cell))) is not None for cell in cells[1:])
            for cells in csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
        ]
        for delimiter in DELIMITERS
    }
    best = max(DELIMITERS, key=lambda delimiter: (sum(map(bool, numbers[delimiter])), delimiter != ","))
    return best, sum(map(bool, numbers[best])) / max(len(lines), 1)


def delimited_rows(text: str, delimiter: str) -> list[Row]:
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True)
    rows: list[Row] = []
    start = 1
    swallowed_row = re.compile(rf"{re.escape(delimiter)}[^\s]{{0,30}}\d[)%]?\r?\n")
    try:
        for cells in reader:
            if any(swallowed_row.search(cell) for cell in cells):
                raise Unreadable(f"line {start}: a quotation mark is not closed, so several rows run together")
            if rows or not cells or not cells[0].startswith("sep="):
                rows.append(Row(f"line {start}", [_plain(cell) for cell in cells]))
            start = reader.line_num + 1
    except csv.Error as error:
        raise Unreadable(f"line {start}: {error}") from error
    return rows


def _plain(cell: str) -> str:
    """Without what keeps a spreadsheet from changing a number: `="007"`, `'007`."""
    return re.sub(r"""^="(.*)"$|^'(?=[-+\d(])""", r"\1", " ".join(without_markup(cell).split()))
