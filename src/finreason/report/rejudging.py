"""Checks kept verdicts against the predictions beside them and the data."""

from collections.abc import Iterator
from pathlib import Path

from finreason.data.layout import REPORTING_SPLIT
from finreason.data.readers import read_records
from finreason.data.records import Triple
from finreason.files import read_json, read_lines
from finreason.program.judge import judge
from finreason.program.replies.answer import judge_answer
from finreason.report.parts import seed_files, verdicts_beside
from finreason.report.verdicts import PickVerdict, TurnVerdict

# By id: the turn, and whether a bare number is a program for it.
Gold = dict[str, tuple[Triple, bool]]


def read_gold(data_dir: Path) -> Gold:
    return {
        turn.id: (turn, dataset == "convfinqa")
        for dataset, split in REPORTING_SPLIT.items()
        for conversation in read_records(data_dir / dataset / f"{split}.json", dataset, use="scoring")
        for turn in conversation.triples()
    }


def misjudged(kept: Path, gold: Gold) -> Iterator[str]:
    for file in seed_files(kept):
        wrong = _picks(file, gold) if file.suffix == ".jsonl" else _turns(file, gold)
        yield from (f"{file}: the verdict on {name} is not what the data gives" for name in wrong)


def _picks(file: Path, gold: Gold) -> Iterator[str]:
    """No two candidates of a pool have one value, so the value alone tells gold."""
    for pick in read_lines(file, PickVerdict):
        if pick.id not in gold or not pick.top1 == pick.exact == (pick.value == gold[pick.id][0].gold.answer):
            yield pick.id


def _turns(file: Path, gold: Gold) -> Iterator[str]:
    predicted = {entry["id"]: entry["predicted"] for entry in read_json(file)}
    for verdict in read_lines(verdicts_beside(file), TurnVerdict):
        if verdict.id not in gold or verdict.id not in predicted:
            yield verdict.id
            continue
        turn, bare_number = gold[verdict.id]
        program, answer = turn.gold.program, turn.gold.answer
        executed = judge(predicted[verdict.id], program, answer, turn.report.table, bare_number=bare_number)
        if verdict.execution is not None and executed != (verdict.execution, verdict.program):
            yield verdict.id
        stated = (verdict.stated_right, verdict.stated_tolerated)
        if verdict.stated_right is not None and judge_answer(verdict.stated, answer) != stated:
            yield verdict.id
