"""The periods that a question names, by date or relative to the report and to earlier questions."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from finreason.answering.errors import NotFound
from finreason.documents.dates import COUNT, Found, Mention, completed, count_named, mentions_in
from finreason.documents.fiscal import INSTANT, UNDATED, FiscalCalendar, Period

_FULL = r"(?:fiscal |financial |full |complete |reported |actual )*"
_UNIT = rf"{_FULL}(?P<unit>year|quarter|month|period)"
_SAME = r"(?:the )?(?:same|comparable|corresponding) (?:quarter|period|half|\w+ months) (?:of |in |from )?"
# In order of precedence.
_RELATIVE = {
    "count": rf"(?:(?:last|past|latest|most recent|trailing|previous|prior) )?(?P<count>{COUNT})[ -]{_FULL}"
    r"(?P<unit>year|quarter|yr)s?\b(?! (?:ago|earlier|before|later))(?!(?<!years) end(?:ed|ing))(?: period)?",
    "ago": rf"(?:{_SAME})?(?P<count>a|{COUNT}) {_UNIT}s? (?:ago|earlier|before)(?: that)?",
    "same": rf"{_SAME}(?:the )?(?:last|prior|previous|preceding) {_UNIT}",
    "year_ago": r"(?:the )?(?P<unit>year)[ -](?:ago|earlier)(?: (?:quarter|period))?",
    "before": rf"(?:the )?(?:prior|previous|preceding|(?P<last>last))[ -]{_UNIT}(?:[ -]end| (?:quarter|period))?\b",
    "before_that": rf"(?:the )?{_UNIT} (?:before|earlier|prior)\b(?: that)?(?! (?:\w+ )?(?:tax|div))",
    "after": rf"(?:the )?(?:(?:next|following|subsequent) {_UNIT}|year (?:after|later)(?: that)?)\b",
    "latest": rf"(?:the )?(?:latest|most recent(?:ly)?|current|this)[ -]{_UNIT}\b(?![ -]to[ -]date)",
    "then": r"(?:that|the same|same) (?:fiscal )?(?P<unit>year|quarter|period|date|time)\b(?:'s)?|(?<=\w )then(?=\W*$)",
}
_PATTERNS = {kind: re.compile(rf"(?<![\w-])(?:{form})") for kind, form in _RELATIVE.items()}
_YEARLY = re.compile(r"\b(?:year[ -](?:over|on|to)[ -]year|yoy|y/y)\b")
_SEQUENTIAL = re.compile(r"\b(?:(quarter|month)[ -](?:over|on|to)[ -]\1|qoq|q/q|mom|sequential(?:ly)?)\b")
_RANGE = re.compile(r"\b(fy ?'?\d\d(?:\d\d)?|(?:19|20)\d\d[aef]?)-(?=fy|(?:19|20)\d\d[aef]?\b)")
_YEAR_IN_A_NAME = re.compile(r"(?<=notes due )\d{4}|(?<=bonds due )\d{4}|\b20\d\d(?= (?:convertible |senior )?notes)")
_ASKS_WHICH = re.compile(r"\b(?:which|what|each|per|best|worst) (?:fiscal )?(?:quarter|year)")
_DUE, _A_YEAR = r"\b(?:(?:falls?|falling) )?(?:due|matur\w+)", r"(?:(?:one|1|a) year|(?:12|twelve) months)\b"
_DUE_SOON = re.compile(rf"{_DUE} (?:with)?in (?:the next |less than )?{_A_YEAR}")
_DUE_LATER = re.compile(rf"{_DUE} (?:after (?:more than )?|in more than |beyond ){_A_YEAR}")
_MONTHS = {"year": 12, "yr": 12, "quarter": 3, "month": 1}


class Timing(NamedTuple):
    text: str  # with `§0`, `§1` and so on for the periods, and `‡` for "year-end"
    periods: list[Period]
    scenarios: list[str]  # as "2025E" names one
    grain: int | None  # the months of each period in a range, where it says "quarterly"
    length: int | None  # the months in "the last three years"
    is_sequential: bool  # a change is from the period just before, and not from a year before
    names_a_change: bool
    is_trailing: bool  # it asks for trailing twelve months, and gives no date
    refers_back: bool  # as "in the same period" does


class _Place(NamedTuple):
    start: int
    end: int
    period: Period | None = None


class _Relative(NamedTuple):
    kind: str
    match: re.Match[str]

    @property
    def months(self) -> int | None:
        return _MONTHS.get(self.match["unit"] or "year")


class Timer:
    def __init__(self, calendar: FiscalCalendar, held: Sequence[Period], last: Period | None) -> None:
        """`held` are the document's periods, and `last` is that of the question before."""
        self._calendar, self._held, self._last = calendar, held, last
        self._anchor = last or self._latest(None)

    def timing(self, text: str) -> Timing:
        """Of a question in lower case."""
        is_sequential, is_yearly = bool(_SEQUENTIAL.search(text)), bool(_YEARLY.search(text))
        text = _RANGE.sub(r"\1 - ", _SEQUENTIAL.sub(" ", _YEARLY.sub(" ", text)))
        text = _DUE_LATER.sub("noncurrent", _DUE_SOON.sub("current", text))
        relatives, masked = _relatives_in(text)
        found = mentions_in(_YEAR_IN_A_NAME.sub("####", masked))
        dated = [own for own in found if own.mention.has_year or own.mention.part or own.mention.month]
        loose = [own for own in found if own not in dated]
        span = _span_among(loose, dated, text)
        counts = [own for own in relatives if own.kind == "count"]
        # As in "which quarter of 2024".
        in_quarters = [own.mention.months == 3 and not (own.mention.part or own.mention.month) for own in found]
        is_quarterly = any(in_quarters) or "quarterly" in text or any(own.months == 3 for own in counts)
        grain = 3 if is_quarterly else 1 if re.search(r"\bmonthly\b|\b(?:which|per|each) month", text) else None
        others = [own for own in relatives if own not in counts]
        places = self._dated(dated, others, span, masked)
        places += self._relative_places(others, next((own.period for own in places if own.period), None), span)
        is_undated = loose and not counts and not any(own.period for own in places) and not _ASKS_WHICH.search(text)
        places += [
            _Place(
                own.start, own.end, self._undated(span, text[own.start : own.end]) if is_undated and not at else None
            )
            for at, own in enumerate(loose)
        ]
        text, periods = _replaced(
            text, sorted([*places, *(_Place(*own.match.span()) for own in counts)], key=lambda own: own.start)
        )
        count = count_named(counts[0].match["count"]) * (counts[0].months or 12) if counts else None
        scenarios = [own.mention.scenario for own in dated if own.mention.scenario]
        names_a_change, is_trailing = is_sequential or is_yearly, span.is_trailing and not dated
        refers_back = not dated and any(own.kind == "then" for own in others)
        return Timing(text, periods, scenarios, grain, count, is_sequential, names_a_change, is_trailing, refers_back)

    def _dated(self, dated: list[Found], relatives: list[_Relative], span: Mention, text: str) -> list[_Place]:
        """Takes from `relatives` each that gives a mention its year, as in "the first quarter of last year"."""
        places = []
        for own, mention in zip(dated, completed([own.mention for own in dated]), strict=True):
            if mention.months == 3 and not (mention.part or mention.month):
                mention = mention._replace(months=None)
            elif span.is_trailing or span.is_to_date or (span.months in (6, 9) and not mention.month):
                mention = mention.filled_from(span)
            elif mention.month and not mention.months:
                mention = mention._replace(months=span.months or (3 if "quarterly" in text else None))
            year = next((r for r in relatives if re.fullmatch(" (?:of |in )?", text[own.end : r.match.start()])), None)
            if year and not mention.has_year and self._anchor:
                relatives.remove(year)
                shifted = self._relative(year, self._calendar.year(self._calendar.year_of(self._anchor.end)))
                mention, own = (
                    mention._replace(fiscal_year=self._calendar.year_of(shifted.end)),
                    own._replace(end=year.match.end()),
                )
            places.append(_Place(own.start, own.end, self._period(mention)))
        return places

    def _relative_places(self, relatives: list[_Relative], named: Period | None, span: Mention) -> list[_Place]:
        """Each is relative to a period that the question names, or else to the last question's."""
        latest = next((self._latest(own.months) for own in relatives if own.kind == "latest"), None)
        base, places = named or latest or self._last or (self._latest(span.months) if span.months else None), []
        for own in relatives:
            # Asked first, "last year" is the last that the report has.
            is_latest = own.kind == "latest" or (base is None and own.match.groupdict().get("last"))
            start = self._latest(own.months) if is_latest else base or self._anchor
            if start is None:
                raise NotFound(f'It has no dates to tell "{own.match[0]}" from.', is_final=True)
            period = start if is_latest else self._relative(own, start)
            if span.is_trailing or span.is_to_date:
                end = self._held[-1].end if is_latest else period.end
                period = Period(end, 12 if span.is_trailing else self._calendar.part_of(end))
            places.append(_Place(*own.match.span(), period))
        return places

    def _relative(self, relative: _Relative, base: Period) -> Period:
        kind, match = relative
        if kind in ("then", "latest"):
            is_year = match["unit"] == "year" and base.months not in (INSTANT, 12)
            return self._calendar.year(self._calendar.year_of(base.end)) if is_year else base
        if "end" in match[0]:
            return Period(base.end - self._calendar.part_of(base.end), 12)
        count = match.groupdict().get("count") or "a"
        step = (relative.months or max(base.months, 0) or 12) * (1 if count == "a" else count_named(count))
        return base.earlier(-step if kind == "after" else step)

    def _period(self, mention: Mention) -> Period:
        if (anchor := self._anchor) and not mention.has_year:
            year = mention.month and (anchor.end - (anchor.end - mention.month) % 12 - 1) // 12
            mention = mention._replace(year=year, fiscal_year=None if year else self._calendar.year_of(anchor.end))
        # A month alone is no quarter, but its end is a date.
        if mention.month and not (mention.day or mention.months or mention.is_instant or mention.is_to_date):
            mention = mention._replace(months=1)
        if mention.is_to_date and not (mention.part or mention.month) and anchor:
            mention = mention._replace(part=self._calendar.part_of(anchor.end))
        if not (period := self._calendar.period(mention)):
            raise NotFound("The question names a period without its year.", is_final=True)
        return period

    def _latest(self, months: int | None, end: int | None = None) -> Period | None:
        """The last whole one of this length. With none, the document's own last period."""
        if not (end := end or (self._held[-1].end if self._held else None)):
            return None
        if months:
            return Period(end - self._calendar.part_of(end) % months, months)
        lengths = [period.months for period in self._held if period.end == end and period.months > 0]
        is_year = self._calendar.part_of(end) == 12 and (12 in lengths or not lengths)
        return Period(end, 12 if is_year else min(lengths, default=INSTANT))

    def _undated(self, span: Mention, words: str) -> Period | None:
        """Such as "the quarter", or "year to date"."""
        if not self._anchor:
            return Period(UNDATED, 12) if span.is_trailing else None
        end, part = self._anchor.end, self._calendar.part_of(self._anchor.end)
        if span.is_trailing or span.is_to_date:
            return Period(end, 12 if span.is_trailing else part)
        if span.months in (6, 9):
            return Period(end - part + span.months, span.months)
        months = span.months or (12 if "year" in words and not self._last and part != 12 else None)
        return self._latest(months, end) if months else None


