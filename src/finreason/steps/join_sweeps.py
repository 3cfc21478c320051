from pathlib import Path

from finreason.evaluation.parts import read_table, write_table
from finreason.evaluation.sweeps import join_trials
from finreason.report.plots import draw_sweeps


def run(*, parts: list[Path], table: Path, figure: Path) -> None:
    write_table(table, join_trials(parts))
    draw_sweeps(read_table(table)).savefig(figure)
