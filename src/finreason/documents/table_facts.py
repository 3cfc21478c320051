"""Gives each number of a table its line item, period and units."""

import re
from collections import defaultdict
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

from finreason.documents.amounts import narrowed
from finreason.documents.dates import Mention, split_period
from finreason.documents.facts import Fact, LineItem, Origin, Place
from finreason.documents.fiscal import FiscalCalendar, Period
from finreason.documents.statements import named_statement, titled_statement
from finreason.documents.table_periods import TablePeriods, is_day_first
from finreason.documents.table_rows import NamedRow, RowReader
from finreason.documents.tables import SAMPLE, Number, Table
from finreason.documents.units import PER_SHARE, Units, first_stated, is_units, nearest_units, units_in, without_units

# In characters, and in lines.
TITLE_LENGTH = 130
CAPTION_LINES = 7

_INTRODUCES = re.compile(r"(?i):$|follow|\bbelow\b|\btable\b")
_SHARES = re.compile(r"(?i)(?<!per )\bshares\b(?! of )|\bnumber of .*shares|\bshare count|\bweighted.{0,20}shares")
_PAID_FOR_SHARES = re.compile(r"(?i)purchas|issuance|proceeds|par value|treasury|\$|withheld|cost|capital")
_COUNTS = re.compile(
    r"(?i)\bnumber of\b(?!.*shares)|^(?:total )?employees\b|(?<!to )(?<!of )\bemployees(?: as of| at| \d|\W*$)"
    r"|\bheadcount\b|\bworkforce$|\bstore count|\b(?:ratio|days)\b"
)
# A row of equity may name the par value per share, and hold millions.
_NAMES_A_PRICE = re.compile(r"\$\s?[\d.]+(?: par value)? per share|par value.*(?:authori|issued)")
_MONTH = re.compile(r"(?i)^(?:(?:current |this )?month|mtd)\b(?! end)")
_PERCENT = re.compile(r"(?i)(?<![\d.])(?<!\d )%|\bpercent(?:age)?\b")


class _Column(NamedTuple):
    name: str
    mention: Mention
    qualifier: str
    units: Units


class _Series(NamedTuple):
    """A line item, with what holds for its numbers unless they say otherwise."""

    item: LineItem
    scale: int | None
    currency: str | None
    is_percent: bool


class TableReader:
    """The periods come first, as the fiscal calendar follows from those of all tables."""

    def __init__(self, table: Table, place: Place) -> None:
        self.table, day_first = table, is_day_first(table)
        self._columns = _columns(table.columns, day_first)
        has_years = any(column.mention.has_year for column in self._columns)
        self._reader = RowReader(table, day_first=day_first, has_columns_of_years=has_years)
        self._rows = self._reader.rows
        lines, corner, sheet = table.caption[-CAPTION_LINES:], " ".join(table.keys), table.sheet or ""
        titles = [line for line in reversed(lines) if len(line) < TITLE_LENGTH and not line.endswith(".")]
        mentions = {column.mention for column in self._columns}, _longest_series(self._rows)
        self.periods = TablePeriods(*mentions, [corner, *titles[:3], sheet], "".join(lines[-1:]).rpartition(". ")[2])
        stated_within = filter(is_units, (row.names[0] for row in table.rows[:4] if not row.numbers))
        self.units = nearest_units([corner, *reversed(lines), sheet, *stated_within])
        self.title = _title(corner, lines, sheet)
        statement = titled_statement(self.title) if self.title else named_statement(sheet)
        names = tuple(filter(None, (*titles, corner, sheet, *self._reader.constants)))
        lead_in = [own for line in lines[-3:] for own in line.split(". ")[-3:] if _INTRODUCES.search(own)]
        self.origin = Origin(" ".join([*lead_in, *names]), names, statement, statement is not None, table=table)
        self.origin.scale, self.origin.has_parts = self.units.amounts, self._reader.has_parts
        self.companies = self._reader.companies
        shown = re.split(r" - |\(", self.title)[0].strip() if self.title != sheet else ""
        self._place = place._replace(title=shown or None)

    @property
    def qualifiers(self) -> set[str]:
        """What its columns name besides periods."""
        return {column.qualifier for column in self._columns if column.qualifier}

    def dated_numbers(self) -> Iterator[tuple[str, str, Mention]]:
        """Each with its row's name, to compare how tables call one year."""
        for row in self._rows[:SAMPLE]:
            for column, number in zip(self._columns, row.own.numbers, strict=True):
                if number and len(number.text) > 2:
                    yield row.names[0].lower(), number.text, self.periods.mention(column.mention, row.mention)

    def items(self, calendar: FiscalCalendar, usual: Units) -> list[LineItem]:
        """`usual` holds for a table of money that states no scale."""
        signs = (number.currency for row in self._rows[:SAMPLE] for number in row.own.numbers if number)
        currency = narrowed(next(filter(None, signs), None), self.units.currency)
        units = first_stated(self.units, Units(usual.amounts if currency or self.table.sheet else None))
        units = units._replace(currency=currency or (usual.currency if units.amounts else None))

        @cache
        def periods_in(row: Mention) -> list[Period | None]:
            return [self.periods.period(column.mention, row, calendar) for column in self._columns]

        # Beside columns of money, one without any sign holds counts or years.
        signed = {
            own.qualifier
            for row in self._rows[:SAMPLE]
            for own, n in zip(self._columns, row.own.numbers, strict=True)
            if n and n.currency
        }
        unsigned = {own.qualifier for own in self._columns} - signed if signed and self._rows[0].own.page else set()
        qualifying, found = self._reader.qualifying_headings(), dict[tuple[object, ...], _Series]()
        for row in self._rows:
            bound = tuple(heading for heading in row.headings if heading in qualifying)
            label = f"{bound[0]}: {row.label or 'total'}" if bound else row.label or "".join(row.headings[:1])
            for column, number, period in zip(self._columns, row.own.numbers, periods_in(row.mention), strict=True):
                if number is None:
                    continue
                if not (series := found.get(key := (row.names, row.headings, row.units, column.qualifier))):
                    shared = self.units._replace(currency=None) if column.qualifier in unsigned else units
                    series = found[key] = self._series(
                        row, column, bound, first_stated(row.units, column.units, shared)
                    )
                text = f"{number.text}%" if series.is_percent and number.text[-1] != "%" else number.text
                scale = series.scale if series.item.is_unitless else column.units.amounts or series.scale
                scale = 0 if text[-1] == "%" else number.scale or scale
                unit = series.currency and (row.units.currency or column.units.currency or series.currency)
                series.item.facts.append(Fact(text, period, scale, narrowed(number.currency, unit), label, column.name))
        return [series.item for series in found.values()]

    def _series(self, row: NamedRow, column: _Column, bound: tuple[str, ...], units: Units) -> _Series:
        name, *qualifiers = [*row.names, column.qualifier] if any(row.names) else [column.qualifier]
        name = name or "total" * bool(row.headings)
        written = f"{row.label} {column.name if column.qualifier else ''}".strip()
        heading = row.headings[0] if row.headings and len(name) < 60 else ""
        cells = zip(self._columns[:SAMPLE], row.own.numbers, strict=False)
        numbers = [number for own, number in cells if number and own.qualifier == column.qualifier]
        counts_shares = _counts_shares(written) or (_counts_shares(heading) and not PER_SHARE.search(written))
        is_percent = _is_percent(f"{written} {heading}", numbers)
        is_count = bool(_COUNTS.search(written)) and units_in(written).amounts is None
        is_unitless = is_percent or is_count or (not counts_shares and _is_per_share(written, heading, numbers))
        place = self._place._replace(page=row.own.page)
        item = LineItem(name, tuple(filter(None, (*qualifiers, *bound))), row.headings, self.origin, place)
        item.aliases = row.aliases
        item.is_unitless, item.is_balance = is_unitless, column.mention.is_instant or row.mention.is_instant
        scale = 0 if is_unitless else units.shares if counts_shares else units.amounts
        return _Series(item, scale, None if counts_shares or is_count else units.currency, is_percent)


