"""On the cases and filings of `../shared`."""

import csv
import io
import re

import pytest
from reports import MODEL, last_answer

from tools.ask.outcomes import finance_bench, labelled, on_reports

RESAVED = {
    "as it is": str.encode,
    "UTF-16": lambda text: text.encode("utf-16"),
    "Windows": lambda text: text.replace("\n", "\r\n").encode("cp1252"),
    "capitals": lambda text: text.upper().encode(),
    "small letters": lambda text: text.lower().encode(),
    "a title": lambda text: f"Figures for the board\n\n{text}".encode(),
}


def cases(shared):
    for line in (shared / "cases/ask/README.md").read_text().splitlines():
        if (cells := [cell.strip() for cell in line.split("|")])[5:] and cells[2].startswith("`"):
            number = re.match(r"-?[\d.]+", cells[4])
            yield shared / "cases/ask" / cells[2].strip("`"), cells[3], number and float(number[0])


def copies(path):
    """Only a table whose commas set its cells apart can take another separator."""
    if path.suffix not in (".csv", ".md", ".txt") or not path.read_bytes().isascii():
        yield "as it is", path.read_bytes()
        return
    text = path.read_text()
    yield from ((name, save(text)) for name, save in RESAVED.items())
    for delimiter in ";\t|" if path.suffix == ".csv" and not re.search(r"[;\t]", text) else ():
        csv.writer(out := io.StringIO(), delimiter=delimiter).writerows(csv.reader(io.StringIO(text)))
        yield delimiter, out.getvalue().encode()


def test_every_small_case_is_right_however_it_is_saved(shared, saved):
    found = [
        (path.name, how, question, last_answer(saved(content, path.name), question).value, value)
        for path, question, value in cases(shared)
        for how, content in copies(path)
    ]
    assert len(found) > 200
    assert [own for own in found if own[3] != (own[4] and pytest.approx(own[4], rel=1e-4))] == []


def test_financebench_is_answered(shared):
    outcomes = on_reports(finance_bench(shared / "reports"), shared / "reports", MODEL)
    assert sum(outcome.is_right for outcome in outcomes) >= 12


def test_the_other_kinds_of_filing_are_answered_and_never_confidently_wrong(shared):
    questions = [own for own in labelled("development") if not own.file.endswith(".pdf")]
    outcomes = list(on_reports(questions, shared / "reports", MODEL))
    assert sum(outcome.is_right for outcome in outcomes) > 0.9 * len(outcomes)
    assert [outcome.id for outcome in outcomes if outcome.is_confident and not outcome.is_right] == []
