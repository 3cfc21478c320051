"""Scores a submission file against a whole labelled split."""

from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean

from finreason.data.readers import read_records
from finreason.errors import InputError, list_some
from finreason.files import read_json
from finreason.program.judge import WRONG, Verdict, judge
from finreason.program.syntax import END


@dataclass(frozen=True)
class Scored:
    verdicts: dict[str, Verdict]  # for every question of the split, in its order
    missing: int
    malformed: list[str]

    def summary(self) -> dict[str, float]:
        return {
            "n": len(self.verdicts),
            "missing": self.missing,
            "execution_accuracy": fmean(verdict.execution for verdict in self.verdicts.values()),
            "program_accuracy": fmean(verdict.program for verdict in self.verdicts.values()),
        }


def score_submission(predictions: Path, gold: Path) -> Scored:
    submitted = _read_submission(predictions)
    conversations = read_records(gold, use="scoring")
    bare_number = conversations[0].dataset == "convfinqa"
    items = {item.id: item for conversation in conversations for item in conversation.triples()}
    if unknown := [name for name in submitted if name not in items]:
        raise InputError(f"{predictions}: {len(unknown)} id(s) are not in {gold}: {list_some(unknown)}")
    verdicts = dict.fromkeys(items, WRONG)
    for name, tokens in submitted.items():
        item = items[name]
        verdicts[name] = judge(tokens, item.gold.program, item.gold.answer, item.report.table, bare_number=bare_number)
    malformed = [name for name, tokens in submitted.items() if tokens[-1:] != [END]]
    return Scored(verdicts, len(items) - len(submitted), malformed)


def _read_submission(path: Path) -> dict[str, list[str]]:
    entries = read_json(path)
    if not isinstance(entries, list):
        raise InputError(f'{path}: expected a JSON list of objects with "id" and "predicted"')
    for position, entry in enumerate(entries, start=1):
        if not (isinstance(entry, dict) and isinstance(entry.get("id"), str)):
            raise InputError(f'{path}: entry {position} has no "id" string')
    if entries and not any("predicted" in entry for entry in entries):
        raise InputError(f'{path}: no entry has "predicted"; the submission comes first, then the gold file')
    if repeated := [name for name, count in Counter(entry["id"] for entry in entries).items() if count > 1]:
        raise InputError(f"{path}: {len(repeated)} id(s) are repeated: {list_some(repeated)}")
    return {entry["id"]: _tokens(entry.get("predicted")) for entry in entries}


def _tokens(predicted: object) -> list[str]:
    """Anything but a list of strings is a wrong answer, not a reason to stop."""
    return predicted if isinstance(predicted, list) and all(isinstance(token, str) for token in predicted) else []
