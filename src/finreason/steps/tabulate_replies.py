import shutil
from pathlib import Path

from finreason.files import read_lines
from finreason.report.measures import error_measures, reply_measures
from finreason.report.quoted import paper_columns
from finreason.report.tables import ERRORS, ROWS, Replier, write_table
from finreason.report.verdicts import TurnVerdict


def run(
    *,
    predictions: list[Path],
    verdicts: list[Path],
    paper_figures: Path,
    part: Path,
    study: str,
    systems: list[Replier],
    profile: str,
    data: str,
) -> None:
    part.mkdir(parents=True)
    rows, errors = [], []
    for system, predicted, judged in zip(systems, predictions, verdicts, strict=True):
        kept = part / f"{system.file_name}.json"
        shutil.copy(predicted, kept)
        shutil.copy(judged, kept.with_suffix(".verdicts.jsonl"))
        name = {"study": study, **system.model_dump(exclude={"run", "stands_in_for"})}
        source = {"profile": profile, "data": data, "predictions": kept.as_posix()}
        turns = read_lines(judged, TurnVerdict)
        quoted = paper_columns(paper_figures, system.stands_in_for, system.method, prompt=system.prompt)
        rows.append(name | reply_measures(turns, system.prompt) | quoted | source)
        errors.append(name | error_measures(turns) | source)
    write_table(part / ROWS, rows)
    write_table(part / ERRORS, errors)
