import json
from pathlib import Path

from finreason.report.parts import keep, keep_curve
from finreason.report.quoted import paper_columns
from finreason.report.rows import error_figures, row_figures
from finreason.report.tables import ERRORS, ROWS, Replier, write_table


def run(
    *,
    predictions: list[Path],
    verdicts: list[Path],
    curves: list[Path] | None = None,
    paper_figures: Path,
    part: Path,
    study: str,
    systems: list[Replier],
    trained: list[Replier],
    profile: str,
    data: str,
) -> None:
    part.mkdir(parents=True)
    files = zip(systems, verdicts, predictions, strict=True)
    kept = [keep(part, system.file_name, system.seed_offset, judged, made) for system, judged, made in files]
    rows, errors = [], []
    for system, file in zip(systems, kept, strict=True):
        if not system.seed_offset:
            name = {"study": study, **system.model_dump(exclude={"run", "stands_in_for", "seed_offset"})}
            source = {"profile": profile, "data": data, "predictions": file.as_posix()}
            quoted = paper_columns(paper_figures, system.stands_in_for, system.method, prompt=system.prompt)
            rows.append(name | row_figures(file, system.prompt) | quoted | source)
            errors.append(name | error_figures(file) | source)
    write_table(part / ROWS, rows)
    write_table(part / ERRORS, errors)
    for system, curve in zip(trained, curves or [], strict=True):
        if not system.seed_offset:
            keep_curve(part, system.file_name, [json.loads(line) for line in curve.read_bytes().splitlines()])
