"""Finds the tables in lines whose cells have positions, as on a page, in aligned text or under HTML's spans."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from statistics import mode

from finreason.documents.amounts import CURRENCY, is_amount, without_footnotes
from finreason.documents.column_names import header_names
from finreason.documents.dates import Mention, split_period
from finreason.documents.positions import Cell, Line, nearest_column
from finreason.documents.rows import MAX_COLUMNS, Row, Section, TooLarge
from finreason.documents.statements import titled_statement
from finreason.documents.tables import NO_VALUE, YEAR
from finreason.documents.units import is_units

# In lines.
MOST_HEADINGS = 6
MOST_TIERS = 8
HEADER_GAP = 2.6
PARAGRAPH_GAP = 1.6

_UNFINISHED = re.compile(r"(?:[,;&(\u2013\u2014-]|\b(?:and|or|of|to|for|in|from|by|on|the|at|with|before|net))$")


@dataclass
class _Block:
    above: list[Line]
    edge: float  # where the numbers start
    margin: float  # where the names do
    width: int = 0
    lines: list[tuple[Line, int | None]] = field(default_factory=list)  # each with the index of its first number

    def is_among_columns(self, cell: Cell) -> bool:
        return cell.right > self.edge and cell.left > self.margin + (self.edge - self.margin) / 2


def sections_of(lines: Sequence[Line], faults: list[str], *, has_spans: bool = False) -> Iterator[Section]:
    """With `has_spans`, a header's cell covers exactly its columns. Otherwise it is centred over them."""
    blocks: list[_Block] = []
    pending: list[Line] = []
    for line in lines:
        line = line._replace(cells=_with_signs(line.cells)) if len(line.cells) > 1 else line
        first = _first_number(line, blocks[-1] if blocks and len(pending) < 2 else None)
        if first is None:
            pending.append(line)
            continue
        if not blocks or not _continues(blocks[-1], pending, line.cells[first:]):
            margin = line.cells[0].left if first else min((own.cells[0].left for own in pending), default=0)
            blocks.append(_Block(pending, line.cells[first].left, min(margin, line.cells[first].left - 1)))
            pending = []
        block = blocks[-1]
        block.lines += [*((own, None) for own in pending), (line, first)]
        block.edge, block.width = min(block.edge, line.cells[first].left), max(block.width, len(line.cells) - first)
        pending = []
    for block in blocks:
        if block.width > MAX_COLUMNS:
            raise TooLarge(f"{MAX_COLUMNS:,} columns ({block.lines[0][0].where})")
        yield _section(block, faults, has_spans)
    yield Section(_paragraphs(pending))


def _with_signs(cells: list[Cell]) -> list[Cell]:
    """Currency signs and closing brackets may stand apart from their numbers."""
    joined: list[Cell] = []
    for cell in cells:
        if joined and (CURRENCY.fullmatch(joined[-1].text) or joined[-1].text == "(") and is_amount(cell.text):
            joined[-1] = joined[-1].then(cell, "")
        elif joined and re.fullmatch(r"\)|\)? ?%\)?|x", cell.text) and is_amount(joined[-1].text):
            joined[-1] = joined[-1].then(cell, "")._replace(right=joined[-1].right)
        else:
            joined.append(cell)
    return joined


def _first_number(line: Line, block: _Block | None) -> int | None:
    """None for a line of text, or a header of years. A total may have no name."""
    cells = line.cells
    if len(cells) == 1:
        is_total = block and block.width == 1 and cells[0].right > block.edge and not YEAR.fullmatch(cells[0].text)
        return 0 if is_total and is_amount(cells[0].text) else None
    numbers = [at for at, cell in enumerate(cells) if is_amount(cell.text) and not is_units(cell.text)]
    dated = [at for at in numbers if YEAR.fullmatch(without_footnotes(cells[at].text))]
    marks = [at for at in numbers if re.fullmatch(r"\(\d\)", cells[at].text)]
    if not any(numbers) or (any(dated) and len(dated) + len(marks) == len(numbers)):
        return None
    # A year or a running number may name the row.
    first = numbers[1] if numbers[0] == 0 and (0 in dated or numbers[1] > 1) else numbers[0]
    while first > 1 and NO_VALUE.fullmatch(cells[first - 1].text):
        first -= 1
    return first


