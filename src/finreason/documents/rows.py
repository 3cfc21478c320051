"""What every reader of tables yields, and the limits on what it reads."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

MAX_MB = 50
MAX_PAGES = 600
MAX_COLUMNS = 1000
MAX_NUMBERS = 1_000_000
MAX_LINES = 1_000_000
MAX_CELLS = 10_000_000  # with those that are empty or hold text


class Unreadable(ValueError):
    """Of a table or a file. The message names the place and the cause, and the caller adds the file."""


class TooLarge(Unreadable):
    def __init__(self, limit: str) -> None:
        super().__init__(f"holds more than the limit of {limit}; keep the part that you ask about")


class Exact(str):
    """A number that a spreadsheet holds as one, written plainly. No convention applies to it."""

    __slots__ = ()


class Row(NamedTuple):
    where: str  # such as `line 4`
    cells: list[str]  # one for a line of text, none for an empty line
    indent: float = 0
    page: int | None = None

    def text(self) -> str:
        return " ".join(filter(None, self.cells))


@dataclass
class Section:
    """A table, with the text that leads up to it. The last of a file may have only text."""

    before: list[Row] = field(default_factory=list)
    header: list[Row] = field(default_factory=list)
    body: list[Row] = field(default_factory=list)
    sheet: str | None = None


def joined(sections: Iterable[Section]) -> list[Section]:
    """Text on its own goes to the table that follows it."""
    found: list[Section] = []
    for section in sections:
        if found and not found[-1].body and found[-1].sheet == section.sheet:
            earlier = found.pop().before
            earlier += section.before
            section.before = earlier
        if section.before or section.body:
            found.append(section)
    return found
