"""PDF, HTML, XBRL and workbooks."""

import json
from datetime import date

import pytest
from fpdf import FPDF
from openpyxl import Workbook
from reports import cells, facts, last_answer

from finreason.documents.facts import Place
from finreason.documents.reader import read_document
from finreason.documents.rows import MAX_PAGES
from finreason.errors import InputError

TITLE = "Consolidated Statements of Operations"
ROWS = [("Revenue", "$ 1,234.5", "$ 1,100.0"), ("Cost of sales", "(740.7)", "(682.0)"), ("Restructuring", "", "12.4")]
FACTS = [
    ("Revenue", "fiscal 2024", "1234.5"),
    ("Revenue", "fiscal 2023", "1100"),
    ("Cost of sales", "fiscal 2024", "-740.7"),
    ("Cost of sales", "fiscal 2023", "-682"),
    ("Restructuring", "fiscal 2023", "12.4"),
]


def new_pdf():
    pdf = FPDF()
    pdf.set_font("helvetica", size=10)
    pdf.add_page()
    return pdf


def print_table(pdf, title, rows):
    for line in (title, "(In millions)"):
        pdf.cell(0, 5, line, new_x="LMARGIN", new_y="NEXT")
    pdf.set_x(pdf.l_margin + 100)
    pdf.cell(60, 5, "Year ended June 30,", align="C", new_x="LMARGIN", new_y="NEXT")
    for name, *numbers in [("", "2024", "2023"), *rows]:
        pdf.cell(100, 5, name)
        for number in numbers:
            pdf.cell(30, 5, number, align="R")
        pdf.ln()


def test_a_pdf_gives_typed_facts_with_their_page(saved):
    pdf = new_pdf()
    pdf.multi_cell(0, 5, "The company had 4,820 employees as of June 30, 2024.")
    pdf.add_page()
    print_table(pdf, TITLE, ROWS)
    path = saved(bytes(pdf.output()), "report.pdf")
    assert cells(path) == FACTS
    assert {(item.place, fact.scale) for item, fact in facts(path)} == {(Place(page=2, title=TITLE), 6)}
    answer = last_answer(path, "How many employees were there in 2024?")
    assert (answer.value, answer.sources[0].page) == (4820, 1)


def test_a_primary_statement_comes_before_a_note(saved):
    pdf = new_pdf()
    print_table(pdf, "Results of the business that was sold", [("Revenue", "70.0", "60.0"), ROWS[2]])
    pdf.add_page()
    print_table(pdf, TITLE, ROWS)
    answer = last_answer(saved(bytes(pdf.output()), "report.pdf"), "What was revenue in FY2024?")
    assert (answer.value, answer.scale, answer.sources[0].page) == (1234.5, "millions", 2)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda pdf: pdf.rect(10, 10, 100, 100), "holds no text, as a scan does"),
        (lambda pdf: (print_table(pdf, TITLE, ROWS), pdf.set_encryption("a", "b")), "is locked with a password"),
        (lambda pdf: [pdf.add_page() for _ in range(MAX_PAGES)], "holds more than the limit of 600 pages"),
    ],
)
def test_a_pdf_that_cannot_be_read_is_refused_with_the_cause(saved, change, cause):
    change(pdf := new_pdf())
    with pytest.raises(InputError, match=rf"report\.pdf: {cause}"):
        read_document(saved(bytes(pdf.output()), "report.pdf"))


@pytest.mark.parametrize(("name", "cause"), [("a.pdf", "not a PDF"), ("a.xlsx", "not an XLSX workbook")])
def test_a_damaged_file_is_named(saved, name, cause):
    with pytest.raises(InputError, match=f"{name}: {cause}"):
        read_document(saved("%PDF-1 Item,2023", name))


def html_table():
    rows = "".join(f"<tr><td>{name}<sup>1</sup></td><td>{new}</td><td>{old}</td></tr>" for name, new, old in ROWS)
    header = "<tr><th rowspan=2></th><th colspan=2>Year ended June 30,</th></tr><tr><th>2024</th><th>2023</th></tr>"
    return f"<p>{TITLE}</p><p>(In millions)</p><table>{header}{rows}</table>"


@pytest.mark.parametrize("name", ["report.html", "report.md"])
def test_an_html_table_gives_typed_facts(saved, name):
    assert cells(saved(html_table(), name)) == FACTS


def test_a_page_fetches_nothing_and_hidden_text_is_not_read(saved):
    other = saved("Goodwill was $77 million in 2024.", "other.txt")
    page = (
        f'<!DOCTYPE html [<!ENTITY other SYSTEM "{other.as_uri()}">]><p>&other;</p><iframe src="{other.as_uri()}">'
        f'</iframe><script>var rent = 77</script><p style="display:none">Rent was $77.</p>{html_table()}'
    )
    document = read_document(saved(page, "report.html"))
    assert len(document.items) == len(ROWS)
    assert not any("77" in passage.text.replace(other.as_uri(), "") for passage in document.sentences)


