"""Finds the tables in lines whose cells have positions, as on a page, in aligned text or under HTML's spans."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import combinations_with_replacement, pairwise
from statistics import median, mode
from typing import NamedTuple

from finreason.documents.amounts import CURRENCY, is_amount, without_footnotes
from finreason.documents.dates import Mention, split_period
from finreason.documents.rows import MAX_COLUMNS, Row, Section, TooLarge
from finreason.documents.statements import titled_statement
from finreason.documents.tables import NO_VALUE, YEAR
from finreason.documents.units import is_units

# In lines.
MOST_HEADINGS = 6
MOST_TIERS = 8
HEADER_GAP = 2.6
PARAGRAPH_GAP = 1.6
# Of a column's width: how far off its columns' middle a centred name may stand.
CENTRED = 0.4
WIDEST_SPAN = 16

_UNFINISHED = re.compile(r"(?:[,;&(\u2013\u2014-]|\b(?:and|or|of|to|for|in|from|by|on|the|at|with|before|net))$")


class Cell(NamedTuple):
    left: float
    right: float
    text: str
    words: tuple[Cell, ...] = ()

    @property
    def middle(self) -> float:
        return (self.left + self.right) / 2

    def overlap(self, other: Cell) -> float:
        return min(self.right, other.right) - max(self.left, other.left)

    def then(self, other: Cell, space: str = " ") -> Cell:
        return Cell(self.left, other.right, f"{self.text}{space}{other.text}", self.words + other.words)


class Line(NamedTuple):
    where: str
    cells: list[Cell]
    indent: float = 0
    gap: float = 1  # from the line before, in lines
    page: int | None = None
    is_aligned: bool = True  # text pasted with single spaces is not

    def row(self, cells: list[str]) -> Row:
        return Row(self.where, cells, self.indent, self.page)

    def text(self) -> str:
        return " ".join(cell.text for cell in self.cells)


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
    # A stray number within a name is no column.
    usual = mode(len(line.cells) - first for line, first in data)
    block.edge = (
        min(
            line.cells[first].left
            for line, first in data
            if len(line.cells) - first >= usual and (first or len(data) < 3 or all(not own for _, own in data))
        )
        if any(first and len(line.cells) - first >= usual for line, first in data)
        else block.edge
    )
    text, header, headings = _split(block)
    if has_spans:
        data = [(line, min(first, int(line.cells[0].left <= block.margin))) for line, first in data]
        block.edge = min(line.cells[first].left for line, first in data)
    columns = _columns([cell for line, first in data for cell in line.cells[first:]])
    is_aligned = all(line.is_aligned for line, _ in data)
    if not is_aligned or len(columns) < block.width:
        columns = max((line.cells[first:] for line, first in data), key=len)
    firsts = {id(line): first for line, first in data}
    body: list[Row] = []
    for line in (*headings, *(line for line, _ in block.lines)):
        if (first := firsts.get(id(line))) is None:
            if not any(NO_VALUE.fullmatch(cell.text) for cell in line.cells[1:]):
                body.append(line.row([line.text()]))
        elif is_aligned or len(line.cells) - first == len(columns):
            cells = [""] * len(columns)
            for at, cell in enumerate(line.cells[first:]):
                at = at if len(line.cells) - first == len(columns) else _nearest(cell, columns)
                cells[at] = cells[at] or without_footnotes(cell.text)
            body.append(line.row([without_footnotes(" ".join(cell.text for cell in line.cells[:first])), *cells]))
        else:
            faults.append(f"{line.where}: cannot tell which columns its numbers are in, and left them out")
    names, units = _names(header, block, columns, has_spans)
    wrapped = (
        set()
        if has_spans
        else {
            line.where + line.text() for line in (*headings, *(own for own, _ in block.lines)) if _reaches(line, block)
        }
    )
    header_rows = [header[-1].row(names)] if header else []
    return Section([*_paragraphs(text), *units], header_rows, body if has_spans else _unwrapped(body, wrapped))


def _reaches(line: Line, block: _Block) -> bool:
    """As a name does that had to be wrapped."""
    return line.cells[0].right > block.margin + 0.8 * (block.edge - block.margin) and not block.is_among_columns(
        line.cells[0]
    )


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


def _nearest(cell: Cell, columns: Sequence[Cell]) -> int:
    return max(range(len(columns)), key=lambda at: cell.overlap(columns[at]))


def _names(header: list[Line], block: _Block, columns: list[Cell], has_spans: bool) -> tuple[list[str], list[Row]]:
    """The corner's text and each column's name, and the units that the header states for them all."""
    widths = [right.right - left.right for left, right in pairwise(columns)]
    width = median(widths) if widths else 2 * (columns[0].right - columns[0].left)
    # Numbers stand at the right of their columns, and names over the middle.
    zones = [
        Cell(min(own.left, own.right - min(room, 1.5 * width)), own.right, "")
        for own, room in zip(columns, [width, *widths], strict=True)
    ]
    corner, names, units = list[str](), [""] * len(columns), []
    for line in reversed(header):
        if line.is_aligned:
            cells = [
                cell
                for cell in line.cells
                if cell.right > (block.edge if has_spans else zones[0].left) and cell.left > block.margin
            ]
        else:
            cells = line.cells[-len(columns) :]
        corner[:0] = [cell.text for cell in line.cells if cell not in cells]
        cells = [
            cell._replace(text=without_footnotes(cell.text)) for cell in cells if not re.fullmatch(r"\(\w\)", cell.text)
        ]
        if len(cells) == 1 and is_units(cells[0].text):
            units.append(line.row([cells[0].text]))
        elif cells:
            if has_spans:
                texts = [next((cell.text for cell in cells if cell.overlap(column) > 0), "") for column in columns]
            else:
                texts = _upper_tier(cells, zones, names, width) if any(names) else _lowest_tier(cells, columns, zones)
            names = [f"{text} {name}".strip() for text, name in zip(texts, names, strict=True)]
    return [" ".join(corner), *names], units


def _lowest_tier(cells: list[Cell], columns: list[Cell], zones: list[Cell]) -> list[str]:
    """Close-set names may have run together into one cell."""
    if len(cells) == len(zones):
        return [cell.text for cell in cells]
    texts = [""] * len(zones)
    for cell in cells:
        is_several = sum(cell.overlap(column) > 0 for column in columns) > 1
        for part in cell.words if is_several and cell.words else [cell]:
            if part.overlap(zones[at := _nearest(part, zones)]) > 0:
                texts[at] = f"{texts[at]} {part.text}".strip()
    return texts


def _upper_tier(cells: list[Cell], zones: list[Cell], lower: list[str], width: float) -> list[str]:
    if len(cells) == len(zones):
        return [cell.text for cell in cells]
    # The names below often repeat under each name above: 2024, 2023, 2024, 2023.
    groups: list[list[str]] = [[]]
    for name in lower:
        if name and name in groups[-1]:
            groups.append([])
        groups[-1].append(name)
    has_periods = any(split_period(name)[0] != Mention() for name in (lower[-1], cells[0].text))
    if len(groups) == len(cells) > 1 and has_periods and all(len(group) > 1 for group in groups):
        return [cell.text for cell, group in zip(cells, groups, strict=True) for _ in group]
    texts = [""] * len(zones)
    nearest = [min(cells, key=lambda cell: abs(cell.middle - zone.middle)) for zone in zones]
    for cell in cells:
        own = _nearest(cell, zones)
        is_wrapped = cell.right - cell.left < 1.1 * width and abs(cell.middle - zones[own].middle) < CENTRED * width
        covered = [at for at, zone in enumerate(zones) if cell.overlap(zone) > 0.3 * min(width, cell.right - cell.left)]
        is_over_periods = split_period(lower[own])[0].has_year and len(cells) < len(zones) / 2 + 1
        if not is_wrapped or is_over_periods or split_period(cell.text)[0] != Mention():
            near = [at for at, closest in enumerate(nearest) if closest is cell and abs(at - own) < WIDEST_SPAN]
            centred = [
                list(range(first, last + 1))
                for first, last in combinations_with_replacement(near, 2)
                if abs((zones[first].left + zones[last].right) / 2 - cell.middle) < CENTRED * width
            ]
            covered = max([covered, *centred], key=len)
        for at in covered:
            texts[at] = f"{texts[at]} {cell.text}".strip()
    return texts


def _unwrapped(body: list[Row], reaching: set[str]) -> list[Row]:
    """A long name runs over several lines, with its numbers on the first or the last."""
    rows: list[Row] = []
    was_long = False
    for row in body:
        name, last = row.cells[0], rows[-1] if rows else None
        starts_small = bool(re.match(r"[a-z](?![A-Z])", name))
        if last and len(last.cells) == 1 and not last.cells[0].endswith(":"):
            runs_on = starts_small or not name or was_long or bool(_UNFINISHED.search(last.cells[0]))
        else:
            runs_on = (
                bool(last)
                and len(row.cells) == 1
                and starts_small
                and not name.endswith(":")
                and last is not None
                and last.cells[0][:1].isupper()
            )
        was_long = row.where + name in reaching
        if last and runs_on:
            rows[-1] = last._replace(cells=[f"{last.cells[0]} {name}".strip(), *(row.cells[1:] or last.cells[1:])])
        else:
            rows.append(row)
    return rows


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
