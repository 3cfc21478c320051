"""The periods that a question names, by date or relative to the report and to earlier questions."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from finreason.answering.errors import NotFound
from finreason.documents.dates import COUNT, Found, Mention, completed, count_named, mentions_in
from finreason.documents.fiscal import INSTANT, UNDATED, FiscalCalendar, Period

_UNIT = r"(?:fiscal |financial |full )?(?P<unit>year|quarter|month|period)"
_RELATIVE = {
    "count": rf"(?:(?:last|past|latest|most recent|trailing|previous|prior) )?(?P<count>{COUNT})[ -](?:fiscal |full |complete |financial )*(?P<unit>year|quarter|yr)s?\b(?! (?:ago|earlier|before|later|ended|ending))(?: period)?",
    "ago": rf"(?:the (?:same|comparable|corresponding) (?:quarter|period|half|\w+ months) (?:of |in |from )?)?(?:(?P<count>a|{COUNT}) {_UNIT}s? (?:ago|earlier|before)(?: that)?)",
    "same": r"(?:the )?(?:same|comparable|corresponding) (?:quarter|period|half|\w+ months) (?:of |in |from )?(?:the )?(?:last|prior|previous|preceding) (?:fiscal )?(?P<unit>year)",
    "year_ago": r"(?:the )?(?P<unit>year)[ -](?:ago|earlier)(?: (?:quarter|period))?",
    "before": rf"(?:the )?(?:prior|previous|preceding|(?P<last>last))[ -]{_UNIT}(?:[ -]end| (?:quarter|period))?\b",
    "before_last": rf"(?:the )?{_UNIT} (?:before|earlier|prior)\b(?: that)?(?! \w+ (?:tax|div))",
    "after": rf"(?:the )?(?:(?:next|following|subsequent) {_UNIT}|year (?:after|later)(?: that)?)\b",
    "latest": rf"(?:the )?(?:latest|most recent(?:ly reported)?|current|this)[ -](?:reported )?{_UNIT}\b(?![ -]to[ -]date)",
    "then": r"\b(?:that|the same|same) (?:fiscal )?(?P<unit>year|quarter|period|date|time)\b(?:'s)?|(?<!^)(?<!and )\bthen\b(?=\W*$)",
}
_PATTERNS = {kind: re.compile(rf"(?<![\w-])(?:{form})") for kind, form in _RELATIVE.items()}
_YEARLY = re.compile(r"\b(?:year[ -](?:over|on|to)[ -]year|yoy|y/y)\b")
_SEQUENTIAL = re.compile(
    r"\b(?:(?:quarter|month)[ -](?:over|on|to)[ -](?:quarter|month)|qoq|q/q|mom|sequential(?:ly)?)\b"
)
_MONTHS = {"year": 12, "yr": 12, "quarter": 3, "month": 1}


class Timing(NamedTuple):
    """The text has `§0`, `§1` and so on in place of the periods."""

    text: str
    periods: list[Period]
    grain: int | None = None  # the months of each period in a range, where it says "quarterly"
    count: int | None = None  # the months in "the last three years"
    is_sequential: bool = False  # a change is from the period just before, and not from a year before
    names_a_change: bool = False
    is_trailing: bool = False  # it asks for trailing twelve months, and gives no date


def timing_of(text: str, calendar: FiscalCalendar, held: Sequence[Period], last: Period | None) -> Timing:
    """`held` are the document's periods, and `last` is that of the question before."""
    is_sequential, names_a_change = (
        bool(_SEQUENTIAL.search(text)),
        bool(_SEQUENTIAL.search(text) or _YEARLY.search(text)),
    )
    text = _SEQUENTIAL.sub(" ", _YEARLY.sub(" ", text))
    text = re.sub(r"\b(fy ?'?\d\d(?:\d\d)?|(?:19|20)\d\d)-(?=fy|(?:19|20)\d\d\b)", r"\1 - ", text)
    fixed = [own for own in mentions_in(text) if own.mention.is_trailing or own.mention.part]
    relative: list[tuple[str, re.Match[str]]] = []
    masked = text
    for kind, pattern in _PATTERNS.items():
        for match in pattern.finditer(masked):
            if not any(own.start < match.end() and match.start() < own.end for own in fixed):
                relative.append((kind, match))
                masked = f"{masked[: match.start()]}{'#' * len(match[0])}{masked[match.end() :]}"
    # "Notes due 2030" is a name.
    masked = re.sub(
        r"(?<=notes due )\d{4}|(?<=bonds due )\d{4}|\b20\d\d(?= (?:convertible |senior )?notes)", "####", masked
    )
    found = mentions_in(masked)
    loose = [own for own in found if not (own.mention.has_year or own.mention.part or own.mention.month)]
    dated = [own for own in found if own not in loose]
    spans = [own for own in loose if own.mention.months or own.mention.is_to_date]
    # One in another sentence says nothing of a period that has its own length.
    spans = [
        own for own in spans if not (dated and dated[-1].mention.months and ". " in text[own.end : dated[-1].start])
    ]
    span = spans[0].mention if spans else Mention()
    grain = (
        3
        if span.months == 3 or "quarterly" in text
        else 1
        if re.search(r"\bmonthly\b|\b(?:which|per|each) month", text)
        else None
    )
    places: list[tuple[int, int, Period | None]] = [(own.start, own.end, None) for own in loose]
    anchor = last or _latest(held, calendar, None)
    for own, mention in zip(dated, completed([own.mention for own in dated]), strict=True):
        if mention.months == 3 and not (mention.part or mention.month):
            mention, grain = mention._replace(months=None), 3
        elif (
            mention.month
            and not mention.months
            or span.is_trailing
            or span.is_to_date
            or (span.months in (6, 9) and not mention.month)
        ):
            mention = mention.filled_from(
                span._replace(months=span.months or (grain if mention.month else None), is_instant=False)
            )
        if not mention.has_year and _follows(own, relative, masked):
            shifted = anchor and _relative(
                *_follows(own, relative, masked)[0], anchor._replace(months=12), held, calendar, has_anchor=True
            )
            relative.remove(pair := _follows(own, relative, masked)[0])
            places.append((*pair[1].span(), None))
            mention = mention._replace(fiscal_year=shifted and calendar.year_of(shifted.end))
        places.append((own.start, own.end, _period(mention, calendar, anchor)))
    named = [period for *_, period in places if period]
    count = None
    for kind, match in relative:
        if kind == "count":
            count = count_named(match["count"]) * _MONTHS[match["unit"]]
            grain = 3 if match["unit"] == "quarter" else grain
            places.append((*match.span(), None))
            continue
        latest = [own for own_kind, own in relative if own_kind == "latest"]
        base = named[0] if named else _latest(held, calendar, _MONTHS.get(latest[0]["unit"])) if latest else last
        if kind != "latest" and base is None and span.months:
            base = _latest(held, calendar, span.months)
        period = _relative(kind, match, base or anchor, held, calendar, has_anchor=base is not None)
        if span.is_trailing or span.is_to_date:
            end = held[-1].end if kind == "latest" and held else period.end
            period = Period(end, 12 if span.is_trailing else calendar.part_of(end))
        places.append((*match.span(), period))
    if (
        loose
        and not any(period for *_, period in places)
        and not count
        and not re.search(r"\b(?:which|what|each|per|best|worst) (?:fiscal )?(?:quarter|year)", text)
    ):
        places[0] = (*places[0][:2], _undated(span if span != Mention() else loose[0].mention, held, calendar, last))
    periods, pieces, at = list[Period](), [], 0
    for start, end, period in sorted(places, key=lambda place: place[0]):
        kept = (
            " quarter "
            if period is None and "quarter" in text[start:end] and re.search(r"(?:which|what) $", text[:start])
            else " year "
            if period is None and re.search(r"(?:which|what) $", text[:start])
            else " ‡ "
            if period is None and re.search("end|close", text[start:end])
            else " "
        )
        # A period may be named twice, by date and by quarter.
        is_repeat = period and periods and periods[-1][:2] == period[:2] and re.fullmatch(r"[ (,]*", text[at:start])
        period, kept = (None, " ") if is_repeat else (period, kept)
        pieces += [text[at:start], f" §{len(periods)} " if period else kept]
        periods += [period] if period else []
        at = end
    return Timing(
        " ".join("".join([*pieces, text[at:]]).split()),
        periods,
        grain,
        count,
        is_sequential,
        names_a_change,
        span.is_trailing and not dated,
    )


