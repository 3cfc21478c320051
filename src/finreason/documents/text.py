"""Delimited files, plain text and Markdown."""

import csv
import html
import io
import re
from collections.abc import Iterator
from itertools import groupby
from pathlib import Path

from bs4.dammit import UnicodeDammit

from finreason.documents import grid, layout
from finreason.documents.amounts import CURRENCY, is_amount
from finreason.documents.positions import Cell, Line
from finreason.documents.progress import counted
from finreason.documents.rows import Row, Section, Unreadable

# Of those that do equally well, the first is taken, as a comma may be part of a number.
DELIMITERS = "\t;|,"
SAMPLE_CHARACTERS = 20_000

_RULE = re.compile(r"(?=.*(?:[-=_\u2500]{3}|\|\s*:?-+:?\s*\|.*-))[-=_+|:\s\u2500-\u257f]+|\s*(?:```|~~~).*")
_LEADER = re.compile(r"(?: ?\.){4,}")
_MAY_BE_MARKED = re.compile("[<&\x1b\u200b\ufeff]")
_MARKUP = re.compile(r"\*\*|__|`|(?<=\])\([^() ]{1,300}\)|^\s*(?:#+|>) ")
_EMPHASIS = re.compile(r"(?<![\w*)%])[*_]([^*_|]{1,200})[*_](?![\w*])")
# Cells set apart by two spaces or more. A currency sign may stand apart from its number.
_SPACED_CELL = re.compile(rf"(?:{CURRENCY.pattern} +)?\S+(?: \S+)*", re.IGNORECASE)


def text_of(path: Path) -> str:
    text = UnicodeDammit(path.read_bytes(), user_encodings=["utf-8", "windows-1252"]).unicode_markup or ""
    if "\0" in text:
        raise Unreadable("not text in UTF-8, UTF-16 or Windows-1252")
    return text


def without_markup(text: str) -> str:
    """Of HTML and of terminals, as text copied from either may hold. A raised mark is a footnote's."""
    if not _MAY_BE_MARKED.search(text):
        return text
    text = re.sub(r"<sup>.{0,9}?</sup>|</?[a-z]{1,6}>|\x1b\[[\d;]*m|[\u200b\ufeff]", "", re.sub(r"<br ?/?>", " ", text))
    return html.unescape(text)


def find_delimiter(text: str) -> tuple[str, float]:
    """The one that sets the most numbers apart, and the share of lines in which it sets one apart."""
    if declared := re.match(r'"?sep=(.)', text):
        return declared[1], 1
    lines = [line for line in text[:SAMPLE_CHARACTERS].splitlines() if line.strip()]
    numbers = {
        delimiter: [
            sum(is_amount(_plain_field(cell)) for cell in cells[1:])
            for cells in csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
        ]
        for delimiter in DELIMITERS
    }
    best = max(DELIMITERS, key=lambda delimiter: (sum(map(bool, numbers[delimiter])), delimiter != ","))
    return best, sum(map(bool, numbers[best])) / max(len(lines), 1)


def delimited_rows(text: str, delimiter: str, *, progress: bool) -> list[Row]:
    lines = counted(io.StringIO(text, newline="").readlines(), "line", progress)
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    rows: list[Row] = []
    start = 1
    swallowed_row = re.compile(rf"{re.escape(delimiter)}[^\s]{{0,30}}\d[)%]?\r?\n")
    try:
        for cells in reader:
            if any("\n" in cell and swallowed_row.search(cell) for cell in cells):
                raise Unreadable(f"line {start}: a quotation mark is not closed, so several rows run together")
            if rows or not cells or not cells[0].startswith("sep="):
                rows.append(Row(f"line {start}", [_plain_field(cell) for cell in cells]))
            start = reader.line_num + 1
    except csv.Error as error:
        raise Unreadable(f"line {start}: {error}") from error
    return rows


def _plain_field(cell: str) -> str:
    """Without what keeps a spreadsheet from changing a number: `="007"`, `'007`."""
    cell = " ".join(without_markup(cell).split())
    return re.sub(r"""^="(.*)"$|^'(?=[-+\d(])(?!000)""", r"\1", cell) if cell.startswith(("=", "'")) else cell


def text_sections(text: str, faults: list[str]) -> Iterator[Section]:
    """Blocks with bars or tabs are rows of cells. In the others, spaces set the columns."""
    lines = [(f"line {at}", line.rstrip(" ")) for at, line in enumerate(text.splitlines(), start=1)]
    groups = (group for is_block, group in groupby(lines, key=lambda line: bool(line[1].strip())) if is_block)
    blocks = [block for group in groups if (block := [line for line in group if not _is_rule(line[1])])]
    for is_grid, run in groupby(blocks, key=lambda block: any("|" in own or "\t" in own.strip() for _, own in block)):
        if is_grid:
            yield from grid.sections_of([row for block in run for row in (*map(_barred, block), Row("", []))])
        else:
            yield from layout.sections_of([line for block in run for line in _spaced(block)], faults)


def _is_rule(line: str) -> bool:
    return len(line) < 2000 and bool(_RULE.fullmatch(line))


def _plain(text: str) -> str:
    text = re.sub(r"\\(?=[^\w\s])", "", _EMPHASIS.sub(r"\1", _MARKUP.sub("", without_markup(text))))
    return " ".join(text.split())


def _barred(line: tuple[str, str]) -> Row:
    where, text = line
    barred = re.split(r"(?<!\\)\|", re.sub(r"^\s*\||\|\s*$", "", text))
    return Row(where, [_plain(cell) for cell in (barred if len(barred) > 1 else text.split("\t"))])


def _spaced(block: list[tuple[str, str]]) -> Iterator[Line]:
    block = [(where, _LEADER.sub(lambda dots: " " * len(dots[0]), text)) for where, text in block]
    split = [_cells(text) for _, text in block]
    # One line that ends in two numbers may belong to a wrapped paragraph.
    rows = [text for (_, text), cells in zip(block, split, strict=True) if cells[1:] and is_amount(cells[-1].text)]
    if len(rows) > 1 or any("  " in text for text in rows) or (len(block) == 1 and "  " in block[0][1].strip()):
        for at, ((where, text), cells) in enumerate(zip(block, split, strict=True)):
            if cells:
                yield Line(where, cells, cells[0].left, 1 if at else 2, is_aligned="  " in text or len(cells) == 1)
        return
    # A paragraph's lines run on, but a heading or an item of a list stands alone.
    marked = (re.sub(r"^\s*[-*+] ", "\n", text) + "\n" * text.startswith("#") for _, text in block)
    for part in filter(None, map(_plain, " ".join(marked).split("\n"))):
        yield Line(block[0][0], [Cell(0, len(part), part)], gap=2)


def _cells(line: str) -> list[Cell]:
    """A line pasted from a PDF has single spaces, and ends in its numbers."""
    cells = [Cell(*match.span(), text) for match in _SPACED_CELL.finditer(line) if (text := _plain(match[0]))]
    if len(cells) > 1:
        return cells
    words = [Cell(*match.span(), match[0]) for match in re.finditer(r"(?:\$ )?\S+(?: %)?", line)]
    first = len(words)
    while first and is_amount(words[first - 1].text) and not words[first - 1].text.endswith("."):
        first -= 1
    if len(words) - first < 2:
        return cells
    name = [Cell(words[0].left, words[first - 1].right, _plain(line[: int(words[first - 1].right)]))] if first else []
    return [*name, *words[first:]]
