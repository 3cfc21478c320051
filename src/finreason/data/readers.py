"""Reads the official and the cleaned schemas. Other fields, several of which give the answer away, go no further."""

import re
from collections import Counter
from collections.abc import Collection
from decimal import Decimal
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BaseModel, Field, StringConstraints, ValidationError

from finreason.data.schema import REPORTING_SPLIT, Conversation, Dataset, Gold, Report
from finreason.errors import InputError, describe, list_some, warn
from finreason.files import read_json
from finreason.program.execute import execute
from finreason.program.syntax import TABLE_OPERATIONS, parse

Text = Annotated[str, StringConstraints(pattern=r"\S")]
# Training needs whole records whose gold programs give their gold results. Scoring, like the official
# script, needs no report text or question, and takes the gold results as they are. Answering needs no labels.
Use = Literal["training", "scoring", "answering"]
# In the official train file, each has one answer more than questions.
MISALIGNED_RECORDS = ("Double_ADBE/2014/page_70.pdf", "Single_ETR/2016/page_144.pdf-4")

_SENTENCE_END = re.compile(r"(?<= \.) +|\n")


class BrokenRecords(InputError):
    """The file is a list of records, and the ones named are unusable."""


class _Misaligned(ValueError):
    """Questions, programs and results do not pair up."""


class _Page(BaseModel):
    id: Text
    filename: Text
    pre_text: list[str]
    table: list[list[str]]
    post_text: list[str]


class _Question(BaseModel):
    question: str | None = None
    program: str | None = None
    exe_ans: Any = None
    answer: Any = None


class _FinQA(_Page):
    qa: _Question


class _Dialogue(BaseModel):
    dialogue_break: list[Text] = []
    turn_program: list[str] = []
    exe_ans_list: list[Any] = []


class _ConvFinQA(_Page):
    annotation: _Dialogue


def read_records(
    path: Path,
    dataset: Dataset | None = None,
    *,
    use: Use = "training",
    skip: Collection[str] = (),
    split: str | None = None,
) -> list[Conversation]:
    """Every record of a file, or an error that names the broken ones. `dataset` defaults to the file's own.

    Of a file that holds several splits, `split` is read, and by default the one to report on.
    """
    records = _records_in(path, split)
    dataset = dataset or _dataset_of(records)
    conversations, faults = [], []
    # Each is let go once it is read, so that the next conversation can take its memory.
    records.reverse()
    for position in range(1, len(records) + 1):
        record = records.pop()
        name = str((isinstance(record, dict) and record.get("id")) or f"number {position}")
        if name in skip:
            continue
        try:
            conversations.append(_convert(record, dataset, use))
        except ValidationError as error:
            faults.append(f"record {name}: {list_some(describe(error), '; ')}")
        except ValueError as error:
            if isinstance(error, _Misaligned) and name in MISALIGNED_RECORDS:
                warn(f"{path}: record {name} is left out, as its official labels do not pair up: {error}")
            else:
                faults.append(f"record {name}: {error}")
    counts = Counter(conversation.id for conversation in conversations)
    faults += [f"record {name}: the id is used {count} times" for name, count in counts.items() if count > 1]
    if faults:
        raise BrokenRecords(f"{path}: broken {dataset} records:\n  " + list_some(faults, "\n  "))
    return conversations


def _records_in(path: Path, split: str | None) -> list[Any]:
    content = read_json(path)
    if isinstance(content, dict) and "id" in content:
        return [content]
    if isinstance(content, dict) and content and all(isinstance(records, list) for records in content.values()):
        splits = [name for name, records in content.items() if records]
        if split is None and splits:
            split = splits[0] if len(splits) == 1 else REPORTING_SPLIT[_dataset_of(content[splits[0]])]
            if split in splits and len(splits) > 1:
                warn(f"{path}: holds {list_some(splits)}; only {split} is read, unless --split names another")
        if split not in splits:
            raise InputError(f"{path}: has no {split or 'non-empty'} split; it holds {list_some(splits) or 'none'}")
        content = content[split]
    if not isinstance(content, list) or not content:
        raise InputError(f"{path}: expected a non-empty JSON list of FinQA or ConvFinQA records")
    return content


def _dataset_of(records: list[Any]) -> Dataset:
    has_dialogue = any(is_cleaned(r) or (isinstance(r, dict) and "annotation" in r) for r in records)
    return "convfinqa" if has_dialogue else "finqa"


