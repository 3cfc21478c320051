from pathlib import Path
from typing import get_args

import pandas as pd

from finreason.evaluation.parts import (
    System,
    headline,
    join_rows,
    keep_curve,
    read_table,
    source_of,
    write_part,
    write_table,
)
from finreason.files import read_json, read_lines, write_json
from finreason.pointer.confidence import CALIBRATION, Calibration, CalibrationExample, Kind, confidence_metrics


def run(
    *,
    verdicts: list[Path],
    predictions: list[Path],
    signals: list[Path],
    curve: Path,
    package: Path,
    data_table: Path,
    part: Path,
    table: Path,
    metrics: Path,
    systems: list[System],
) -> None:
    source = source_of(data_table)
    write_part(part, "results/best", systems, verdicts, predictions, None, source)
    calibration, confidence = Calibration.model_validate(read_json(package / CALIBRATION)), []
    for system, path in zip((system for system in systems if not system.seed_offset), signals, strict=True):
        examples, split = read_lines(path, CalibrationExample), {"dataset": system.dataset, "split": system.split}
        for kind in get_args(Kind):
            if chosen := [example for example in examples if example.kind == kind]:
                confidence.append({"questions": kind} | confidence_metrics(chosen, calibration) | split | source)
    write_table(part / "confidence.csv", confidence)
    keep_curve(part, systems[0].model, [pd.DataFrame(read_lines(curve, dict))])
    write_table(table, join_rows([part]))
    write_json(metrics, headline(read_table(table)))
