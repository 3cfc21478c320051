"""The facts of one line item that make up a period, and whether two line items are the same."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from finreason.answering.entries import Entry
from finreason.documents.facts import Fact
from finreason.documents.fiscal import DAY, INSTANT, FiscalCalendar, Period

# Each fact to add, or with -1 to subtract.
type Signed = list[tuple[int, Fact]]

# In months.
REACH = 36
# A restatement or a rounded total may differ by this share.
SAME = 0.002
ALL_TIME = Period(12 * 3000, 12 * 3000)


class Size(NamedTuple):
    """In units, without its sign."""

    value: float
    rounding: float

    def is_close(self, other: Size, share: float = 0) -> bool:
        return abs(self.value - other.value) <= max(self.rounding, other.rounding, share * self.value)


def is_daily(fact: Fact) -> bool:
    return fact.period is not None and fact.period.months == DAY


def size_of(entry: Entry, facts: Signed) -> Size:
    scale = 10 ** (facts[0][1].scale or 0)
    decimals = min(len(f.number.rstrip("%").partition(".")[2]) + 2 * f.number.endswith("%") for _, f in facts)
    value = sum(sign * entry.value(fact) for sign, fact in facts)
    return Size(abs(value) * scale, 0.51 * len(facts) * scale / 10**decimals)


def stated_for(
    facts: Sequence[Fact], period: Period, calendar: FiscalCalendar, *, is_balance: bool, is_flow: bool
) -> list[Fact]:
    """A line item may be known to be neither."""
    dated = [(fact, fact.period) for fact in facts if fact.period]
    ending = [(fact, own) for fact, own in dated if period.day and own.day == period.day]
    ending = ending or [
        (fact, own) for fact, own in dated if own.end == period.end and DAY not in (own.months, period.months)
    ]
    if period.months == 1 and not is_flow:
        ending += [
            (fact, own._replace(months=1))
            for fact, own in dated
            if own.months == DAY and own.day and 12 * own.day.year + own.day.month == period.end
        ]
    if exact := [fact for fact, own in ending if own.months == period.months]:
        return exact
    # A date alone stands for the year where it closes one, and otherwise for the quarter.
    length = 12 if calendar.part_of(period.end) == 12 else 3
    if is_balance:
        return [fact for fact, _ in ending]
    if period.months <= INSTANT:
        return [fact for fact, own in ending if own.months == length] or [fact for fact, _ in ending]
    is_implied = period.months == length or not (is_flow or length == 12)
    return [fact for fact, own in ending if own.months == INSTANT and is_implied]


def derived(facts: Sequence[Fact], period: Period) -> Signed:
    """The fewest spans that add up to the period: four quarters to a year, or a year less nine months.

    Of a ledger, the days within it.
    """
    if days := [(fact, fact.period.day) for fact in facts if is_daily(fact) and fact.period and fact.period.day]:
        return [(1, fact) for fact, day in days if period.start < 12 * day.year + day.month <= period.end]
    steps: defaultdict[int, list[tuple[int, int, Fact]]] = defaultdict(list)
    for fact in facts:
        if fact.period and fact.period.months > 0 and abs(fact.period.end - period.end) <= REACH:
            steps[fact.period.start].append((fact.period.end, 1, fact))
            steps[fact.period.end].append((fact.period.start, -1, fact))
    paths: dict[int, Signed] = {period.start: []}
    for at in (queue := [period.start]):
        for to, sign, fact in steps[at]:
            # A span that has two figures is no step.
            is_clear = all(own.number == fact.number for end, _, own in steps[at] if end == to)
            if to not in paths and is_clear:
                paths[to] = [*paths[at], (sign, fact)]
                queue.append(to)
    return sorted(paths.get(period.end, []), key=lambda step: -step[0])


def latest(entry: Entry, calendar: FiscalCalendar) -> Period | None:
    """Of the spans that end last, the fiscal year or else the shortest."""
    periods = (fact.period for fact in entry.item.facts if fact.period)
    return max(
        periods, key=lambda own: (own.end, own.months == calendar.part_of(own.end) == 12, -own.months), default=None
    )


def agree(first: Entry, second: Entry) -> bool | None:
    """Whether they have one value for some period. None where they share no period."""
    results = []
    for one, other in ((first, second), (second, first)):
        ending = defaultdict(list)
        for fact in other.item.facts:
            ending[fact.period and fact.period.end].append(fact)
        adds_up = not one.item.is_unitless and (not one.concept or one.concept.adds_up)
        for fact, period in ((f, f.period) for f in one.item.facts[:12] if f.period and f.period.end in ending):
            same = [
                (1, f)
                for f in ending[period.end]
                if f.period and (f.period.months == period.months or not f.period.months * period.months)
            ]
            if found := same[:1] or (derived(other.item.facts, period) if adds_up else []):
                results.append(size_of(one, [(1, fact)]).is_close(size_of(other, found), SAME))
    return any(results) if results else None
