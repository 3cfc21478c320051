"""Gives each number of a table its period, units and line item."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from datetime import date
from functools import cached_property
from itertools import pairwise
from statistics import median
from typing import NamedTuple

from finreason.documents.amounts import currency_in
from finreason.documents.dates import Mention, mentions_in, split_period
from finreason.documents.facts import Fact, LineItem, Origin, Place
from finreason.documents.fiscal import DAY, FiscalCalendar, Period, month_of
from finreason.documents.statements import Statement, named_statement, titled_statement
from finreason.documents.tables import SAMPLE, Number, Table, TableRow
from finreason.documents.units import PER_SHARE, Units, is_units, nearest_units, units_in, without_units

TITLE_LENGTH = 130
CAPTION_LINES = 6

_NONE = Mention()
_NUMERIC_DATE = re.compile(r"(?<![\d/-])(\d\d?)[/-](\d\d?)[/-](?:\d\d){1,2}\b")
_FREQUENCIES = {r"\bquarter(?:ly|s)\b": 3, r"\bmonthly\b": 1, r"\b(?:annual|yearly)\b(?! report)": 12}
_ABSTRACT = re.compile(r"\[(?:Line Items|Abstract|Roll Forward)\]", re.IGNORECASE)
_UNIT_KEYS = re.compile(r"(?i)(?:\w+ ?)?(?:units?|uom|currency|ccy|scale)")
_COMPANY_KEYS = re.compile(r"(?i)compan|ticker|symbol|entity|firm|issuer")
_NO_PARTS = re.compile(r"(?i)compan|ticker|symbol|entity|firm|issuer|scenario|version|currency|^name$")
_OTHER_DATES = re.compile(r"(?i)fil(?:ed|ing)|accept|publish|updat|creat|restat")
_COUNTS_SHARES = re.compile(
    r"(?i)(?<!per )\bshares\b(?! of )|\bnumber of .*shares|\bshare count|\bweighted.{0,20}shares"
)
_COUNTS = re.compile(r"(?i)\bnumber of\b(?!.*shares)|\bemployees\b$|\bheadcount\b|\bstore count\b|\b(?:ratio|days)\b")
_PERCENT = re.compile(r"(?i)%|\bpercent(?:age)?\b")
_INTRODUCES = re.compile(r"(?i):$|follow|\bbelow\b|\btable\b")
_BALANCE_ROW = re.compile(r"(?i)\b(?:balances?|outstanding|unvested|nonvested)\b")


class _Row(NamedTuple):
    own: TableRow
    mention: Mention
    names: tuple[str, ...]  # without periods and units
    headings: tuple[str, ...]
    units: Units


class TableReader:
    """The periods come first, as the fiscal calendar follows from those of all tables."""

    def __init__(self, table: Table, place: Place) -> None:
        self.table, self._place = table, place
        self._corner = " ".join(table.keys)
        lines = table.caption[-CAPTION_LINES:]
        self._titles = [line for line in reversed(lines) if len(line) < TITLE_LENGTH and not line.endswith(".")]
        self._day_first = self._is_day_first()
        self._columns = [split_period(without_units(name), self._day_first) for name in table.columns]
        # Quarters may stand beside their year, which alone is named.
        if len(years := {own.fiscal_year for own, _ in self._columns if own.has_year}) == 1:
            year = Mention(years.pop())
            self._columns = [
                (own.filled_from(year) if own.part or own.month else own, rest) for own, rest in self._columns
            ]
        self._rows = list(self._read_rows())
        self._fill_periods()
        near = [self._corner, *reversed(lines), table.sheet or ""]
        self.units = nearest_units([*near, *filter(is_units, (r.names[0] for r in table.rows[:4] if not r.numbers))])
        self.origin = self._origin(lines)

    def mentions(self) -> set[Mention]:
        return {
            self._mention(column, row)
            for column in {own for own, _ in self._columns}
            for row in {r.mention for r in self._rows}
        }

    def dated_numbers(self) -> Iterator[tuple[str, str, Mention]]:
        """Of a name, to compare how tables call one year."""
        for row in self._rows[:SAMPLE]:
            for (column, _), number in zip(self._columns, row.own.numbers, strict=True):
                if number and len(number.text) > 2:
                    yield row.names[0].lower(), number.text, self._mention(column, row.mention)

    def qualifiers(self) -> set[str]:
        """What its columns name besides periods."""
        return {rest for _, rest in self._columns if rest}

    def companies(self) -> list[str]:
        """The one that a column names throughout."""
        columns = (self._key_cells[at] for at, key in enumerate(self.table.keys) if _COMPANY_KEYS.search(key))
        return [cells[0] for cells in columns if len(cells) == 1 and len(self.table.keys) > 1]

    def items(self, calendar: FiscalCalendar, usual: Units) -> Iterator[LineItem]:
        """`usual` is what holds for a table of money that states no scale."""
        units, rows = self.units, self._rows
        signs = (number.currency for row in rows[:SAMPLE] for number in row.own.numbers if number)
        currency = next(filter(None, signs), units.currency)
        if units.amounts is None and currency:
            units = units._replace(amounts=usual.amounts)
        units = units._replace(currency=currency or (usual.currency if units.amounts else None))
        binding, columns = self._binding_headings(), self.table.columns
        column_units = [
            units_in(name) if rest != name or is_units(name) else Units()
            for name, (_, rest) in zip(columns, self._columns, strict=True)
        ]
        items: dict[tuple[object, ...], tuple[LineItem, int | None, str | None, bool]] = {}
        periods: dict[Mention, list[Period | None]] = {}
        for row in rows:
            if row.mention not in periods:
                periods[row.mention] = [self._period(column, row.mention, calendar) for column, _ in self._columns]
            bound = tuple(heading for heading in row.headings if heading in binding)
            label = " ".join(filter(None, row.own.names))
            label = f"{bound[0]}: {label or 'total'}" if bound else label or " ".join(row.headings[:1])
            for at, number in enumerate(row.own.numbers):
                if number is None:
                    continue
                key = (row.names, row.headings, row.units, self._columns[at][1])
                if not (found := items.get(key)):
                    found = items[key] = self._item(row, at, bound, _first_stated(row.units, column_units[at], units))
                item, scale, currency, is_percent = found
                text = number.text + "%" * (is_percent and number.text[-1] != "%")
                scale = (
                    0
                    if text[-1] == "%"
                    else number.scale or (scale if item.is_unitless else column_units[at].amounts or scale)
                )
                item.facts.append(
                    Fact(text, periods[row.mention][at], scale, number.currency or currency, label, columns[at])
                )
        return (item for item, *_ in items.values())

    def _item(
        self, row: _Row, at: int, bound: tuple[str, ...], units: Units
    ) -> tuple[LineItem, int | None, str | None, bool]:
        mention, column = self._columns[at]
        name, *tags = row.names
        if not name and not tags and column:
            name, column = column, ""
        name = name or "total" * bool(row.headings)
        qualifiers = tuple(filter(None, (*tags, column, *bound)))
        written = " ".join((*row.own.names, self._columns[at][1] and self.table.columns[at]))
        heading = row.headings[0] if row.headings and len(name) < 60 else ""
        own = [
            n for (_, rest), n in zip(self._columns, row.own.numbers, strict=True) if n and rest == self._columns[at][1]
        ]
        counts_shares = _counts_shares(written) or (_counts_shares(heading) and not PER_SHARE.search(written))
        is_per_share = not counts_shares and _is_per_share(written, heading, own)
        is_percent = _is_percent(written, heading, own)
        is_unitless = (
            is_per_share or is_percent or (bool(_COUNTS.search(written)) and units_in(written).amounts is None)
        )
        scale = 0 if is_unitless else units.shares if counts_shares else units.amounts
        place = self._place._replace(page=row.own.page)
        item = LineItem(name, qualifiers, row.headings, self.origin, place, is_unitless=is_unitless)
        item.is_balance = mention.is_instant or row.mention.is_instant
        return item, scale, None if counts_shares else units.currency, is_percent

    def _period(self, column: Mention, row: Mention, calendar: FiscalCalendar) -> Period | None:
        mention = self._mention(column, row)
        if self._is_daily and (day := mention.date):
            return Period(month_of(day), DAY, day)
        return calendar.period(mention)

    def _mention(self, column: Mention, row: Mention) -> Mention:
        mention = column.filled_from(row)
        if not mention.has_year:
            mention = mention.filled_from(self._above)
        elif mention.month and not mention.months and not mention.is_to_date:
            mention = mention._replace(months=self._length, is_trailing=self._above.is_trailing)
        elif not mention.months and not mention.part:
            mention = mention.filled_from(
                self._above._replace(
                    fiscal_year=None,
                    year=None,
                    months=self._above.months if self._above.part or self._above.month else None,
                )
            )
        if mention.month and not mention.months:
            mention = mention._replace(months=self._length)
        if self._dates_start_periods and (day := mention.date):
            end = 12 * day.year + day.month + (mention.months or 12) - 2
            return mention._replace(year=end // 12, month=end % 12 + 1, day=None, months=mention.months or 12)
        return mention

    def _fill_periods(self) -> None:
        """What a header leaves out, from the corner, the titles and the spacing of the dates."""
        texts = [self._corner, *self._titles[:3], self.table.sheet or ""]
        found = [split_period(text, self._day_first) for text in texts]
        # A title such as "Q4 2024 results" may stand above the year's figures too.
        self._above = next((own for own, rest in found if own != _NONE and (not own.part or len(rest) < 3)), _NONE)
        own = {
            column.filled_from(row)
            for column in {c for c, _ in self._columns}
            for row in {r.mention for r in self._rows}
        }
        if not any(mention.has_year for mention in own) and not self._above.has_year:
            stated = {own for own, _ in found if own.has_year}
            last = self.table.caption[-1].lower() if self.table.caption else ""
            stated = stated or {f.mention for f in mentions_in(last.rpartition(". ")[2]) if f.mention.has_year}
            self._above = stated.pop() if len(stated) == 1 else self._above
        days = sorted({day for mention in own if not mention.months and (day := mention.date)})
        self._is_daily = _spacing(days) == DAY
        self._dates_start_periods = (
            len(days) > 1
            and all(day.day == 1 for day in days)
            and not any(m.is_instant for m in own)
            and (len(days) > 2 or days[0].month == 1)
            and any(m.day for m in own)
        )
        named = (
            months
            for text in texts
            for word, months in _FREQUENCIES.items()
            if re.search(word, text.lower().replace("_", " "))
        )
        lengths = {mention.months for mention in own if mention.months and mention.month}
        spaced = _spacing(days) if not self._is_daily else None
        stated_length = self._above.months if not self._above.part or self._above.is_to_date else None
        self._length = (
            (stated_length if self._above.is_trailing else None) or spaced or stated_length or next(named, None)
        )
        self._length = self._length or (lengths.pop() if len(lengths) == 1 else None)

    @cached_property
    def _key_cells(self) -> list[list[str]]:
        """The distinct cells of each key."""
        rows = [row.names for row in self.table.rows if row.numbers]
        return [list(filter(None, dict.fromkeys(cells))) for cells in zip(*rows, strict=True)] or [
            [] for _ in self.table.keys
        ]

    def _is_day_first(self) -> bool:
        texts = [*self.table.columns, *(cell for cells in self._key_cells for cell in cells[:5000] if len(cell) < 30)]
        matches = [match for text in texts if (match := _NUMERIC_DATE.search(text))]
        firsts, seconds = ({int(match[at]) for match in matches} for at in (1, 2))
        if max(firsts | seconds, default=0) > 12 or (len(firsts) == 1) != (len(seconds) == 1):
            return max(seconds) <= 12 and (max(firsts) > 12 or len(firsts) == 1)
        if unclear := [match[0] for match in matches if int(match[1]) != int(match[2])]:
            self.table.faults.append(
                f"{unclear[0]!r} was read with the month first; to be sure, write dates as 2024-12-31"
            )
        return False

    def _key_roles(self) -> list[str]:
        roles, has_columns_of_years = [], any(mention.has_year for mention, _ in self._columns)
        for key, cells in zip(self.table.keys, self._key_cells, strict=True):
            periods = [split_period(cell, self._day_first) for cell in cells[:SAMPLE]]
            if len(self.table.keys) == 1:
                role = "name"
            elif periods and sum(mention != _NONE and not rest for mention, rest in periods) > 0.8 * len(periods):
                role = (
                    "skip" if _OTHER_DATES.search(key) or has_columns_of_years and periods[0][0].has_year else "period"
                )
            elif _UNIT_KEYS.fullmatch(key) and not re.search(r"(?i)business|org", key):
                role = "unit"
            elif (
                not cells
                or (len(cells) == 1 and len(self.table.rows) > 1 and _COMPANY_KEYS.search(key))
                or median(map(len, cells)) > 80
                or cells[0].startswith("http")
            ):
                role = "skip"
            else:
                role = "name"
            roles.append(role)
        return roles

    def _read_rows(self) -> Iterator[_Row]:
        roles = self._key_roles()
        named, dated, united = (
            [at for at, own in enumerate(roles) if own == role] for role in ("name", "period", "unit")
        )
        has_years = any(mention.has_year for mention, _ in self._columns)
        headings, period, above = _Headings(), _NONE, [""] * len(roles)
        rows = []
        for row in self.table.rows:
            if not row.numbers:
                if _ABSTRACT.search(row.names[0]) or is_units(row.names[0]):
                    continue
                mention, rest = split_period(row.names[0], self._day_first)
                is_period = mention != _NONE and len(rest) < 40 and (mention.has_year or not rest)
                period = mention if is_period else period
                if name := (rest if is_period else row.names[0]).rstrip(": "):
                    headings.open(name, row.indent, is_inner=row.names[0].endswith(":"))
                continue
            # A group's name may stand in its first row alone.
            above = (
                [
                    cell
                    or (
                        last
                        if at in (*named[:-1], *dated[:-1]) and any(row.names[at:]) and not any(row.names[:at])
                        else ""
                    )
                    for at, (cell, last) in enumerate(zip(row.names, above, strict=True))
                ]
                if len(roles) > 1
                else row.names
            )
            names, mention = [without_units(above[at]) for at in named] or [""], _NONE
            if dated:
                mention = split_period(" ".join([above[at] for at in dated]), self._day_first)[0]
            else:
                own, rest = split_period(names[0], self._day_first)
                if own != _NONE and (
                    not has_years and own.has_year and len(rest) < 80 or (not rest and not own.has_year)
                ):
                    mention, names[0] = own, rest
            own_headings = headings.above(names[0], row.indent)
            texts = [
                *(f"({above[at]})" for at in united),
                *(own for own in row.names if own not in names),
                *filter(_states_units, (*row.names, *own_headings)),
            ]
            units = nearest_units(texts) if texts else Units()
            units = (
                units._replace(
                    currency=units.currency or next(filter(None, (currency_in(above[at]) for at in united)), None)
                )
                if united
                else units
            )
            rows.append(
                _Row(
                    row, mention.filled_from(period) if period != _NONE else mention, tuple(names), own_headings, units
                )
            )
        return _with_periods_between(rows) if not has_years else iter(rows)

    def _binding_headings(self) -> set[str]:
        """Those under which the same names recur, as segments' do."""
        under: defaultdict[tuple[str, ...], set[tuple[str, ...]]] = defaultdict(set)
        for row in self._rows:
            under[tuple(name.lower() for name in row.names)].add(row.headings)
        rows, repeats = Counter[str](), Counter[str]()
        for paths in under.values():
            shared = set.intersection(*map(set, paths))
            for path in paths:
                rows.update(path)
                repeats.update(set(path) - shared)
        names = {row.names[0] for row in self._rows if self.origin.is_primary}
        return {
            heading
            for heading, count in repeats.items()
            if 2 * count >= rows[heading] and not named_statement(heading) and heading not in names
        }

    def _origin(self, lines: list[str]) -> Origin:
        sheet = self.table.sheet or ""
        titled = ((line, kind) for line in (self._corner, *reversed(lines), sheet) if (kind := titled_statement(line)))
        title, statement = next(titled, (None, None))
        # A statement's title holds only for the table right below it.
        if title in lines and any(line.endswith((".", ":")) and len(line) > 60 for line in lines[lines.index(title) :]):
            title, statement = None, None
        kind: Statement | None = statement or named_statement(sheet)
        self.title = title
        self._place = self._place._replace(
            title=title and title != sheet and re.split(r" - |\(", title)[0].strip() or None
        )
        constants = [cells[0] for cells in self._key_cells if len(cells) == 1 and len(self.table.keys) > 1]
        sentences = [own for line in lines[-3:] for own in line.split(". ")[-3:] if _INTRODUCES.search(own)]
        titles = (*self._titles, self._corner, sheet, *constants)
        caption = " ".join([*sentences, *titles])
        has_parts = not any(
            _NO_PARTS.search(key) and len(cells) > 1
            for key, cells in zip(self.table.keys[: len(self._key_cells)], self._key_cells, strict=True)
            if len(self.table.keys) > 1 or key.lower() != "name"
        )
        return Origin(
            caption,
            tuple(filter(None, titles)),
            kind,
            kind is not None,
            table=self.table,
            scale=self.units.amounts,
            has_parts=has_parts,
        )