def _relatives_in(text: str) -> tuple[list[_Relative], str]:
    """And the text with them blanked out."""
    fixed, found = [own for own in mentions_in(text) if own.mention.is_trailing or own.mention.part], []
    for kind, pattern in _PATTERNS.items():
        for match in pattern.finditer(text):
            if not any(own.start < match.end() and match.start() < own.end for own in fixed):
                found.append(_Relative(kind, match))
                text = f"{text[: match.start()]}{'#' * len(match[0])}{text[match.end() :]}"
    return found, text


def _span_among(loose: list[Found], dated: list[Found], text: str) -> Mention:
    """A length apart from its date. One in an earlier sentence does not change a period that has its own."""
    for own in loose:
        is_apart = dated and dated[-1].mention.months and ". " in text[own.end : dated[-1].start]
        if (own.mention.months or own.mention.is_to_date) and not is_apart:
            return own.mention._replace(is_instant=False)
    return Mention()


def _replaced(text: str, places: list[_Place]) -> tuple[str, list[Period]]:
    periods, pieces, at = list[Period](), [], 0
    for start, end, period in places:
        between, words = text[at:start], text[start:end]
        # A period may be named twice, by date and by quarter.
        if period and not (periods and periods[-1][:2] == period[:2] and re.fullmatch(r"[ (,]*", between)):
            kept = f"§{len(periods)}"
            periods.append(period)
        elif re.search(r"(?:which|what) $", between):
            kept = "quarter" if "quarter" in words else "year"
        else:
            kept = "‡" if not period and re.search(r"ends?\b|close", words) else ""
        pieces += [between, f" {kept} "]
        at = end
    return " ".join("".join([*pieces, text[at:]]).split()), periods
