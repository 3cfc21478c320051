"""Dates and fiscal years as `december 31 2023` and `2023`. Only the year decides which number is meant."""

import re

from finreason.periods import MONTH_PATTERN

MONTHS = MONTH_PATTERN.split("|")


_MONTH = "|".join([*MONTHS, "sept", *(month[:3] for month in MONTHS)])
_FISCAL_YEAR = re.compile(r"(?:\b[fc]y ?'?|(?<![\w'])'(?=\d\d\b)|(?<=\b[qh]\d) ?')(\d{4}|\d\d)[aef]?\b")
_MARKED_YEAR = re.compile(r"\b((?:19|20)\d\d)[aef]\b")
_YEAR_FIRST = re.compile(r"\b(\d{4})[-/](\d\d)[-/](\d\d)\b")
_SLASHED = re.compile(r"(?<![\d/.])(\d\d?)/(?:(\d\d?)/)?(\d{4}|[0129]\d)(?![\d/])")
_DOTTED = re.compile(r"(?<![\d.-])(\d\d?)[.-](\d\d?)[.-]((?:19|20)\d\d)\b")
_DAY_FIRST = re.compile(rf"(?:(?<![\w.,$])(?<!\$ )(\d\d?)[ -])?\b({_MONTH})(?:-(\d\d)|[ -](\d{{4}}))\b")
_MONTH_FIRST = re.compile(rf"\b({_MONTH})(?: ?\.)? ?(\d\d?)(?: ?,? ?((?:19|20)\d\d))?\b")
_YEAR_RANGE = re.compile(r"\b((?:19|20)\d\d)-(?=(?:19|20)\d\d\b)")


def normal_dates(text: str) -> str:
    """Of text in lower case, with single spaces."""
    text = _MARKED_YEAR.sub(r"\1", _FISCAL_YEAR.sub(lambda match: f" {_year(match[1])}", text))
    text = _YEAR_FIRST.sub(lambda match: _from_numbers(match[2], match[3], match[1]) or match[0], text)
    for pattern in (_SLASHED, _DOTTED):
        text = pattern.sub(lambda match: _from_numbers(match[1], match[2], match[3]) or match[0], text)
    text = _DAY_FIRST.sub(lambda match: _date(match[2], match[1], match[3] or match[4]), text)
    text = _MONTH_FIRST.sub(lambda match: _date(match[1], match[2], match[3]), text)
    return _YEAR_RANGE.sub(r"\1 - ", text)


def _from_numbers(month: str, day: str | None, year: str) -> str | None:
    if day and int(month) > 12:
        month, day = day, month
    return _date(MONTHS[int(month) - 1], day, year) if 1 <= int(month) <= 12 else None


def _date(month: str, day: str | None, year: str | None) -> str:
    name = next(name for name in MONTHS if name.startswith(month))
    return " ".join(filter(None, [name, day and str(int(day)), year and _year(year)]))


def _year(digits: str) -> str:
    return digits if len(digits) == 4 else f"{19 if digits >= '70' else 20}{digits}"
