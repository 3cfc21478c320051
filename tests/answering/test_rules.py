"""Questions on one invented company, with values worked out apart from the rules."""

import pytest
from hypothesis import given
from hypothesis import strategies as st
from reports import MODEL, last_answer

from finreason.answering.display import display
from finreason.pointer.confidence import CONFIDENT
from finreason.program.execute import execute
from finreason.program.syntax import parse

REPORT = """# Alder Mills Inc.

## Consolidated Statements of Income

In millions of dollars, except per share data

| | 2024 | 2023 | 2022 |
|---|---|---|---|
| Net sales | 900 | 800 | 625 |
| Cost of sales | (540) | (500) | (400) |
| Operating income (loss) | 120 | (40) | 50 |
| Interest expense | (10) | (8) | (8) |
| Net income | 90 | 20 | 30 |
| Diluted earnings per share | 1.80 | 0.40 | 0.60 |

## Consolidated Balance Sheets

In millions of dollars

| | December 31, 2024 | December 31, 2023 |
|---|---|---|
| Inventories | 100 | 80 |
| Total current assets | 300 | 260 |
| Total assets | 1,000 | 800 |
| Commercial paper | 7 | 5 |
| Current portion of long-term debt | 50 | 40 |
| Total current liabilities | 200 | 130 |
| Long-term debt | 243 | 200 |
| Total shareholders' equity | 500 | 400 |

## Consolidated Statements of Cash Flows

In millions of dollars

| | 2024 | 2023 |
|---|---|---|
| Depreciation and amortization | 30 | 25 |
| Inventories | (20) | (6) |
| Net cash provided by operating activities | 150 | 70 |
| Purchases of property, plant and equipment | (60) | (45) |

Net sales by region, in millions of dollars:

| | 2024 | 2023 |
|---|---|---|
| Americas | 600 | 560 |
| Europe | 300 | 240 |
| Total | 900 | 800 |

The company has approximately 310 employees.
Advertising expense was $4,500 thousand in 2024. Rent was $12 million and $11 million in 2024 and 2023, respectively.
"""
QUARTERS = "Item,Q1 2024,Q2 2024,Q3 2024,Q4 2024,Q1 2025\nRevenue,10,30,20,40,15\nTotal assets,1,2,3,4,5\n"
RESTATED = "Item,2022 As reported,2022 As restated,2023\nRevenue,590,575,640\n"
YEAR_TO_DATE = "Management accounts - May 2025\nItem,Month,Year to date\nRevenue,842,3975\n"
MONTHS = "Month,Revenue\n2023-04-01,1\n2023-05-01,2\n2023-06-01,3\n"
LEDGER = "Date,Customer,Revenue\n2025-01-14,Acorn,5\n2025-01-20,Bolt,4\n2025-02-03,Acorn,6\n2025-02-09,Acorn,1\n"
ADJUSTED = "Non-GAAP reconciliation\nItem,2024\nNet income,3\nEBITDA,5\nAdjusted EBITDA,7\n"
CUBE = "Region,Product,Revenue\nJapan,Hardware,1\nJapan,Software,2\nFrance,Hardware,4\nFrance,Software,8\n"
LONG = "Company,Scenario,Item,Year,Value\n" + "".join(
    f"{company},{scenario},Revenue,2024,{value}\n"
    for company, scenario, value in [("Alder", "Actual", 5), ("Alder", "Budget", 6), ("Birch", "Actual", 7)]
)


@pytest.fixture
def report(saved):
    return saved(REPORT, "report.md")


