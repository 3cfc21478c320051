from pathlib import Path

from finreason.report.figures import draw_ranking
from finreason.report.tables import ROWS, read_table


def run(*, strong: Path, baselines: Path, figure: Path) -> None:
    draw_ranking(read_table(strong / ROWS), read_table(baselines / ROWS)).savefig(figure)
