"""Lines whose cells have positions."""

from collections.abc import Sequence
from typing import NamedTuple

from finreason.documents.rows import Row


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


def nearest_column(cell: Cell, columns: Sequence[Cell]) -> int:
    return max(range(len(columns)), key=lambda at: cell.overlap(columns[at]))
