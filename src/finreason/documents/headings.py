"""The headings that each row of a table stands under."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from finreason.documents.statements import named_statement

DEEPEST = 4
# Indentations that differ by no more are the same.
SLACK = 1


class _Heading(NamedTuple):
    name: str
    indent: float
    is_inner: bool = False  # it ends in a colon, and so may stand under one that does not
    has_numbers: bool = False


class Headings:
    """One ends at its total, at the next heading, or where the indentation returns."""

    def __init__(self) -> None:
        self._open: list[_Heading] = []
        self._last_row: _Heading | None = None
        self._has_indented = False
        self.rows: set[str] = set()  # those with numbers that head others

    def open(self, name: str, indent: float, *, is_inner: bool) -> None:
        self._open_under_outer(_Heading(name, indent, is_inner))

    def above(self, name: str, indent: float) -> tuple[str, ...]:
        """Of the next row with numbers, the nearest first."""
        last, is_total = self._last_row, not name or name[:5].lower() == "total"
        # A total's line may be indented too, and heads nothing.
        if (
            last
            and last.name
            and name
            and indent > last.indent + SLACK
            and "total" not in f"{name} {last.name}".lower()
        ):
            self._open_under_outer(last)
            self.rows.add(last.name)
        self._last_row = _Heading(name, indent, has_numbers=True)
        if not self._open:
            return ()
        is_deeper = indent > self._open[-1].indent + SLACK
        if self._has_indented and not is_deeper and (not is_total or self._open[-1].has_numbers):
            self._open = [own for own in self._open[:-1] if not own.has_numbers or indent > own.indent + SLACK]
            is_deeper = bool(self._open) and indent > self._open[-1].indent + SLACK
            self._has_indented = False
        self._has_indented |= is_deeper
        names = tuple(own.name for own in reversed(self._open))
        if is_total and names and name[5:].strip().lower() in ("", names[0].lower()):
            self._open.pop()
            self._has_indented = False
        return names

    def _open_under_outer(self, heading: _Heading) -> None:
        def is_outer(own: _Heading) -> bool:
            is_level = heading.is_inner and not own.is_inner and own.indent <= heading.indent + SLACK
            return own.indent < heading.indent - SLACK or (is_level and not own.has_numbers)

        # Headings with no row between them all hold.
        kept = filter(is_outer, self._open) if self._last_row else self._open
        self._open, self._last_row, self._has_indented = [*kept, heading][-DEEPEST:], None, False


def qualifying(rows: Iterable[tuple[tuple[str, ...], tuple[str, ...]]]) -> set[str]:
    """Of each row's names and headings: the headings under which the same names recur, as segments' do."""
    under: defaultdict[tuple[str, ...], set[tuple[str, ...]]] = defaultdict(set)
    for names, headings in set(rows):
        under[tuple(name.lower() for name in names)].add(headings)
    counts, repeats = Counter[str](), Counter[str]()
    for paths in under.values():
        shared = set.intersection(*map(set, paths))
        for path in paths:
            counts.update(path)
            repeats.update(set(path) - shared)
    return {
        heading for heading, count in repeats.items() if 2 * count >= counts[heading] and not named_statement(heading)
    }