@pytest.mark.parametrize(
    ("questions", "value"),
    [
        ("What was Alder's revenue in FY24?", 900),
        ("COGS in 2023?", 500),
        ("What was capex in 2024, in USD billions?", 0.06),
        ("What were inventories at the end of 2024?", 100),
        ("What was EPS in 2023?", 0.4),
        ("What was revenue in Europe in 2023?", 240),
        ("What was rent in 2023?", 11),
        ("What was the headcount in 2024?", 310),
        ("How much long-term debt was due within 12 months at the end of 2023?", 40),
        ("What was total debt in 2024?", 243 + 7 + 50),
        ("What was long-term debt including its current portion in 2024?", 293),
        ("What is revenue minus cost of sales in 2024?", 360),
        ("What was advertising expense as a percentage of sales in 2024?", 4.5 / 900),
        ("What share of 2024 revenue came from Europe?", 1 / 3),
        ("What was the gross margin in 2024?", 0.4),
        ("What was EBITDA in 2024?", 150),
        ("What was free cash flow in 2023?", 25),
        ("What was the current ratio in 2023?", 2),
        ("What was the return on equity in 2024?", 90 / 450),
        ("What was the return on equity in 2024, using year-end equity?", 90 / 500),
        ("What was ROA in 2024? ROA is defined as operating income / total assets.", 0.12),
        ("What was DIO in 2024?", 365 * 90 / 540),
        ("What was the interest coverage in 2024?", 12),
        ("By what percentage did sales grow in 2024?", 0.125),
        ("What was the percentage change in operating income from 2023 to 2024?", 4),
        ("What was the change in gross margin from 2023 to 2024, in basis points?", 250),
        ("What was the revenue CAGR from 2022 to 2024?", 0.2),
        ("What was total net income over 2022-2024?", 140),
        ("What was the average net margin over the last three years?", (0.1 + 0.025 + 0.048) / 3),
        ("What was total revenue for the three years ended 2024?", 2325),
        ("In which year was net income lowest?", 2023),
        ("Was net income higher in 2023 than in 2022?", "no"),
        ("What was net income in 2024? // As a percentage of sales?", 0.1),
        ("What was net income in 2024? // How does that compare with last year, in percent?", 3.5),
        ("What were Americas and Europe sales combined in 2023?", 800),
        ("What was EPS in 2024, in cents?", 180),
        ("What was revenue in Europe in 2024? // And in the Americas? // And the year before?", 560),
        ("What was revenue in 2024? // And in 2023? // What was the change in revenue over the year?", 100),
        ("What was the change in sales from 2023 to 2024? // What is that change over the 2023 value?", 0.125),
        ("What was the change in sales from 2023 to 2024? // And in net income?", 70),
        ("What was the change in sales from 2023 to 2024? // And what was net income in 2023?", 20),
        ("What was the change in sales from 2022 to 2024? // And the change in net income in the same period?", 60),
        ("What was capex in 2024? // What was EBITDA? // What is their sum? // And the average?", 105),
    ],
)
def test_the_rules_answer_exactly_and_their_program_gives_the_value(report, questions, value):
    answer = last_answer(report, questions)
    assert (answer.value, answer.answered_by) == (pytest.approx(value, abs=1e-5), "rules")
    assert parse(answer.program) == answer.program or execute(parse(answer.program), []) == answer.value


@pytest.mark.parametrize(
    ("question", "cause"),
    [
        ("What was revenue in Q3 2024?", "has no figure for Q3 2024"),
        ("What was revenue in 2019?", "The nearest periods are 2022; 2023; 2024"),
        ("What was revenue in Japan in 2024?", 'does not mention "japan". The nearest rows are "Net sales"'),
        ("What was Birch's revenue in 2024?", 'does not mention "birch"'),
        ("What was budgeted revenue in 2024?", "budget"),
        ("What was adjusted EBITDA in 2024?", "adjusted"),
        ("What was net income in Europe in 2024?", "No row matches"),
        ("What was the current ratio in 2022?", "current ratio = current assets / current liabilities"),
        ("How many units were sold in Europe in 2024?", "units"),
        ("What was the headcount in 2023?", "has no figure for 2023"),
        ("In which year did net income fall?", "only the period of a highest"),
        ("What was the return on average equity in 2023?", "average"),
        ("What was revenue in 2024, in euros?", "gives no exchange rate"),
        ("What was the CAGR of operating income from 2023 to 2024?", "needs two positive numbers"),
    ],
)
def test_a_number_is_withheld_unless_it_accounts_for_the_whole_question(report, question, cause):
    answer = last_answer(report, question)
    assert answer.value is None
    assert cause in answer.note


