"""Gives each column its name, from the lines of a header that stand over it."""

import re
from itertools import combinations_with_replacement, pairwise
from statistics import median

from finreason.documents.amounts import without_footnotes
from finreason.documents.dates import Mention, split_period
from finreason.documents.positions import Cell, Line, nearest_column
from finreason.documents.rows import Row
from finreason.documents.units import is_units

# Of a column's width: how far off its columns' middle a centred name may stand.
CENTRED = 0.4
WIDEST_SPAN = 16


def header_names(
    header: list[Line], columns: list[Cell], margin: float, edge: float, *, has_spans: bool
) -> tuple[list[str], list[Row]]:
    """The corner's text and each column's name, and the units that the header states for them all."""
    widths = [right.right - left.right for left, right in pairwise(columns)]
    width = median(widths) if widths else 2 * (columns[0].right - columns[0].left)
    # Numbers stand at the right of their columns, and names over the middle.
    zones = [
        Cell(min(own.left, own.right - min(room, 1.5 * width)), own.right, "")
        for own, room in zip(columns, [width, *widths], strict=True)
    ]
    start = edge if has_spans else zones[0].left
    corner, names, units = list[str](), [""] * len(columns), []
    for line in reversed(header):
        over = [cell for cell in line.cells if cell.right > start and cell.left > margin]
        cells = over if line.is_aligned else line.cells[-len(columns) :]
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
            if part.overlap(zones[at := nearest_column(part, zones)]) > 0:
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
        own = nearest_column(cell, zones)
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