def _continues(block: _Block, pending: list[Line], numbers: list[Cell]) -> bool:
    prose = [line for line in pending if line.cells[0].right > block.edge and not block.is_among_columns(line.cells[0])]
    if len(pending) > MOST_HEADINGS or len(prose) > 2 or any(line.text().endswith((".", ":")) for line in prose):
        return False
    for line in pending:
        names = [cell for cell in line.cells if block.is_among_columns(cell) and not NO_VALUE.fullmatch(cell.text)]
        if len(names) >= min(2, block.width) and not all(is_units(cell.text) for cell in names):
            return False
        if titled_statement(line.cells[0].text) and line.page:
            return False
    return not pending or numbers[-1].right > block.edge


def _section(block: _Block, faults: list[str], has_spans: bool) -> Section:
    data = [(line, first) for line, first in block.lines if first is not None]
    block.edge = _edge(data) or block.edge
    text, header, headings = _split(block)
    if has_spans:
        data = [(line, min(first, int(line.cells[0].left <= block.margin))) for line, first in data]
        block.edge = min(line.cells[first].left for line, first in data)
    columns = _columns([cell for line, first in data for cell in line.cells[first:]])
    is_aligned = all(line.is_aligned for line, _ in data)
    if not is_aligned or len(columns) < block.width:
        columns = max((line.cells[first:] for line, first in data), key=len)
    firsts = {id(line): first for line, first in data}
    lines, body = [*headings, *(line for line, _ in block.lines)], list[Row]()
    for line in lines:
        if (first := firsts.get(id(line))) is None:
            if not any(NO_VALUE.fullmatch(cell.text) for cell in line.cells[1:]):
                body.append(line.row([line.text()]))
        elif is_aligned or len(line.cells) - first == len(columns):
            body.append(_row(line, first, columns))
        else:
            faults.append(f"{line.where}: cannot tell which columns its numbers are in, and left them out")
    names, units = header_names(header, columns, block.margin, block.edge, has_spans=has_spans)
    if not has_spans:
        body = _unwrapped(body, {line.where + line.text() for line in lines if _reaches(line.cells[0], block)})
    return Section([*_paragraphs(text), *units], [line.row(names) for line in header[-1:]], body)


def _edge(data: list[tuple[Line, int]]) -> float | None:
    """Where the numbers of the named rows start. A stray number within a name is no column."""
    usual = mode(len(line.cells) - first for line, first in data)
    full = [(line, first) for line, first in data if len(line.cells) - first >= usual]
    if not any(first for _, first in full):
        return None
    return min(line.cells[first].left for line, first in full if first or len(data) < 3)


def _row(line: Line, first: int, columns: list[Cell]) -> Row:
    numbers, cells = line.cells[first:], [""] * len(columns)
    for at, cell in enumerate(numbers):
        at = at if len(numbers) == len(columns) else nearest_column(cell, columns)
        cells[at] = cells[at] or without_footnotes(cell.text)
    return line.row([without_footnotes(" ".join(cell.text for cell in line.cells[:first])), *cells])


def _reaches(name: Cell, block: _Block) -> bool:
    """As one does that had to be wrapped."""
    return name.right > block.margin + 0.8 * (block.edge - block.margin) and not block.is_among_columns(name)


