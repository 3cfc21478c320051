"""The period of each cell, from its column, its row, the titles above and the spacing of the dates."""

import re
from collections.abc import Collection, Sequence
from datetime import date
from itertools import pairwise
from statistics import median

from finreason.documents.dates import Mention, mentions_in, split_period
from finreason.documents.fiscal import DAY, FiscalCalendar, Period, closes_a_month, month_of
from finreason.documents.tables import Table

_NUMERIC_DATE = re.compile(r"(?<![\d/-])(\d\d?)[/-](\d\d?)[/-](?:\d\d){1,2}\b")
# Of when a file was made, and not of its figures.
OTHER_DATES = re.compile(
    r"(?i)(?<![a-z])(?:fil(?:ed|ing)|accept(?:ed|ance)|publish|updated|created|exported|printed|generated|prepared|downloaded"
    r"|retrieved|(?:export|print|run|release) (?:date|on))|^\W*date:"
)
_FREQUENCIES = {r"(?<![a-z])quarter(?:ly|s)": 3, r"(?<![a-z])monthly": 1, r"(?<![a-z])(?:annual|yearly)(?! report)": 12}


def is_day_first(table: Table) -> bool:
    """Of dates such as 01/02/2024. A day above 12 tells, as does one that never changes."""
    texts = {*table.columns, *(name for row in table.rows[:20_000] for name in row.names if len(name) < 30)}
    matches = [match for text in sorted(texts) if (match := _NUMERIC_DATE.search(text))]
    firsts, seconds = ({int(match[at]) for match in matches} for at in (1, 2))
    if max(firsts | seconds, default=0) > 12 or (len(firsts) == 1) != (len(seconds) == 1):
        return max(seconds) <= 12 and (max(firsts) > 12 or len(firsts) == 1)
    if unclear := [match[0] for match in matches if int(match[1]) != int(match[2])]:
        table.faults.append(f"{unclear[0]!r} was read with the month first; to be sure, write dates as 2024-12-31")
    return False


class TablePeriods:
    def __init__(
        self, columns: Collection[Mention], rows: Collection[Mention], titles: list[str], lead_in: str
    ) -> None:
        """`rows` are those of one line item. `titles` come the nearest first, and `lead_in` is the sentence before."""
        own = {column.filled_from(row) for column in columns for row in rows}
        found = [split_period(title) for title in titles if not OTHER_DATES.search(title)]
        # A title such as "Q4 2024 results" may stand above the year's figures too.
        self._above = next((m for m, rest in found if m != Mention() and (not m.part or len(rest) < 3)), Mention())
        if not any(mention.has_year for mention in (*own, self._above)):
            stated = {m for m, _ in found if m.has_year} or {
                f.mention
                for f in mentions_in(lead_in.lower())
                if f.mention.has_year and not OTHER_DATES.search(lead_in)
            }
            self._above = stated.pop() if len(stated) == 1 else self._above
        # "As of March 12, 2025" says when a table of years was drawn up.
        last_year = max((mention.fiscal_year or 0 for mention in own), default=0)
        drawn_up = None if self._above.months else self._above.date
        self._is_of_a_day = drawn_up and (
            not closes_a_month(drawn_up) or drawn_up.year > last_year + (drawn_up.month < 3)
        )
        days = sorted({day for mention in own if not mention.months and (day := mention.date)})
        spaced = _spacing(days)
        self._is_daily = spaced == DAY
        are_firsts = len(days) > 1 and all(day.day == 1 for day in days) and (len(days) > 2 or days[0].month == 1)
        self._dates_start_periods = are_firsts and not any(mention.is_instant for mention in own)
        titled = self._above.months if not self._above.part or self._above.is_to_date else None
        named = (months for title in titles for word, months in _FREQUENCIES.items() if re.search(word, title.lower()))
        others = {mention.months for mention in own if mention.months and mention.month and not mention.is_trailing}
        is_yearly = len(days) > 2 and 350 < (days[-1] - days[-2]).days < 380
        lengths = [
            self._above.is_trailing and titled,
            not self._is_daily and spaced,
            any(mention.is_to_date for mention in own) and not any(mention.day for mention in own) and 1,
            titled,
            *named,
            is_yearly and not others and 12,
        ]
        self._length = next(filter(None, lengths), others.pop() if len(others) == 1 else None)
        self.mentions = {self.mention(column, row) for column in columns for row in rows}

    def mention(self, column: Mention, row: Mention) -> Mention:
        own, above = column.filled_from(row), self._above
        if not own.has_year:
            own = own.filled_from(above._replace(months=None) if own.is_to_date else above)
        elif not (own.month or own.months or own.part or self._is_of_a_day):
            # A year alone takes the day and the span of its title.
            own = own.filled_from(
                above._replace(fiscal_year=None, year=None, months=(above.part or above.month) and above.months)
            )
        if own.month and not own.months and not own.is_to_date:
            own = own._replace(months=self._length, is_trailing=above.is_trailing)
        if self._dates_start_periods and own.day == 1 and (day := own.date):
            year, month = divmod(12 * day.year + day.month + (own.months or 12) - 2, 12)
            return own._replace(year=year, month=month + 1, day=None, months=own.months or 12)
        return own

    def period(self, column: Mention, row: Mention, calendar: FiscalCalendar) -> Period | None:
        mention = self.mention(column, row)
        if self._is_daily and (day := mention.date):
            return Period(month_of(day), DAY, day)
        return calendar.period(mention)


def _spacing(days: Sequence[date]) -> int | None:
    """In months. Two dates half a year apart are a balance sheet's, and dates a year apart may close any span."""
    gap = median([(later - earlier).days for earlier, later in pairwise(days)] or [365])
    if gap < 25:
        return DAY if len(days) > 2 else None
    return 1 if gap < 36 else 3 if 80 < gap < 115 else 6 if 170 < gap < 195 and len(days) > 2 else None
