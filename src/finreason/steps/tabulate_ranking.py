from pathlib import Path
from typing import Any

from finreason.files import read_json
from finreason.ranking.logs import Training
from finreason.report.parts import keep, keep_curve
from finreason.report.quoted import paper_columns
from finreason.report.rows import row_figures
from finreason.report.tables import ROWS, TRAINING, System, write_table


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
    kept = [keep(part, s.file_name, s.seed_offset, judged) for s, judged in zip(systems, picks, strict=True)]
    rows: list[dict[str, Any]] = [
        {
            "study": "ranking",
            **system.model_dump(exclude={"stands_in_for", "seed_offset"}),
            **row_figures(file),
            **paper_columns(paper_figures, system.stands_in_for, system.method, system.run),
            **source,
            "predictions": file.as_posix(),
        }
        for system, file in zip(systems, kept, strict=True)
        if not system.seed_offset
    ]
    by_sft = {(row["model"], row["setting"]): row["accuracy"] for row in rows if row["method"] == "sft"}
    for row in rows:
        row["change_from_sft"] = row["accuracy"] - by_sft[row["model"], row["setting"]] if row["run"] else None
    write_table(part / ROWS, rows)
    costs = []
    for system, path in zip(trained, trainings or [], strict=True):
        log = Training.model_validate(read_json(path))
        costs.append(system.model_dump(exclude={"stands_in_for"}) | log.summary() | source)
        if system.setting == "hard" and not system.seed_offset:
            keep_curve(part, system.file_name, [update.model_dump() for update in log.updates])
    if costs:
        write_table(part / TRAINING, costs)
