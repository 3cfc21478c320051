"""What names each row of a table: its line item and qualifiers, its period, its units and its headings."""

import re
from functools import cache
from itertools import pairwise
from statistics import median
from typing import Literal, NamedTuple

from finreason.documents.amounts import currency_in
from finreason.documents.dates import Mention, split_period
from finreason.documents.fiscal import month_of
from finreason.documents.headings import Headings, qualifying
from finreason.documents.table_periods import OTHER_DATES
from finreason.documents.tables import SAMPLE, Table, TableRow
from finreason.documents.units import Units, is_units, nearest_units, without_units

Role = Literal["name", "alias", "period", "unit", "remark"]

# In characters.
LONGEST_KEY = 80

_NONE = Mention()
_ABSTRACT = re.compile(r"(?i)\[(?:Line Items|Abstract|Roll Forward)\]")
_NUMBERING = re.compile(r"^(?:\d\d?\.|[a-z]\)|[-+=]|\([-+=]\)) +")
_UNIT_KEYS = re.compile(r"(?i)(?!business|org)(?:\w+ ?)?(?:units?|uom|currency|ccy|curcd|scale)")
_COMPANY_KEYS = re.compile(r"(?i)compan|ticker|symbol|entity|firm|issuer|^(?:tic|conm)$")
_ITEM_KEYS = re.compile(r"(?i)item|metric|measure|account|concept|indicator|variable|kpi")
_CODE_KEYS = re.compile(r"(?i)ticker|symbol|^tic$|code|key$|id$|cik")
_NO_PARTS = re.compile(rf"{_COMPANY_KEYS.pattern}|scenario|version|^name$")
_BALANCE_ROW = re.compile(r"(?i)\b(?:balances?|outstanding|unvested|nonvested)\b")


class NamedRow(NamedTuple):
    own: TableRow
    mention: Mention
    names: tuple[str, ...]  # without periods and units
    headings: tuple[str, ...]  # and any other names of the same thing
    units: Units
    label: str  # as the file has it
    aliases: tuple[str, ...]  # those of its other names that not all rows have


