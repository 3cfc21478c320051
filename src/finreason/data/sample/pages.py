"""Invented report pages, lower-cased and spaced as the official ones are."""

from dataclasses import dataclass
from random import Random

_ITEMS = (
    "net sales",
    "cost of sales",
    "operating profit",
    "interest expense",
    "capital expenditures",
    "free cash flow",
    "inventories",
    "accounts receivable",
    "long-term debt",
    "goodwill",
    "deferred revenue",
    "pension obligations",
    "income taxes paid",
    "service revenue",
)
_LOSSES = ("currency translation", "other income", "hedging result")
_RATES = ("gross margin", "effective tax rate", "discount rate")
_MENTIONED = ("rent expense", "advertising expense", "research spending", "warranty cost", "amortization expense")
_SENTENCES = (
    "{name} was $ {new} million in {year} and $ {old} million in {before} .",
    "{name} totaled $ {new} million and $ {old} million in {year} and {before} , respectively .",
    "in {year} we recorded {name} of $ {new} million , compared with $ {old} million in {before} .",
)
_ASIDES = (
    "we operate {n} facilities and lease most of them .",
    "see note {n} to the consolidated financial statements .",
    "no customer accounted for more than {n}% ( {n} % ) of orders .",
    "our credit agreement has a remaining term of {n} months .",
)


@dataclass(frozen=True)
class Series:
    """One quantity over time. `values` holds literals by year, the latest first."""

    name: str
    values: dict[int, str]


@dataclass(frozen=True)
class Page:
    filename: str
    pre_text: list[str]
    post_text: list[str]
    table: list[list[str]]
    years_are_columns: bool
    amounts: list[Series]  # in the table, and positive
    loss: Series  # in the table, with negatives
    rate: Series  # in the table, in percent
    mentioned: Series  # in the text only


def invent_page(draw: Random, number: int) -> Page:
    year = draw.randint(2003, 2019)
    years = list(range(year, year - draw.randint(2, 4), -1))
    decimals = draw.choice((0, 0, 1))
    amounts = [_amounts(draw, name, years, decimals) for name in draw.sample(_ITEMS, draw.randint(2, 5))]
    loss = Series(draw.choice(_LOSSES), {y: str(draw.choice((-1, -1, 1)) * draw.randint(3, 95)) for y in years})
    rate = Series(draw.choice(_RATES), {y: f"{draw.uniform(3, 45):.1f}%" for y in years})
    mentioned = _amounts(draw, draw.choice(_MENTIONED), years[:2], 1)

    rows = [*amounts, loss, rate]
    draw.shuffle(rows)
    columns = years if draw.random() < 0.7 else years[::-1]
    table = [[draw.choice(("", "( in millions )", "year ended december 31")), *map(str, columns)]]
    table += [[row.name, *(_cell(row.values[y], dollars=row is rows[0]) for y in columns)] for row in rows]
    years_are_columns = draw.random() < 0.8
    if not years_are_columns:
        table = [list(column) for column in zip(*table, strict=True)]

    new, old = mentioned.values.values()
    sentences = [draw.choice(_SENTENCES).format(name=mentioned.name, new=new, old=old, year=year, before=year - 1)]
    sentences += [aside.format(n=draw.randint(11, 40)) for aside in draw.sample(_ASIDES, draw.randint(1, 3))]
    draw.shuffle(sentences)
    cut = draw.randrange(len(sentences))
    return Page(
        filename=f"SAMPLE/{year}/page_{number}.pdf",
        pre_text=[*sentences[:cut], "the table below gives selected figures , in millions of dollars ."],
        post_text=sentences[cut:],
        table=table,
        years_are_columns=years_are_columns,
        amounts=amounts,
        loss=loss,
        rate=rate,
        mentioned=mentioned,
    )


def _amounts(draw: Random, name: str, years: list[int], decimals: int) -> Series:
    size = draw.choice((60, 400, 2500)) * draw.uniform(1, 3)
    return Series(name, {year: f"{size * draw.uniform(0.7, 1.3):.{decimals}f}" for year in years})


def _cell(literal: str, dollars: bool) -> str:
    if literal.endswith("%"):
        return f"{literal} ( {literal[:-1]} % )"
    if literal.startswith("-"):
        literal = f"{literal} ( {literal[1:]} )"
    return f"$ {literal}" if dollars else literal
