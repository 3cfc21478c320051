"""Lines of questioning on an invented page, each as a conversation and as one question."""

from collections.abc import Callable
from random import Random
from typing import NamedTuple

from finreason.data.sample.pages import Page, Series

Turn = tuple[str, str]  # question, program


class Inquiry(NamedTuple):
    turns: list[Turn]
    whole_question: str  # stands alone, and has the last turn's program


def invent_inquiry(draw: Random, page: Page) -> Inquiry:
    kinds = dict(_KINDS)
    if not page.years_are_columns:
        del kinds[_row_summary]
    return draw.choices(list(kinds), list(kinds.values()))[0](draw, page)


def _look_up(draw: Random, series: Series, year: int) -> Turn:
    wording = draw.choice(("what was the {0} in {1}?", "in {1}, what was the {0}?", "how much was the {0} for {1}?"))
    return wording.format(series.name, year), series.values[year]


def _two_years(draw: Random, series: Series) -> tuple[int, str, str, list[Turn]]:
    year = draw.choice(list(series.values)[:-1])
    follow_up = draw.choice(("and the year before?", f"and in {year - 1}?", f"what about {year - 1}?"))
    new, old = series.values[year], series.values[year - 1]
    return year, new, old, [_look_up(draw, series, year), (follow_up, old)]


def _growth(draw: Random, page: Page) -> Inquiry:
    series = draw.choice([*page.amounts, page.mentioned, page.mentioned])
    year, new, old, turns = _two_years(draw, series)
    span, change = f"{series.name} from {year - 1} to {year}", f"subtract({new}, {old})"
    if draw.random() < 0.6:
        turns.append((draw.choice(("what was the change?", "so what is the difference?")), change))
    else:
        turns = [(f"what was the change in {span}?", change)]
    as_share = draw.choice(("what is that as a percentage change?", "what growth rate does this represent?"))
    return Inquiry([*turns, (as_share, f"{change}, divide(#0, {old})")], f"what was the growth rate of {span}?")


def _swing(draw: Random, page: Page) -> Inquiry:
    series = draw.choice((page.loss, page.rate))
    year, new, old, turns = _two_years(draw, series)
    turns.append(("by how much did it move?", f"subtract({new}, {old})"))
    return Inquiry(turns, f"by how much did the {series.name} move from {year - 1} to {year}?")


def _average(draw: Random, page: Page) -> Inquiry:
    series = draw.choice([*page.amounts, page.mentioned])
    year, new, old, turns = _two_years(draw, series)
    total = f"add({new}, {old})"
    turns += [("what is the total for both years?", total), ("and the average?", f"{total}, divide(#0, const_2)")]
    return Inquiry(turns, f"what was the average {series.name} of {year - 1} and {year}?")


def _ratio(draw: Random, page: Page) -> Inquiry:
    part, whole = draw.sample(page.amounts, 2)
    year = draw.choice(list(part.values))
    turns = [
        _look_up(draw, part, year),
        (f"and the {whole.name} in that year?", whole.values[year]),
        ("what is the ratio of the first to the second?", f"divide({part.values[year]}, {whole.values[year]})"),
    ]
    return Inquiry(turns, f"what was the ratio of {part.name} to {whole.name} in {year}?")


def _rescale(draw: Random, page: Page) -> Inquiry:
    series = draw.choice([*page.amounts, page.mentioned])
    year = draw.choice(list(series.values))
    turns = [
        _look_up(draw, series, year),
        ("how much is that in thousands?", f"multiply({series.values[year]}, const_1000)"),
    ]
    return Inquiry(turns, f"what was the {series.name} in {year}, in thousands?")


def _comparison(draw: Random, page: Page) -> Inquiry:
    series = draw.choice([*page.amounts, page.loss])
    year, new, old, turns = _two_years(draw, series)
    turns.append(("was the later figure higher?", f"greater({new}, {old})"))
    return Inquiry(turns, f"was the {series.name} higher in {year} than in {year - 1}?")


def _compounding(draw: Random, page: Page) -> Inquiry:
    series = draw.choice(page.amounts)
    year, new, old, _ = _two_years(draw, series)
    factor, span = f"divide({new}, {old})", f"{series.name} from {year - 1} to {year}"
    turns = [
        (f"what was the growth factor of {span}?", factor),
        ("and over two such years?", f"{factor}, exp(#0, const_2)"),
    ]
    return Inquiry(turns, f"what is the growth factor of {span}, compounded over two years?")


def _row_summary(draw: Random, page: Page) -> Inquiry:
    series = draw.choice([*page.amounts, page.loss])
    operation, word = draw.choice((("max", "highest"), ("min", "lowest"), ("sum", "total"), ("average", "average")))
    program = f"table_{operation}({series.name}, none)"
    turns = [_look_up(draw, series, max(series.values)), (f"and its {word} over all the years?", program)]
    return Inquiry(turns, f"what was the {word} {series.name} over all the years shown?")


_KINDS: dict[Callable[[Random, Page], Inquiry], int] = {
    _growth: 6,
    _swing: 2,
    _average: 2,
    _ratio: 2,
    _rescale: 1,
    _comparison: 1,
    _compounding: 1,
    _row_summary: 3,
}