class _Headings:
    """Those that a row stands under. One ends at its total, at the next, or where the indentation returns."""

    def __init__(self) -> None:
        self._open: list[tuple[str, float, bool]] = []
        self._is_fresh = self._has_indented = False
        self._last: tuple[str, float] | None = None
        self._parents: set[str] = set()

    def open(self, name: str, indent: float, *, is_inner: bool) -> None:
        if not self._is_fresh:
            self._open = [
                own for own in self._open if own[1] < indent - 1 or (is_inner and not own[2] and own[1] <= indent + 1)
            ]
        self._open = [*self._open[-3:], (name, indent, is_inner)]
        self._is_fresh, self._has_indented = True, False

    def above(self, name: str, indent: float) -> tuple[str, ...]:
        # A row may head those indented below it, as a total's line may be indented too.
        parent, self._last = self._last, (name, indent)
        if (
            parent
            and not self._is_fresh
            and 1 < indent - parent[1]
            and "total" not in f"{name} {parent[0]}".lower()
            and name
            and parent[0]
        ):
            self.open(*parent, is_inner=False)
            self._parents.add(parent[0])
        self._is_fresh = False
        if not self._open:
            return ()
        is_total = name[:5].lower() == "total"
        is_deeper = indent > self._open[-1][1] + 1
        if self._has_indented and not is_deeper and name and (not is_total or self._open[-1][0] in self._parents):
            self._open = [own for own in self._open[:-1] if own[0] not in self._parents or indent > own[1] + 1]
            self._has_indented = bool(self._open) and indent > self._open[-1][1] + 1
        self._has_indented |= is_deeper
        names = tuple(own for own, *_ in reversed(self._open))
        if is_total and names and name[5:].strip().lower() == names[0].lower():
            self._open.pop()
            self._has_indented = False
        return names