def test_inline_xbrl_gives_concepts_members_signs_and_scales(saved):
    period = "<xbrli:startDate>2023-07-01</xbrli:startDate><xbrli:endDate>2024-06-30</xbrli:endDate>"
    member = "<xbrldi:explicitMember>acme:EuropeMember</xbrldi:explicitMember>"
    tagged = [("Revenues", "all", "", "1,234.5"), ("Revenues", "part", "", "400"), ("NetIncomeLoss", "all", "-", "7")]
    page = (
        f'<ix:header><xbrli:context id="all">{period}</xbrli:context>'
        f'<xbrli:context id="part">{member}{period}</xbrli:context>'
        '<xbrli:unit id="usd"><xbrli:measure>iso4217:USD</xbrli:measure></xbrli:unit></ix:header>'
    ) + "".join(
        f'<p><ix:nonFraction name="us-gaap:{tag}" contextRef="{context}" unitRef="usd" scale="6" sign="{sign}">'
        f"{text}</ix:nonFraction></p>"
        for tag, context, sign, text in tagged
    )
    path = saved(page, "report.htm")
    answers = [last_answer(path, f"{item} in fiscal 2024?") for item in ("Sales", "Sales in Europe", "Net income")]
    assert [(answer.value, answer.scale) for answer in answers] == [(own, "millions") for own in (1234.5, 400, -7)]


def test_company_facts_take_the_last_filed_figure_and_each_facts_own_year(saved):
    def reported(start, end, value, filed, fiscal_year):
        return {"start": start, "end": end, "val": value, "filed": filed, "fy": fiscal_year, "fp": "FY"}

    revenues = [
        reported("2022-10-01", "2023-09-30", 90, "2024-11-01", 2024),
        reported("2022-10-01", "2023-09-30", 80, "2023-11-01", 2023),
        reported("2023-10-01", "2024-09-30", 100, "2024-11-01", 2024),
        reported("2023-10-01", "2024-06-30", 70, "2024-08-01", 2024) | {"fp": "Q3"},
    ]
    content = {"entityName": "Acme Inc.", "facts": {"us-gaap": {"Revenues": {"units": {"USD": revenues}}}}}
    path = saved(json.dumps(content), "facts.json")
    periods = ("fiscal 2023", "fiscal 2024", "Q4 2024", "2022")
    assert [last_answer(path, f"What were Acme's sales in {own}?").value for own in periods] == [90, 100, 30, None]


def test_a_workbook_gives_its_visible_sheets_and_names_a_formula_without_a_result(tmp_path):
    book, path = Workbook(), tmp_path / "report.xlsx"
    book.active.title = "P&L"
    header = [["In thousands"], [], [None, "Year ended"], [None, date(2023, 12, 31), 2022]]
    for row in [*header, ["Revenue", 1234.5, "1,100"], ["Other", 0.1 - 0.005, "=1+1"]]:
        book.active.append([None, *row])
    book.active.merge_cells("C3:D3")
    book.create_sheet().sheet_state = "hidden"
    book.worksheets[1].append(["Revenue", 1, 2])
    book.save(path)
    assert cells(path) == [("Revenue", "2023", "1234.5"), ("Revenue", "2022", "1100"), ("Other", "2023", "0.095")]
    assert {(item.place.sheet, fact.scale) for item, fact in facts(path)} == {("P&L", 3)}
    assert "cell D6: a formula has no saved result" in read_document(path).faults[0]


def test_a_quarter_and_a_year_come_from_their_own_sheets(tmp_path):
    book, path = Workbook(), tmp_path / "report.xlsx"
    book.active.title = "Income-Annual"
    for row in (["Year Ending", date(2024, 12, 31), date(2023, 12, 31)], ["Revenue", 912, 804]):
        book.active.append(row)
    for row in (["Quarter Ended", date(2024, 12, 31), date(2024, 9, 30)], ["Revenue", 262, 238]):
        (book.worksheets[1] if book.worksheets[1:] else book.create_sheet("Income-Quarterly")).append(row)
    book.save(path)
    answers = [last_answer(path, f"What was revenue in {period}?") for period in ("2024", "Q4 2024")]
    assert [(own.value, own.sources[0].sheet) for own in answers] == [(912, "Income-Annual"), (262, "Income-Quarterly")]


def test_a_workbook_with_a_far_cell_is_refused_before_it_is_read(tmp_path):
    book = Workbook()
    book.active["A1"] = book.active["XFD1000000"] = 1
    book.save(tmp_path / "report.xlsx")
    with pytest.raises(InputError, match="limit of 10,000,000 cells"):
        read_document(tmp_path / "report.xlsx")
