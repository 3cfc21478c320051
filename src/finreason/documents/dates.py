"""Periods as headers, sentences and questions write them."""

import calendar
import re
from collections.abc import Iterator
from datetime import date
from functools import lru_cache
from typing import NamedTuple

from finreason.periods import MONTH_PATTERN, YEAR_PATTERN

NUMBER_WORDS = ("one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten", "eleven", "twelve")
COUNT = rf"(?:{'|'.join(NUMBER_WORDS)}|\d\d?)"

_MONTHS = [name[:3] for name in MONTH_PATTERN.split("|")]
_MONTH = rf"(?:{MONTH_PATTERN}|sept|{'|'.join(_MONTHS)})\b\.?"
_YEAR = rf"{YEAR_PATTERN}(?![\d%]|[.,]\d| ?(?:[mb]illion|thousand))"
_DAY = r"(?:3[01]|[12]\d|0?[1-9])"
_ORDINALS = {"fir": 1, "1st": 1, "sec": 2, "2nd": 2, "thi": 3, "3rd": 3, "fou": 4, "4th": 4, "fin": 4}
_ORDINAL = r"(?:first|second|third|fourth|final|1st|2nd|3rd|4th)"
_ENDED = r"(?:[ -]periods?)?(?: (?:ended|ending|to(?! date)))?"
_SHORT_YEAR = rf"(?:{YEAR_PATTERN}|\d\d)"
# In order of precedence. Each gives the fields of a `Mention` that its groups name.
_FORMS = {
    "iso": rf"(?P<year>{YEAR_PATTERN})[-/.](?P<month>1[0-2]|0?[1-9])[-/.](?P<day>{_DAY})(?:[t ]\d\d:[\d:.+z-]+)?(?!\d)",
    "numeric": rf"(?P<first>{_DAY})(?P<dot>[-/.])(?P<second>{_DAY})[-/.](?P<year>{_SHORT_YEAR})(?![\d/]|\.\d)",
    "month_first": rf"(?P<name>{_MONTH})(?: ?|-(?=\d\d?-\d{{4}}))(?P<day>{_DAY})(?:st|nd|rd|th)?"
    rf"(?![\d%]|[.,]\d\d\d\b)(?:(?: ?,? ?|-)(?P<year>{_YEAR}))?",
    "day_first": rf"(?P<day>{_DAY})(?:st|nd|rd|th|\.)?[ -](?:of )?(?P<name>{_MONTH})"
    rf"(?:(?:,? |-)(?P<year>{_YEAR}|(?<=-)\d\d\b))?",
    "month": rf"(?P<name>{_MONTH})(?:,? (?:of )?|[-/']| ')(?P<year>{_YEAR}|(?<=[-'])\d\d\b)",
    "numeric_month": rf"(?P<month>1[0-2]|0?[1-9])/(?P<year>{_YEAR})",
    "iso_month": rf"(?P<year>{YEAR_PATTERN})[-/m](?P<month>1[0-2]|0[1-9])(?![\d/-])",
    "year_quarter": rf"(?:fy ?)?(?P<fiscal>{YEAR_PATTERN}|(?<=fy)\d\d)-?(?P<unit>[qh])(?P<part>[1-4])\b",
    "quarter": r"f?(?P<unit>[qh])(?P<part>[1-4])"
    rf"(?:(?:[-/']| '|| ?fy ?)(?P<fiscal>{_SHORT_YEAR})| (?P<short>\d\d)(?![,.]| [a-z]))?(?P<flag>[aefb])?\b",
    "quarter_last": rf"(?P<part>[1-4])(?P<unit>[qh])(?:(?:[-/']| '|| ?fy ?)(?P<fiscal>{_SHORT_YEAR}))?"
    r"(?P<flag>[aefb])?\b",
    "months_short": rf"(?P<count>[369]|12)m(?:(?:[-/']| ?(?:fy)?)(?P<fiscal>{_SHORT_YEAR}))\b",
    "trailing": r"(?:ttm|ltm|(?:trailing|last|rolling|past)[ -]"
    rf"(?:(?:twelve|12)[ -]months?|(?:four|4) quarters)){_ENDED}\b",
    "to_date": r"(?:ytd|(?:fiscal )?year[ -]to[ -]date|so far(?: this(?: fiscal)? year)?)\b",
    "first_months": rf"first (?P<count>{COUNT})[ -](?P<unit>month|quarter)s\b",
    "ordinal": rf"(?P<ordinal>{_ORDINAL})[ -](?:fiscal )?(?P<unit>quarter|qtr|half)s?{_ENDED}\b",
    "listed_ordinal": rf"(?P<ordinal>{_ORDINAL})(?=(?:,| and| to| or| vs\.?)(?: the)? {_ORDINAL}[ ,].{{0,20}}"
    r"(?P<unit>quarter))",
    "quarter_ordinal": rf"(?P<unit>quarter|qtr) (?:(?P<ordinal>{_ORDINAL})|(?P<part>[1-4]))\b",
    "months": rf"(?P<count>{COUNT}|thirteen|twenty[ -]six|thirty[ -]nine|fifty[ -](?:two|three))[ -]"
    rf"(?P<unit>month|week)s?{_ENDED}\b",
    "instant": r"(?:(?:fiscal[ -])?(?:year|quarter|period)[ -]?ends?|fye|as (?:of|at)|(?:at |by )?the "
    r"(?:end|close) of|end of)\b",
    "opening": r"(?:at )?(?:the )?(?:start|beginning) of(?= (?:fiscal |fy|q[1-4])?(?:year )? ?\d)",
    "half": rf"half[ -]year(?:ly)?{_ENDED}\b",
    "year_span": r"(?:(?:fiscal |financial )?years? (?:ended|ending|to(?! date))|"
    r"(?:full|whole|fiscal|financial)[ -]years?(?! '?\d)|full[ -]year|fy(?![ -]?'?\d))\b",
    "quarter_span": r"(?:fiscal )?quarters?(?: (?:ended|ending))?\b",
    "month_span": r"month (?:ended|ending)\b",
    "split_year": rf"(?:fy ?)?(?P<start>{YEAR_PATTERN})(?:/(?:20)?|-)(?P<fiscal>\d\d)\b(?![/-])",
    "fiscal_year": r"(?:(?:fiscal|financial)(?: years?)? |fy[ -]?|(?P<calendar>cy ?|calendar (?:year )?))'?"
    rf"(?P<fiscal>{_SHORT_YEAR})(?P<flag>[aefb])?\b",
    "year": rf"(?:years? )?(?P<fiscal>{_YEAR}|'\d\d)(?P<flag>[aefb])?\b",
    "month_name": rf"(?P<name>(?!may\b(?!$)){_MONTH})",
}
_PATTERNS = {kind: re.compile(form) for kind, form in _FORMS.items()}
_ANY = re.compile(
    r"(?<![\w$€£.,/])(?:"
    + "|".join(f"(?P<{kind}>{re.sub(r'\(\?P<\w+>', '(?:', form)})" for kind, form in _FORMS.items())
    + ")"
)
_WEEKS = {"thirteen": 13, "twenty": 26, "thirty": 39, "fifty": 52}
_SCENARIOS = {"a": "actual", "e": "estimate", "f": "forecast", "b": "budget"}
_GLUE = re.compile(r"(?:[\s,:()]|\b(?:of|the|in|for|at|on|ended|ending|its)\b)*")


