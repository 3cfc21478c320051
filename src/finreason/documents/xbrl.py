"""Tagged facts: the SEC's company facts, and those inline in a filing."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import date
from decimal import Decimal, InvalidOperation
from typing import NamedTuple

from pydantic import BaseModel, FiniteFloat
lazy from lxml import etree

from finreason.documents.amounts import currency_in
from finreason.documents.dates import Mention, split_period
from finreason.documents.facts import Fact, LineItem, Origin, Place
from finreason.documents.fiscal import FiscalCalendar, month_of
from finreason.documents.rows import MAX_NUMBERS, TooLarge

_NEUTRAL_MEMBERS = {"OperatingSegments", "ReportableSegment", "ReportableGeographicalComponents"}


class Tagged(NamedTuple):
    tag: str
    label: str | None
    members: tuple[str, ...]
    unit: str
    start: date | None
    end: date
    number: str
    scale: int

    @property
    def mention(self) -> Mention:
        months = round((self.end - self.start).days / 30.4) or 1 if self.start else None
        return Mention(year=self.end.year, month=self.end.month, day=self.end.day, months=months)


class Filing(NamedTuple):
    """Tagged facts, with what the tags say of the company."""

    facts: Sequence[Tagged] = ()
    names: Sequence[str] = ()
    year_end: int | None = None  # a month
    named_year: tuple[int, date] | None = None  # a fiscal year, and a day within it


class _Reported(BaseModel):
    start: date | None = None
    end: date
    val: FiniteFloat
    fy: int | None = None
    fp: str | None = None
    filed: str = ""

    @property
    def is_of_a_year(self) -> bool:
        return self.fp == "FY" and self.start is not None and (self.end - self.start).days > 350


class _Concept(BaseModel):
    label: str | None = None
    units: dict[str, list[_Reported]]


class CompanyFacts(BaseModel):
    entityName: str | None = None
    facts: dict[str, dict[str, _Concept]]

    def filing(self) -> Filing:
        """Of several figures for one period, the one filed last counts."""
        concepts = [(tag, concept) for own in self.facts.values() for tag, concept in own.items()]
        if sum(len(own) for _, concept in concepts for own in concept.units.values()) > MAX_NUMBERS:
            raise TooLarge(f"{MAX_NUMBERS:,} numbers")
        facts, years = [], list[tuple[date, int]]()
        for tag, concept in concepts:
            for unit, reported in concept.units.items():
                latest = {(own.start, own.end): own for own in sorted(reported, key=lambda own: own.filed)}
                facts += [
                    Tagged(tag, concept.label, (), unit, *days, _plain(Decimal(repr(own.val))), 0)
                    for days, own in latest.items()
                ]
                years += [(own.end, own.fy) for own in reported if own.fy and own.is_of_a_year]
        # A fact has the fiscal year of its filing, which is its own only for the filing's last year.
        last = max(years, default=None, key=lambda own: (own[0], -own[1]))
        months = Counter(month_of(day) % 12 or 12 for day, _ in years)
        year_end = max(months, key=months.__getitem__, default=None)
        return Filing(facts, [self.entityName] if self.entityName else [], year_end, last and (last[1], last[0]))


def inline_filing(root: etree._Element) -> Filing:
    """An HTML parser keeps the prefixes of XBRL's names, in lower case."""
    elements: dict[str, list[etree._Element]] = {"context": [], "unit": [], "nonfraction": [], "nonnumeric": []}
    for element in root.iter():
        if ":" in (tag := str(element.tag)) and (name := tag.partition(":")[2]) in elements:
            elements[name].append(element)
    contexts = {context.get("id"): _fields(context) for context in elements["context"]}
    units = {
        unit.get("id"): "/".join(text.rpartition(":")[2] for text in _fields(unit).get("measure", []))
        for unit in elements["unit"]
    }
    facts = []
    for element in elements["nonfraction"]:
        with suppress(InvalidOperation, KeyError, ValueError):
            facts.append(_inline_fact(element, contexts[element.get("contextref")], units[element.get("unitref")]))
    cover = {
        name[4:]: " ".join("".join(element.itertext()).split())
        for element in reversed(elements["nonnumeric"])
        if (name := element.get("name", "")).startswith("dei:")
    }
    day, year = split_period(cover.get("DocumentPeriodEndDate", ""))[0].date, cover.get("DocumentFiscalYearFocus", "")
    names = [cover[name] for name in ("EntityRegistrantName", "TradingSymbol") if name in cover]
    return Filing(facts, names, None, (int(year), day) if day and re.fullmatch(r"\d{4}", year) else None)


def _inline_fact(element: etree._Element, context: dict[str, list[str]], unit: str) -> Tagged:
    text, style = "".join(element.itertext()), element.get("format", "")
    if re.search("zero|dash", style):
        digits = "0"
    elif "comma" in style.rpartition("dot")[2]:
        digits = re.sub(r"[^\d,]", "", text).replace(",", ".")
    else:
        digits = re.sub(r"[^\d.]", "", text)
    number, scale = Decimal(element.get("sign", "") + digits), int(element.get("scale", 0))
    if abs(scale) > 12:
        raise ValueError(scale)
    kept = scale if scale in (3, 6, 9, 12) else 0
    written = f"{_plain(number)}%" if scale == -2 else _plain(number.scaleb(scale - kept))
    start, end = context.get("startdate"), context.get("enddate") or context["instant"]
    days = (date.fromisoformat(start[0][:10]) if start else None, date.fromisoformat(end[0][:10]))
    named = (name.rpartition(":")[2].removesuffix("Member") for name in context.get("explicitmember", []))
    members = (*(name for name in named if name not in _NEUTRAL_MEMBERS), *context.get("typedmember", []))
    return Tagged(element.get("name", "").rpartition(":")[2], None, members, unit, *days, written, kept)


def tagged_items(facts: Sequence[Tagged], calendar: FiscalCalendar) -> Iterator[LineItem]:
    origin, items = Origin(), dict[tuple[object, ...], LineItem]()
    for fact in dict.fromkeys(facts):
        if not (item := items.get(key := (fact.tag, fact.members, fact.unit))):
            name, is_unitless = _spaced(fact.tag), "/" in fact.unit or fact.unit.lower() == "pure"
            headings = (fact.label,) if fact.label else ()
            item = LineItem(name, tuple(map(_spaced, fact.members)), headings, origin, Place(), tag=fact.tag)
            item.is_balance, item.is_unitless = fact.start is None, is_unitless
            items[key] = item
        unit = fact.unit.partition("/")[0]
        currency = currency_in(unit) or (unit if re.fullmatch("[A-Z]{3}", unit) else None)
        column = f"{fact.start} to {fact.end}" if fact.start else f"{fact.end}"
        row = ", ".join((fact.tag, *fact.members))
        item.facts.append(Fact(fact.number, calendar.period(fact.mention), fact.scale, currency, row, column))
    return iter(items.values())


def _fields(element: etree._Element) -> dict[str, list[str]]:
    fields: dict[str, list[str]] = {}
    for own in element.iter():
        fields.setdefault(str(own.tag).rpartition(":")[2], []).append("".join(own.itertext()).strip())
    return fields


def _plain(number: Decimal) -> str:
    return f"{number.normalize() + 0:f}"


def _spaced(name: str) -> str:
    return re.sub(r"(?<=[a-z])(?=[A-Z\d])|(?<=[A-Z][A-Z])(?=[A-Z][a-z])", " ", name)