def _split(block: _Block) -> tuple[list[Line], list[Line], list[Line]]:
    """The lines above the first numbers as text, header, and headings within the table."""
    above = block.above

    def is_tier(line: Line) -> bool:
        is_title = any(titled_statement(cell.text) for cell in line.cells[:1]) and not re.search(r"\d", line.text())
        return block.is_among_columns(line.cells[-1]) and not is_title

    def is_name(line: Line) -> bool:
        text = line.text()
        is_centred = (
            len(line.cells) == 1 and len(text) < 70 and not re.search(r"\d{4}|\.$", text) and not titled_statement(text)
        )
        return line.cells[-1].right <= block.edge or (is_centred and (block.width > 1 or not is_tier(line)))

    def is_over_the_page(line: Line) -> bool:
        """As a centred title is, which may reach over the columns too."""
        right = max(own.cells[-1].right for own, _ in block.lines)
        is_centred = abs(2 * line.cells[0].middle - block.margin - right) < (right - block.margin) / 10
        is_plain = not is_units(line.text()) and split_period(line.text())[0] == Mention()
        return len(line.cells) == 1 and is_centred and is_plain

    last = len(above)
    while last and len(above) - last < MOST_HEADINGS and is_name(above[last - 1]):
        last -= 1
    if not last or not is_tier(above[last - 1]):
        return above, [], []
    first = last - 1
    while first and last - first < MOST_TIERS and above[first].gap < HEADER_GAP:
        between = first > 1 and is_name(above[first - 1]) and is_tier(above[first - 2]) and above[first - 1].gap < 1.2
        if not (is_tier(above[first - 1]) or between) or is_over_the_page(above[first - 1]):
            break
        first -= 1
    units = [line for line in above[last:] if is_units(line.text())]
    return above[:first], [*above[first:last], *units], [line for line in above[last:] if line not in units]


def _columns(cells: list[Cell]) -> list[Cell]:
    columns: list[Cell] = []
    for cell in sorted(cells):
        if columns and cell.left < columns[-1].right:
            columns[-1] = columns[-1]._replace(right=max(cell.right, columns[-1].right))
        else:
            columns.append(Cell(cell.left, cell.right, ""))
    return columns


def _unwrapped(body: list[Row], reaching: set[str]) -> list[Row]:
    """A long name runs over several lines, with its numbers on the first or the last."""
    rows: list[Row] = []
    was_long = False
    for row in body:
        if rows and _runs_on(rows[-1], row, was_long):
            last = rows.pop()
            name = f"{last.cells[0]} {row.cells[0]}".strip()
            rows.append(last._replace(cells=[name, *(row.cells[1:] or last.cells[1:])]))
        else:
            rows.append(row)
        was_long = row.where + row.cells[0] in reaching
    return rows


def _runs_on(last: Row, row: Row, was_long: bool) -> bool:
    start, name = last.cells[0], row.cells[0]
    starts_small = bool(re.match(r"[a-z](?![A-Z])", name))
    if len(last.cells) == 1 and not start.endswith(":"):
        return starts_small or not name or was_long or bool(_UNFINISHED.search(start))
    return len(row.cells) == 1 and starts_small and not name.endswith(":") and start[:1].isupper()


def _paragraphs(lines: list[Line]) -> list[Row]:
    widest = max((line.cells[-1].right - line.cells[0].left for line in lines), default=0)
    paragraphs: list[tuple[Line, list[str]]] = []
    was_full, page = False, None
    for line in lines:
        text = line.text()
        is_close = line.gap < PARAGRAPH_GAP if line.page == page else text[:1].islower()
        page = line.page
        if paragraphs and is_close and (was_full or text[:1].islower()) and not titled_statement(line.cells[0].text):
            paragraphs[-1][1].append(text)
        else:
            paragraphs.append((line, [text]))
        was_full = (
            len(text) > 60
            and len(line.cells) < 3
            and line.cells[-1].right - line.cells[0].left > 0.75 * widest
            and not titled_statement(line.cells[0].text)
        )
    return [line.row([" ".join(texts)]) for line, texts in paragraphs]
