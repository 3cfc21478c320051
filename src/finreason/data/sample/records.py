"""Invented pages and questions as records in the official schemas."""

from random import Random
from typing import Any

from finreason.data.records import Dataset
from finreason.data.sample.pages import Page, invent_page
from finreason.data.sample.questions import Inquiry, invent_inquiry
from finreason.data.settings import Sample
from finreason.program.execute import execute
from finreason.program.syntax import parse

QUESTIONS_A_PAGE = 2


def sample_records(dataset: Dataset, split: str, settings: Sample) -> list[dict[str, Any]]:
    """As in the real data, the two datasets share their pages within a split, and splits share none."""
    start = {"train": 0, "dev": settings.train_pages, "test": settings.train_pages + settings.reporting_pages}[split]
    count = settings.train_pages if split == "train" else settings.reporting_pages
    records = []
    for number in range(start, start + count):
        draw = Random(f"{settings.seed}:{number}")
        page = invent_page(draw, number)
        inquiries = [invent_inquiry(draw, page) for _ in range(QUESTIONS_A_PAGE)]
        if dataset == "finqa":
            records += [_finqa(page, inquiry, index) for index, inquiry in enumerate(inquiries, start=1)]
        else:
            records.append(_convfinqa(page, inquiries if draw.random() < 0.25 else inquiries[:1]))
    return records


def _finqa(page: Page, inquiry: Inquiry, index: int) -> dict[str, Any]:
    program = inquiry.turns[-1][1]
    result = execute(parse(program), page.table)
    qa = {"question": inquiry.whole_question, "answer": str(result), "program": program, "exe_ans": result}
    return {**_report(page), "id": f"{page.filename}-{index}", "qa": qa}


def _convfinqa(page: Page, inquiries: list[Inquiry]) -> dict[str, Any]:
    turns = [turn for inquiry in inquiries for turn in inquiry.turns]
    annotation = {
        "dialogue_break": [question for question, _ in turns],
        "turn_program": [program for _, program in turns],
        "exe_ans_list": [execute(parse(program), page.table) for _, program in turns],
        "qa_split": [index for index, inquiry in enumerate(inquiries) for _ in inquiry.turns],
    }
    name = f"Single_{page.filename}-1" if len(inquiries) == 1 else f"Double_{page.filename}"
    return {**_report(page), "id": name, "annotation": annotation}


def _report(page: Page) -> dict[str, Any]:
    return {"pre_text": page.pre_text, "post_text": page.post_text, "filename": page.filename, "table": page.table}
