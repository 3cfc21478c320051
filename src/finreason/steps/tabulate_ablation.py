import shutil
from pathlib import Path
from statistics import fmean

from finreason.errors import InputError
from finreason.evaluation.metrics import ablation_metrics
from finreason.evaluation.parts import source_of, write_table
from finreason.evaluation.score import TurnScore
from finreason.files import read_lines
from finreason.pointer.confidence import CalibrationExample


def run(
    *,
    verdicts: list[Path],
    signals: list[Path],
    data_table: Path,
    part: Path,
    table: Path,
    variants: list[str],
    size: dict[str, int | None],
    datasets: list[str],
) -> None:
    """The files come variant by variant, and the first variant is the reference."""
    part.mkdir(parents=True)
    files = iter(zip(verdicts, signals, strict=True))
    reference: dict[str, list[TurnScore]] = {}
    rows = []
    for variant in variants:
        turns, invented = {}, []
        for dataset, (judged, calibrating) in zip(datasets, files, strict=False):
            shutil.copy(judged, part / f"{variant}-{dataset}.verdicts.jsonl")
            turns[dataset] = read_lines(judged, TurnScore)
            invented += [
                example.right for example in read_lines(calibrating, CalibrationExample) if example.kind == "invented"
            ]
        if not all(turns.values()):
            raise InputError("an ablation needs validation pages of each dataset; raise data.validation_share")
        reference = reference or turns
        on_invented = {"invented_accuracy": fmean(invented) if invented else None, "invented_n": len(invented)}
        source = {"split": "validation"} | source_of(data_table)
        rows.append({"variant": variant, **size, **ablation_metrics(turns, reference), **on_invented, **source})
    write_table(table, rows)