def _follows(own: Found, relative: list[tuple[str, re.Match[str]]], text: str) -> list[tuple[str, re.Match[str]]]:
    """As "last year" does in "the first quarter of last year"."""
    return [
        pair
        for pair in relative
        if pair[0] != "count"
        and re.fullmatch(r" ?(?:of|in)? ?", text[own.end : pair[1].start()])
        and pair[1].start() >= own.end
    ]


def _period(mention: Mention, calendar: FiscalCalendar, anchor: Period | None) -> Period:
    if not mention.has_year and anchor:
        mention = mention._replace(fiscal_year=calendar.year_of(anchor.end))
        if mention.month:
            mention = mention._replace(
                fiscal_year=None, year=(anchor.end - (anchor.end - mention.month) % 12 - 1) // 12
            )
    # A month alone is no quarter, but its end is a date.
    if mention.month and not (mention.day or mention.months or mention.is_instant or mention.is_to_date):
        mention = mention._replace(months=1)
    if mention.is_to_date and not (mention.part or mention.month) and anchor:
        mention = mention._replace(part=calendar.part_of(anchor.end))
    if not (period := calendar.period(mention)):
        raise NotFound("The question names a period without its year.", is_final=True)
    return period


def _latest(held: Sequence[Period], calendar: FiscalCalendar, months: int | None) -> Period | None:
    if not held:
        return None
    end = held[-1].end
    if months is None:
        lengths = [period.months for period in held if period.end == end and period.months > 0]
        return Period(
            end, 12 if calendar.part_of(end) == 12 and (12 in lengths or not lengths) else min(lengths, default=INSTANT)
        )
    return Period(end - calendar.part_of(end) % months, months)


