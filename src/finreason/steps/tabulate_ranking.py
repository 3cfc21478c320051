import shutil
from pathlib import Path
from typing import Any

from finreason.files import read_json, read_lines
from finreason.ranking.logs import Training
from finreason.report.measures import ranking_measures
from finreason.report.quoted import paper_columns
from finreason.report.tables import ROWS, System, write_table
from finreason.report.verdicts import PickVerdict


def run(
    *,
    picks: list[Path],
    trainings: list[Path] | None = None,
    paper_figures: Path,
    part: Path,
    systems: list[System],
    trained: list[System],
    profile: str,
    data: str,
) -> None:
    part.mkdir(parents=True)
    source = {"profile": profile, "data": data}
    rows: list[dict[str, Any]] = []
    for system, judged in zip(systems, picks, strict=True):
        kept = part / f"{system.file_name}.jsonl"
        shutil.copy(judged, kept)
        rows.append(
            {
                "study": "ranking",
                **system.model_dump(exclude={"stands_in_for"}),
                **ranking_measures(read_lines(judged, PickVerdict)),
                **paper_columns(paper_figures, system.stands_in_for, system.method, system.run),
                **source,
                "predictions": kept.as_posix(),
            }
        )
    by_sft = {(row["model"], row["setting"]): row["accuracy"] for row in rows if row["method"] == "sft"}
    for row in rows:
        row["change_from_sft"] = row["accuracy"] - by_sft[row["model"], row["setting"]] if row["run"] else None
    write_table(part / ROWS, rows)
    if trainings:
        logs = (Training.model_validate(read_json(path)).summary() for path in trainings)
        names = (system.model_dump(exclude={"stands_in_for"}) for system in trained)
        write_table(part / "training.csv", [name | log | source for name, log in zip(names, logs, strict=True)])