class RowReader:
    def __init__(self, table: Table, *, day_first: bool, has_columns_of_years: bool) -> None:
        self._table, self._day_first, self._has_years = table, day_first, has_columns_of_years
        self._distinct = list(dict.fromkeys(tuple(row.names) for row in table.rows if row.numbers))
        self._cells = [list(filter(None, dict.fromkeys(cells))) for cells in zip(*self._distinct, strict=True)]
        self._roles = self._key_roles()
        self._headings = Headings()
        self._name, self._units = cache(self._read_name), cache(self._read_units)
        self.rows = self._read_rows()

    @property
    def constants(self) -> list[str]:
        """What a column says of every row."""
        return [cells[0] for cells in self._cells if len(cells) == 1 and self._cells[1:]]

    @property
    def companies(self) -> list[str]:
        keys = zip(self._table.keys, self._cells, strict=True)
        return [cells[0] for key, cells in keys if _COMPANY_KEYS.search(key) and len(cells) == 1 and self._cells[1:]]

    @property
    def has_parts(self) -> bool:
        """Whether its rows of one name are parts of one company, and no other companies or scenarios."""
        keys = zip(self._table.keys, self._cells, strict=True)
        return not any(
            _NO_PARTS.search(key) and cells[1:] for key, cells in keys if self._cells[1:] or key.lower() != "name"
        )

    def qualifying_headings(self) -> set[str]:
        aliases = {
            cell for role, cells in zip(self._roles, self._cells, strict=True) if role == "alias" for cell in cells
        }
        return qualifying((row.names, row.headings) for row in self.rows) - self._headings.rows - aliases

    def _key_roles(self) -> list[Role]:
        if len(self._cells) == 1:
            return ["name"]
        roles = [self._role(key, cells) for key, cells in zip(self._table.keys, self._cells, strict=True)]
        # A ticker or a field's code says nothing that the name beside it does not.
        named = sorted(
            (at for at, role in enumerate(roles) if role == "name"),
            key=lambda at: -" ".join(self._cells[at][:20]).count(" "),
        )
        for place, at in enumerate(named):
            pairs = (
                len({(row[at], row[other]) for row in self._distinct if row[at]})
                for other in named[:place]
                if roles[other] == "name"
            )
            is_code = " " not in "".join(self._cells[at][:SAMPLE]) and (
                len(self._cells[at]) > 2 or _CODE_KEYS.search(self._table.keys[at])
            )
            codes = self._cells[at][:SAMPLE]
            is_field = all(re.fullmatch(r"[A-Z\d&]+(?:_[A-Z\d&]+)*", own) for own in codes) and "_" in "".join(
                codes[:9]
            )
            is_constant = len(codes) == 1 and len(self._distinct) > 1 and not _ITEM_KEYS.search(self._table.keys[at])
            if (place and (is_constant or is_field)) or (is_code and len(self._cells[at]) in pairs):
                roles[at] = "alias"
        return roles

    def _role(self, key: str, cells: list[str]) -> Role:
        periods = [split_period(cell, self._day_first) for cell in cells[:SAMPLE]]
        if periods and sum(mention != _NONE and not rest for mention, rest in periods) > 0.8 * len(periods):
            return "remark" if OTHER_DATES.search(key) or (self._has_years and periods[0][0].has_year) else "period"
        if _UNIT_KEYS.fullmatch(key):
            return "unit"
        is_one_company = len(cells) == 1 and self._distinct[1:] and _COMPANY_KEYS.search(key)
        is_text = not cells or median(map(len, cells)) > LONGEST_KEY or cells[0].startswith("http")
        return "remark" if is_one_company or is_text else "name"

    def _read_rows(self) -> list[NamedRow]:
        keys = {
            role: [at for at, own in enumerate(self._roles) if own == role]
            for role in ("name", "alias", "period", "unit")
        }
        rows, period, above = [], _NONE, [""] * len(self._roles)
        has_others = not self.has_parts
        for row in self._table.rows:
            if not row.numbers:
                period = self._read_heading(row) or period
                continue
            # A group's name may stand in its first row alone.
            filled = next((at for at, cell in enumerate(row.names) if cell), 0)
            cells = above = [*above[:filled], *row.names[filled:]]
            names, aliases, dates, units = (tuple(cells[at] for at in own) for own in keys.values())
            name, mention = self._name(names[0] if names else "", has_dates=bool(dates))
            mention = split_period(" ".join(dates), self._day_first)[0] if dates else mention
            # Companies in one file may close their years in different months.
            if has_others and mention.fiscal_year and mention.year and not mention.part:
                mention = Mention(mention.fiscal_year)
            headings = self._headings.above(name, row.indent)
            mention = mention.filled_from(period) if period != _NONE else mention
            label = " ".join(filter(None, (*names, *dates)))
            codes = tuple(cells[at] for at in keys["alias"] if self._cells[at][1:])
            all_names = (name, *map(without_units, names[1:]))
            rows.append(
                NamedRow(row, mention, all_names, headings + aliases, self._units(units, names, headings), label, codes)
            )
        return rows if self._has_years else _with_periods_between(rows)

    def _read_heading(self, row: TableRow) -> Mention | None:
        """The period of the rows below it, if it names one."""
        text = row.names[0]
        if _ABSTRACT.search(text) or is_units(text):
            return None
        mention, rest = split_period(text, self._day_first)
        is_period = mention != _NONE and len(rest) < 40 and (mention.has_year or not rest)
        if name := (rest if is_period else text).rstrip(": "):
            self._headings.open(name, row.indent, is_inner=text.endswith(":"))
        return mention if is_period else None

    def _read_name(self, cell: str, *, has_dates: bool) -> tuple[str, Mention]:
        """Beside columns of years, a date in a name is part of it."""
        name = without_units(_NUMBERING.sub("", cell))
        mention, rest = split_period(name, self._day_first)
        is_dated = (
            not self._has_years and len(rest) < LONGEST_KEY if mention.has_year else mention != _NONE and not rest
        )
        return (rest, mention) if is_dated and not has_dates else (name, _NONE)

    def _read_units(self, cells: tuple[str, ...], names: tuple[str, ...], headings: tuple[str, ...]) -> Units:
        stating = (own for own in (*names, *headings) if "(" in own or own != without_units(own))
        units = nearest_units([*(f"({cell})" for cell in cells), *stating])
        return units._replace(currency=units.currency or currency_in(" ".join(cells)))


def _with_periods_between(rows: list[NamedRow]) -> list[NamedRow]:
    """The movements between two dated balances belong to the span between them."""
    dated = [
        (at, day)
        for at, row in enumerate(rows[:1000])
        if row.mention.day and _BALANCE_ROW.search(row.names[0]) and (day := row.mention.date)
    ]
    for (first, start), (last, end) in pairwise(dated):
        if 0 < (months := month_of(end) - month_of(start)) <= 12:
            span = rows[last].mention._replace(months=months, is_instant=False)
            rows[first + 1 : last] = [
                own if own.mention.has_year else own._replace(mention=span) for own in rows[first + 1 : last]
            ]
    return rows