class Mention(NamedTuple):
    """What a text says of a period. The company's fiscal calendar makes a `Period` of it."""

    fiscal_year: int | None = None
    year: int | None = None  # of a date
    month: int | None = None
    day: int | None = None
    months: int | None = None  # the length of the span
    part: int | None = None  # the month of the fiscal year with which a quarter, a half or a year to date ends
    is_instant: bool = False
    is_opening: bool = False
    is_trailing: bool = False
    is_to_date: bool = False
    is_calendar: bool = False
    scenario: str | None = None

    @property
    def has_year(self) -> bool:
        return bool(self.fiscal_year or self.year)

    @property
    def date(self) -> date | None:
        """A month alone stands for its last day."""
        if not (self.month and (year := self.year or self.fiscal_year)):
            return None
        last = calendar.monthrange(year, self.month)[1]
        return date(year, self.month, min(self.day or last, last))

    def filled_from(self, other: Mention) -> Mention:
        own = Mention._make(mine or theirs for mine, theirs in zip(self, other, strict=True))
        # "Year ended December 31, 2018" may stand above "First quarter".
        return own._replace(months=other.months) if other.part and not self.part and self.months == 12 else own

    def clashes_with(self, other: Mention) -> bool:
        repeats = any(getattr(self, name) and getattr(other, name) for name in ("fiscal_year", "year", "month", "part"))
        return (
            repeats or bool(self.year and other.fiscal_year) or (self.has_year and other.is_instant and self.is_instant)
        )


class Found(NamedTuple):
    start: int
    end: int
    mention: Mention


def count_named(text: str) -> int:
    return int(text) if text.isdigit() else NUMBER_WORDS.index(text) + 1


def mentions_in(text: str, day_first: bool = False) -> list[Found]:
    """Of text in lower case. Neighbouring parts, as in "the second quarter of 2024", make one mention."""
    found: list[Found] = []
    for part in _parts(text, day_first):
        last = found[-1] if found else None
        # In "2023, on year-end balances", the year's end is not what is asked for.
        is_apart = last and part.mention.is_instant and "," in text[last.end : part.start]
        if (
            last
            and _GLUE.fullmatch(text, last.end, part.start)
            and not (is_apart or last.mention.clashes_with(part.mention))
        ):
            found[-1] = Found(last.start, part.end, last.mention.filled_from(part.mention))
        else:
            found.append(part)
    return found


