from itertools import batched
from pathlib import Path

from finreason.evaluation.gains import gain_row
from finreason.evaluation.parts import read_table, source_of, write_table
from finreason.report.plots import draw_gains


def run(
    *, before: list[Path], after: list[Path], trials: list[Path], data_table: Path, table: Path, figure: Path
) -> None:
    """The picks come run by run, with one file a seed."""
    seeds, source = len(after) // len(trials), source_of(data_table, "finqa")
    runs = zip(trials, *(batched(files, seeds, strict=True) for files in (before, after)), strict=True)
    write_table(table, [gain_row(*files) | source for files in runs])
    draw_gains(read_table(table)).savefig(figure)