def _with_periods_between(rows: list[_Row]) -> Iterator[_Row]:
    """The movements between two dated balances belong to the span between them."""
    dated = [
        at for at, row in enumerate(rows) if row.mention.day and row.mention.date and _BALANCE_ROW.search(row.names[0])
    ]
    for first, last in pairwise(dated):
        start, end = rows[first].mention.date, rows[last].mention.date
        if start and end and 0 < (months := month_of(end) - month_of(start)) <= 12:
            span = rows[last].mention._replace(months=months, is_instant=False)
            rows[first + 1 : last] = [
                row if row.mention.has_year else row._replace(mention=span) for row in rows[first + 1 : last]
            ]
    return iter(rows)


def _spacing(days: Sequence[date]) -> int | None:
    """In months. Two dates half a year apart are a balance sheet's, and dates a year apart may close any span."""
    gaps = [(later - earlier).days for earlier, later in pairwise(days)]
    gap = median(gaps) if gaps else 365
    if gap < 25:
        return DAY if len(days) > 2 else None
    return 1 if gap < 36 else 3 if 80 < gap < 115 else 6 if 170 < gap < 195 and len(days) > 2 else None


def _first_stated(*units: Units) -> Units:
    return Units(*(next((value for value in own if value is not None), None) for own in zip(*units, strict=True)))