def _columns(names: list[str], day_first: bool) -> list[_Column]:
    split = [split_period(_MONTH.sub("month ended", without_units(name)), day_first) for name in names]
    # Beside restated figures, those "as reported" are out of date.
    if any(re.search(r"(?i)restated|recast|revised", rest) for _, rest in split):
        split = [(own, re.sub(r"(?i)\bas reported", "as previously reported", rest)) for own, rest in split]
    if {"company"} < {rest.lower() for _, rest in split} <= {"company", "group", "consolidated"}:
        split = [(own, "Parent company" if rest.lower() == "company" else rest) for own, rest in split]
    # Quarters may stand beside their year, which alone is named.
    years = {mention.fiscal_year for mention, _ in split if mention.has_year}
    year = Mention(years.pop() if len(years) == 1 else None)
    return [
        _Column(
            name,
            own.filled_from(year) if own.part or own.month else own,
            rest,
            units_in(name) if rest != name else Units(),
        )
        for name, (own, rest) in zip(names, split, strict=True)
    ]


def _longest_series(rows: list[NamedRow]) -> set[Mention]:
    """The periods of the name that has most. Where each has one, as in a statement of equity, those of all rows."""
    series: defaultdict[tuple[str, ...], set[Mention]] = defaultdict(set)
    for row in rows:
        series[row.names].add(row.mention)
    longest = max(series.values(), key=len)
    return longest if len(longest) > 2 else set().union(*series.values())


def _title(corner: str, lines: list[str], sheet: str) -> str:
    """That of a primary statement, which holds only for the table right below it."""
    for line in (corner, *reversed(lines)):
        if titled_statement(line):
            return line
        if line is not corner and line.endswith((".", ":")) and len(line) > 60 and not is_units(line):
            break
    return sheet if titled_statement(sheet) else ""


def _counts_shares(name: str) -> bool:
    return bool(_SHARES.search(name)) and not _PAID_FOR_SHARES.search(name)


def _is_per_share(written: str, heading: str, numbers: list[Number]) -> bool:
    texts = [number.text.rstrip("%") for number in numbers]
    is_small = all(abs(float(text)) < 1000 for text in texts) and any("." in text for text in texts)
    is_named = PER_SHARE.search(written) and (is_small or not re.search(r"(?i)comput|used", written))
    return bool(is_named or (is_small and PER_SHARE.search(heading))) and not _NAMES_A_PRICE.search(written)


def _is_percent(name: str, numbers: list[Number]) -> bool:
    """The sign may stand in the name, or on some numbers alone. A spreadsheet holds 12% as 0.12."""
    if not numbers or any(number.currency for number in numbers):
        return False
    if signed := sum(number.text[-1] == "%" for number in numbers):
        return 2 * (signed + sum(number.text == "0" for number in numbers)) >= len(numbers)
    return bool(_PERCENT.search(name)) and 1.5 < max(abs(float(number.text)) for number in numbers) < 1000