def _convert(record: Any, dataset: Dataset, use: Use) -> Conversation:
    if not isinstance(record, dict):
        raise ValueError("not a JSON object")
    record = in_official_schema(record)
    if use != "training":
        record = {"filename": "unknown", "pre_text": [], "post_text": [], **record}
    page: _Page
    written = ""
    if dataset == "finqa":
        page = single = _FinQA.model_validate(record)
        questions = [single.qa.question] if single.qa.question and single.qa.question.strip() else []
        programs = [] if single.qa.program is None else [single.qa.program]
        answers = [] if single.qa.exe_ans is None else [single.qa.exe_ans]
        if use != "answering" and single.qa.answer is not None:
            written = str(single.qa.answer).strip()
    else:
        if isinstance(record.get("annotation"), dict) and "cur_dial" in record["annotation"]:
            raise ValueError("a turn-level record; use the conversation-level file, such as dev.json")
        page = dialogue = _ConvFinQA.model_validate(record)
        questions = dialogue.annotation.dialogue_break
        programs, answers = dialogue.annotation.turn_program, dialogue.annotation.exe_ans_list
    if not questions and use == "scoring":
        questions = [""] * len(programs)
    if not questions:
        raise ValueError(f"{'qa.question' if dataset == 'finqa' else 'the dialogue'} holds no question")
    report = Report(page=page.filename, pre_text=page.pre_text, table=page.table, post_text=page.post_text)
    gold = []
    if use != "answering":
        if not len(questions) == len(programs) == len(answers):
            raise _Misaligned(
                f"{len(questions)} question(s), but {len(programs)} gold program(s) and {len(answers)} gold result(s)"
            )
        gold = [Gold(program=program.strip(), answer=answer) for program, answer in zip(programs, answers, strict=True)]
    for label in gold:
        try:
            _check(label, report, dataset, use)
        except ValueError as error:
            raise ValueError(f"the gold program {label.program!r} is invalid: {error}") from error
    return Conversation(
        id=page.id, dataset=dataset, report=report, questions=questions, gold=gold, written_answer=written
    )


def _check(gold: Gold, report: Report, dataset: Dataset, use: Use) -> None:
    program = parse(gold.program)
    if dataset == "finqa" and isinstance(program, str):
        raise ValueError("only ConvFinQA allows a bare number")
    if not report.table and any(operation in gold.program for operation in TABLE_OPERATIONS):
        raise ValueError("it reads a table, and the record has none")
    if use == "training" and (value := execute(program, report.table)) != gold.answer:
        raise ValueError(f"it gives {value}, but the gold result is {gold.answer}")


class _Document(BaseModel):
    pre_text: str = ""
    post_text: str = ""
    table: dict[str, dict[str, str | int | float | None]]  # by column, then by row


class _CleanedDialogue(BaseModel):
    conv_questions: list[Any] = []
    turn_program: list[Any] = []
    executed_answers: list[Any] = []


class _CleanedRecord(BaseModel):
    id: str = ""
    doc: _Document
    dialogue: _CleanedDialogue = Field(default_factory=_CleanedDialogue)


def is_cleaned(record: object) -> bool:
    return isinstance(record, dict) and "doc" in record and "table" not in record


def in_official_schema(record: Any) -> Any:
    """A record of any other schema stays as it is."""
    if not is_cleaned(record):
        return record
    cleaned = _CleanedRecord.model_validate(record)
    columns, dialogue = cleaned.doc.table, cleaned.dialogue
    rows = dict.fromkeys(row for column in columns.values() for row in column)
    return {
        "id": cleaned.id,
        # The page decides the split, and only the id still names it.
        "filename": re.sub(r"^(?:Single|Double)_|-\d+$", "", cleaned.id),
        "pre_text": _sentences(cleaned.doc.pre_text),
        "post_text": _sentences(cleaned.doc.post_text),
        "table": [["", *columns], *([row, *(_cell(column.get(row)) for column in columns.values())] for row in rows)],
        "annotation": {
            "dialogue_break": dialogue.conv_questions,
            "turn_program": dialogue.turn_program,
            "exe_ans_list": dialogue.executed_answers,
        },
    }


def _sentences(text: str) -> list[str]:
    return [sentence for sentence in _SENTENCE_END.split(text) if sentence.strip()]


def _cell(value: str | float | None) -> str:
    """Gold programs spell 840.0 as 840."""
    if isinstance(value, float):
        return f"{Decimal(repr(value)).normalize():f}"
    return "" if value is None else str(value)