def _states_units(name: str) -> bool:
    return "(" in name or is_units(name)


def _counts_shares(name: str) -> bool:
    return bool(_COUNTS_SHARES.search(name)) and not re.search(
        r"(?i)purchas|issuance|proceeds|par value|treasury|\$|withheld|cost", name
    )


def _is_per_share(written: str, heading: str, numbers: list[Number]) -> bool:
    """A row of equity may name the par value per share, and hold millions."""
    if re.search(r"\$\s?[\d.]+(?: par value)? per share|par value.*(?:authori|issued)", written):
        return False
    is_small = all(abs(float(number.text.rstrip("%"))) < 1000 for number in numbers) and any(
        "." in n.text for n in numbers
    )
    return bool(PER_SHARE.search(written) and (is_small or not re.search(r"(?i)comput|used", written))) or (
        is_small and bool(PER_SHARE.search(heading))
    )


def _is_percent(written: str, heading: str, numbers: list[Number]) -> bool:
    """The sign may stand in the name, or on the first number alone. A spreadsheet holds 12% as 0.12."""
    if any(number.text[-1] == "%" for number in numbers):
        return all(number.text[-1] == "%" or not number.currency for number in numbers) and (
            len(numbers) < 2 or 2 * sum(n.text[-1] == "%" or n.text == "0" for n in numbers) >= len(numbers)
        )
    is_named = _PERCENT.search(re.sub(r"[\d.]+ ?%", "", f"{written} {heading}"))
    sizes = [abs(float(number.text)) for number in numbers]
    return bool(is_named) and 1.5 < max(sizes) < 1000 and not any(number.currency for number in numbers)
