"""Periods on one axis of months, and the fiscal calendar that names them."""

import calendar
import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import date
from typing import NamedTuple

from finreason.documents.dates import Mention, mentions_in

INSTANT = 0
# A date that closes no month, such as that of a share count on a cover. Only a question that names it gets it.
DAY = -1
# Of trailing twelve months that a file does not date.
UNDATED = 0
# A year of 52 or 53 weeks ends within a week of a month's end.
NEAR_DAYS = 7

_YEAR_ENDS = re.compile(
    r"\b(?:(?:fiscal|financial|the) year|fye?|(?:fiscal (?:year )?|fy ?)(?P<year>\d{4}),?(?: which)?)"
    r"(?:[ -]end(?:s|ed|ing)?(?::| is)?|(?<=fye):?| runs to)(?: on| in)? "
)


class Period(NamedTuple):
    end: int  # in months: 12 * year + month
    months: int  # its length, or `INSTANT` for a date alone
    day: date | None = None  # its last, where the text names it

    @property
    def start(self) -> int:
        return self.end - max(self.months, 0)

    def earlier(self, months: int) -> Period:
        return Period(self.end - months, max(self.months, 0))


def month_of(day: date) -> int:
    """The one whose end is nearest."""
    return 12 * day.year + day.month - (day.day <= 15)


def closes_a_month(day: date) -> bool:
    return day.day <= NEAR_DAYS or day.day >= calendar.monthrange(day.year, day.month)[1] - NEAR_DAYS


@dataclass
class FiscalCalendar:
    last_month: int = 12
    offset: int = 0  # 1 where a year is named for the one in which it starts
    is_assumed: bool = True
    # Quarters of twelve and sixteen weeks may end far from a month's end.
    quarter_ends: set[date] = field(default_factory=set)

    def year(self, fiscal_year: int) -> Period:
        return Period(12 * (fiscal_year + self.offset) + self.last_month, 12)

    def year_of(self, end: int) -> int:
        return -((self.last_month - end) // 12) - self.offset

    def part_of(self, end: int) -> int:
        """The months since the start of the fiscal year."""
        return (end - self.last_month - 1) % 12 + 1

    def period(self, mention: Mention) -> Period | None:
        """None where the mention lacks a year."""
        day = mention.date
        if day and mention.fiscal_year and not mention.year and self.last_month != 12 and not mention.day:
            day = mention._replace(year=(self._end_in(mention.fiscal_year, day.month) - 1) // 12).date
        if day and not mention.part:
            end = self._end_at(day)
            if mention.is_to_date:
                return Period(end, self.part_of(end), day if mention.day else None)
            if mention.months or not mention.day:
                return Period(end, mention.months or INSTANT, day if mention.day else None)
            return Period(end, INSTANT if closes_a_month(day) or day in self.quarter_ends else DAY, day)
        if not (fiscal_year := mention.fiscal_year or (day and self.year_of(self._end_at(day)))):
            return Period(UNDATED, 12) if mention.is_trailing and not mention.part else None
        start = 12 * fiscal_year if mention.is_calendar else self.year(fiscal_year).start
        months = mention.months or 12
        # "The nine months of 2024" are its first. "The quarter of 2024" could be any.
        part = mention.part or (months if months > 3 else None)
        if part is None:
            return None
        months = 12 if mention.is_trailing else part if mention.is_to_date else months
        return Period(start + part - months, INSTANT) if mention.is_opening else Period(start + part, months)

    def name(self, period: Period) -> str:
        if period.end == UNDATED:
            return "the trailing twelve months"
        part, year = self.part_of(period.end), self.year_of(period.end)
        named_year = f"{year}" if self.last_month == 12 else f"fiscal {year}"
        if period.months == 12 and part == 12:
            return named_year
        if period.months == 3 and part % 3 == 0:
            return f"Q{part // 3} {named_year}"
        month = f"{calendar.month_name[(period.end - 1) % 12 + 1]} {(period.end - 1) // 12}"
        end = f"{period.day:%B} {period.day.day}, {period.day.year}" if period.day else month
        if period.months > 1:
            return f"the {period.months} months to {end}"
        return end if period.day or period.months == 1 else f"the end of {end}"

    def _end_at(self, day: date) -> int:
        end = month_of(day)
        return end + (self.last_month - end + 1) % 3 - 1 if day in self.quarter_ends and not self.is_assumed else end

    def _end_in(self, fiscal_year: int, month: int) -> int:
        last = self.year(fiscal_year).end
        return last - (last - month) % 12


def calendar_of(tables: Iterable[list[Mention]], year_end: int | None = None) -> FiscalCalendar:
    """From each table's periods. What a header states outweighs what a run of dates suggests."""
    stated, suggested, quarter_ends = Counter[int](), Counter[int](), set[date]()
    for mentions in tables:
        dated = [(own, day) for own in mentions if (day := own.date)]
        for own, day in dated:
            if own.months in (3, 6, 9) and own.day and not closes_a_month(day):
                quarter_ends.add(day)
            if own.part and own.part != 12 and not own.fiscal_year and own.day:
                continue
            if own.months in (6, 9, 12) and not own.is_trailing and not own.part:
                stated[(month_of(day) - own.months) % 12] += 1
        ends = sorted({month_of(day) for own, day in dated if not own.months and closes_a_month(day)})
        ends = [] if any(own.is_to_date for own in mentions) else ends
        # An interim balance sheet stands beside that of the last year's end.
        if len({end % 12 for end in ends}) == 1 or (len(ends) == 2 and ends[1] - ends[0] in (3, 6, 9)):
            suggested[ends[0] % 12] += len(ends)
    if year_end or (votes := stated or suggested):
        return FiscalCalendar((year_end or votes.most_common(1)[0][0]) % 12 or 12, 0, False, quarter_ends)
    return FiscalCalendar(quarter_ends=quarter_ends)


def stated_year(sentences: Iterable[str]) -> tuple[int | None, tuple[int, date] | None]:
    """The month in which they say that the year ends, and a fiscal year that they name with its last day."""
    month: int | None = None
    named = None
    for text in map(str.lower, sentences):
        for match in _YEAR_ENDS.finditer(text):
            found = next((own for own in mentions_in(text[match.end() :][:40]) if not own.start), None)
            if found and (own := found.mention).month:
                day = own._replace(year=own.year or 2001).date
                month = month or (month_of(day) % 12 or 12 if day else None)
                named = named or ((int(match["year"]), day) if match["year"] and own.year and day else None)
    return month, named
