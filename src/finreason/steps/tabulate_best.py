import json
from pathlib import Path
from typing import get_args

from finreason.answering.confidence import CALIBRATION, Calibration, confidence_measures
from finreason.answering.signals import Kind, Probe
from finreason.files import read_json, read_lines, write_json
from finreason.report.parts import keep, keep_curve
from finreason.report.rows import error_figures, row_figures
from finreason.report.tables import ERRORS, ROWS, headline, join_rows, read_table, write_table


def run(
    *,
    predictions: list[Path],
    verdicts: list[Path],
    signals: list[Path],
    curve: Path,
    package: Path,
    part: Path,
    table: Path,
    metrics: Path,
    model_name: str,
    splits: dict[str, str],
    profile: str,
    data: str,
) -> None:
    """`predictions` and `verdicts` come seed by seed, each with all the splits."""
    part.mkdir(parents=True)
    calibration = Calibration.model_validate(read_json(package / CALIBRATION))
    rows, errors, confidence = [], [], []
    for at, (dataset, split) in enumerate(splits.items()):
        seeds = enumerate(zip(verdicts[at :: len(splits)], predictions[at :: len(splits)], strict=True))
        kept, *_ = [keep(part, f"{dataset}-{split}", offset, *files) for offset, files in seeds]
        system = {"study": "best", "model": model_name, "method": "best", "setting": "own"}
        source = {"dataset": dataset, "split": split, "profile": profile, "data": data}
        named = source | {"predictions": kept.as_posix()}
        rows.append(system | row_figures(kept) | {"paper_accuracy": None} | named)
        errors.append(system | error_figures(kept) | named)
        probes = read_lines(signals[at], Probe)
        for kind in get_args(Kind):
            if chosen := [probe for probe in probes if probe.kind == kind]:
                confidence.append({"questions": kind} | confidence_measures(chosen, calibration) | source)
    write_table(part / ROWS, rows)
    write_table(part / ERRORS, errors)
    write_table(part / "confidence.csv", confidence)
    keep_curve(part, model_name, [json.loads(line) for line in curve.read_bytes().splitlines()])
    write_table(table, join_rows([part]))
    write_json(metrics, headline(read_table(table)))
