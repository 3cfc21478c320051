import pytest
from hypothesis import given
from hypothesis import strategies as st
from reports import cells

from finreason.documents.dates import mentions_in, split_period
from finreason.documents.facts import Passage, Place
from finreason.documents.fiscal import FiscalCalendar, Period
from finreason.documents.prose import sentence_items


@pytest.mark.parametrize(
    ("spellings", "last_month", "year", "month", "months"),
    [
        ("2023|FY23|FY 2023|2023A|Year ended December 31, 2023|12 Months Ended Dec. 31, 2023", 12, 2023, 12, 12),
        ("Q2 2023|2Q23|Q2'23|2023-Q2|second quarter of 2023|Three months ended June 30, 2023", 12, 2023, 6, 3),
        ("H1 2023|1H23|first half of 2023|6M 2023|Six months ended 30 June 2023|YTD June 2023", 12, 2023, 6, 6),
        ("TTM Q3 2023|Twelve months ended September 30, 2023", 12, 2023, 9, 12),
        ("2023-12-31|31.12.2023|12/31/23|As of December 30, 2023|January 2, 2024", 12, 2023, 12, 0),
        ("fiscal 2024|FY2023/24|2023-24|52 weeks ended March 30, 2024", 3, 2024, 3, 12),
        ("Q1 FY24|13 weeks ended July 1, 2023", 3, 2023, 6, 3),
        ("calendar 2023|CY23", 3, 2023, 12, 12),
    ],
)
def test_spellings_of_one_period_agree(spellings, last_month, year, month, months):
    for spelling in spellings.split("|"):
        mention, _ = split_period(spelling)
        assert FiscalCalendar(last_month).period(mention)[:2] == (12 * year + month, months), spelling


@pytest.mark.parametrize("name", ["4.5% notes due 2030", "2020-2022", "Revenue", "Level 3"])
def test_a_name_that_is_no_period_stays_whole(name):
    mention, rest = split_period(name)
    assert (mention.has_year, rest) == (False, name)


@given(st.integers(1, 12), st.integers(0, 1), st.integers(1990, 2040), st.integers(0, 3), st.sampled_from([3, 6, 12]))
def test_a_periods_name_is_read_as_that_period(last_month, offset, year, quarters, months):
    calendar = FiscalCalendar(last_month, offset)
    period = Period(calendar.year(year).end - 3 * quarters, months)
    [found] = mentions_in(calendar.name(period).lower())
    assert calendar.period(found.mention)[:2] == period[:2]


@pytest.mark.parametrize(
    ("header", "names"),
    [
        ("Item,2024-06-30,2024-03-31,2023-12-31", ["Q2 2024", "Q1 2024", "Q4 2023"]),
        ("Item,2024-06-30,2023-06-30,2022-06-30", ["fiscal 2024", "fiscal 2023", "fiscal 2022"]),
        ("Item,01/03/2024,01/02/2024,01/01/2024", ["March 2024", "February 2024", "January 2024"]),
        ("Item,Q1,Q2,2024", ["Q1 2024", "Q2 2024", "2024"]),
        (
            ',3 Months Ended,,9 Months Ended\nItem,"Jun. 29, 2024","Jul. 01, 2023","Jun. 29, 2024"',
            ["Q3 fiscal 2024", "Q3 fiscal 2023", "the 9 months to June 29, 2024"],
        ),
    ],
)
def test_a_columns_span_follows_from_its_header_and_its_neighbours(saved, header, names):
    assert [period for _, period, _ in cells(saved(f"{header}\nSales,1,2,3\n"))] == names


@pytest.mark.parametrize(
    ("sentence", "stated"),
    [
        ("Rent was $5 million and $4 million in 2024 and 2023, respectively.", [("5", 6, "2024"), ("4", 6, "2023")]),
        ("In 2024 sales rose 8% to $1.2 billion.", [("8%", 0, "2024"), ("1.2", 9, "2024")]),
        ("See Note 7 on the 4,820 employees at the end of 2023.", [("4820", 0, "2023")]),
        ("Interest income was $19.4 in 2023.", [("19.4", None, "2023")]),
    ],
)
def test_a_sentence_gives_its_amounts_their_scales_and_periods(sentence, stated):
    calendar = FiscalCalendar()
    found = [fact for item in sentence_items(Passage(sentence, Place()), calendar) for fact in item.facts]
    assert [(fact.number, fact.scale, calendar.name(fact.period)) for fact in found] == stated