@lru_cache(maxsize=1 << 16)
def split_period(name: str, day_first: bool = False) -> tuple[Mention, str]:
    """The period that a column, a row or a heading names, and the rest of its name."""
    text = name.lower() if len(name.lower()) == len(name) else name
    # Under a year, "1st" is a quarter.
    if ordinal := re.fullmatch(rf"(?:(.*\d) )?({_ORDINAL})", text):
        return split_period(f"{ordinal[2]} quarter {ordinal[1] or ''}".strip())
    parts = list(_parts(text, day_first))
    years = [part.mention for part in parts if part.mention.has_year]
    if (
        not parts
        or re.search(r"\b(?:notes|bonds|debentures|loans?),? due|\d (?:\w+ )?notes\b", text)
        or (len(set(years)) > 1 and _is_several(years, text))
    ):
        return Mention(), name
    mention, rest, at = Mention(), [], 0
    for part in parts:
        mention = mention.filled_from(part.mention)
        rest.append(name[at : part.start])
        at = part.end
    if len(days := [day for own in years if own.day and (day := own.date)]) == 2 and days[0] < days[1]:
        mention = years[-1]._replace(months=round((days[1] - days[0]).days / 30.4))
    pieces = (piece.strip(" ,:-\u2013\u2014/") for piece in (*rest, name[at:]))
    kept = " ".join(piece for piece in pieces if not _GLUE.fullmatch(piece.lower()))
    return mention, " ".join(filter(None, [kept, mention.scenario]))


def _is_several(years: list[Mention], text: str) -> bool:
    """As in "2020-2021". But "2019 vs. 2018" is a change in 2019, and two dates may bound a span."""
    return len(years) > 2 or (
        all(own.fiscal_year for own in years) and not re.search(r"\bv(?:s|ersus)\b|compared", text)
    )


def _parts(text: str, day_first: bool) -> Iterator[Found]:
    at = 0
    while match := _ANY.search(text, at):
        kind = str(match.lastgroup)
        own = _PATTERNS[kind].match(text, match.start())
        assert own is not None
        groups = {name: value for name, value in own.groupdict().items() if value}
        at = match.end()
        if kind == "split_year" and (int(groups["start"]) + 1) % 100 != int(groups["fiscal"]):
            at = match.start() + match[0].index(groups["start"]) + 4
            yield Found(match.start(), at, Mention(fiscal_year=int(groups["start"])))
        elif mention := _mention(kind, groups, day_first):
            yield Found(match.start(), at, mention)


def _mention(kind: str, groups: dict[str, str], day_first: bool) -> Mention | None:
    fiscal, year = (
        _year(text) if text else None for text in (groups.get("fiscal", groups.get("short")), groups.get("year"))
    )
    month = _MONTHS.index(groups["name"][:3]) + 1 if "name" in groups else int(groups.get("month", 0)) or None
    day = int(groups.get("day", 0)) or None
    if kind == "numeric":
        month, day = int(groups["first"]), int(groups["second"])
        if month > 12 or (day <= 12 and (day_first or groups["dot"] == ".")):
            month, day = day, month
        if month > 12:
            return None
    months, part = {"trailing": 12, "year_span": 12, "half": 6, "quarter_span": 3, "month_span": 1}.get(kind), None
    if count := groups.get("count"):
        number = _WEEKS.get(re.split("[ -]", count)[0]) or count_named(count)
        months = {"week": 3 * round(number / 13), "quarter": 3 * number}.get(groups.get("unit", ""), number)
        part = months if kind in ("first_months", "months_short") else None
        if not 0 < months <= 12:
            return None
    elif "unit" in groups:
        months = 6 if groups["unit"][0] == "h" else 3
        part = min(12, months * (int(groups["part"]) if "part" in groups else _ORDINALS[groups["ordinal"][:3]]))
    flags = (
        kind in ("instant", "opening"),
        kind == "opening",
        kind == "trailing",
        kind == "to_date",
        "calendar" in groups,
    )
    return Mention(fiscal, year, month, day, months, part, *flags, _SCENARIOS.get(groups.get("flag", "")))


def _year(digits: str) -> int:
    digits = digits.lstrip("'")
    return int(digits) if len(digits) == 4 else int(digits) + (1900 if digits >= "70" else 2000)


def completed(mentions: list[Mention]) -> list[Mention]:
    """A list says once what its members share: "Q1 and Q2 of 2024", "the years ended May 31, 2024 and 2023"."""
    done = list(mentions)
    for at in range(len(done) - 2, -1, -1):
        own, later = done[at], done[at + 1]
        if not own.has_year and (own.part or own.month or own.months in (3, 6, 9)) and later.has_year:
            is_span_only = not (own.part or own.month)
            year = Mention(later.fiscal_year, later.year) if own.month else Mention(later.fiscal_year or later.year)
            done[at] = own.filled_from(later if is_span_only else year)
    for at in range(1, len(done)):
        own, earlier = done[at], done[at - 1]
        if own == Mention(fiscal_year=own.fiscal_year) and own.fiscal_year and earlier.day:
            done[at] = earlier._replace(year=own.fiscal_year, fiscal_year=None)
        elif own.day and not own.months and earlier.day:
            done[at] = own._replace(months=earlier.months, year=own.year or earlier.year)
        elif not own.has_year and (own.part or own.month):
            year = (
                Mention(earlier.fiscal_year, earlier.year)
                if own.month
                else Mention(earlier.fiscal_year or earlier.year)
            )
            done[at] = own.filled_from(year)
    return done
