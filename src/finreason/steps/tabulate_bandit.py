import shutil
from pathlib import Path

import pandas as pd

from finreason.evaluation.metrics import bandit_metrics
from finreason.evaluation.parts import source_of, write_table
from finreason.report.figures import draw_bandit


def run(
    *,
    runs: Path,
    curve: Path,
    data_table: Path,
    table: Path,
    per_seed: Path,
    figure: Path,
    episodes: int,
    window: int,
) -> None:
    shutil.copy(runs, per_seed)
    arms = bandit_metrics(pd.read_csv(runs)).assign(episodes=episodes, **source_of(data_table, "finqa"))
    write_table(table, arms)
    draw_bandit(pd.read_csv(curve), arms, window).savefig(figure)