@pytest.mark.parametrize(
    ("content", "question", "value"),
    [
        (QUARTERS, "What was revenue in 2024?", 100),
        (QUARTERS, "What was revenue in H2 2024?", 60),
        (QUARTERS, "What was TTM revenue at Q1 2025?", 105),
        (QUARTERS, "What were total assets in 2024?", 4),
        (QUARTERS, "What was revenue in 2025?", None),
        (QUARTERS, "What was the year-over-year growth of revenue in Q1 2025?", 0.5),
        (QUARTERS, "What was the quarter-on-quarter change in revenue in Q1 2025?", -25),
        (QUARTERS, "Which quarter of 2024 had the lowest revenue?", "Q1 2024"),
        (LONG, "What was Alder's revenue in 2024?", 5),
        (LONG, "What was Alder's budgeted revenue in 2024?", 6),
        (LONG, "What was Alder's revenue in 2024? // And the budget?", 6),
        (LONG, "How much was Alder's 2024 revenue under budget?", 1),
        (RESTATED, "What was revenue in 2022?", 575),
        (RESTATED, "What was revenue in 2022, as previously reported?", 590),
        (RESTATED, "What was revenue growth in 2023?", 640 / 575 - 1),
        (YEAR_TO_DATE, "What was revenue in May 2025?", 842),
        (YEAR_TO_DATE, "What was YTD revenue in May 2025?", 3975),
        (YEAR_TO_DATE, "What was revenue in FY2025?", None),
        (YEAR_TO_DATE, "What is the annual revenue?", None),
        (f"Financial year ends 31 March.\n{MONTHS}", "What was revenue in Q1 FY2024?", 6),
        (ADJUSTED, "Adj. EBITDA in 2024?", 7),
        (ADJUSTED, "What was adjusted net income in 2024?", None),
        (CUBE, "Revenue from hardware in Japan? // And software?", 2),
        (CUBE, "Revenue from hardware in Japan? // And in France?", 4),
        (LEDGER, "What was Acorn's total revenue?", 12),
        (LEDGER, "What was revenue in January 2025?", 9),
        ("Ticker,Company,Year,Sales\nKLD,Kelder Corp,2024,5\nMSN,Marston Inc,2024,7\n", "MSN sales in 2024?", 7),
        (",Group,Company\n,2024,2024\nRevenue,9,2\n", "What was revenue in 2024?", 9),
        ("Item,2024 RMB,2025 RMB,2025 US$\nRevenue,70,77,11\n", "What was revenue growth in 2025?", 0.1),
        ("Item,2024\nRevenue,9\nTotal income,10\nProfit after tax,2\n", "What was net income?", 2),
        ("In millions except per share\nItem,2024\nAFFO,120\n", "What was AFFO per share?", None),
        ("Item,2024\nStores,120\n", "How many stores were added in 2024?", None),
        ("Item,2024\nExpense ratio,30%\n", "What was the combined ratio in 2024?", None),
        ("We recorded a net loss of $54 million in 2025.", "What was net income in 2025?", -54),
        (MONTHS, "What was revenue in Q2 2023?", 6),
        ("Fiscal 2024 ended on 1 February 2025.\nItem,2025-02-01,2024-02-03\nSales,9,8\n", "Sales in FY2024?", 9),
        ("Item,2020,2023,2024\nNet income,1,3,2\n", "In which year was net income lowest?", 2020),
        ("Item,2024A,2025E\nRevenue,5,6\n", "Revenue in 2025?", 6),
        ("Item,2024A,2025E\nRevenue,5,6\n", "What was revenue in 2025?", None),
        ("Code,Account,Debit,Credit\n4000,Sales,,152\n6000,Wages,27,\n", "What were sales?", 152),
        ("Item,2024\nRevenue,10\nCost of sales,(6)\nRent,(1)\nOperating profit,3\n", "Rent / revenue?", 0.1),
        ("A$m,2024\nRevenue,$10\n", "What was revenue in 2024, in USD?", None),
        ("Item,2022,2023\nFund return,5%,-2%\n", "What was the cumulative fund return from 2022 to 2023?", None),
        (LONG, "What was Birch's budgeted revenue in 2024?", None),
        (LONG, "What was revenue in 2024?", None),
        (LONG.replace("Alder", "Alder Inc."), "What was revenue in 2024?", None),
        ("2024,Alder Inc.,Birch Inc.\nRevenue,5,7\n", "What was revenue in 2024?", None),
        ("Item,2024,2023\nRevenue,1.21B,987.4M\n", "What was revenue growth in 2024?", 1210 / 987.4 - 1),
        ("Item,2024\nRevenue,$9\nDebt,\u20ac3\n", "What is debt divided by revenue?", None),
        ("Item,2024\nOpen claims beginning balance,5\nOpen claims,7\n", "Open claims at the end of 2024?", 7),
    ],
)
def test_periods_qualifiers_and_units_are_respected(saved, content, question, value):
    assert last_answer(saved(content), question).value == pytest.approx(value, abs=1e-5)


