"""Changes, sums, averages and extremes of one thing across periods."""

from collections.abc import Callable
from contextlib import suppress

from finreason.answering.errors import Cause, NotFound
from finreason.answering.expression import CHANGES, Span
from finreason.answering.quantity import Quantity, Trace, calculate, constant, total
from finreason.answering.timing import Timing
from finreason.documents.facts import LineItem
from finreason.documents.fiscal import FiscalCalendar, Period
from finreason.pointer.terms import number

MOST_PERIODS = 1000


class Spans:
    def __init__(
        self, value: Callable[[Period | None], Quantity], timing: Timing, calendar: FiscalCalendar, scale: int | None
    ) -> None:
        """`value` gives the thing for a period, or for its latest. `scale` is the report's usual one."""
        self._value, self._timing, self._calendar, self._scale = value, timing, calendar, scale

    def across(self, span: Span, period: Period | None, *, is_in_formula: bool, takes_points: bool) -> Quantity:
        """With `takes_points`, the growth of a percentage is its difference."""
        named = sorted(span.periods, key=lambda own: own[:2])
        if span.kind in CHANGES:
            return self._change(span, self._ends(span, named, period), takes_points)
        periods = named if named[1:] and not span.is_range else self._run(span, named, period, is_in_formula)
        values = list(map(self._value, periods))
        if len({own.trace.sources for own in values}) < len(values):
            raise NotFound("The rules find the same number for several periods.")
        whole = total(values, self._scale)
        if span.kind == "sum" and len(values) > 1 and values[0].is_share:
            raise NotFound("Rates do not add up over time.", Cause.IMPOSSIBLE)
        if span.kind == "sum" and len(values) > 1 and self._is_balance(periods[0]):
            whole = whole.doubted("assumed").noted("These are balances, which do not add up over time.")
        if span.kind in ("sum", "average"):
            return calculate("divide", whole, constant(len(values))) if span.kind == "average" else whole
        sizes = [own.in_scale(0).value for own in values]
        extreme = max(sizes) if span.kind.endswith("highest") else min(sizes)
        names = [self._calendar.name(own) for own, size in zip(periods, sizes, strict=True) if size == extreme]
        result, best = values[sizes.index(extreme)]._replace(trace=whole.trace), periods[sizes.index(extreme)]
        if not span.kind.startswith("when"):
            return result.noted(f"That was in {' and '.join(names)}.")
        if names[1:]:
            raise NotFound(f"It is the same in {' and '.join(names)}.", Cause.AMBIGUOUS)
        if all(self._calendar.part_of(own.end) == 12 and own.months in (0, 12) for own in periods):
            return Quantity(number(str(self._calendar.year_of(best.end))), trace=whole.trace, is_year=True)
        return result._replace(label=names[0])

    def _ends(self, span: Span, named: list[Period], period: Period | None) -> list[Period]:
        """A change in one period is from a year before, unless the question says otherwise."""
        if len(named) > 2 or (len(named) == 2 and named[0].end == named[1].end):
            raise NotFound("A change is between two periods that end at different times.", is_final=True)
        if len(named) == 2:
            return named
        given = named[0] if named else period
        if given and span.is_range:
            return [given, self._latest()]
        if span.kind == "cagr" and not self._timing.length:
            raise NotFound("A compound growth rate needs a first and a last period.", is_final=True)
        last = given or self._latest()
        return [
            last.earlier(self._timing.length or (max(last.months, 0) or 3 if self._timing.is_sequential else 12)),
            last,
        ]

    def _change(self, span: Span, ends: list[Period], takes_points: bool) -> Quantity:
        old, new = map(self._value, ends)
        if old.trace.sources == new.trace.sources:
            raise NotFound("The rules find the same number for both periods.")
        if span.kind in ("rose", "fell"):
            return calculate("greater", *((new, old) if span.kind == "rose" else (old, new)))
        if span.kind == "cagr":
            return _compound(old, new, ends[1].end - ends[0].end)
        change = calculate("subtract", new, old, self._scale)
        if span.kind == "change" or (old.is_share and takes_points):
            return change
        if old.value >= 0:
            return calculate("divide", change, old)._replace(is_share=True)
        growth = calculate("divide", change, old.negated())._replace(is_share=True)
        return growth.noted("The base is negative, as a loss is, so the change is taken over its size.")

    def _latest(self) -> Period:
        if not (periods := [fact.period for _, fact in self._value(None).trace.sources if fact.period]):
            raise NotFound("The file does not date these numbers.")
        return max(periods, key=lambda own: own[:2])

    def _run(self, span: Span, named: list[Period], period: Period | None, is_in_formula: bool) -> list[Period]:
        """Every period of a range, of "the last three years", or of a year's quarters."""
        given, count, grain = named[-1] if named else period, self._timing.length, self._timing.grain
        is_of_one = not span.is_range and (is_in_formula or (given and not count and not grain))
        if span.kind == "average" and is_of_one and self._is_balance(given):
            last = given or self._latest()
            return [last.earlier(last.months or 12), last]
        last = given if given and not (span.is_range and len(named) == 1) else self._latest()
        step = min(grain or 12, last.months if last.months > 0 else 12)
        if (
            not given
            and not grain
            and (part := self._calendar.part_of(last.end)) != 12
            and (count or span.kind != "sum")
        ):
            last, step = Period(last.end - part, 12), 12
        if span.is_range and named:
            start = named[0].start if named[0].months > step else named[0].end - step
        elif count or (given and step < last.months):
            start = last.end - (count or last.months)
        elif given and span.kind == "sum":
            return [given]
        elif given and span.kind == "average":
            raise NotFound("An average needs several periods.")
        else:
            return self._all_until(Period(last.end, step))
        if not 0 < (last.end - start) // step <= MOST_PERIODS:
            raise NotFound(f"The question must span between one and {MOST_PERIODS:,} periods.", is_final=True)
        return [Period(end, step if last.months > 0 else 0) for end in range(last.end, start, -step)][::-1]

    def _all_until(self, last: Period) -> list[Period]:
        """Back to the first that the same rows have, past any that they lack."""

        def rows(period: Period) -> set[LineItem]:
            return {item for item, _ in self._value(period).trace.sources}

        own, periods = rows(last), [last]
        first = min((fact.period.end for item in own for fact in item.facts if fact.period), default=last.end)
        for end in range(last.end - last.months, first - 1, -last.months)[:MOST_PERIODS]:
            with suppress(NotFound):
                if rows(earlier := Period(end, last.months)) <= own:
                    periods.insert(0, earlier)
        if len(periods) < 2:
            raise NotFound("The file has this for one period only.")
        return periods

    def _is_balance(self, period: Period | None) -> bool:
        trace = self._value(period).trace
        if trace.concepts:
            return all(concept.is_balance for concept in trace.concepts)
        return all(
            item.is_balance or item.origin.statement == "balance" or not (fact.period and fact.period.months)
            for item, fact in trace.sources
        )


def _compound(old: Quantity, new: Quantity, months: int) -> Quantity:
    if old.value <= 0 or new.value <= 0:
        raise NotFound("A compound growth rate needs two positive numbers.", Cause.IMPOSSIBLE)
    above, below = (12, months) if months % 12 else (1, months // 12)
    exponent = calculate("divide", constant(above), constant(below))
    rate = calculate("subtract", calculate("exp", calculate("divide", new, old), exponent), constant(1))
    return rate._replace(is_share=True).traced(Trace(definitions=("CAGR = (last / first) ^ (1 / years) - 1",)))
