import shutil
from pathlib import Path

from finreason.files import read_lines
from finreason.report.measures import dialogue_measures
from finreason.report.quoted import paper_columns
from finreason.report.tables import ROWS, System, write_table
from finreason.report.verdicts import TurnVerdict


def run(
    *,
    predictions: list[Path],
    verdicts: list[Path],
    paper_figures: Path,
    part: Path,
    systems: list[System],
    profile: str,
    data: str,
) -> None:
    part.mkdir(parents=True)
    rows = []
    for system, predicted, judged in zip(systems, predictions, verdicts, strict=True):
        kept = part / f"{system.file_name}.json"
        shutil.copy(predicted, kept)
        shutil.copy(judged, kept.with_suffix(".verdicts.jsonl"))
        rows.append(
            {
                "study": "dialogue",
                **system.model_dump(exclude={"run", "stands_in_for"}),
                **dialogue_measures(read_lines(judged, TurnVerdict)),
                **paper_columns(paper_figures, system.stands_in_for, system.method),
                "profile": profile,
                "data": data,
                "predictions": kept.as_posix(),
            }
        )
    write_table(part / ROWS, rows)
