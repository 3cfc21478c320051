import shutil
from pathlib import Path
from statistics import fmean

from finreason.answering.signals import Probe
from finreason.errors import InputError
from finreason.files import read_lines
from finreason.report.ablation import ablation_measures
from finreason.report.tables import write_table
from finreason.report.verdicts import TurnVerdict


def run(
    *,
    verdicts: list[Path],
    signals: list[Path],
    part: Path,
    table: Path,
    variants: list[str],
    size: dict[str, int | None],
    datasets: list[str],
    profile: str,
    data: str,
) -> None:
    """The files come variant by variant, and the first variant is the reference."""
    part.mkdir(parents=True)
    files = iter(zip(verdicts, signals, strict=True))
    reference: dict[str, list[TurnVerdict]] = {}
    rows = []
    for variant in variants:
        turns, invented = {}, []
        for dataset, (judged, probed) in zip(datasets, files, strict=False):
            shutil.copy(judged, part / f"{variant}-{dataset}.verdicts.jsonl")
            turns[dataset] = read_lines(judged, TurnVerdict)
            invented += [probe.right for probe in read_lines(probed, Probe) if probe.kind == "invented"]
        if not all(turns.values()):
            raise InputError("an ablation needs validation pages of each dataset; raise data.validation_share")
        reference = reference or turns
        on_invented = {"invented_accuracy": fmean(invented) if invented else None, "invented_n": len(invented)}
        source = {"split": "validation", "profile": profile, "data": data}
        rows.append({"variant": variant, **size, **ablation_measures(turns, reference), **on_invented, **source})
    write_table(table, rows)
