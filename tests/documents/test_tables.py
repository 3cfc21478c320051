"""Delimited files, text and Markdown."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st
from reports import cells, facts

from finreason.documents.reader import read_document
from finreason.documents.rows import MAX_COLUMNS, MAX_LINES, MAX_MB
from finreason.errors import InputError

CLEAN = "Item,2023,2022\nRevenue,1234.5,1100\nOther,-1234,0\nMargin,12%,9.5%\n"
FACTS = [
    ("Revenue", "2023", "1234.5"),
    ("Revenue", "2022", "1100"),
    ("Other", "2023", "-1234"),
    ("Other", "2022", "0"),
    ("Margin", "2023", "12%"),
    ("Margin", "2022", "9.5%"),
]
BODY = CLEAN.partition("\n")[2]


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        CLEAN.replace("1234.5", '"$1,234.50"').replace("1100", '"$ 1,100"'),
        *(CLEAN.replace("-1234", f'"{cell}"') for cell in ("(1,234)", "\u22121,234", "$(1,234)", "-$1,234", "1234-")),
        *(CLEAN.replace(",0", f",{dash}") for dash in ("-", "\u2013", "\u2014", "--", "$ -")),
        *(CLEAN.replace("1234.5", f"1234.5{mark}") for mark in ("*", "\u00b9", " (1)", "(a)", "[2]", "\u2020")),
        CLEAN.replace("Revenue", "Revenue (1)").replace("2023", "2023\u00b2") + "(1) Restated.\n",
        CLEAN.replace("12%", "12.0 %").replace("1100", "1.1E+03"),
        CLEAN.replace("1234.5", "1\u00a0234.5").replace("1100", "1'100"),
        f"Acme, Inc.\nIncome statement,,\n(in millions),,\n\n{CLEAN}",
        *(f"{title}\n{CLEAN}" for title in ("# Exported: 2023-01-04", "As of March 12, 2023", "31 May 2024")),
        f"Company:,Acme\nReport no.,17\n\n{CLEAN}",
        f",Year ended December 31,\n{CLEAN}",
        f"Item,2023,2022\n,$m,$m\n{BODY}",
        f"Item,2023,2022\n,(in millions),\n{BODY}",
        f"2023,2022\n{BODY}",
        *(f"Item,{a},{b}\n{BODY}" for a, b in [("FY2023", "FY 2022"), ("FY23", "FY22"), ("2023.0", "2022.0")]),
        *(f"Item,{a},{b}\n{BODY}" for a, b in [("31/12/2023", "31.12.2022"), ("2023-12-31", "Dec-22")]),
        ",,,,\n" + "".join(f",{line.replace(',', ',,', 1)},\n,,,,\n" for line in CLEAN.splitlines()),
        "Item,,2023,,,2022\nRevenue,$,1234.5,,$,1100\nOther,,(1234,),,-\nMargin,,12,%,,9.5%\n",
        "Item,Note,2023,2022\nRevenue,4,1234.5,1100\nOther,,-1234,0\nMargin,,12%,9.5%\n",
        ",Item,2023,2022\n0,Revenue,1234.5,1100\n1,Other,-1234,0\n2,Margin,12%,9.5%\n",
        CLEAN.replace("Other", "Item,2023,2022\nOther"),
        "Item;2023;2022\nRevenue;1.234,5;1.100\nOther;-1.234;0\nMargin;12 %;9,5 %\n",
        "sep=;\n" + CLEAN.replace(",", ";"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", " , "),
        CLEAN.replace("Revenue", "<b>Revenue</b>&nbsp;"),
        "2023,2022,Item\n1234.5,1100,Revenue\n-1234,0,Other\n12%,9.5%,Margin\n",
        f"Item,2023,2022\n,USD,-\n{BODY}",
        *(CLEAN.replace("\n", ending) for ending in ("\r\n", "\r")),
        *(CLEAN.replace("1100", "\u20ac1100").encode(encoding) for encoding in ("utf-8-sig", "utf-16", "cp1252")),
    ],
)
def test_a_csv_as_people_save_it_gives_the_clean_numbers(saved, content):
    assert cells(saved(content)) == FACTS


@pytest.mark.parametrize(
    "content",
    [
        "# Results\n\n| | 2023 | 2022 |\n|:--|--:|--:|\n| **Revenue** | $1,234.5 | 1,100 |\n| Other[^1] | (1,234) | \u2014 |\n| *Margin* | 12% | 9.5% |\n",  # noqa: E501
        "Item | 2023 | 2022\n-|-|-\nRevenue | 1234.5 | 1100\nOther | -1234 | -\nMargin | 12% | 9.5%\n",
        "Results\n            2023      2022\n------------------------\nRevenue   $ 1,234.5   1,100\nOther     (1,234)       -\nMargin       12%      9.5%\n",  # noqa: E501
        "            2023      2022\n\nRevenue   1,234.5   1,100\n\nOther     (1,234)       -\nMargin       12%      9.5%\n",  # noqa: E501
        "2023 2022\nRevenue $ 1,234.5 1,100\nOther (1,234) \u2014\nMargin 12% 9.5%\n",
        CLEAN.replace(",", "\t").removeprefix("Item"),
        CLEAN,
    ],
)
def test_a_table_in_text_gives_the_clean_numbers(saved, content):
    assert cells(saved(content, "report.txt")) == FACTS


def test_an_empty_cell_of_an_aligned_table_keeps_its_place(saved):
    text = "          2023    2022\nRevenue     10      20\nOther               30\n"
    assert cells(saved(text, "report.txt"))[-1] == ("Other", "2022", "30")


def test_each_table_keeps_its_own_header_and_scale(saved):
    text = "In millions\n\n|a|2023|\n|-|-|\n|Sales|5|\n\nIn thousands\n\n|b|2021|\n|-|-|\n|Debt|7|\n"
    path = saved(text, "report.md")
    assert cells(path) == [("Sales", "2023", "5"), ("Debt", "2021", "7")]
    assert [(fact.scale, item.place.table) for item, fact in facts(path)] == [(6, 1), (3, 2)]


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("Item,2023,2022\nStaff,2010,2011\nSales,5,6", [("Staff", "2023", "2010"), ("Staff", "2022", "2011")]),
        ("Item,2023\nSales,5\nStaff,2010", [("Sales", "2023", "5"), ("Staff", "2023", "2010")]),
        ("Item,2023,2022\nGoodwill,n/a,n/a\nSales,n/a,6", [("Sales", "2022", "6")]),
        ("Year,Sales\n2023,5\n2022,6", [("Sales", "2023", "5"), ("Sales", "2022", "6")]),
        ("Date,Sales\n45291,5", [("Sales", "2023", "5")]),
        ("Item,Year,Value\nSales,2023,5", [("Sales, Value", "2023", "5")]),
        (",2023,,2022,\n,Q1,Q2,Q1,Q2\nSales,1,2,3,4", [("Sales", "Q1 2023", "1"), ("Sales", "Q2 2023", "2")]),
        ("Item,2023 budget,2023\nSales,1,2", [("Sales, budget", "2023", "1"), ("Sales", "2023", "2")]),
        ("Item,2023\nEast:\nSales,1\nWest:\nSales,2", [("Sales, East", "2023", "1"), ("Sales, West", "2023", "2")]),
        ("Item,2023,,Item,2022\nSales,1,,Debt,2", [("Sales", "2023", "1"), ("Debt", "2022", "2")]),
    ],
)
def test_other_layouts_keep_each_number_with_its_name_and_period(saved, content, expected):
    assert cells(saved(content))[: len(expected)] == expected


@pytest.mark.parametrize(
    ("title", "row", "scale", "currency"),
    [
        ("", "Sales,5", None, None),
        ("(in thousands)", "Sales,5", 3, None),
        ("EUR m", "Sales,5", 6, "EUR"),
        ("$ in millions", "Sales,1.2B", 9, "$"),
        ("", "Sales (\u00a3000),5", 3, "GBP"),
        ("In millions except per share", "Diluted earnings per share,1.25", 0, None),
        ("In millions", "Margin,12%", 0, None),
    ],
)
def test_a_number_has_the_nearest_units(saved, title, row, scale, currency):
    [(_, fact)] = facts(saved(f"{title}\nItem,2023\n{row}\n"))
    assert (fact.scale, fact.currency) == (scale, currency)


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.csv", "Item;2023\nSales;1.234", "line 2: '1.234' could be 1.234 or 1234"),
        ("a.csv", "Item;2023;2022\nSales;1,5;2.5", "decimal point, but '1,5'"),
        ("a.csv", "Item,2023,2022\nSales,1,234.5,1100\nCost,1,2", "line 2: '1100' is in a column that the header"),
        ("a.csv", 'Item,2023\nSales,"1,23,4"', "'1,23,4' is not a number"),
        ("a.csv", 'Item,2023\n"Sales,5\nCost,6\n', "line 2: a quotation mark is not closed"),
        ("a.csv", "", "holds no number"),
        ("a.csv", b"\x89PNG\0\0\x01\x81", "not text"),
        ("a.docx", "PK", "save it as PDF"),
        ("a.json", "[{}, {}]", "holds 2 records"),
        ("a.json", "{}", "table: Field required"),
        pytest.param("a.csv", " " * ((MAX_MB << 20) + 1), "limit of 50 MB", id="large"),
        pytest.param("a.csv", "a,1\n" * (MAX_LINES + 1), "limit of 1,000,000 lines", id="long"),
        pytest.param("a.csv", "a" + ",1" * MAX_COLUMNS, "limit of 1,000 columns", id="wide"),
        pytest.param("a.csv", ("a" + ",1" * 100 + "\n") * 50_000, "limit of 1,000,000 numbers", id="many"),
    ],
)
def test_a_fault_names_the_file_and_the_cause(saved, name, content, cause):
    with pytest.raises(InputError, match=name) as error:
        read_document(saved(content, name))
    assert cause in str(error.value)


@pytest.mark.parametrize(
    ("name", "content", "fault"),
    [
        ("a.csv", "Item,2023\nSales,5\n\nItem,2022\nCash,1\nDebt,1,234\n", "line 6: '234' is in a column"),
        ("a.csv", 'Item,2023\nSales,5\nDebt,"1,23,4"\n', "line 3: '1,23,4' is not a number"),
        ("a.txt", "2023 2022 2021\nSales 5 2 3\nDebt 4 5\n", "line 3: cannot tell which columns"),
    ],
)
def test_a_part_that_cannot_be_read_is_named_and_the_rest_is_kept(saved, name, content, fault):
    document = read_document(saved(content, name))
    assert [item.name for item in document.items] == ["Sales"]
    assert document.faults[0].startswith(fault)


@pytest.mark.parametrize("row", ["1,410;912", "1.410;912", "$1,410;$1,100"])
def test_a_thousands_mark_is_known_by_its_neighbour_or_its_sign(saved, row):
    assert cells(saved(f"Item;2023;2022\nSales;{row}"))[0][2] == "1410"


def test_the_decimal_mark_can_be_given(saved):
    path = saved("Item;2023\nSales;1.234")
    assert [cells(path, decimal=mark)[0][2] for mark in ("point", "comma")] == ["1.234", "1234"]


def test_a_record_in_the_datasets_spelling_gives_the_clean_numbers(saved):
    table = [["", "2023", "2022"], ["Revenue", "$ 1234.5", "$ 1100"], ["Other", "-1234 ( 1234 )", "0"]]
    record = {"table": [*table, ["Margin", "12% ( 12 % )", "9.5% ( 9.5 % )"]], "qa": {"exe_ans": 1}}
    assert cells(saved(json.dumps([record]), "record.json")) == FACTS


@given(st.decimals(-(10**9), 10**9, places=2), st.sampled_from([",.", ".,", " ,", "'."]), st.booleans())
def test_any_amount_survives_its_local_spelling(tmp_path_factory, amount, marks, brackets):
    text = f"{abs(amount):,.2f}".translate(str.maketrans(",.", marks))
    text = text if amount >= 0 else f"({text})" if brackets else f"-{text}"
    path = tmp_path_factory.getbasetemp() / "amount.csv"
    path.write_text(f"Item;Amount\nFirst;0\nSales;{text}\n")
    assert float(cells(path)[1][2]) == float(amount)


@given(st.text(',;|\t\n" -(.%$a20', max_size=60), st.sampled_from(["a.csv", "a.md"]))
def test_any_text_is_read_or_refused(tmp_path_factory, text, name):
    path = tmp_path_factory.getbasetemp() / name
    path.write_text(f"Item,2023\n{text}")
    try:
        assert all(float(fact.number.rstrip("%")) < float("inf") for _, fact in facts(path))
    except InputError as error:
        assert name in str(error)