@pytest.mark.parametrize(
    ("row", "asked"),
    [
        ("Gross written premiums", "net written premiums"),
        ("Net debt", "gross debt"),
        ("Dividends paid", "dividends received"),
        ("Dividends paid", "the dividend per share"),
        ("Term loan B", "term loan A"),
        ("Net interest income", "interest income"),
        ("Finance costs", "net finance costs"),
        ("Underlying EBITDA", "underlying NPAT"),
        ("Receivables 31-60 days", "receivables over 60 days"),
    ],
)
def test_a_similar_row_does_not_stand_in(saved, row, asked):
    path = saved(f"Results\nItem,2024,2023\nRevenue,900,800\n{row},70,60\n")
    assert [last_answer(path, f"What was {name} in 2024?").value for name in (row, asked)] == [70, None]


def test_an_answer_shows_its_definition_its_places_and_who_answered(report):
    shown = display(last_answer(report, "What was free cash flow in 2024?"))
    for part in (
        "90 million    by the rules",
        "free cash flow = operating cash flow - capital expenditures",
        "= 150 - 60",
        '"Consolidated Statements of Cash Flows", row "Purchases of property, plant and equipment", column "2024"',
    ):
        assert part in shown


def test_a_swing_from_a_loss_says_so(report):
    assert "base is negative" in last_answer(report, "What was operating income growth in 2024?").note


def test_a_loose_match_is_less_certain_than_a_line_of_the_statements(saved):
    path = saved("Item,2024\nRevenue,9\nTravel costs of senior regional staff,3\nTravel costs of visiting clients,2\n")
    exact, loose = (last_answer(path, f"{item} in 2024?") for item in ("Revenue", "Staff travel"))
    assert loose.value == 3
    assert loose.confidence < exact.confidence > CONFIDENT


PIECES = (
    "revenue|net income|gross margin|total assets|Europe|growth|average|sum|of|in|from|to|and|2023|2024|Q1|that|(|)|/"
    "|+|*|0|100|%|as a percentage of|CAGR|which year|highest|per|in billions|over|since|YTD|last 3 years|defined as|?"
)


@pytest.fixture(scope="module")
def dialogue(tmp_path_factory):
    (path := tmp_path_factory.mktemp("rules") / "report.md").write_text(REPORT)
    return MODEL.open(path)


@given(st.lists(st.lists(st.sampled_from(PIECES.split("|")), min_size=1, max_size=8), min_size=1, max_size=3))
def test_any_question_gets_a_reason_or_numbers_from_the_report(dialogue, questions):
    dialogue.start_afresh()
    for pieces in questions:
        answer = dialogue.ask(" ".join(pieces))
        assert display(answer).strip()
        assert answer.note if answer.value is None else answer.program or answer.sources
        cited = (source.number.lstrip("-") for source in answer.sources if source.row)
        assert all(number in REPORT.replace(",", "") for number in cited)