def _undated(mention: Mention, held: Sequence[Period], calendar: FiscalCalendar, last: Period | None) -> Period | None:
    """Such as "the quarter", "year to date" or "at year end"."""
    if not (end := last.end if last else held[-1].end if held else None):
        return Period(UNDATED, 12) if mention.is_trailing else None
    if mention.is_trailing:
        return Period(end, 12)
    if mention.is_to_date:
        return Period(end, calendar.part_of(end))
    if mention.months in (6, 9):
        return Period(end - calendar.part_of(end) + mention.months, mention.months)
    return _latest([Period(end, 0)], calendar, mention.months) if mention.months else None


def _relative(
    kind: str,
    match: re.Match[str],
    base: Period | None,
    held: Sequence[Period],
    calendar: FiscalCalendar,
    *,
    has_anchor: bool,
) -> Period:
    groups = match.groupdict()
    months = _MONTHS.get(groups.get("unit") or "year")
    if base is None:
        raise NotFound(f'The file has no dates to tell "{match[0]}" from.', is_final=True)
    # Asked first, "last year" is the last that the report has.
    if kind == "latest" or (groups.get("last") and not has_anchor):
        return _latest(held, calendar, months) or base
    if kind == "then":
        return base if months != 12 or base.months in (0, 12) else calendar.year(calendar.year_of(base.end))
    if "end" in match[0]:
        return Period(base.end - calendar.part_of(base.end), 12)
    step = (months or base.months or 12) * (1 if groups.get("count") in (None, "a") else count_named(groups["count"]))
    return base.earlier(-step if kind == "after" else step)
